"""From a role's verdict and its work to the outcome of its turn, however the turn was taken."""

import dataclasses
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from covey.checks.changes import Finding, of_edits
from covey.checks.forbidden import require_current_list
from covey.checks.guard import SECRETS, Guard
from covey.checks.suite import CONFLICTS, CheckReport, with_findings
from covey.engine.projects import commits
from covey.engine.projects.sites import Site
from covey.engine.turns.attached.pushed import Handed, committed, net, undoing
from covey.engine.turns.checking import Checker, Stop, failed_checks, findings_text
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Refused
from covey.protocol.book import bans
from covey.protocol.formats.text import printable
from covey.protocol.projects.change import ProjectChange
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, Edit, Snapshot
from covey.protocol.tasks.task import Task
from covey.protocol.team.permissions import may_write, selects
from covey.protocol.turns import closing
from covey.protocol.turns.outcome import LANDING, TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.store.cache.snapshot import CachedSnapshot
from covey.store.git import history, reverting
from covey.store.repo_paths import try_lock
from covey.store.turns import kept

_EARLIER_TURNS = 50


class Outdated(Exception):
    """Other files changed after the checks had run, so the work is checked again together with them."""


class Work(NamedTuple):
    base: str
    """The commit of the shared branch that it is judged on."""
    pending: Sequence[Edit] = ()
    """Edits on top of `base`, which covey is to land."""
    pushed: Handed = Handed()
    """What the role has put on the shared branch itself."""
    problems: Sequence[Finding] = ()
    """What was found wrong while it was collected."""


def checker_for(workspace: Workspace, snapshot: CachedSnapshot, turn: Turn) -> tuple[Role | None, Checker]:
    """The role and the checks as they were when the turn began, so that its own commits cannot have changed them."""
    began = snapshot.rules(turn.base)
    role = began.team.find(turn.role) or snapshot.team.find(turn.role)
    checker = Checker(workspace, began, role)
    withhold_proposed_names(checker.guard, snapshot, turn.role)
    return role, checker


def withhold_proposed_names(guard: Guard, snapshot: CachedSnapshot, role: str) -> None:
    """The lead does not write a name whose ban it has proposed. For other roles it is free until the author's yes."""
    if role == snapshot.team.lead:
        guard.withhold(bans.waiting(snapshot))


def screen(workspace: Workspace, guard: Guard, bookkeeping: Sequence[Edit]) -> list[Finding]:
    """Bookkeeping is only looked through for secrets and forbidden names. The findings are not yet redacted."""
    return list(guard.in_changes(of_edits(workspace.store.objects, bookkeeping)))


def unfit(outcome: TurnOutcome, error: BadFile | Refused, guard: Guard) -> TurnOutcome:
    """The outcome for work that passed the checks and that the commit itself would not take."""
    check = "format" if isinstance(error, BadFile) else SECRETS
    return replace(outcome, refusals=(check,)).without_work(f"{check}: {printable(guard.redact(str(error)))}")


