"""Real dispatchers for a night on a project, one after another. Each is forked, since importing costs the most."""

import fcntl
import gc
import json
import os
import pkgutil
import signal
import sys
import threading
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path

import covey.engine
from covey.engine.dispatch import change_watcher
from covey.engine.dispatch.dispatcher import Dispatcher
from covey.engine.projects.commits import Committer
from covey.engine.pulls.upstream import origin_of
from covey.engine.tickets import last_look
from covey.engine.workspace import Workspace
from covey.operations import dispatch
from covey.store.pulls import pushing
from tests.faults.launcher import READY, say
from tests.faults.project_steps import StepSweep

KILLED = "launcher: the dispatcher was killed"


class NightClock:
    """The real time plus the seconds in a file. It jumps only while no dispatcher has anything in hand.

    So a lease or a pause runs out at once if its holder is dead, and never because the machine is slow.
    """

    def __init__(self, file):
        self._file = os.open(file, os.O_RDWR | os.O_CREAT)

    def close(self):
        os.close(self._file)

    def _added(self):
        return int(os.pread(self._file, 20, 0) or 0)

    def __call__(self):
        return datetime.now(UTC) + timedelta(seconds=self._added())

    def hold(self):
        fcntl.flock(self._file, fcntl.LOCK_SH)

    def release(self):
        fcntl.flock(self._file, fcntl.LOCK_UN)

    def jump(self, seconds):
        """Returns whether it did."""
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        os.pwrite(self._file, b"%012d" % (self._added() + seconds), 0)
        self.release()
        return True


def _hold_while_busy(clock):
    tick = Dispatcher.tick

    def ticking(dispatcher):
        clock.hold()
        changed = tick(dispatcher)
        if not (changed or dispatcher.pool.active or dispatcher.pool.jobs):
            clock.release()
        return changed

    Dispatcher.tick, change_watcher.POLL_SECONDS = ticking, 0.1


def _send_without_looking():
    """The outbox does not ask the forge whether a message has arrived."""
    last_look.has_arrived = lambda message, thread: False


def _push_before_closing():
    """A turn's commit goes to the branch before the workspace has recorded it."""
    commit = Committer.commit

    def committing(committer, draft, change, turn, outcome):
        move = commit(committer, draft, change, turn, outcome)
        if move:
            origin = origin_of(committer._workspace, draft.team.config, change.project)
            pushing.push(committer._clone, origin, change.branch, move.new, change.pushed)
        return move

    Committer.commit = committing


BREAKS = {"look": _send_without_looking, "order": _push_before_closing}


def _orders():
    """Unbuffered, so that a process which is killed takes no later order with it."""
    with open(0, "rb", buffering=0, closefd=False) as lines:
        yield from (line.decode().rstrip("\n").split(" ", 1) for line in lines)


def _listen():
    is_killed = any(name == "kill" for name, _ in _orders())
    os.kill(os.getpid(), signal.SIGKILL if is_killed else signal.SIGTERM)


def _dispatch(root, folder, words, fine, broken):
    os.chdir(root)
    clock = NightClock(folder / "clock")
    _hold_while_busy(clock)
    if broken:
        BREAKS[broken]()
    StepSweep(folder / "steps", words, fine)
    dispatcher = dispatch.dispatcher(Workspace(Path.cwd(), clock), say)
    signal.signal(signal.SIGTERM, lambda *_: dispatcher.stop())
    threading.Thread(target=_listen, daemon=True).start()
    say(READY)
    dispatcher.run()


def main(folder, **settings):
    """The order `start ROOT` starts a dispatcher, which takes the further orders until it is killed."""
    for module in pkgutil.walk_packages(covey.engine.__path__, "covey.engine."):
        import_module(module.name)
    for name in ("git.cmd", "yaml", "covey.store.watch", "covey.runtimes.command"):
        import_module(name)
    gc.freeze()
    for name, root in _orders():
        if name != "start":
            continue
        pid = os.fork()
        if pid == 0:
            _dispatch(root, Path(folder), **settings)
            os._exit(0)
        signal.signal(signal.SIGTERM, lambda *_, pid=pid: os.kill(pid, signal.SIGTERM))
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if code != -signal.SIGKILL:
            sys.exit(code)
        say(KILLED)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
