"""What each of the two ports serves."""

from collections.abc import Iterable
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from covey.engine.workspace import Workspace
from covey.web import hooks
from covey.web.gate import Gate


def hooks_alone(workspace: Workspace) -> Starlette:
    return Starlette(routes=hooks.routes(workspace))


def whole(workspace: Workspace, token: str, names: Iterable[str] = ()) -> Starlette:
    """Hooks carry their own proof. Everything else is behind the gate."""
    page = Starlette(routes=[Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))])
    open_routes = [*hooks.routes(workspace), hooks.wake_route(workspace, token)]
    return Starlette(routes=[*open_routes, Mount("", Gate(page, token, names))])
