"""Finding and ending what a program has left running, wherever it has moved.

On Linux the mark is a number in the limit on file locks. The kernel no longer applies that limit, and every descendant
inherits it, whatever it does to its session, parent or environment. Elsewhere the mark is a variable.
"""

import os
import resource
import signal
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from covey.protocol.layout import TURN_VARIABLE

_VARIABLE = "COVEY_MARK"
_RLIMIT_LOCKS = 10
_OWN_BITS = 29
"""Tell the programs of one turn apart. The bits above them stand for the turn."""
_PATIENCE_SECONDS = 10.0
_GATE = ("/bin/sh", "-c", 'read -r covey_gate && exec "$@"', "sh")
_SELF_MARKING = (
    "import os, resource, signal, sys; signal.signal(signal.SIGPIPE, signal.SIG_DFL);"
    f"resource.setrlimit({_RLIMIT_LOCKS}, (int(sys.argv[1]), resource.RLIM_INFINITY));"
    "os.execvp(sys.argv[2], sys.argv[2:])"
)


def marks_by_limit() -> bool:
    if sys.platform != "linux":
        return False
    _, hard_limit = resource.getrlimit(_RLIMIT_LOCKS)
    return hard_limit == resource.RLIM_INFINITY


def _turn_number(turn: str) -> int:
    return 1 << 32 | zlib.crc32(turn.encode())


class ProcessMark:
    """Marks one program and all that it starts. `env` is the environment to start it with."""

    def __init__(self, env: Mapping[str, str]) -> None:
        own = int.from_bytes(os.urandom(4)) % (1 << _OWN_BITS)
        self._number = _turn_number(env.get(TURN_VARIABLE, "")) << _OWN_BITS | own
        self._by_limit = marks_by_limit()
        self.env = dict(env) if self._by_limit else {**env, _VARIABLE: str(self._number)}

    def held(self, argv: Sequence[str]) -> list[str]:
        """A command line that waits for `release`, so that it can start nothing unmarked."""
        return [*_GATE, *argv] if self._by_limit else list(argv)

    def release(self, pid: int, stdin: int) -> None:
        if self._by_limit:
            resource.prlimit(pid, _RLIMIT_LOCKS, (self._number, resource.RLIM_INFINITY))
            os.write(stdin, b"\n")

    def self_marking(self, argv: Sequence[str]) -> list[str]:
        """A command line for a library to start. It is slower than `held`."""
        if not self._by_limit:
            return list(argv)
        return [sys.executable, "-I", "-S", "-c", _SELF_MARKING, str(self._number), *argv]

    def end_all(self) -> None:
        """Kill every process with this mark, and wait until they are gone."""
        if self._by_limit:
            _end(lambda: _with_limit(lambda number: number == self._number))
        else:
            end_with_variable(_VARIABLE, str(self._number))


def end_with_variable(variable: str, value: str) -> None:
    _end(lambda: _with_variable(variable, value))


def end_turn(turn: str) -> None:
    """End what is left of a turn whose runner has died."""
    if marks_by_limit():
        wanted = _turn_number(turn)
        _end(lambda: _with_limit(lambda number: number >> _OWN_BITS == wanted))
    end_with_variable(TURN_VARIABLE, turn)


def _with_limit(is_wanted: Callable[[int], bool]) -> Iterator[int]:
    """One system call for each process, and no file of theirs is read."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            number, _ = resource.prlimit(int(name), _RLIMIT_LOCKS)
        except OSError:  # it has ended, or is another user's
            continue
        if is_wanted(number) and _is_running(name):
            yield int(name)


def _is_running(pid: str) -> bool:
    """A zombie is not, unless some of its threads still are."""
    with suppress(OSError):
        _, _, state = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")
        return not state.startswith(b"Z") or len(os.listdir(f"/proc/{pid}/task")) > 1
    return False


def _with_variable(variable: str, value: str) -> Iterator[int]:
    import psutil

    for pid in psutil.pids():
        with suppress(psutil.Error, OSError, SystemError):  # macOS gives the last for a process that is ending
            if psutil.Process(pid).environ().get(variable) == value:
                yield pid


def _end(find: Callable[[], Iterator[int]]) -> None:
    """Look again after each round: one may have forked meanwhile."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        found = False
        for pid in find():
            if pid != os.getpid():
                found = True
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
        if not found:
            return
        time.sleep(0.001)