class Judge:
    def __init__(self, workspace: Workspace, turn: Turn, task: Task, role: Role, checker: Checker) -> None:
        self._workspace = workspace
        self._objects = checker.site.objects
        self._turn = turn
        self._task = task
        self._role = role
        self._checker = checker
        self._guard = checker.guard

    def decide(self, verdict: TurnOutcome, work: Work, check: Callable[[], CheckReport] | None = None) -> TurnOutcome:
        """The verdict with the work that may land or be shelved, or with the findings that keep it back.

        Only `done` is ever refused. `check` is for work that has a tree of its own; its report says what the edits are.
        """
        verdict = replace(verdict, committed=work.pushed.paths)
        if verdict.result is Result.FAILED:
            return verdict
        report = with_findings(check() if check else self.check(work), work.problems, self._guard)
        edits = report.work or ()
        if verdict.result is Result.DONE:
            report = with_findings(report, list(self._missing([*work.pushed.edits, *edits], work.base)), self._guard)
            report = with_findings(report, self._unresolved(edits, work.base), self._guard)
        verdict = replace(verdict, checks=report.ran, tested=report.tested)
        if report.findings:
            verdict = replace(verdict, refusals=failed_checks(report), refused=self.safe(work.pushed.paths))
            return verdict.without_work(findings_text(report))
        verdict = replace(verdict, work=edits, needs_approval=report.needs_approval)
        if report.needs_approval and work.pushed.edits:
            # Left on the branch, it would define everybody's checks before the author has seen it.
            off = self.reverted(work.pushed, work.base).edits
            return replace(verdict, taken_off=tuple(off), work=tuple(net([*undoing(off), *edits])), committed=())
        if self._turn.change or (edits and verdict.result in LANDING and self._checker.runs_programs):
            return replace(verdict, checked_on=work.base)
        return verdict

    def move_to(self, site: Site) -> None:
        """The change has another head now."""
        self._checker.site = site

    def _unresolved(self, edits: Sequence[Edit], base: str) -> list[Finding]:
        """The markers that a merge of the base left in the change, which the role is there to remove."""
        own = [path for path in self._checker.site.conflicts if may_write(self._role, path)]
        marked = commits.with_markers(self._objects, base, edits, own)
        return [Finding(CONFLICTS, f"{path}: it still has conflict markers. Resolve them.") for path in marked]

    def check(self, work: Work) -> CheckReport:
        """All checks on work that was made outside covey's trees. The report has the edits that are still to land."""
        report = self._check(work.pushed.edits, work)
        if report.findings and self.has_changed_since(work):  # a merge or an untagged commit may have mended it
            report = self._check(self._latest(work), work)
        return with_findings(report, screen(self._workspace, self._guard, work.pushed.bookkeeping), self._guard)

    def _latest(self, work: Work) -> list[Edit]:
        root = self._objects.root(work.base)
        return net(Edit(path, before, self._objects.entry(root, path)) for path, before, _ in work.pushed.edits)

    def has_changed_since(self, work: Work) -> bool:
        """Whether the pushed files are no longer as the role left them."""
        return self._latest(work) != list(work.pushed.edits)

    def _check(self, pushed: Sequence[Edit], work: Work) -> CheckReport:
        edits = net([*pushed, *work.pending])
        report = self._checker.apart(edits, work.base)
        rewrites = [] if report.work is None else net([*undoing(edits), *report.work])
        root = self._objects.root(work.base)
        pending = {edit.path for edit in work.pending}
        # A pushed file that somebody has changed since is no longer the role's to rewrite.
        rewrites = [e for e in rewrites if e.path in pending or self._objects.entry(root, e.path) == e.before]
        return dataclasses.replace(report, work=tuple(net([*work.pending, *rewrites])))

    def _missing(self, edits: Sequence[Edit], base: str) -> Iterator[Finding]:
        """What the task expects, and neither this turn nor an earlier one of it has handed in."""
        files = {edit.path: edit.after for edit in edits}
        for pattern in self._task.expect:
            if any(after and selects([pattern], path) for path, after in files.items()):
                continue
            earlier = (path for path in self._landed_earlier if path not in files and selects([pattern], path))
            if not any(self._objects.entry(self._objects.root(base), path) for path in earlier):
                yield Finding("expected files", f"This step must hand in {pattern}, and has not written it.")

    @cached_property
    def _landed_earlier(self) -> set[str]:
        workspace = self._workspace
        if self._turn.change:
            site = self._checker.site
            return {edit.path for edit in self._objects.diff(site.start, site.head) if may_write(self._role, edit.path)}
        git = self._workspace.store.git
        with workspace.read() as snapshot:
            turns = list(snapshot.find(Turn, key=f"task:{self._task.id}", newest=True, limit=_EARLIER_TURNS))
            tip = snapshot.commit
            team = snapshot.team
        paths = set[str]()
        for turn in (turn for turn in turns if turn.changed):
            role = team.find(turn.role) or self._role
            closing_commits = history.of_turn(git, turn.id, turn.base, tip)
            edits = [edit for commit in closing_commits for edit in history.edits_of(git, commit.oid)]
            if turn.attached and closing_commits:
                edits += committed(workspace, turn, role, closing_commits[0].oid).edits
            paths.update(edit.path for edit in edits if edit.after and may_write(role, edit.path))
        return paths

    def reverted(self, pushed: Handed, tip: str, also: Sequence[Edit] = ()) -> reverting.Reverted:
        """What takes the pushed work off the branch, and `also` those files of the role's bookkeeping."""
        paths = {*pushed.paths, *(edit.path for edit in also)}
        return reverting.revert(self._objects, [step for step in pushed.steps if step.path in paths], tip)

    def safe(self, paths: Sequence[str]) -> tuple[str, ...]:
        return tuple(self._guard.redact(path, any_case=True) for path in paths)

    def keep(self, outcome: TurnOutcome, work: Work) -> TurnOutcome:
        """Put work that has no tree of its own on the turn's ref, if the turn ends without it."""
        if outcome.work or not (outcome.findings or outcome.result is Result.FAILED):
            return outcome
        files = {edit.path: edit.after for edit in work.pending}
        return replace(outcome, kept=kept.keep(self._objects, self._turn.id, work.base, files, self._workspace.now()))

    def require_current(self, draft: Draft, outcome: TurnOutcome) -> None:
        """Raises `Outdated` if the draft holds files that the checks have not seen beside the work.

        Raises `BadFile` if another machine has forbidden a name during the turn, since the work may hold it.
        """
        if is_outdated(draft, self._turn, outcome) and not closing.why_taken_back(draft, self._turn.id):
            raise Outdated
        names = draft.team.config.names
        if names.forbidden_version and not closing.why_taken_back(draft, self._turn.id):
            require_current_list(names, self._workspace.root)


def is_outdated(snapshot: Snapshot, turn: Turn, outcome: TurnOutcome) -> bool:
    if turn.change:
        change = snapshot.get(ProjectChange, turn.change)
        return bool(outcome.checked_on and change and change.head not in ("", outcome.checked_on))
    return bool(outcome.checked_on) and snapshot.has_moved_since(outcome.checked_on)


@contextmanager
def one_at_a_time(workspace: Workspace, stop: Stop) -> Iterator[None]:
    """Lets one piece of work be checked again at a time. Otherwise the first to land would outdate the rest."""
    workspace.repo.state.mkdir(exist_ok=True)
    while not (lock := try_lock(workspace.repo.state / "rechecks")) and not stop():
        time.sleep(0.02)
    with lock or nullcontext():
        yield
