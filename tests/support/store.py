"""Helpers for tests of the store."""

import os
import time

from covey.protocol.tasks.task import Task

WORK = 'mkdir -p out; echo "$COVEY_TASK" >> out/done.md'


def put(team, files, **options):
    """One commit by covey that writes these files; `None` deletes."""

    def change(draft):
        for path, text in files.items():
            draft.write(path, text and text.encode())
        draft.describe("T", ", ".join(files))

    team.ws.store.transact(change, **options)


def titles(team):
    return sorted(task.title for task in team.records(Task))


def hook(gitdir, name, script):
    file = gitdir / "hooks" / name
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    return file


def set_online(team, online):
    team.git("config", "remote.origin.url", team.remote if online else team.remote.with_name("nowhere"))


class Gate:
    """Holds a role in the middle of its turn."""

    def __init__(self, folder):
        self._arrived, self._open = folder / "arrived", folder / "open"
        self.wait = f'echo "$COVEY_TURN $$" >> {self._arrived}; until [ -e {self._open} ]; do sleep 0.02; done'

    def arrivals(self):
        """The turn and the process of each run."""
        return [line.split() for line in self._arrived.read_text().splitlines()] if self._arrived.exists() else []

    def open(self):
        self._open.touch()


def age(path, seconds=3600):
    os.utime(path, (time.time() - seconds,) * 2)
