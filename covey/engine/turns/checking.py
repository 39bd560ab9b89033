"""Running the checks on some work, under the rules of one commit."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from covey.checks import git_programs, ignored, rights
from covey.checks.changes import Finding, of_edits
from covey.checks.guard import SECRETS
from covey.checks.paths import PERMISSIONS
from covey.checks.suite import CONFLICTS, CheckReport, run_checks, with_findings
from covey.checks.testing.watching import Stopped, Watching
from covey.engine.preparing import health, reporting
from covey.engine.preparing.equipment import Equipment
from covey.engine.preparing.examination import TESTS, Examination, Rewritten
from covey.engine.preparing.experience import PastRuns
from covey.engine.projects.sites import Site, of_workspace
from covey.engine.turns import tree_pool
from covey.engine.workspace import Workspace
from covey.protocol.layout import AUTHOR, TURN_VARIABLE, WORKSPACE_VARIABLE, inside
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import EXECUTABLE, Edit
from covey.protocol.team.permissions import may_write
from covey.protocol.words import searching
from covey.runtimes.environment import scrubbed
from covey.sandbox import confinement
from covey.sandbox.private_folders import PrivateFolders, scratch_folder
from covey.store.cache.snapshot import Rules
from covey.store.git import anchors, ignoring, worktree
from covey.store.git.command import Git
from covey.store.turns.collecting import FILES_PER_TURN, Collected, oversized
from covey.store.turns.installed import Installed
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.tree_home import trees_home

SIZE = "size"
REWRITES = "rewrites"
MAX_REWRITES = 3
_PLANS = "plans"
"""In a workspace that holds code, a turn that writes only there needs no tests."""
_SHIPPED_CHECKS = b"covey.checks."

Stop = Callable[[], bool]


def findings_text(report: CheckReport) -> str:
    return "\n".join(f"{finding.check}: {finding.text}" for finding in report.findings)


def failed_checks(report: CheckReport) -> tuple[str, ...]:
    return tuple(dict.fromkeys(finding.check for finding in report.findings))


class Checker:
    def __init__(self, workspace: Workspace, rules: Rules, role: Role | None, site: Site | None = None) -> None:
        """`role` is `None` for the author. The work is in the workspace, unless `site` names a project."""
        self.site = site or of_workspace(workspace)
        self._workspace = workspace
        self._role = role
        self._commit = rules.commit
        self.config = rules.team.config
        self.guard = workspace.guard(rules.team)
        self._scripts = rules.scripts
        self._stand_in = None if role else confinement.author_stand_in(rules.team)
        self.private = PrivateFolders(workspace.root, workspace.repo.common, trees_home())
        self.tree_rules = tree_pool.rules_for(role, rules.team, self.site)
        self.show = Watching().show
        """Gets the programs' output as it comes."""
        self.tells_author = True
        """Whether tests that fail without the work are worth a notice."""

    @property
    def equipment(self) -> Equipment | None:
        """`None` for a workspace whose files need no preparing."""
        recipe = health.recipes(self.config).get(self.site.project)
        if recipe is None:
            return None
        role = self._role or self._stand_in or Role(name=AUTHOR, runtime=Runtime.ATTACHED, sandbox=False)
        return Equipment(self._workspace, self.config, self.site, recipe, role)

    @property
    def runs_programs(self) -> bool:
        recipe = health.recipes(self.config).get(self.site.project)
        return bool(self._scripts or self.config.checks or (recipe and recipe.has_commands))

    def of_turn(self, collected: Collected, base: str, tree: Path, env: Mapping[str, str], stop: Stop) -> CheckReport:
        """Check what a managed role made in `tree`. Programs run on a copy that holds only what would be committed."""
        refused = [Finding(PERMISSIONS, f"{path}: {why}") for path, why in collected.refused.items()]
        if collected.too_large:
            return with_findings(CheckReport((), ()), [*refused, *self._too_large(collected.too_large)], self.guard)
        if refused or not collected.edits or not self.runs_programs:
            return self._in_tree(collected.edits, tree, env, Watching(stop), refused=refused)
        report = self._in_copy(collected.edits, base, env, Watching(stop, self.show), rewrite=True)
        if not self._has_failed_program(report):
            return report
        installed = Installed.load(tree).parts  # the checks had these too
        own = [path for path in collected.ignored_earlier if path not in installed]
        missed = ignored.missed(own, findings_text(report))
        unnamed = [path for path in missed if not any(inside(f"{new}/", path) for new in collected.ignored)]
        return self._naming_ignored(report, [*collected.ignored, *unnamed])

    def _has_failed_program(self, report: CheckReport) -> bool:
        return self.runs_programs and bool(set(failed_checks(report)) - {PERMISSIONS, SECRETS, CONFLICTS, REWRITES})

    def _naming_ignored(self, report: CheckReport, paths: Sequence[str]) -> CheckReport:
        return with_findings(report, [ignored.finding(paths, findings_text(report))], self.guard) if paths else report

    def apart(
        self, edits: Sequence[Edit], base: str = "", stop: Stop = lambda: False, *, rewrite: bool = True
    ) -> CheckReport:
        """Check work that was made elsewhere, in a private tree, so that no check can touch the author's files.

        Without `rewrite`, a file that a formatter would change is a finding.
        """
        if not edits:
            return CheckReport((), ())
        findings = self._too_large(self._sizes_over_limit(edits))
        if findings:
            return with_findings(CheckReport((), ()), findings, self.guard)
        env = scrubbed(self._role, os.environ) | {"COVEY_ROLE": self._role.name} if self._role else dict(os.environ)
        if self._stand_in:
            env = scrubbed(self._stand_in, os.environ)
        env = {name: value for name, value in env.items() if not name.startswith("GIT_")}
        env[WORKSPACE_VARIABLE] = str(self._workspace.root)
        watching = Watching(stop, self.show)
        report = anchors.persist(lambda: self._in_copy(edits, base or self._commit, env, watching, rewrite=rewrite))
        role = self._role
        if not role or self.site.project or not self._has_failed_program(report):
            return report
        # Nobody knows which of a checkout's ignored files are the role's, so only those that seem to be missed count.
        missed = ignored.missed(ignoring.in_checkout(Git.at(self._workspace.repo)), findings_text(report))
        return self._naming_ignored(report, [path for path in missed if may_write(role, path)])

    def _sizes_over_limit(self, edits: Sequence[Edit]) -> dict[str, int]:
        git = self.site.objects.git
        limit = self.tree_rules.size_limit
        after = worktree.sizes(git, [edit.after for edit in edits])
        if sum(after) <= limit:
            return {}
        before = worktree.sizes(git, [edit.before for edit in edits])
        return oversized({edit.path: (was, now) for edit, was, now in zip(edits, before, after, strict=True)}, limit)

    def _too_large(self, sizes: Mapping[str, int]) -> list[Finding]:
        limit = self.config.max_file_size
        ask = "or ask the author to raise that setting in covey.yaml."
        texts = [
            f"{path}: it has {_size(size)}, and `max_file_size` is {_size(limit)}. Delete it or make it smaller, {ask}"
            for path, size in sizes.items()
            if size > limit
        ]
        surplus = {path: size for path, size in sizes.items() if size <= limit}
        if surplus:
            texts.append(
                f"The files add more than {_size(FILES_PER_TURN * limit)} together, which is {FILES_PER_TURN} times "
                f"`max_file_size`. The largest is {next(iter(surplus))}. "
                f"Leave out {_size(sum(surplus.values()))}, {ask}"
            )
        return [Finding(SIZE, text) for text in texts]

    def _in_copy(
        self, edits: Sequence[Edit], base: str, env: Mapping[str, str], watching: Watching, *, rewrite: bool
    ) -> CheckReport:
        """Run the checks until they leave the changed files alone. Whatever else they write is dropped."""
        work = list(edits)
        with tree_pool.borrow(self._workspace, self.site) as tree:
            try:
                for rewrites_left in reversed(range(MAX_REWRITES + 1 if rewrite else 1)):
                    examination = self._examination(tree, base, work, env, watching)
                    report = self._examined(examination)
                    is_judged = self.runs_programs and not watching.stop()
                    rewritten = tree.rewritten(examination.own) if is_judged else {}
                    if not rewritten:
                        return report if work == list(edits) else replace(report, work=tuple(work))
                    if rewrites_left:
                        work = [edit._replace(after=rewritten.get(edit.path, edit.after)) for edit in work]
                        work = [edit for edit in work if edit.after != edit.before]
            finally:
                tree.release()
        if rewrite:
            problem = f"the checks still rewrite it after {MAX_REWRITES} rounds, so no version of it has passed them."
        else:
            problem = "a check rewrites it. Run that formatter yourself, and try again."
        return with_findings(report, [Finding(REWRITES, f"{path}: {problem}") for path in rewritten], self.guard)

    def _examination(
        self, tree: PrivateTree, base: str, work: Sequence[Edit], env: Mapping[str, str], watching: Watching
    ) -> Examination:
        equipment = self.equipment
        rules = equipment.tree_rules(self.tree_rules) if equipment else self.tree_rules
        installer = None
        if equipment and (self.site.project or not all(inside(edit.path, _PLANS) for edit in work)):
            equipment.provide()
            installer = equipment.installer(tree, env.get(TURN_VARIABLE, ""))
        past = PastRuns(self._workspace.repo.local, self.site.project)
        return Examination(tree, rules, base, work, installer, past, env, watching)

    def _examined(self, examination: Examination) -> CheckReport:
        examination.reset()
        try:
            report = self._in_tree(
                examination.work, examination.tree.path, examination.env, examination.watching, examination=examination
            )
        except Rewritten:
            early = Finding(REWRITES, "A check rewrote the work before the others had run.")
            return with_findings(CheckReport((), ()), [early], self.guard)
        except Stopped:
            return with_findings(CheckReport((), ()), [Finding(TESTS, "It was stopped with the turn.")], self.guard)
        report = reporting.with_rulings(report, examination.rulings, self.guard)
        if self.tells_author and examination.rulings:
            reporting.tell_author(self._workspace, self.site.project, examination.rulings)
            health.note(self._workspace, self.config, self.site.project, tests=report.tested)
        return report

    def _said(self) -> dict[str, str]:
        """The author's words up to now, also those from the middle of the turn, if a shipped check can use them."""
        programs = [*(data for _, data in self._scripts.values()), *(line.encode() for line in self.config.checks)]
        if not any(_SHIPPED_CHECKS in program for program in programs):
            return {}
        with self._workspace.read() as snapshot:
            return searching.evidence(snapshot)

    def _copied(self, edits: Sequence[Edit]) -> list[Finding]:
        """A role that changes `.gitignore` could bring the author's private files into its work."""
        recipe = health.recipes(self.config).get(self.site.project)
        private = recipe.copy if recipe else ()
        paths = [edit.path for edit in edits if edit.after and any(inside(f"{edit.path}/", own) for own in private)]
        return [Finding(PERMISSIONS, f"{path}: it is the author's (`copy`), and must stay ignored.") for path in paths]

    def _in_tree(
        self,
        edits: Sequence[Edit],
        tree: Path,
        env: Mapping[str, str],
        watching: Watching,
        *,
        refused: Sequence[Finding] = (),
        examination: Examination | None = None,
    ) -> CheckReport:
        changes = of_edits(self.site.objects, edits)
        if changes and self._role and rights.is_restricted(self._role):
            commands = git_programs.configured(self.site.objects.git)
            refused = [*refused, *git_programs.check(changes, commands, self._workspace.root)]
        refused = [*refused, *self._copied(edits)]
        with scratch_folder() as scratch:
            return run_checks(
                changes,
                role=self._role,
                config=self.config,
                guard=self.guard,
                scripts={path: data for path, (_, data) in self._scripts.items()},
                executable={path for path, (mode, _) in self._scripts.items() if mode == EXECUTABLE},
                tree=tree,
                scratch=scratch,
                env=env,
                private=self.private,
                stop=watching.stop,
                stand_in=self._stand_in,
                refused=refused,
                examiner=examination,
                show=watching.show,
                said=self._said,
            )


def _size(size: int) -> str:
    return f"{size / 2**20:.1f} MiB" if size >= 2**20 else f"{size} bytes"
