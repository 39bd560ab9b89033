"""How a page is served and an action is taken, whichever it is."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from covey.engine.workspace import Workspace
from covey.errors import BadFile, BadInput, Busy, CoveyError
from covey.store import offline_queue
from covey.store.repo_paths import digest
from covey.translation import _, language
from covey.web import cached_workspace, navigation
from covey.web.cached_workspace import CachedWorkspace
from covey.web.problems import explained, problem_page
from covey.web.rendering import render

Values = dict[str, Any]
View = Callable[[CachedWorkspace, Request], Values | Response]

Form = Mapping[str, str]
"""The fields, and the names in the address. A missing one is empty."""
Action = Callable[[Workspace, Form], str]

_MOST_FIELDS = 20


def _version(workspace: CachedWorkspace) -> str:
    """The pages' ETag. It changes with the shared branch, and every minute for what depends on the time."""
    store = workspace.store
    minute = f"{workspace.now():%j%H%M}"
    return (
        f'"{digest(store.stamp(), len(offline_queue.waiting(store)), workspace.remote_error, minute, language.get())}"'
    )


def page_route(workspace: CachedWorkspace, path: str, template: str, view: View) -> Route:
    def endpoint(request: Request) -> Response:
        workspace.refresh()
        version = _version(workspace)
        if request.headers.get("if-none-match") == version:
            return Response(status_code=304)
        try:
            values = view(workspace, request)
            if isinstance(values, Response):
                return values
            with workspace.read() as snapshot:
                team = snapshot.team
                frame = {
                    "roles": team.roles,
                    "lead": team.lead,
                    "zone": team.config.local_zone,
                    "now": snapshot.now,
                    "navigation": navigation.links(snapshot),
                }
        except CoveyError as error:
            is_unknown = isinstance(error, BadInput) and not isinstance(error, BadFile)
            return problem_page(workspace, 404 if is_unknown else 503, explained(error), may_pass=not is_unknown)
        frame |= {"version": version, "name": workspace.root.name, "remote_error": workspace.remote_error}
        return render(f"{template}.html", **frame, **values, page=template)

    return Route(path, endpoint)


def _fields(body: bytes) -> dict[str, str]:
    try:
        return dict(parse_qsl(body.decode(), errors="strict", max_num_fields=_MOST_FIELDS))
    except ValueError:
        raise BadInput(_("The form cannot be read."), _("Send it URL-encoded, in UTF-8.")) from None


def _referring_page(request: Request) -> str:
    """Only its path and query, so that the redirect cannot lead to another site."""
    referrer = urlsplit(request.headers.get("referer", ""))
    path = "/" + referrer.path.lstrip("/\\")
    return f"{path}?{referrer.query}" if referrer.query else path


def action_route(workspace: Workspace, path: str, action: Action) -> Route:
    async def endpoint(request: Request) -> Response:
        form: dict[str, str] = defaultdict(str)
        warnings: list[str] = []
        code = 200
        cached_workspace.warnings.set(warnings)
        try:
            form.update(_fields(await request.body()) | request.path_params)
            message = await run_in_threadpool(action, workspace, form)
        except (CoveyError, OSError) as error:
            message = explained(error)
            code = 503 if isinstance(error, Busy | OSError) else 400
        message = " ".join(dict.fromkeys([message, *warnings])).strip()
        if "application/json" in request.headers.get("accept", ""):
            return JSONResponse({"message": message}, code)
        if code != 200:
            typed = [form[name] for name in ("title", "body", "text") if form[name]]
            return await run_in_threadpool(problem_page, workspace, code, message, typed=typed)
        return RedirectResponse(_referring_page(request), 303)

    return Route(path, endpoint, methods=["POST"])
