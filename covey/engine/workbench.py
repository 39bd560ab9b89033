"""The files of one managed turn: laying them out, collecting, checking, moving and keeping them."""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path

from covey.checks.suite import Report
from covey.engine import trees
from covey.engine.inspection import Inspector
from covey.engine.run import ManagedRun
from covey.engine.workspace import Workspace
from covey.protocol.permissions import may_write
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import FOLDER, Edit
from covey.protocol.text import one_line
from covey.runtimes import channel
from covey.store import ignoring, kept
from covey.store.private_tree import PrivateTree, remove

_LISTED = 10


def listed(paths: Sequence[str]) -> str:
    shown = ", ".join(one_line(path, 300) for path in paths[:_LISTED])
    return shown + f" and {len(paths) - _LISTED} more" * (len(paths) > _LISTED)


class Workbench:
    def __init__(
        self, workspace: Workspace, turn: str, role: Role, tree: PrivateTree, inspector: Inspector, base: str
    ) -> None:
        self._workspace, self._turn, self._role, self._tree = workspace, turn, role, tree
        self._inspector, self._base, self._objects = inspector, base, workspace.store.objects
        self._starts_over = role.runtime is Runtime.COMMAND  # it cannot resolve conflict markers
        self._earlier: list[Edit] = []
        self._lock = threading.Lock()
        self.is_laid_out = False
        self.edits: list[Edit] = []
        self.ignored: list[str] = []

    def lay_out(self, ref: str, shelved: Sequence[Edit]) -> str:
        """Show the base with the work kept on `ref`, or else the shelved work. Returns what the role should know."""
        found = kept.load(self._objects, ref)
        earlier = self._with_folders(found, self._objects.resolve(f"{ref}^") or "") if found else shelved
        edits, conflicts = kept.rebase(self._objects, (e for e in earlier if may_write(self._role, e.path)), self._base)
        if conflicts and self._starts_over:
            edits, conflicts = [], []
        self._tree.reset(self._turn, self._base, trees.hidden(self._role), edits)
        if found and (litter := self._ignores(edit.path for edit in edits if not edit.before)):
            # The ref keeps git-ignored files too. Laid out as work, they would be committed.
            self._show(edits := [edit for edit in edits if edit.path not in litter])
        self._earlier, self.is_laid_out = edits, True
        told = f"It is in your work tree already: {listed([edit.path for edit in edits])}.\n" * bool(edits)
        told += f"Others changed {listed(conflicts)} since; resolve the conflicts.\n" * bool(conflicts)
        return told and f"\n## Earlier work\n\n{told}"

    def _show(self, edits: Sequence[Edit]) -> None:
        self._tree.rebase(self._turn, self._base, trees.hidden(self._role), edits)

    def _ignores(self, paths: Iterable[str]) -> set[str]:
        return ignoring.ignored(self._objects.git, self._tree.path, list(paths))

    def _with_folders(self, edits: Sequence[Edit], base: str) -> list[Edit]:
        """A file that replaces a folder names that folder as its `before`, so that a change inside is a conflict."""
        if all(edit.after for edit in edits):
            return list(edits)
        root = self._objects.root(base)
        was = (edit.before or self._objects.entry(root, edit.path) for edit in edits)
        return [e._replace(before=old) if old and old.mode == FOLDER else e for e, old in zip(edits, was, strict=True)]

    @property
    def work(self) -> tuple[Edit, ...]:
        return tuple(self._with_folders(self.edits, self._base))

    def collect(self) -> None:
        with self._lock:
            self.edits, self.ignored = self._tree.collect()
            # git passes over a folder in which `git init` has run and nothing is committed.
            nested = [path for path in self.ignored if path.endswith("/")]
            if hollow := set(nested) - self._ignores(nested):
                for path in hollow:
                    remove(self._tree.path / path / ".git")
                self.edits, self.ignored = self._tree.collect()

    def _in_place(self, edits: Sequence[Edit], run: ManagedRun) -> Report:
        env = {name: value for name, value in run.env.items() if name != channel.VARIABLE}
        return self._inspector.in_tree(edits, self._tree.path, run.scratch, env, lambda: bool(run.interrupted()))

    def check(self, run: ManagedRun) -> Report:
        """Check the collected work, and undo whatever the checks wrote."""
        with self._lock:
            report = self._in_place(self.edits, run)
            if self.edits and self._inspector.runs_programs:
                self._tree.restore(self.edits)
        return report

    def check_meanwhile(self, run: ManagedRun) -> Report:
        """The role's processes may be writing, so nothing in its tree is undone."""
        with self._lock:
            edits, ignored = self._tree.collect()
            if ignored or not self._inspector.runs_programs:  # the checks may need what it has built or installed
                return self._in_place(edits, run)
            return self._inspector.apart(edits, self._base, lambda: bool(run.interrupted()))

    def refit(self, tip: str, clashes: list[str]) -> list[str]:
        """Move the work on top of `tip`. Returns the paths that do not merge."""
        work = list(self.work)
        edits, conflicts = kept.rebase(self._objects, work, tip)
        conflicts = conflicts or (clashes if edits == work else [])
        if conflicts:
            trees.keep(self._workspace, self._tree, f"{self._turn}-conflict", self._base, self.edits, [])
        if conflicts and self._starts_over:
            edits, stale = kept.rebase(self._objects, self._earlier, tip)
            edits = [] if stale else edits
        self._base = tip
        self._show(edits)
        self.edits = [e._replace(before=None) if e.before and e.before.mode == FOLDER else e for e in edits]
        return conflicts

    def start_over(self, repair: int) -> str:
        """Put the tree back to how the turn began. Returns the ref with the refused version, if there was any work."""
        with self._lock:
            name = f"{self._turn}-refused-{repair}"
            ref = trees.keep(self._workspace, self._tree, name, self._base, self.edits, self.ignored)
            edits, stale = kept.rebase(self._objects, self._earlier, self._base)
            self._tree.reset(self._turn, self._base, trees.hidden(self._role), [] if stale else edits)
            self.edits, self.ignored = self._tree.collect()
        return ref

    def keep(self, *, work: bool) -> str:
        """The ref with the git-ignored files, and with the work if that does not land."""
        return trees.keep(self._workspace, self._tree, self._turn, self._base, self.edits * work, self.ignored)

    def set_aside(self) -> Path | None:
        """Move a tree that git cannot read out of the next turn's way."""
        self.is_laid_out, self.ignored, path = False, [], self._tree.path
        return path.rename(f"{path}-{self._turn}") if path.is_dir() else None

    def release(self) -> None:
        if self.is_laid_out:
            self._tree.release()
