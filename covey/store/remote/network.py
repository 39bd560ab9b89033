"""Running the git commands that talk to a remote. One is given up only when it has stopped moving."""

import re
import time
from typing import TYPE_CHECKING

from covey.errors import Stalled
from covey.store.git.command import WATCH_SECONDS, Git, GitResult
from covey.store.patience import PATIENT, Patience
from covey.store.writer import WriterLock

if TYPE_CHECKING:
    from covey.store.remote.transfers import TransferMeter

_LONGEST_SILENCE_SECONDS = 960.0
_COMPUTING_SECONDS = 10.0
_LOOKS = 4
"""In the silence that is allowed. Each look reads the list of all processes."""
_PROGRESS = re.compile(
    r"(?m)^(remote: )?(\w+ (objects|deltas):|Delta compression|Total \d|Checking connectivity|Uploading LFS).*\n?"
)


class _Watch:
    """Decides when to give a transfer up. It counts its own calls as time, so a machine's sleep does not count."""

    def __init__(self, patience: Patience, doing: str, silence: float) -> None:
        self._patience = patience
        self._doing = doing
        self._silence = silence
        self._meter: TransferMeter | None = None
        self._waited = self._silent = self._look_at = 0.0
        self.gave_up = ""

    def __call__(self, pid: int, report: bytes) -> str:
        from covey.store.remote.transfers import TransferMeter

        patience = self._patience
        self._meter = self._meter or TransferMeter(pid)
        self._waited += WATCH_SECONDS
        self._silent += WATCH_SECONDS
        if self._waited >= self._look_at or self._silent >= self._silence:
            self._look_at = self._waited + self._silence / _LOOKS
            if self._meter.has_moved(report):
                self._silent = 0.0
        is_late = self._silent >= self._silence or self._waited >= patience.limits.transfer
        if patience.has_run_out:
            self.gave_up = f"covey was stopped while {self._doing}."
        elif is_late and not (self._waited < _COMPUTING_SECONDS and self._meter.is_computing()):
            self.gave_up = f"There was no answer in time while {self._doing}."
        else:
            patience.tell(f"Waiting for the remote: covey is {self._doing}.", self._waited)
        return self.gave_up


class Network:
    def __init__(self, writer: WriterLock, patience: Patience) -> None:
        self._writer = writer
        self._patience = patience
        self._silences: dict[str, float] = {}
        """Not all movement shows from here. So each time that a command is given up, the next gets twice as long."""

    def run(self, git: Git, *args: str, doing: str, stdin: bytes = b"", silence: float | None = None) -> GitResult:
        """`doing` completes "covey is". Raises `Stalled`, and then nobody knows what the remote has received."""
        limits = self._patience.limits
        if self._patience.has_run_out:
            raise Stalled(f"covey was stopped before {doing}.")
        grows = limits == PATIENT and silence is None
        allowed = self._silences.pop(doing, limits.silence) if grows else min(limits.silence, silence or limits.silence)
        watch = _Watch(self._patience, doing, allowed)
        began = time.monotonic()
        with self._writer.transferring(doing):
            done = git.attempt(*args, stdin=stdin, watch=watch)
        if watch.gave_up:
            if grows:
                self._silences[doing] = min(2 * allowed, _LONGEST_SILENCE_SECONDS)
            raise Stalled(watch.gave_up)
        if args[0] == "push" and done.code == 0 and self._writer.pace:
            self._writer.pace.pushed(began, time.monotonic())
        return done._replace(errors=_PROGRESS.sub("", done.errors.replace("\r", "\n")))
