"""Landing approved work on a branch that has moved since the work was checked."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial

from msgspec.structs import replace

from covey.checks.suite import CheckReport
from covey.engine.dispatch.plan import Plan
from covey.engine.projects import sites
from covey.engine.projects.commits import Committer
from covey.engine.turns.checking import Checker, Stop, findings_text
from covey.engine.turns.judging import Outdated, is_outdated, one_at_a_time
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Obstructed, Refused
from covey.protocol.alerts import notice
from covey.protocol.book import bans
from covey.protocol.inbox import intake
from covey.protocol.layout import CHECKS, DISPATCHER
from covey.protocol.projects import committing
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns import applying, shelf
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.sandbox import confinement
from covey.store.turns import kept

_RETRY = timedelta(minutes=1)


def recheck(
    workspace: Workspace, id: str, stop: Stop = lambda: False, say: Callable[[str], None] = lambda text: None
) -> Task:
    """Land the task's approved work, or send it back with the findings.

    The task stays as it is if covey is stopped, or if this machine cannot run the checks.
    """
    with workspace.read() as snapshot:
        task = backlog.lookup(snapshot, id)
        is_undo = _is_undo(snapshot, task)
        ban = bans.of_task(snapshot, task)
        turn = snapshot.get(Turn, task.turn)
    if turn and turn.change:
        while True:
            with suppress(Outdated), _asking_again(workspace, id):
                return _attempt_in_change(workspace, turn, stop)
    if ban:
        from covey.engine.book import forbidding

        with _asking_again(workspace, id):
            return forbidding.land(workspace, task, ban)
    if is_undo:
        from covey.engine.history import proposed_undo

        with _asking_again(workspace, id):
            return proposed_undo.land(workspace, id)
    say("The branch has moved since this work was checked, so the checks run again.")
    with one_at_a_time(workspace, stop):
        while True:
            with suppress(Outdated):
                return _attempt(workspace, id, stop)


def _attempt(workspace: Workspace, id: str, stop: Stop) -> Task:
    with workspace.read() as snapshot:
        task = backlog.lookup(snapshot, id)
        turn = snapshot.get(Turn, task.turn)
        if turn is None or not shelf.is_approved(snapshot, task) or _obstacle(workspace, snapshot, task):
            return task
        checker = Checker(workspace, snapshot.rules(), snapshot.team.find(turn.role))
        tip = snapshot.commit
        edits = shelf.load(snapshot, id)
        fits = not applying.clashes(snapshot, edits)
    report = checker.apart(edits, tip, stop) if fits else CheckReport((), ())
    if stop():
        return task

    def conclude(draft: Draft) -> Task:
        now = backlog.lookup(draft, id)
        if now.turn != turn.id or not shelf.is_approved(draft, now):
            return now
        if draft.has_moved_since(tip):
            raise Outdated
        if report.findings:
            return answers.refuse_approved(draft, now, findings_text(report))
        return answers.land_approved(
            draft, now, turn, edits if report.work is None else report.work, take_in=intake.take_in
        )

    with _asking_again(workspace, id):
        return workspace.transact(conclude)


def _attempt_in_change(workspace: Workspace, turn: Turn, stop: Stop) -> Task:
    """The work is fitted to the change's head, and checked again unless that is the commit that it was made on."""
    site = sites.of_turn(workspace, turn)
    with workspace.read() as snapshot:
        task = backlog.lookup(snapshot, turn.task)
        if task.turn != turn.id or not shelf.is_approved(snapshot, task) or _obstacle(workspace, snapshot, task):
            return task
        role = snapshot.team.find(turn.role)
        checker = Checker(workspace, snapshot.rules(), replace(role, lane=turn.lane) if role else None, site)
        shelved = shelf.load(snapshot, task.id)
    sites.copy_files(workspace.store.objects, site.objects, (edit.after for edit in shelved))
    edits, conflicts = kept.rebase(site.objects, shelved, site.head)
    is_judged = site.head == turn.head or conflicts
    report = CheckReport((), ()) if is_judged else checker.apart(edits, site.head, stop)
    if stop():
        return task
    work = tuple(edits if report.work is None else report.work)
    outcome = TurnOutcome(result=Result.DONE, summary=turn.message, work=work, checked_on=site.head)

    def conclude(draft: Draft) -> Task:
        now = backlog.lookup(draft, turn.task)
        if now.turn != turn.id or not shelf.is_approved(draft, now):
            return now
        if is_outdated(draft, turn, outcome):
            raise Outdated
        if conflicts:
            return answers.refuse_unfitting(draft, now, conflicts)
        if report.findings:
            return answers.refuse_approved(draft, now, findings_text(report))
        proposed = draft.get(Turn, turn.id) or turn
        landed = committing.settle(draft, proposed, outcome, Committer(workspace, turn.project), lands=True)
        return answers.land_approved(draft, now, draft.put(landed), (), take_in=intake.take_in)

    return workspace.transact(conclude)


