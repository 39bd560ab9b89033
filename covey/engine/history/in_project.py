"""A project's history as a role may see it: the commits that lead to its change's head."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import NamedTuple

from covey.engine.history.file_history import FileChange
from covey.engine.history.for_roles import tree_path
from covey.engine.turns.open_turn import OpenTurn
from covey.errors import BadInput
from covey.protocol.formats.text import fold, one_line
from covey.protocol.history.origins import Origin
from covey.protocol.snapshot import FOLDER, Edit, TreeEntry
from covey.protocol.turns.turn import Turn
from covey.store.git import diffs, history
from covey.store.git.diffs import Difference
from covey.store.projects import history as project_history

_HINT = "`history` lists a file's commits."
_BLAMED_RUNS = 150


class _Run(NamedTuple):
    """Lines that follow each other and are from one commit."""

    commit: str
    first: int
    last: int


class ProjectRoleHistory:
    """Like `RoleHistory`. A commit is named by the start of its id, or by the turn that made it."""

    def __init__(self, open_turn: OpenTurn) -> None:
        self._open_turn = open_turn
        self._objects = open_turn.site.objects
        self._tip = open_turn.site.head

    def path(self, typed: str) -> str:
        return tree_path(self._open_turn, typed)

    def committed_path(self, typed: str) -> str:
        name = self.path(typed)
        if not name:
            raise BadInput("Name a file or a folder.")
        if not (self._entry(self._tip, name) or history.changed_at(self._objects.git, self._tip, name)):
            raise BadInput(f"`{one_line(name)}` has no history: no commit has touched it.")
        return name

    def changes(self, path: str, limit: int) -> list[FileChange]:
        found = []
        for commit, name in self._touching(path, limit):
            edits = diffs.within(diffs.paired(self._objects, self._edits(commit)), [name])
            if edits:
                found.append(FileChange(self._origin(commit), diffs.compare(self._objects, edits)))
        return found

    def version(self, path: str, before: str) -> TreeEntry:
        commit = self._commit(before)
        parent = self._objects.resolve(f"{commit}^")
        entry = self._entry(parent, self._name_before(path, commit)) if parent else None
        if entry is None:
            raise BadInput(f"`{one_line(path)}` did not exist before {before}.", _HINT)
        if entry.mode == FOLDER:
            raise BadInput(f"`{one_line(path)}` is a folder.", "Name a file.")
        return entry

    def of_turn(self, id: str, path: str) -> list[Difference]:
        turn = self._turn(id)
        return [] if turn and not turn.commit else self._compared(self._edits(self._commit(id)), path)

    def since(self, id: str, path: str) -> list[Difference]:
        return self._compared(self._objects.diff(self._commit(id), self._tip), path)

    def own_work(self, path: str) -> list[Difference]:
        edits = diffs.paired(self._objects, self._open_turn.work_so_far())
        return diffs.compare(self._objects, diffs.within(edits, [path] if path else []))

    def blame(self, path: str, words: str) -> str:
        """The commit of each run of lines, or only of the lines with `words`."""
        entry = self._entry(self._tip, path)
        if entry is None or entry.mode == FOLDER or diffs.text_of(self._objects, entry) is None:
            raise BadInput(f"`{one_line(path)}` is not a text file of the project now.")
        lines = project_history.blame(self._objects.git, self._tip, path)
        wanted = [(number, line.commit) for number, line in enumerate(lines, 1) if fold(words) in fold(line.text)]
        runs = []
        for (commit, _), group in groupby(enumerate(wanted), key=lambda each: (each[1][1], each[1][0] - each[0])):
            numbers = [number for _, (number, _) in group]
            runs.append(_Run(commit, numbers[0], numbers[-1]))
        rows = [self._blamed(run) for run in runs[:_BLAMED_RUNS]]
        if len(runs) > _BLAMED_RUNS:
            rows.append("[cut: give `words` for a later line]")
        return self._open_turn.guard.redact("\n".join(rows)) or "No line holds those words."

    def _blamed(self, run: _Run) -> str:
        origin = self._origin(run.commit)
        place = str(run.first) if run.first == run.last else f"{run.first}-{run.last}"
        return f"{place}: {origin.id} {origin.when:%Y-%m-%d} {origin.who}: {one_line(origin.summary, 80)}"

    def _entry(self, commit: str, path: str) -> TreeEntry | None:
        return self._objects.entry(self._objects.root(commit), path)

    def _edits(self, commit: str) -> list[Edit]:
        parent = self._objects.resolve(f"{commit}^")
        return self._objects.diff(parent, commit) if parent else history.edits_of(self._objects.git, commit)

    def _compared(self, edits: Sequence[Edit], path: str) -> list[Difference]:
        work = diffs.within(diffs.paired(self._objects, edits), [path] if path else [])
        return diffs.compare(self._objects, work, self._open_turn.guard.redact)

    def _touching(self, path: str, limit: int, since: str = "") -> list[tuple[str, str]]:
        """The commits that changed it, the newest first, each with the name that it had there."""
        entry = self._entry(self._tip, path)
        if entry and entry.mode == FOLDER:
            commits = history.commits(self._objects.git, "--no-merges", f"-{limit}", self._tip, "--", path)
            return [(commit.oid, path) for commit in commits]
        return project_history.through_renames(self._objects.git, self._tip, path, limit, since)

    def _name_before(self, path: str, commit: str) -> str:
        later = self._touching(path, -1, since=f"{commit}^")
        if not later:
            return path
        oldest, name = later[-1]
        edits = diffs.paired(self._objects, self._edits(oldest))
        return next((edit.old_path for edit in edits if edit.path == name), name)

    def _turn(self, id: str) -> Turn | None:
        with self._open_turn.workspace.read() as snapshot:
            found = snapshot.starting(Turn, fold(id.strip())) if id.strip() else []
        return found[0] if len(found) == 1 and found[0].project == self._open_turn.site.project else None

    def _commit(self, id: str) -> str:
        """Only one that leads to the head: the clone also holds other changes, and work that did not land."""
        turn = self._turn(id)
        name = turn.head if turn else fold(id.strip())
        oid = self._objects.resolve(f"{name}^{{commit}}") if re.fullmatch("[0-9a-f]{7,64}", name) else None
        if oid is None or not self._objects.git.is_ancestor(oid, self._tip):
            raise BadInput(f"There is no commit or turn `{one_line(id, 40)}` in this work's history.", _HINT)
        return oid

    def _origin(self, commit: str) -> Origin:
        head, _, message = (self._objects.read(commit) or b"").decode(errors="replace").partition("\n\n")
        author = re.search(r"(?m)^author (.*) <.*> (\d{1,11}) ", head)
        when = datetime.fromtimestamp(int(author[2]) if author else 0, UTC)
        who = self._open_turn.guard.redact(one_line(author[1], 60)) if author else ""
        return Origin(commit, when, who, message.partition("\n")[0])
