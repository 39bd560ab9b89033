"""Running a check so that its output is shown as it comes, and can be read whole afterwards."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from covey import process
from covey.checks.testing.output import plain

_KEPT_BYTES = 16 * 1024 * 1024
_SHOWN_BYTES = 1024 * 1024
_LONGEST_LINE = 64 * 1024


class Stopped(Exception):
    """The turn was stopped during a run, which therefore shows nothing."""


class Watching(NamedTuple):
    stop: Callable[[], bool] = lambda: False
    show: Callable[[str], None] = lambda text: None
    """Gets whole lines, so that a secret in them can be masked."""

    def for_at_most(self, seconds: float) -> "Watching":
        late = process.after(seconds)
        return self._replace(stop=lambda: self.stop() or late())


class LiveOutput:
    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._kept = bytearray()
        self._unshown = b""
        self._room = _SHOWN_BYTES

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if len(self._kept) > 2 * _KEPT_BYTES:
            del self._kept[: self._kept.find(b"\n", _KEPT_BYTES) + 1 or _KEPT_BYTES]
        lines, newline, self._unshown = (self._unshown + chunk).rpartition(b"\n")
        self._unshown = self._unshown[:_LONGEST_LINE]
        # A private key is recognised only as a whole.
        if lines.rfind(b"-----BEGIN") > lines.rfind(b"-----END") and len(lines) < _LONGEST_LINE:
            self._unshown = lines + newline + self._unshown
        else:
            self._pass_on(lines + newline)

    def _pass_on(self, lines: bytes) -> None:
        if lines and self._room > 0:
            self._room -= len(lines)
            self._show(plain(lines.decode(errors="replace")) + ("" if self._room > 0 else "[the rest is not shown]\n"))

    def finish(self) -> str:
        """All of the output."""
        if self._unshown:
            self._pass_on(self._unshown + b"\n")
        return self._kept.decode(errors="replace")


def run_watched(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], watching: Watching
) -> tuple[int | None, str]:
    """The exit code, or `None` if it had to be stopped, and the output."""
    live = LiveOutput(watching.show)
    finished = process.run(argv, cwd=cwd, env=env, stop=watching.stop, on_output=live.add)
    return finished.code, live.finish()
