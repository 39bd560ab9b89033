"""Showing a dispatcher at work: live on a terminal, and as plain lines anywhere else."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from covey.cli import terminal
from covey.engine.dispatch.dispatcher import Dispatcher
from covey.protocol.formats.text import printable
from covey.protocol.formats.times import show_duration

if TYPE_CHECKING:
    from rich.console import Console


class LiveView:
    def __init__(self, zone: tzinfo | None = None, *, aside: bool = False) -> None:
        """With no `zone`, times are this machine's. `aside` leaves standard output to the command's own result."""
        self._zone = zone
        self._stream = sys.stderr if aside else sys.stdout
        self._console: Console | None = None
        self._lock = threading.Lock()

    def say(self, text: str) -> None:
        line = f"{datetime.now(self._zone):%H:%M:%S}  " + text.strip().replace("\n", "\n          ")
        with self._lock, suppress(OSError):  # a closed terminal must not end the night's work
            if self._console:
                self._console.print(printable(line), markup=False, highlight=False, emoji=False, soft_wrap=True)
            else:
                terminal.show(line, to=self._stream)
                self._stream.flush()

    def run(self, dispatcher: Dispatcher) -> None:
        """Until it ends, or Ctrl-C, SIGTERM or a closed terminal stops it cleanly."""
        stopping = [
            number
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN
        ]
        earlier = {number: signal.signal(number, lambda *_: dispatcher.stop()) for number in stopping}
        try:
            with self._footer(dispatcher) if terminal.is_live(self._stream) else nullcontext():
                dispatcher.run()
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    @contextmanager
    def _footer(self, dispatcher: Dispatcher) -> Iterator[None]:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        def now_running() -> Text:
            now = dispatcher.workspace.now()
            lines = []
            for active in list(dispatcher.pool.active.values()):
                age = show_duration((now - active.turn.created).total_seconds())
                lines.append(f"{active.turn.role}, {age}: {active.doing or active.turn.title}")
            text = printable("\n".join(lines)) or "Waiting for work. Ctrl-C stops."
            return Text(text, "cyan", no_wrap=True, overflow="ellipsis")

        self._console = Console(file=self._stream)
        try:
            with Live(console=self._console, get_renderable=now_running, refresh_per_second=1, transient=True):
                yield
        finally:
            self._console = None
