"""The author's git commands that must not overlap a move of the branch.

`git switch`, `reset` and `stash` read the branch first, then lock the index to write files, and set `HEAD` last.
No lock covers all three. If the branch moved in between, they would undo that commit, or the author's next one would.
"""

import os
import time

from covey.errors import Busy
from covey.store.git import running
from covey.store.git.running import RunningGit
from covey.store.repo_paths import RepoPaths, lstat

_ARRIVING = ("switch", "checkout", "worktree", "rebase")
_REWRITING = ("switch", "checkout", "reset", "stash", "rebase", "merge")
_ONLY_LOOKING = (["list"], ["show"], ["--help"])
_WAIT_SECONDS = 2.0
_UNSEEN_SECONDS = 60


def rewriting(repo: RepoPaths) -> list[RunningGit]:
    """The commands that may be changing the work tree which has the branch checked out."""
    commands = [each for each in running.commands(*_REWRITING) if each.arguments[:1] not in _ONLY_LOOKING]
    return running.working_in(commands, [repo.root])


def _may_check_out(command: RunningGit, branch: str) -> bool:
    if command.name == "rebase":  # `git rebase main` stays where it is; `git rebase UPSTREAM main` does not
        named = [word for word in command.arguments if not word.startswith("-")]
        return len(named) > 1 and named[-1] == branch
    return any(word in (branch, "-") or word.startswith("@{-") for word in command.arguments)


def arriving(repo: RepoPaths, branch: str) -> list[RunningGit]:
    """The commands that may be checking the branch out, in any work tree."""
    commands = [command for command in running.commands(*_ARRIVING) if _may_check_out(command, branch)]
    return running.working_in(commands, repo.roots()) if commands else []


def refuse(commands: list[RunningGit]) -> None:
    if commands:
        raise Busy(f"Your `git {commands[0].name}` is running; covey waits until it ends.")


def refuse_unseen(repo: RepoPaths) -> None:
    """An editor or a container may switch unseen. The index's lock is empty while files are written."""
    for lock in (gitdir / "index.lock" for gitdir in repo.gitdirs()):
        found = lstat(lock)
        if found and found.st_size == 0 and time.time() - found.st_mtime < _UNSEEN_SECONDS:
            raise Busy(f"Waiting for {os.fspath(lock)}.", "If no git command is running, delete that file.")


def outwait(commands: list[RunningGit], seconds: float = _WAIT_SECONDS) -> None:
    deadline = time.monotonic() + seconds
    while any(map(running.is_alive, commands)) and time.monotonic() < deadline:
        time.sleep(0.001)
