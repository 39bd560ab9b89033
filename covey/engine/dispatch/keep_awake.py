"""Keeping the machine from idle sleep, with the system's own program for it."""

import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

_ANSWER_SECONDS = 3.0
_MACOS = ("caffeinate", "-i")
_SYSTEMD = ("systemd-inhibit", "--what=idle:sleep", "--who=covey", "--why=A chain is running")


@contextmanager
def kept_awake() -> Iterator[bool]:
    """Gives whether it worked. The hold lasts as long as a `cat` that reads from this process, and dies with it."""
    argv = [*(_MACOS if sys.platform == "darwin" else _SYSTEMD), "cat"]
    pipe = subprocess.PIPE
    held = False
    with ExitStack() as stack:
        with suppress(OSError):
            child = stack.enter_context(
                subprocess.Popen(
                    argv, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0, start_new_session=True
                )
            )
            stack.callback(child.terminate)
            assert child.stdin and child.stdout
            child.stdin.write(b"\n")
            held = bool(select.select([child.stdout], [], [], _ANSWER_SECONDS)[0] and child.stdout.read(1))
        yield held
