"""The routes with which the author steers the team and reviews its work."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from covey.errors import CoveyError
from covey.operations import turn_output
from covey.translation import _
from covey.web import board_page, chains_page, review, task_page, team_actions, today_page
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import action_route, page_route


def _output_route(workspace: CachedWorkspace) -> Route:
    """It is no page, because the output grows while the shared branch stands still."""

    def endpoint(request: Request) -> Response:
        try:
            text = turn_output.latest(workspace, request.path_params["id"])
        except CoveyError as error:
            return PlainTextResponse(error.message, 404)
        return PlainTextResponse(text or _("This machine has no output of this turn so far."))

    return Route("/turns/{id}/output", endpoint)


def routes(workspace: CachedWorkspace) -> list[Route]:
    actions = task_page.ACTIONS | chains_page.ACTIONS | team_actions.ACTIONS
    return [
        page_route(workspace, "/", "today", today_page.today_page),
        page_route(workspace, "/board", "board", board_page.board_page),
        page_route(workspace, "/search", "board", board_page.search_page),
        page_route(workspace, "/tasks/{id}", "task", task_page.task_page),
        page_route(workspace, "/chains", "chains", chains_page.chains_page),
        _output_route(workspace),
        *review.routes(workspace),
        *(action_route(workspace, path, action) for path, action in actions.items()),
    ]
