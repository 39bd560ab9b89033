"""The book as it was when a role last worked on a chapter."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from covey.protocol.history.origins import Origin, origin
from covey.protocol.snapshot import Snapshot, TreeEntry
from covey.protocol.tasks.chains import Chain
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import history, turn_commits
from covey.store.git.command import Git
from covey.store.result_cache import ResultCache


class LastLook(NamedTuple):
    commit: str
    """Where the work began, since a chapter may change before that work lands."""
    turn: Turn | None


class _FileVersion(NamedTuple):
    commit: str
    entry: TreeEntry | None


class _Walk(NamedTuple):
    """What the history up to `tip` holds."""

    tip: str
    versions: dict[str, list[_FileVersion]]
    """By path, the newest first."""
    claims: dict[str, str]


def _walk(git: Git, tip: str, folders: Sequence[str], earlier: _Walk | None) -> _Walk:
    """It goes on from the earlier walk, unless a merge or a rewritten history may have changed what that found."""
    if earlier and history.leads_straight_to(git, earlier.tip, tip):
        selection = [tip, f"^{earlier.tip}"]
    else:
        selection = [tip]
        earlier = _Walk("", {}, {})
    commits = [found.oid for found in history.commits(git, "--topo-order", *selection, "--", *folders)]
    versions: dict[str, list[_FileVersion]] = {}
    for commit, edits in turn_commits.with_edits(git, commits, *folders).items():
        for edit in edits:
            versions.setdefault(edit.path, []).append(_FileVersion(commit, edit.after))
    for path, older in earlier.versions.items():
        versions.setdefault(path, []).extend(older)
    return _Walk(tip, versions, turn_commits.claims(git, *selection) | earlier.claims)


class BookHistory:
    """One walk through the history of the folders answers for every file."""

    def __init__(self, git: Git, snapshot: Snapshot, folders: Sequence[str], results: ResultCache) -> None:
        self._snapshot = snapshot
        self._origin = cache(partial(origin, snapshot))
        walk = results.find("book history", folders, _Walk)
        if walk is None or walk.tip != snapshot.commit:
            walk = _walk(git, snapshot.commit, folders, walk)
            results.keep("book history", folders, walk)
        self._versions = walk.versions
        self._claims = walk.claims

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
