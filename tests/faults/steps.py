"""Dying at a chosen step of a transaction. It wraps covey from outside, in a process that is there to be killed."""

import os
import signal
import sys
import threading

from covey.store.git.command import Pipe
from covey.store.store import Store


class Fuse:
    """A step is a change to a file, a process that starts, or a request to move a ref."""

    def __init__(self):
        self.left, self._here = 0, threading.local()
        publish, ask = Store._publish, Pipe.ask

        def publishing(*args):
            self._here.inside = True
            try:
                return publish(*args)
            finally:
                self._here.inside = False

        def asking(pipe, request):
            if "update-ref" in pipe._args:
                self._step()
            return ask(pipe, request)

        Store._publish, Pipe.ask = publishing, asking
        sys.addaudithook(lambda event, args: is_step(event, args) and self._step())

    def _step(self):
        if self.left and getattr(self._here, "inside", False):
            self.left -= 1
            if not self.left:
                os.kill(os.getpid(), signal.SIGKILL)


def is_step(event, args):
    """Writing an object is none: it changes nothing that anybody reads."""
    match event:
        case "open":
            return args[1] == "a"
        case "os.remove":
            return "/tmp-" not in str(args[0])
        case "subprocess.Popen":
            return "-t" not in args[1]
    return event in ("os.rename", "os.link")
