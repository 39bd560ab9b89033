"""What each of the two ports serves."""

from collections.abc import Iterable
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from covey.engine.workspace import Workspace
from covey.translation import _
from covey.web import actions, book_views, conversations, night, views, webhooks
from covey.web.auth import Gate
from covey.web.cached_workspace import CachedWorkspace
from covey.web.language import Speaking
from covey.web.problems import problem_page


def hooks_alone(workspace: Workspace) -> Starlette:
    return Starlette(routes=webhooks.routes(workspace))


def whole(workspace: Workspace, cached: CachedWorkspace, token: str, names: Iterable[str] = ()) -> Starlette:
    """The page and the webhooks. Webhooks check their own secrets; the page is behind the gate and uses `cached`."""
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    parts = (night, conversations, views, actions, book_views)
    page = Starlette(
        routes=[*(route for part in parts for route in part.routes(cached)), static],
        exception_handlers={404: lambda request, error: problem_page(cached, 404, _("There is no such page."))},
    )
    ungated = [*webhooks.routes(workspace), webhooks.wake_route(workspace, token)]
    return Starlette(routes=[*ungated, Mount("", Speaking(Gate(page, token, names), cached))])