def _is_undo(snapshot: Snapshot, task: Task) -> bool:
    turn = snapshot.get(Turn, task.turn)
    return turn is not None and turn.is_undo


@contextmanager
def _asking_again(workspace: Workspace, id: str) -> Iterator[None]:
    """After an error that only the author can clear, the work awaits approval as before."""
    try:
        yield
    except (Obstructed, BadFile, Refused):
        workspace.transact(partial(_ask_again, id=id))
        raise


def _ask_again(draft: Draft, id: str) -> None:
    answers.ask_again(draft, backlog.lookup(draft, id))
    draft.describe(DISPATCHER, f"the approved work of {id} could not land")


def _obstacle(workspace: Workspace, snapshot: Snapshot, task: Task) -> str | None:
    """Why the checks would fail on this machine, whatever the work."""
    team = snapshot.team
    problem = workspace.guard(team).problem
    if problem:
        return str(problem)
    role = team.find(task.role) or confinement.author_stand_in(team)
    if role is None or _is_undo(snapshot, task):
        return None
    unconfined = None if role.runtime is Runtime.ATTACHED else confinement.unready(role)
    unsafe = unconfined or confinement.team_unready(role, team, snapshot.files(CHECKS), workspace.root)
    return str(unsafe) if unsafe else None


class Approvals:
    """For approvals that came through the inbox, or from a machine that cannot run the checks."""

    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._say = say
        self._stopped = threading.Event()
        self._not_before: dict[str, datetime] = {}

    def plan(self, snapshot: Snapshot) -> Plan:
        self._not_before = {turn: when for turn, when in self._not_before.copy().items() if when > snapshot.now}
        tasks = shelf.approved(snapshot)
        obstacles = {task.id: why for task in tasks if (why := _obstacle(self._workspace, snapshot, task))}
        due = [task for task in tasks if task.id not in obstacles and task.turn not in self._not_before]
        return Plan(
            jobs={f"approved task {task.id}": partial(self._land, task) for task in due},
            wake_at=min(self._not_before.values(), default=None),
            problems=tuple(
                f"The approved work of task {id} waits for its checks. {why}" for id, why in obstacles.items()
            ),
        )

    def _land(self, task: Task) -> None:
        try:
            after = recheck(self._workspace, task.id, self._stopped.is_set)
        except (Obstructed, BadFile, Refused) as error:
            why = f"The work of task {task.id} has not landed. {error} Then approve it again."
            self._workspace.transact(lambda draft: notice.raise_(draft, why))
        except Exception:
            self._not_before[task.turn] = self._workspace.now() + _RETRY
            raise
        else:
            if not answers.awaits_approval(after):
                self._say(f"Task {task.id} was approved and checked again. It is {after.state}.")

    def stop(self) -> None:
        self._stopped.set()


def start(workspace: Workspace, say: Callable[[str], None]) -> Approvals:
    return Approvals(workspace, say)
