"""The page of a turn, where its work is read and approved."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from covey.operations import log
from covey.protocol.tasks import answers
from covey.protocol.tasks.task import Task
from covey.web import diffs, review_actions, turn_report
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Values, page_route


def turn_page(workspace: CachedWorkspace, request: Request) -> Values | Response:
    detail = log.detail(workspace, request.path_params["id"])
    if detail.turn.id != request.path_params["id"]:
        # Use the turn's full id as the address, so that an update cannot put another diff above the Approve button.
        return RedirectResponse(f"/turns/{detail.turn.id}", 303)
    with workspace.look() as snapshot:
        its_task = snapshot.get(Task, detail.turn.task)
    return {
        "turn": detail.turn,
        "detail": detail,
        "report": turn_report.passages(detail.turn.report),
        "changes": diffs.changes(detail.diff),
        "awaits_approval": bool(its_task and answers.awaits_approval(its_task) and its_task.turn == detail.turn.id),
    }


def routes(workspace: CachedWorkspace) -> list[Route]:
    return [page_route(workspace, "/turns/{id}", "turn", turn_page), *review_actions.routes(workspace)]
