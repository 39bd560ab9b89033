"""Runs `covey` as a real process, forked from one that has already imported what most commands need.

Importing is most of what a short command costs. Run as a script, this file is the process that is forked.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from tempfile import TemporaryFile

PRELOADED = (
    *(f"covey.cli.{name}" for name in ("main", "dispatch", "status", "author", "tasks", "role_verbs")),
    *("covey.engine.dispatch.dispatcher", "git.cmd", "yaml"),
)
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ")
"""Prefixes of the variables that a forked Python would not notice."""
_asking = threading.Lock()


def suits(env):
    return {name: value for name, value in env.items() if name.startswith(READ_AT_START)} == {"LANG": "C.UTF-8"}


def run(args, cwd, env, stdin):
    """Like `subprocess.run` on `covey` with captured text. The standard streams are files."""
    with ExitStack() as opened:
        streams = [opened.enter_context(TemporaryFile("w+", encoding="utf-8")) for _ in range(3)]
        streams[0].write(stdin)
        streams[0].seek(0)
        ours, theirs = socket.socketpair()
        with theirs, _asking:
            socket.send_fds(_server(), [b"."], [theirs.fileno(), *(stream.fileno() for stream in streams)])
        with ours, ours.makefile() as replies:
            ours.sendall(json.dumps([args, os.path.abspath(cwd), env]).encode() + b"\n")
            pid = int(replies.readline())
            try:
                code = int(replies.readline())
            except BaseException:  # the test ran out of time
                os.kill(pid, signal.SIGKILL)
                raise
        for stream in streams:
            stream.seek(0)
        return subprocess.CompletedProcess(args, code, streams[1].read(), streams[2].read())


@cache
def _server():
    ours, theirs = socket.socketpair()
    with theirs, TemporaryFile() as unused:
        subprocess.run(
            [sys.executable, "-P", __file__, str(theirs.fileno())],
            cwd="/",
            env={"LANG": "C.UTF-8", "PATH": os.defpath, "GIT_PYTHON_REFRESH": "quiet"},
            stdin=unused,
            stdout=unused,
            pass_fds=[theirs.fileno()],
            check=True,
        )
    atexit.register(ours.close)  # which ends the server
    return ours


def _fork_for_each(requests):
    """Returns the descriptors of one request, in a new process for each."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return descriptors
        for descriptor in descriptors:
            os.close(descriptor)
    os._exit(0)


def _serve():
    for name in PRELOADED:
        import_module(name)
    gc.freeze()
    if os.fork():
        os._exit(0)  # some tests check that they have no child process left
    with socket.socket(fileno=int(sys.argv[1])) as requests:
        caller, *streams = _fork_for_each(requests)
    with open(caller, "rb", closefd=False) as request:
        args, cwd, env = json.loads(request.readline())
    if pid := os.fork():
        os.write(caller, b"%d\n" % pid)
        os.write(caller, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    os.close(caller)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = args
    runpy.run_module("covey", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve()
