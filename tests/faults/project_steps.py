"""Dying at each step of a change's path, the first time that any dispatcher of the night gets there."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from hashlib import blake2s

from covey.outside.api import HttpApi
from covey.protocol.projects.change import PROJECT_CLONES
from covey.store.git.objects import Objects
from covey.store.projects.clone import ProjectClone
from covey.store.pulls import pushing
from covey.store.store import Store
from tests.faults.steps import is_step

_OF_THE_CLONE = ("fetch", "commit", "unbundle")


def taken(folder):
    """The steps at which a dispatcher has died."""
    return sorted(file.read_text() for file in folder.iterdir())


class StepSweep:
    """A step is named by what it does and by the engine's functions that led there, so new code is swept unasked.

    The way back from a kill has steps of its own, and is killed in turn. Only steps whose name has all the `words`
    count. With `fine`, each change to a file and each process outside a workspace's commit is a step too.
    """

    def __init__(self, folder, words, fine):
        self._folder, self._words = folder, words
        self._around(Store, "_publish", "the workspace's commit", before=True)
        self._around(pushing, "push", "the push", before=True)
        self._around(Objects, "set_ref", "a ref of the clone", only=lambda objects, *more: _is_a_projects(objects))
        self._around(HttpApi, "_request", "the request", only=lambda _, method, *more: method != "GET")
        self._around(subprocess.Popen, "__init__", "the role's start", only=lambda _, args, *more: "git" not in args[0])
        for name in _OF_THE_CLONE:
            self._around(ProjectClone, name, f"the clone's {name}")
        if fine:
            sys.addaudithook(lambda event, args: is_step(event, args) and self._step(f"before {event}", fine=True))

    def _around(self, owner, name, what, *, before=False, only=lambda *_: True):
        original = getattr(owner, name)

        def wrapped(*args, **options):
            if before:
                self._step(f"before {what}")
            result = original(*args, **options)
            if only(*args):
                self._step(f"after {what}")
            return result

        setattr(owner, name, wrapped)

    def _step(self, what, *, fine=False):
        callers = [(frame.f_globals["__name__"], frame.f_code.co_qualname) for frame in _frames()]
        if fine and ("covey.store.store", "Store._publish") in callers:
            return
        layers = ("covey.engine.", "covey.store.turns.", "covey.store.projects.") if fine else "covey.engine."
        path = [function for module, function in reversed(callers) if module.startswith(layers)]
        name = f"{what}: {' > '.join(path)}"
        if path and all(word in name for word in self._words):
            with suppress(FileExistsError):
                with open(self._folder / blake2s(name.encode()).hexdigest(), "x") as mark:
                    mark.write(name)
                os.kill(os.getpid(), signal.SIGKILL)


def _is_a_projects(objects):
    return objects.repo.root.parent.name == PROJECT_CLONES


def _frames():
    frame = sys._getframe()
    while frame:
        yield frame
        frame = frame.f_back
