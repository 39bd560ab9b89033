"""A real dispatcher in the current folder, which takes orders for faults on its standard input."""

import os
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from functools import partialmethod
from pathlib import Path

from covey.engine.workspace import Workspace
from covey.operations import dispatch
from covey.store.git.command import Git, GitResult
from covey.store.remote.remote import Remote
from covey.store.watch import Watcher
from tests.faults.steps import Fuse

READY, LOST_REPLY = "launcher: ready", "launcher: a reply was lost"


def say(text):
    os.write(1, f"{text}\n".encode())


class Orders:
    """Each line is `NAME NUMBER`, and sets one of these."""

    skew = deaf = lose = 0

    def __init__(self):
        self._fuse = Fuse()
        hear, attempt = Watcher.on_any_event, Git.attempt

        def attempting(git, *args, **options):
            done = attempt(git, *args, **options)
            if args[0] == "push" and done.code == 0 and self.lose:
                self.lose = 0
                say(LOST_REPLY)
                return GitResult(128, b"", "fatal: the remote end hung up unexpectedly")
            return done

        Watcher.on_any_event = lambda watcher, event: self.deaf or hear(watcher, event)
        Git.attempt = attempting

    def now(self):
        return datetime.now(UTC) + timedelta(seconds=self.skew)

    def listen(self):
        for name, number in map(str.split, sys.stdin):
            setattr(*((self._fuse, "left") if name == "die" else (self, name)), int(number))
        os.kill(os.getpid(), signal.SIGTERM)


def break_compare_and_swap():
    """The loser of a race puts its tree on top of the winner's commit, and does not decide again.

    Nobody looks at the remote before a first push, so there is sure to be a race.
    """
    push, has_moved = Remote.push, Remote.has_moved

    def regardless(remote, old, new):
        objects, Remote.has_moved = remote._objects, has_moved
        while not push(remote, old, new):
            old, message = objects.resolve(remote.ref), objects.read(new).partition(b"\n\n")[2].decode()
            new = objects.commit(objects.root(new), old, message, datetime.now(UTC))
        return True

    Remote.push, Remote.has_moved = regardless, lambda remote: False


def main(skew, broken):
    # Children go on ignoring SIGXFSZ, so a write past the size limit fails as it does on a full disk.
    subprocess.Popen.__init__ = partialmethod(subprocess.Popen.__init__, restore_signals=False)
    orders = Orders()
    orders.skew = skew
    if broken:
        break_compare_and_swap()
    dispatcher = dispatch.dispatcher(Workspace(Path.cwd(), orders.now), say)
    signal.signal(signal.SIGTERM, lambda *_: dispatcher.stop())
    threading.Thread(target=orders.listen, daemon=True).start()
    say(READY)
    dispatcher.run()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
