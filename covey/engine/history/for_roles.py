"""History as a role may see it: landed work only, without bookkeeping, secrets or forbidden names."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from covey.engine.history import file_history, turn_work
from covey.engine.history.file_history import FileChange
from covey.engine.turns.open_turn import OpenTurn
from covey.errors import BadInput
from covey.protocol.formats.text import fold, one_line
from covey.protocol.history.origins import Origin
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import FOLDER, Edit, TreeEntry
from covey.protocol.tasks import backlog
from covey.protocol.turns.turn import Turn
from covey.store.git import diffs, ignoring
from covey.store.git.diffs import Difference

_HINT = "`history` lists a file's turns."


class _Landing(NamedTuple):
    """What a turn, or a commit outside any, did to the shared branch."""

    before: str | None
    """The commit just before it. The first commit has none."""
    after: str
    edits: list[Edit]


def tree_path(open_turn: OpenTurn, typed: str) -> str:
    """From the root of the role's files; empty for the root itself."""
    tree = open_turn.tree
    path = Path(os.path.normpath(tree / typed))
    root = next((root for root in (tree, tree.resolve()) if path.is_relative_to(root)), None)
    if root is None or "\0" in typed:
        raise BadInput(f"`{one_line(typed)}` is outside the work tree.", "Give a path from its root.")
    return "" if path == root else path.relative_to(root).as_posix()


class RoleHistory:
    def __init__(self, open_turn: OpenTurn) -> None:
        self._open_turn = open_turn
        self._workspace = open_turn.workspace
        self._objects = open_turn.workspace.store.objects
        with self._workspace.read() as snapshot:
            self._tip = snapshot.commit

    def path(self, typed: str) -> str:
        name = tree_path(self._open_turn, typed)
        if diffs.is_bookkeeping(name):
            raise BadInput(f"`{one_line(name)}` is covey's bookkeeping, whose history roles do not see.")
        return name

    def committed_path(self, typed: str) -> str:
        name = self.path(typed)
        if not name:
            raise BadInput("Name a file or a folder.")
        path = file_history.spelled(self._workspace, self._tip, name)
        if path is None or self.private([path]):
            raise BadInput(f"`{one_line(name)}` has no history: no turn and no commit has touched it.")
        return path

    def changes(self, path: str, limit: int) -> list[FileChange]:
        return file_history.changes(self._workspace, self._tip, path, limit, has_landed)

    def version(self, path: str, before: str) -> TreeEntry:
        """The file as it was just before a turn, under whatever name it had then."""
        commit = self._landing(before).before
        then = file_history.name_at(self._workspace, self._tip, path, commit) if commit else path
        entry = self._objects.entry(self._objects.root(commit), then) if commit else None
        if entry is None or self.private([then]):
            raise BadInput(f"`{one_line(path)}` did not exist before {before}.", _HINT)
        if entry.mode == FOLDER:
            raise BadInput(f"`{one_line(path)}` is a folder.", "Name a file.")
        return entry

    def of_turn(self, id: str, path: str) -> list[Difference]:
        landing = self._landing(id)
        return self._compared(landing.edits, path, landing.after)

    def since(self, id: str, path: str) -> list[Difference]:
        start = self._landing(id).after
        return self._compared(diffs.work_between(self._objects, start, self._tip), path, start)

    def own_work(self, path: str) -> list[Difference]:
        edits = [edit for edit in self._open_turn.work_so_far() if not diffs.is_bookkeeping(edit.path)]
        return diffs.compare(self._objects, diffs.within(diffs.paired(self._objects, edits), [path] if path else []))

    def _compared(self, edits: Sequence[Edit], path: str, then: str) -> list[Difference]:
        """`path` also stands for the name that the file had in the commit `then`."""
        private = self.private([edit.path for edit in edits])
        work = diffs.paired(self._objects, [edit for edit in edits if edit.path not in private])
        if path:
            path = self.committed_path(path)
            work = diffs.within(work, [path, file_history.name_at(self._workspace, self._tip, path, then)])
        return diffs.compare(self._objects, work, self._open_turn.guard.redact)

    def private(self, paths: Sequence[str]) -> set[str]:
        """Files that were committed once, and that the author has since taken out of git and ignores."""
        return ignoring.taken_out(self._objects, self._tip, paths)

    def _landing(self, id: str) -> _Landing:
        id = fold(id.strip())
        found = turn_work.commit_named(self._workspace, id, self._tip)
        if found and found.turn:
            return self._landing_of(found.turn)
        if found and has_landed(found):
            edits = file_history.of_commit(self._objects, found.commit)
            return _Landing(self._objects.resolve(f"{found.commit}^"), found.commit, edits)
        with self._workspace.read() as snapshot:
            if not id or not snapshot.starting(Turn, id):
                raise BadInput(f"There is no turn `{one_line(id, 40)}`.", _HINT)
            turn = backlog.by_prefix(snapshot, Turn, id, "history")
        return self._landing_of(turn)

    def _landing_of(self, turn: Turn) -> _Landing:
        edits = turn_work.edits(self._workspace, turn, self._tip)
        if not edits:
            return _Landing(turn.base, turn.base, [])
        commits = turn_work.commits(self._workspace, turn, self._tip)
        return _Landing(self._objects.resolve(f"{commits[0].oid}^"), commits[-1].oid, edits)


def has_landed(origin: Origin) -> bool:
    """covey itself changes the team's files only to take refused work off the branch."""
    return origin.who != DISPATCHER and not (origin.turn and turn_work.is_taken_off(origin.turn))
