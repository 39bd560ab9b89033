"""What covey is doing, and last did, to the author's checkout."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from covey.protocol.snapshot import TreeEntry
from covey.store.git.worktree import Entries
from covey.store.repo_paths import RepoPaths, identity, peek

Changes = Mapping[str, tuple[TreeEntry | None, TreeEntry | None]]

_NAME = "journal"
_MOST_BYTES = 64 * 1024
_RECENT_STEPS = 4
_RECENT_PATHS = 200


class BranchMove(NamedTuple):
    """A move of the branch from one commit to a later one."""

    old: str
    new: str
    changes: Changes
    adopted: Entries
    """Files that hold an edit of the author's which the new commit has taken in."""


def entries(stored: Any) -> dict[str, TreeEntry | None]:
    return {path: entry and TreeEntry(*entry) for path, entry in (stored or {}).items()}


def _changes(stored: Any) -> Changes:
    return {path: (old and TreeEntry(*old), new and TreeEntry(*new)) for path, (old, new) in stored.items()}


class Journal(NamedTuple):
    """Each save adds a line, since replacing a file makes ext4 wait for the disk. The last whole line counts."""

    step: BranchMove | None = None
    """Begun, and not known to have ended."""
    failed: bool = False
    """The step is to be undone instead of finished."""
    recent: tuple[Changes, ...] = ()
    tip: str = ""
    """Where the recent steps led."""
    seen: tuple[int, ...] = ()
    """The identity of git's index when it last held them."""

    @classmethod
    def load(cls, repo: RepoPaths) -> "Journal":
        for line in reversed(peek(f"{repo.state}/{_NAME}.json").split(b"\n")):
            with suppress(ValueError):
                step, failed, recent, tip, seen = json.loads(line)
                begun = step and BranchMove(step[0], step[1], _changes(step[2]), entries(step[3]))
                return cls(begun, failed, tuple(map(_changes, recent)), tip, tuple(seen))
        return cls()

    def save(self, repo: RepoPaths) -> None:
        with open(f"{repo.state}/{_NAME}.json", "ab") as file:
            if file.tell() < _MOST_BYTES:
                file.write(b"\n" + json.dumps(self).encode())
            else:
                repo.local.save(_NAME, self)

    def after(self, step: BranchMove, repo: RepoPaths) -> "Journal":
        recent = (*self.recent, step.changes)[-_RECENT_STEPS:] if len(step.changes) <= _RECENT_PATHS else ()
        return Journal(recent=recent, tip=step.new, seen=identity(repo.gitdir / "index"))
