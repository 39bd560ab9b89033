"""The doors for other programs: webhooks, and the call that wakes a role."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError
from covey.operations import wake
from covey.operations.webhooks import Malformed, Receiver, Unknown, Unproven
from covey.outside.contract import WebhookRequest
from covey.outside.webhook_request import decoded, has_bearer

MAX_BODY = 1024 * 1024
_RETRY_SECONDS = "30"
_STATUS: dict[type[Exception], int] = {Malformed: 400, Unproven: 401, Unknown: 404}


class _Wake(Struct, forbid_unknown_fields=True):
    heartbeat: str = ""


def _refusal(status: int, text: str, headers: Mapping[str, str] = {}) -> Response:
    return JSONResponse({"error": text}, status, headers)


async def _answer(workspace: Workspace, request: Request, work: Callable[[bytes], Mapping[str, Any]]) -> Response:
    length = request.headers.get("content-length", "")
    body = bytearray()
    too_large = _refusal(413, "The body is larger than 1 MiB.")
    if length.isdecimal() and int(length[:20]) > MAX_BODY:
        return too_large
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY:
                return too_large
        return JSONResponse(await run_in_threadpool(work, bytes(body)), 202)
    except ClientDisconnect:
        return _refusal(400, "The body broke off.")
    except (CoveyError, OSError) as error:
        status = _STATUS.get(type(error))
        if status:
            return _refusal(status, str(error))
        workspace.warn(f"A request from outside was turned away: {error}")
        return _refusal(503, "It cannot be stored now. Try again.", {"Retry-After": _RETRY_SECONDS})


def routes(workspace: Workspace) -> list[BaseRoute]:
    """Raises `BadInput`, naming the cause, if no source that should take webhooks can."""
    receiver = Receiver(workspace)

    async def hook(request: Request) -> Response:
        if request.method != "POST":  # otherwise the page would answer, with its sign-in form
            return _refusal(405, "Send a POST with a body.", {"Allow": "POST"})

        def deliver(body: bytes) -> Mapping[str, Any]:
            return receiver.deliver(request.path_params["source"], WebhookRequest(request.headers, body))._asdict()

        return await _answer(workspace, request, deliver)

    # Both forms are routed: some senders do not repeat their POST after a redirect.
    return [Route(path, hook, methods=["POST", "GET", "PUT"]) for path in ("/hooks/{source}", "/hooks/{source}/")]


def wake_route(workspace: Workspace, token: str) -> BaseRoute:
    async def endpoint(request: Request) -> Response:
        if not has_bearer(request.headers.get("authorization", ""), token):
            return _refusal(401, "The token is wrong.", {"WWW-Authenticate": "Bearer"})

        def work(body: bytes) -> Mapping[str, Any]:
            try:
                named = decoded(body.strip() or b"{}", _Wake).heartbeat or request.query_params.get("heartbeat", "")
                return {"task": wake.wake(workspace, request.path_params["role"], named).task.id}
            except BadInput as error:
                raise Malformed(str(error)) from None

        return await _answer(workspace, request, work)

    return Route("/api/wake/{role}", endpoint, methods=["POST"])
