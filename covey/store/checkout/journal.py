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
_RECENT_MOVES = 4
_RECENT_PATHS = 200


class BranchMove(NamedTuple):
    """A move of the branch from one commit to a later one."""

    old: str
    new: str
    changes: Changes
    adopted: Entries
    """Files that hold an edit of the author's which the new commit has taken in."""


def _entry(stored: Any) -> TreeEntry | None:
    return TreeEntry(*stored) if stored else None


def entries(stored: Any) -> dict[str, TreeEntry | None]:
    """From their JSON form."""
    return {path: _entry(entry) for path, entry in (stored or {}).items()}


def _changes(stored: Any) -> Changes:
    return {path: (_entry(old), _entry(new)) for path, (old, new) in stored.items()}


def _move(stored: Any) -> BranchMove | None:
    if not stored:
        return None
    old, new, changes, adopted = stored
    return BranchMove(old, new, _changes(changes), entries(adopted))


class Journal(NamedTuple):
    """Each save adds a line, since replacing a file makes ext4 wait for the disk. The last whole line counts."""

    move: BranchMove | None = None
    """Begun, and not known to have ended."""
    failed: bool = False
    """The move is to be undone instead of finished."""
    recent: tuple[Changes, ...] = ()
    tip: str = ""
    """Where the recent moves led."""
    index_seen: tuple[int, ...] = ()
    """The identity of git's index when it last held them."""

    @classmethod
    def load(cls, repo: RepoPaths) -> "Journal":
        for line in reversed(peek(repo.local.path(_NAME)).split(b"\n")):
            with suppress(ValueError):
                move, failed, recent, tip, index_seen = json.loads(line)
                return cls(_move(move), failed, tuple(map(_changes, recent)), tip, tuple(index_seen))
        return cls()

    def save(self, repo: RepoPaths) -> None:
        with open(repo.local.path(_NAME), "ab") as file:
            if file.tell() < _MOST_BYTES:
                file.write(b"\n" + json.dumps(self).encode())
            else:
                repo.local.save(_NAME, self)

    def after(self, move: BranchMove, repo: RepoPaths) -> "Journal":
        recent = (*self.recent, move.changes)[-_RECENT_MOVES:] if len(move.changes) <= _RECENT_PATHS else ()
        return Journal(recent=recent, tip=move.new, index_seen=identity(repo.gitdir / "index"))
