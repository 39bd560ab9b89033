"""The book as it was when a role last worked on a chapter."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

from covey.protocol.history.origins import Origin, origin
from covey.protocol.snapshot import Snapshot, TreeEntry
from covey.protocol.tasks.chains import Chain
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import history, turn_commits
from covey.store.git.objects import Objects


class LastLook(NamedTuple):
    commit: str
    """Where the work began, since a chapter may change before that work lands."""
    turn: Turn | None


class _FileVersion(NamedTuple):
    commit: str
    entry: TreeEntry | None


class BookHistory:
    """One walk through the history of the folders answers for every file."""

    def __init__(self, objects: Objects, snapshot: Snapshot, folders: Sequence[str]) -> None:
        self._git = objects.git
        self._snapshot = snapshot
        self._origin = cache(partial(origin, snapshot))
        self._versions: dict[str, list[_FileVersion]] = {}
        commits = [found.oid for found in history.commits(objects.git, "--topo-order", snapshot.commit, "--", *folders)]
        for commit, edits in turn_commits.with_edits(objects.git, commits, *folders).items():
            for edit in edits:
                self._versions.setdefault(edit.path, []).append(_FileVersion(commit, edit.after))

    @cached_property
    def _claims(self) -> dict[str, str]:
        return turn_commits.claims(self._git, self._snapshot.commit)

    def last_change(self, path: str) -> Origin | None:
        versions = self._versions.get(path)
        return self._origin(versions[0].commit) if versions else None

    def last_look(self, role: str, made: str, subject: str) -> LastLook | None:
        """`made` is the role's report or translation. `subject` is the file that a chain for this work is about."""
        written = self._written(role, made)
        confirmed = self._confirmed(role, made, subject, written)
        if confirmed:
            return self._look_of(confirmed)
        if written and written.turn:
            return self._look_of(written.turn)
        return LastLook(written.commit, None) if written else None

    def _look_of(self, turn: Turn) -> LastLook:
        return LastLook(self._claims.get(turn.id, turn.base), turn)

    def _written(self, role: str, path: str) -> Origin | None:
        """The role's change. Another's, such as a mended typo, counts only if the role has made none."""
        versions = self._versions.get(path, [])
        if not versions or versions[0].entry is None:
            return None
        restored = [version for version in versions if version.entry == versions[0].entry]
        origins = (self._origin(version.commit) for version in (*restored, *versions))
        return next((made for made in origins if made.who == role), self._origin(versions[0].commit))

    def _confirmed(self, role: str, made: str, subject: str, written: Origin | None) -> Turn | None:
        """A later turn that left the file as it was, in a chain about the chapter or in the one that wrote the file."""
        first = written.turn if written else None
        chains = [row.id for row in self._snapshot.rows(Chain, key=f"file:{subject}")]
        if first and first.chain:
            chains.append(first.chain)
        turns = [
            turn
            for chain in chains
            for turn in self._snapshot.find(Turn, key=f"chain:{chain}", state=Result.DONE)
            if turn.role == role and (first is None or turn.seq > first.seq)
        ]
        if not turns:
            return None
        writing = {self._origin(version.commit).id for version in self._versions.get(made, [])}
        return max((turn for turn in turns if turn.id not in writing), key=lambda turn: turn.seq, default=None)
