"""The files of one managed turn: laying them out, collecting, checking, moving and keeping them."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from covey.checks import dependencies
from covey.checks.ignored import without_caches
from covey.checks.suite import CheckReport, with_findings
from covey.engine.preparing.role_tools import RoleTools
from covey.engine.projects import sites
from covey.engine.turns import tree_pool
from covey.engine.turns.checking import Checker
from covey.engine.turns.managed import shell_setup
from covey.engine.turns.managed.runtime_host import ManagedRun
from covey.engine.workspace import Workspace
from covey.protocol.formats.text import listed
from covey.protocol.layout import inside
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import FOLDER, Edit, TreeEntry
from covey.protocol.tasks import attachments
from covey.protocol.tasks.task import Task
from covey.protocol.team.permissions import may_write
from covey.protocol.turns.turn import Turn
from covey.runtimes import channel
from covey.store.git import anchors, ignoring
from covey.store.git.objects import GITLINK
from covey.store.repo_paths import digest
from covey.store.turns import kept
from covey.store.turns.collecting import Collected
from covey.store.turns.installed import is_reached_directly
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.removing import remove
from covey.store.turns.tree_home import keep_for_author


class WorkTree:
    def __init__(
        self, workspace: Workspace, turn: str, role: Role, tree: PrivateTree, checker: Checker, base: str
    ) -> None:
        self._workspace = workspace
        self._turn = turn
        self._role = role
        self._tree = tree
        self._checker = checker
        self._rules = checker.tree_rules._replace(keeps_ignored=True, owner=digest(role.runtime, role.sandbox))
        self._objects = tree.objects
        self._starts_over = role.runtime is Runtime.COMMAND  # it cannot resolve conflict markers
        self._earlier: list[Edit] = []
        self._collected = Collected()
        self._made_ignored: set[str] = set()
        self._lock = threading.Lock()
        self.base = base
        """The commit that the work is on top of."""
        self.is_laid_out = False
        self.tools: RoleTools | None = None

    @property
    def edits(self) -> list[Edit]:
        return self._collected.edits

    @property
    def ignored(self) -> list[str]:
        return self._collected.ignored

    def lay_out(self, ref: str, shelved: Sequence[Edit]) -> str:
        """Show the base with the work kept on `ref`, or else the shelved work. Returns what the role should know."""
        history = None if self._rules.project else shell_setup.history(self._workspace, self._role)
        self._rules = self._rules._replace(history=history, attached=self._attached())
        if self.tools:
            self._rules = self.tools.provide(self._rules)
        found = kept.load(self._objects, ref)
        earlier = self._with_folders(self._outside_submodules(found), self._objects.resolve(f"{ref}^") or "")
        allowed = [edit for edit in (earlier if found else shelved) if may_write(self._role, edit.path)]
        edits, conflicts = kept.rebase(self._objects, allowed, self.base)
        if conflicts and self._starts_over:
            edits = []
            conflicts = []
        self._reset(edits)
        litter = self._ignores(edit.path for edit in edits if not edit.before) if found else set()
        if litter:
            # A ref from covey 0.1.0 keeps git-ignored files too. Laid out as work, they would be committed.
            edits = [edit for edit in edits if edit.path not in litter]
            self._show(edits)
        self._earlier = edits
        self.is_laid_out = True
        told = self._prepare(edits)
        if edits or conflicts:
            told += "\n## Earlier work\n\n"
        if edits:
            told += f"It is in your work tree already: {listed([edit.path for edit in edits])}.\n"
        if conflicts:
            told += f"Others changed {listed(conflicts)} since; resolve the conflicts.\n"
        missing = self._tree.missing_submodules
        if missing:
            told += f"\n## Submodules\n\nThese are empty, because the author has not fetched them: {listed(missing)}.\n"
        return told

    def _attached(self) -> Mapping[str, TreeEntry]:
        with self._workspace.read() as snapshot:
            turn = snapshot.get(Turn, self._turn)
            task = snapshot.get(Task, turn.task) if turn else None
            files = attachments.entries(snapshot, task) if task else {}
        sites.copy_files(self._workspace.store.objects, self._objects, files.values())
        return files

    def _reset(self, edits: Sequence[Edit]) -> None:
        self._tree.reset(self._turn, self.base, self._rules, edits)
        self._lend_packages()

    def _prepare(self, edits: Sequence[Edit]) -> str:
        return self.tools.prepare(edits, self._reset) if self.tools else ""

    def _show(self, edits: Sequence[Edit]) -> None:
        self._tree.rebase(self._turn, self.base, self._rules, edits)
        self._lend_packages()

    def _lend_packages(self) -> None:
        if self.tools or self._rules.project:
            return
        folders = shell_setup.node_folders(self._role, self._workspace.root)
        # The lending also links the project's own packages, at the root.
        if folders and shell_setup.has_shell(self._role) and self._tree.reserve({dependencies.NODE_MODULES, *folders}):
            shell_setup.lend_node(self._role, self._tree.path, self._checker.private)

    @property
    def restorer(self) -> Callable[[str], bool] | None:
        """For a role that writes with tools alone. Others have git, and processes that could move files meanwhile."""
        role = self._role
        return self._restore if role.writes and role.runtime.is_model and not shell_setup.has_shell(role) else None

    def _restore(self, path: str) -> bool:
        with self._lock:
            return self._tree.put_back(path)

    def _outside_submodules(self, edits: Sequence[Edit]) -> list[Edit]:
        """On a ref, a refused write into a submodule looks like a folder in the submodule's place."""
        folders = {edit.path for edit in edits if edit.before and edit.before.mode == GITLINK}
        written = {folder for folder in folders if any(inside(edit.path, folder) for edit in edits)}
        return [edit for edit in edits if not any(inside(f"{edit.path}/", folder) for folder in written)]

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
        return tuple(self._with_folders(self.edits, self.base))

    def _collect(self) -> Collected:
        """The ignored files of the whole turn count as new, though the tree may have been laid out again since."""
        collected = self._tree.collect()
        root = self._tree.path
        self._made_ignored = {
            path for path in self._made_ignored if is_reached_directly(root, path) and os.path.lexists(root / path)
        }
        self._made_ignored.update(collected.ignored)
        return replace(collected, ignored=sorted(self._made_ignored))

    def collect(self) -> None:
        with self._lock:
            self._collected = self._collect()

    def _check(self, collected: Collected, run: ManagedRun) -> CheckReport:
        env = {name: value for name, value in run.env.items() if name != channel.VARIABLE}
        return self._checker.of_turn(collected, self.base, self._tree.path, env, lambda: bool(run.interrupted()))

    def check(self, run: ManagedRun) -> CheckReport:
        """Check the collected work. What a formatter made of it becomes the work, in the role's tree too."""
        with self._lock:
            return anchors.persist(lambda: self._check_and_rewrite(run))

    def _check_and_rewrite(self, run: ManagedRun) -> CheckReport:
        self._collected, failure = self._with_dependencies(self._collected)
        report = failure or self._check(self._collected, run)
        if report.work is not None:
            self._show(report.work)
            self._collected.edits = list(report.work)
        return report

    def check_meanwhile(self, run: ManagedRun) -> CheckReport:
        """The role's processes may be writing, so only what its work asks to have installed changes in its tree."""
        with self._lock:
            collected, failure = self._with_dependencies(self._collect())
            return failure or self._check(collected, run)

    def _with_dependencies(self, collected: Collected) -> tuple[Collected, CheckReport | None]:
        """The work with its updated lock files, and a report if what it needs cannot be installed."""
        if self.tools is None or collected.refused or collected.too_large:
            return collected, None
        has_run, finding = self.tools.refresh(collected.edits, self._show)
        failure = with_findings(CheckReport((), ()), [finding], self._checker.guard) if finding else None
        return self._collect() if has_run else collected, failure

    def refit(self, tip: str, clashes: list[str]) -> list[str]:
        """Move the work on top of `tip`. Returns the paths that do not merge."""
        work = list(self.work)
        edits, conflicts = kept.rebase(self._objects, work, tip)
        conflicts = conflicts or (clashes if edits == work else [])
        if conflicts:
            tree_pool.keep(self._workspace, self._tree, f"{self._turn}-conflict", self.base, Collected(self.edits))
        if conflicts and self._starts_over:
            edits, stale = kept.rebase(self._objects, self._earlier, tip)
            edits = [] if stale else edits
            self._delete_ignored()
        self.base = tip
        self._show(edits)
        self._collected.edits = [e._replace(before=None) if e.before and e.before.mode == FOLDER else e for e in edits]
        return conflicts

    def start_over(self, repair: int) -> str:
        """Put the tree back to how the turn began. Returns the ref with the refused version, if there was any work."""
        with self._lock:
            name = f"{self._turn}-refused-{repair}"
            ref = tree_pool.keep(self._workspace, self._tree, name, self.base, self._collected)
            edits, stale = kept.rebase(self._objects, self._earlier, self.base)
            self._delete_ignored()
            self._reset([] if stale else edits)
            self._prepare([] if stale else edits)
            self._collected = self._collect()
        return ref

    def _delete_ignored(self) -> None:
        """A command that runs again could take what it left for a sign that its work is done."""
        for path in without_caches(self.ignored):
            remove(self._tree.path / path)

    def keep(self, *, work: bool) -> str:
        """The ref with the files that cannot be committed, and with the work if that does not land."""
        collected = self._collected if work else replace(self._collected, edits=[])
        return tree_pool.keep(self._workspace, self._tree, self._turn, self.base, collected)

    def set_aside(self) -> Path | None:
        """Move a tree that git cannot read out of the next turn's way."""
        self.is_laid_out = False
        self._collected = Collected(self.edits)
        path = self._tree.path
        return keep_for_author(path.rename(f"{path}-{self._turn}")) if path.is_dir() else None

    def release(self) -> None:
        if self.is_laid_out:
            # A command's processes have ended when its work is collected. A model's program stays for repairs.
            is_command = self._role.runtime is Runtime.COMMAND
            tree_pool.release(self._workspace, self._tree, self._turn, self._collected, is_as_collected=is_command)
