"""Who may use the page: the token, and the Host and Origin rules."""

import hmac
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from covey.web.rendering import render

LOOPBACK = ("localhost", "127.0.0.1", "::1")
MAX_BODY_BYTES = 4 * 1024 * 1024
UPLOAD_PATH = "/book/import"
MAX_UPLOAD_BYTES = 256 * 1024 * 1024
"""Documents and chat exports hold pictures. An upload goes to disk as it arrives, while a form is read into memory."""
_SIGNED_IN_SECONDS = 30 * 86400
_HEADERS = {
    b"content-security-policy": b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    b"cache-control": b"no-store",
    b"x-content-type-options": b"nosniff",
    b"cross-origin-resource-policy": b"same-origin",
    b"referrer-policy": b"same-origin",  # with no-referrer, a browser sends `Origin: null` for the page's own forms
}


def _hostname(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


def _tokens_in(typed: str) -> list[str]:
    """What was typed may be the token, or the whole link."""
    text = typed.strip()
    return [text, *parse_qs(text.partition("?")[2]).get("token", [])[:1]]


class Gate:
    def __init__(self, app: ASGIApp, token: str, names: Iterable[str] = ()) -> None:
        """`names` are the hosts that the page is reached by, besides loopback and the address that it listens on."""
        self._app = app
        self._token = token
        self._names = {_hostname(name if "//" in name else f"//{name}") or name.lower() for name in names}
        self._cookie_value = hmac.new(token.encode(errors="replace"), b"page", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS.items()]
            await send(message)

        response = self._intercept(Request(scope))
        answer = self._app if response is None else response
        await answer(scope, receive, with_headers)

    def _intercept(self, request: Request) -> Response | None:
        """The gate's own response, or `None` if the request may go on to the page."""
        headers = request.headers
        listening, port = request.scope["server"]
        path = request.scope["path"]
        host = headers.get("host", "")
        origin = headers.get("origin")
        reads = request.method in ("GET", "HEAD")
        if _hostname(f"//{host}") not in {*LOOPBACK, listening, *self._names}:
            return PlainTextResponse("The page is not served under this name. `--allow-host NAME` adds one.", 403)
        if origin not in (None, f"http://{host}", f"https://{host}", *(f"https://{name}" for name in self._names)):
            return PlainTextResponse("The request comes from another site.", 403)
        if reads and path.startswith("/static/"):
            return None
        # Browsers keep cookies by host alone, so two teams on one machine need two names.
        cookie = f"covey-{port}"
        typed = request.query_params.get("token")
        kept = [(name, value) for name, value in request.query_params.multi_items() if name != "token"]
        if reads and typed is not None and any(_same(each, self._token) for each in _tokens_in(typed)):
            query = f"?{urlencode(kept)}" if kept else ""
            response = RedirectResponse("/" + quote(path.lstrip("/")) + query, 303)
            response.set_cookie(cookie, self._cookie_value, _SIGNED_IN_SECONDS, httponly=True, samesite="lax")
            return response
        if not _same(headers.get("authorization", ""), f"Bearer {self._token}"):
            if not _same(request.cookies.get(cookie, ""), self._cookie_value):
                return render("sign_in.html", 401, wrong=typed is not None, kept=kept)
            if not reads and origin is None:
                return PlainTextResponse("The request does not say which site it comes from.", 403)
        length = headers.get("content-length", "0")
        most = MAX_UPLOAD_BYTES if path == UPLOAD_PATH else MAX_BODY_BYTES
        if "transfer-encoding" in headers or int(length) > most:
            return PlainTextResponse(f"A form must state its length, of at most {most // 1024**2} MiB.", 413)
        return None
