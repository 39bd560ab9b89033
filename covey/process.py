"""Running other programs so that they can always be stopped, children included."""

import errno
import os
import re
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from covey import stragglers

TAIL_BYTES = 64 * 1024
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 2.0


class Finished(NamedTuple):
    code: int | None
    """`None` if the program had to be stopped."""
    output: str
    errors: str


def after(seconds: float) -> Callable[[], bool]:
    """A `stop` that turns true when the time is up."""
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() >= deadline


def _end_group(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        if child.poll() is None:
            os.killpg(child.pid, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(_GRACE_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()


def require_startable(program: str, env: Mapping[str, str]) -> None:
    """Raise the `OSError` that starting it would. It is started through a shell, which would only exit with 127."""
    found = shutil.which(program, path=os.pathsep.join(os.get_exec_path(env)))
    if found and os.access(found, os.R_OK):
        with open(found, "rb") as file:
            interpreter = re.match(rb"#![ \t]*(\S+)", file.read(256))
        if interpreter and not os.path.exists(interpreter[1]):
            found = None
    if not found:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    stop: Callable[[], bool],
    stdin: bytes = b"",
    on_output: Callable[[bytes], None] | None = None,
    on_errors: Callable[[bytes], None] | None = None,
    merge: bool = True,
    spare_daemons: bool = False,
) -> Finished:
    """Run a program in a process group of its own until it exits or `stop()`, then end all that it started.

    Only the end of each stream is returned; `on_output` and `on_errors` see all of it. With `merge`, standard
    error is part of the output. Raises `OSError` if the program cannot start. With `spare_daemons`, what has
    left the group lives on.
    """
    require_startable(argv[0], env)
    mark = stragglers.ProcessMark(env)
    if not spare_daemons:
        argv = mark.held(argv)
        env = mark.env
    pipe = subprocess.PIPE
    errors = subprocess.STDOUT if merge else pipe
    with (
        subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=errors, bufsize=0, start_new_session=True
        ) as child,
        selectors.DefaultSelector() as selector,
    ):
        assert child.stdin and child.stdout
        tails = {stream.fileno(): bytearray() for stream in (child.stdout, child.stderr) if stream}
        out = child.stdout.fileno()
        feed = child.stdin.fileno()
        unsent = memoryview(stdin)
        os.set_blocking(feed, False)
        selector.register(feed, selectors.EVENT_WRITE)
        for descriptor in tails:
            selector.register(descriptor, selectors.EVENT_READ)

        def receive(descriptor: int) -> None:
            chunk = os.read(descriptor, TAIL_BYTES)
            if not chunk:
                selector.unregister(descriptor)
                return
            tails[descriptor][:] = (tails[descriptor] + chunk)[-TAIL_BYTES:]
            listener = on_output if descriptor == out else on_errors
            if listener:
                listener(chunk)

        def pump(seconds: float) -> bool:
            """Feed the program and read from it. Returns whether any pipe was ready."""
            nonlocal unsent
            ready = selector.select(seconds)
            for key, _ in ready:
                if key.fd == feed:
                    try:
                        unsent = unsent[os.write(feed, unsent) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                    if not unsent and child.stdin:
                        selector.unregister(feed)
                        child.stdin.close()
                else:
                    receive(key.fd)
            return bool(ready)

        nap = 0.00005
        try:
            if not spare_daemons:
                mark.release(child.pid, feed)
            while (code := child.poll()) is None and not stop():
                if selector.get_map():
                    pump(_POLL_SECONDS)
                else:  # the pipes close a moment before the exit; `Popen.wait` would oversleep it
                    time.sleep(nap)
                    nap = min(nap * 2, _POLL_SECONDS)
        finally:
            _end_group(child)
            if not spare_daemons:
                mark.end_all()
        drained = after(_GRACE_SECONDS)  # a child that left the group may hold the pipe for ever
        while selector.get_map() and pump(0) and not drained():
            pass
    output, *error_output = (tail.decode("utf-8", "replace") for tail in tails.values())
    return Finished(code, output, "".join(error_output))
