"""The book as it was when a role last worked on a chapter."""

from collections.abc import Sequence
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
    origin: Origin
    entry: TreeEntry | None


class BookHistory:
    """One walk through the history of the folders answers for every file."""

    def __init__(self, objects: Objects, snapshot: Snapshot, folders: Sequence[str]) -> None:
        self._snapshot = snapshot
        self._versions: dict[str, list[_FileVersion]] = {}
        commits = [found.oid for found in history.commits(objects.git, "--topo-order", snapshot.commit, "--", *folders)]
        for commit, edits in turn_commits.with_edits(objects.git, commits, *folders).items():
            made = origin(snapshot, commit)
            for edit in edits:
                self._versions.setdefault(edit.path, []).append(_FileVersion(made, edit.after))
        self._claims = turn_commits.claims(objects.git, snapshot.commit)

    def last_change(self, path: str) -> Origin | None:
        versions = self._versions.get(path)
        return versions[0].origin if versions else None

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
        own = [version for version in versions if version.origin.who == role]
        restored = [version for version in own if version.entry == versions[0].entry]
        return (restored or own or versions)[0].origin

    def _confirmed(self, role: str, made: str, subject: str, written: Origin | None) -> Turn | None:
        """A later turn that left the file as it was, in a chain about the chapter or in the one that wrote the file."""
        first = written.turn if written else None
        chains = [row.id for row in self._snapshot.rows(Chain, key=f"file:{subject}")]
        if first and first.chain:
            chains.append(first.chain)
        writing = {version.origin.id for version in self._versions.get(made, [])}
        turns = [
            turn
            for chain in chains
            for turn in self._snapshot.find(Turn, key=f"chain:{chain}", state=Result.DONE)
            if turn.role == role and turn.id not in writing and (first is None or turn.seq > first.seq)
        ]
        return max(turns, key=lambda turn: turn.seq, default=None)
