"""Dying at a chosen step of a transaction. It wraps covey from outside, in a process that is there to be killed."""

import os
import signal
import sys
import threading

from covey.store.git import Pipe
from covey.store.store import Store

_EFFECTS = {"os.rename", "os.link", "os.remove", "subprocess.Popen"}


class Fuse:
    """A step is a file that is replaced, linked or removed, a process that starts, or a request to move a ref."""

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
        sys.addaudithook(lambda event, args: event in _EFFECTS and not _is_scratch(event, args) and self._step())

    def _step(self):
        if self.left and getattr(self._here, "inside", False):
            self.left -= 1
            if not self.left:
                os.kill(os.getpid(), signal.SIGKILL)


def _is_scratch(event, args):
    """Writing an object changes nothing that anybody reads."""
    return (event == "os.remove" and "/tmp-" in str(args[0])) or (event == "subprocess.Popen" and "-t" in args[1])
