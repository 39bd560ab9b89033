"""Which language the page speaks: that of `language:` in covey.yaml, else the browser's."""

from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from covey.errors import CoveyError
from covey.translation import ENGLISH, TRANSLATED, speaking
from covey.web.cached_workspace import CachedWorkspace

_SPOKEN = (ENGLISH, *TRANSLATED)


def of_browser(accepted: str) -> str:
    """The best of an Accept-Language header's languages that covey speaks."""
    best, best_weight = ENGLISH, 0.0
    for entry in accepted.lower().replace(" ", "").split(","):
        tag, _, weight = entry.partition(";q=")
        code = tag.partition("-")[0]
        with suppress(ValueError):
            if code in _SPOKEN and float(weight or 1) > best_weight:
                best, best_weight = code, float(weight or 1)
    return best


class Speaking:
    """Sets the language for the whole of a request."""

    def __init__(self, app: ASGIApp, workspace: CachedWorkspace) -> None:
        self._app = app
        self._workspace = workspace
        self._configured = ""

    def _read_setting(self) -> None:
        """While covey.yaml is broken, the last language stands."""
        with suppress(CoveyError, OSError), self._workspace.read() as snapshot:
            self._configured = snapshot.team.config.language_code

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith("/static/"):
            await run_in_threadpool(self._read_setting)
        accepted = Headers(scope=scope).get("accept-language", "")
        with speaking(self._configured if self._configured in _SPOKEN else of_browser(accepted)):
            await self._app(scope, receive, send)
