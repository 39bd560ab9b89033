"""The git commands that run on this machine now. Some of them act on what they read earlier, with no lock between."""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

DROPS_NOTHING = "--geometric=2"
"""With this option, `git repack` keeps every object, whether or not a ref leads to it."""
_REMEMBERED_SECONDS = 1.0
"""A process can turn into another program, so what is known about it is soon read again."""
_TAKE_A_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace")


class RunningGit(NamedTuple):
    pid: int
    name: str
    """Such as `switch`."""
    arguments: list[str]


def _pids() -> set[int]:
    # This is asked for every commit, and importing psutil would add a tenth to a quick command's time.
    if sys.platform == "linux":
        return set(map(int, filter(str.isdigit, os.listdir("/proc"))))
    import psutil

    return set(psutil.pids())


def _is_named_git(pid: int) -> bool:
    """On Linux. It is asked many times in each turn, so it makes no file object."""
    descriptor = os.open(f"/proc/{pid}/comm", os.O_RDONLY)
    try:
        return os.read(descriptor, 16) == b"git\n"
    finally:
        os.close(descriptor)


def _words_of_git(pid: int) -> list[str]:
    """Nothing for another program, or for one that has ended."""
    if sys.platform == "linux":
        with suppress(OSError):
            if _is_named_git(pid):
                with open(f"/proc/{pid}/cmdline", "rb", buffering=0) as line:
                    return os.fsdecode(line.read()).split("\0")[:-1]
        return []
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.name() == "git":
            return process.cmdline()
    return []


def _command(pid: int) -> RunningGit | None:
    words = _words_of_git(pid)
    for at, (before, word) in enumerate(pairwise(words), 1):
        if not word.startswith("-") and before not in _TAKE_A_VALUE:
            return RunningGit(pid, word, words[at + 1 :])
    return None


def _commands_among(pids: set[int]) -> list[RunningGit]:
    return [command for command in map(_command, pids) if command]


class _Reading(NamedTuple):
    pids: set[int]
    commands: list[RunningGit]


class _Table:
    def __init__(self) -> None:
        self._known = _Reading(set(), [])
        self._read_at = 0.0

    def commands(self) -> list[RunningGit]:
        """A process that is newer than the table is read each time: it may be a shell's child that is not git yet."""
        pids = _pids()
        if time.monotonic() - self._read_at > _REMEMBERED_SECONDS:
            known = _Reading(pids, _commands_among(pids))
            self._known = known
            self._read_at = time.monotonic()
            return known.commands
        known = self._known
        still_there = [command for command in known.commands if command.pid in pids]
        return still_there + _commands_among(pids - known.pids)


_TABLE = _Table()


def is_alive(command: RunningGit) -> bool:
    return bool(_words_of_git(command.pid))


def commands(*names: str) -> list[RunningGit]:
    """In any repository."""
    return [command for command in _TABLE.commands() if command.name in names and is_alive(command)]


def working_in(commands: list[RunningGit], roots: Collection[Path]) -> list[RunningGit]:
    """Those that work in one of these work trees, unless covey runs in one of their hooks."""
    if not commands:
        return []
    import psutil

    callers = {process.pid for process in psutil.Process().parents()}
    found = []
    for command in commands:
        try:
            if command.pid not in callers and Path(psutil.Process(command.pid).cwd()) in roots:
                found.append(command)
        except psutil.Error:  # it has ended, or is another user's
            continue
    return found
