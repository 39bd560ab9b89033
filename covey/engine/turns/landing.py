"""Committing the outcome of a managed turn exactly once."""

import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from covey.engine.projects import sites
from covey.engine.projects.commits import Committer
from covey.engine.turns.closed_turn import ChooseNext, ClosedTurn
from covey.engine.turns.judging import Judge, Outdated, Work, checker_for, is_outdated
from covey.engine.turns.managed.stop_request import StopRequest
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Busy, Obstructed, Pruned, Refused, RemoteRefused
from covey.protocol.layout import DISPATCHER
from covey.protocol.projects.committing import ProjectWork
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns import closing
from covey.protocol.turns.applying import Conflict
from covey.protocol.turns.closing import Unread
from covey.protocol.turns.outcome import LANDING, TurnOutcome
from covey.protocol.turns.turn import Result, Turn, kept_hint
from covey.store.git import anchors
from covey.store.git.command import GitFailed
from covey.store.turns import kept

LONGEST_PAUSE = 15.0
TEMPORARY_ERRORS = (Busy, GitFailed, OSError)
"""Errors that may go away with time."""
_IMPOSED = (Result.STOPPED, Result.LOST, Result.ABSENT)
"""Results that somebody other than the dispatcher can give a turn."""


def project_work(workspace: Workspace, turn: Turn) -> ProjectWork | None:
    return Committer(workspace, turn.project) if turn.change else None


def land(draft: Draft, turn: Turn, outcome: TurnOutcome, *, gated: bool, project: ProjectWork | None = None) -> Turn:
    """Safe to repeat after a push whose reply was lost. Raises what `closing.finish` raises."""
    now = draft.get(Turn, turn.id)
    if now and now.state not in (Result.OPEN, *_IMPOSED):
        return now
    return closing.finish(draft, turn.id, outcome, gated=gated, project=project)


def give_up(draft: Draft, turn: Turn, outcome: TurnOutcome) -> Turn:
    """End a turn that is no longer its dispatcher's, or add its cost and kept work to the record that others made."""
    now = draft.get(Turn, turn.id)
    if now is None:
        return turn
    if now.state is Result.OPEN:
        return closing.close(draft, now, outcome)
    if now.state not in _IMPOSED:  # the dispatcher's own result got through after all
        return now
    if (now.usage, now.kept) == (outcome.usage or now.usage, outcome.kept or now.kept):
        return now
    draft.describe(DISPATCHER, f"{turn.role}: the late result of turn {turn.id} is kept aside")
    task = draft.get(Task, turn.task)
    if task and task.turn == turn.id and outcome.kept and task.state is not State.DONE:
        backlog.save(draft, task, kept=outcome.kept, resume=outcome.resume and now.state is Result.STOPPED)
    body = f"{now.body}\n{kept_hint(outcome.kept, turn.project)}\n" if outcome.kept and not now.kept else now.body
    return draft.put(replace(now, usage=outcome.usage or now.usage, kept=outcome.kept or now.kept, body=body))


def _held(turn: Turn) -> str:
    return f"{anchors.HELD}/result-{turn.id}"


def save(workspace: Workspace, turn: Turn, outcome: TurnOutcome) -> None:
    """Keep an outcome that could not be committed, for whoever takes the turn back in this clone."""
    store = workspace.store
    with suppress(OSError, GitFailed, Pruned):
        tip = outcome.checked_on if turn.change else store.objects.resolve(store.ref)
        if tip and outcome.work:
            objects = sites.stored_for(workspace, turn).objects
            anchors.hold(objects, _held(turn), tip, {edit.path: edit.after for edit in outcome.work})
    with suppress(OSError):
        workspace.repo.local.save(f"runs/{turn.id}-ending", msgspec.to_builtins(outcome))


def left_behind(workspace: Workspace, turn: Turn) -> tuple[TurnOutcome | None, Usage | None]:
    """The outcome that a dead dispatcher had saved, if it can still be committed, and the cost of its run."""
    outcome, usage = (workspace.repo.local.load(f"runs/{turn.id}-{name}") for name in ("ending", "usage"))
    finished: TurnOutcome | None = msgspec.convert(outcome, TurnOutcome | None)
    if finished:
        finished = _brought_up_to_date(workspace, turn, finished)
    return finished, msgspec.convert(usage, Usage | None)


def _brought_up_to_date(workspace: Workspace, turn: Turn, finished: TurnOutcome) -> TurnOutcome | None:
    with workspace.read() as snapshot:
        if closing.why_taken_back(snapshot, turn.id) or not is_outdated(snapshot, turn, finished):
            return finished
        if turn.change:
            return None
        role, checker = checker_for(workspace, snapshot, turn)
        tip = snapshot.commit
        task = snapshot.get(Task, turn.task)
    fitted, conflicts = kept.rebase(workspace.store.objects, finished.work, tip)
    if conflicts or role is None or task is None:
        return None
    judge = Judge(workspace, turn, task, role, checker)
    work = Work(tip, fitted)
    outcome = judge.decide(finished, work)
    return None if outcome.is_refused else judge.keep(outcome, work)


def forget(workspace: Workspace, turn: Turn) -> None:
    for name in ("ending", "usage"):
        workspace.repo.local.save(f"runs/{turn.id}-{name}", None)
    anchors.release(sites.stored_for(workspace, turn).objects, _held(turn))


class Lander:
    """Waits out whatever keeps a turn's outcome from being committed, until covey is told to stop."""

    def __init__(
        self, workspace: Workspace, turn: Turn, stop: StopRequest, say: Callable[[str], None], choose_next: ChooseNext
    ) -> None:
        self._workspace = workspace
        self._turn = turn
        self._stop = stop
        self._say = say
        self._choose_next = choose_next
        self.closed: ClosedTurn | None = None
        self.gave_up = False

    def land(self, outcome: TurnOutcome, judge: Judge, *, gated: bool) -> ClosedTurn:
        def change(draft: Draft) -> Turn:
            judge.require_current(draft, outcome)
            return land(draft, self._turn, outcome, gated=gated, project=project_work(self._workspace, self._turn))

        try:
            return self._commit(outcome, change, keep=True)
        except (Unread, Outdated, Conflict, Obstructed, Refused):
            # The turn goes on, so a crash must not land this version.
            self._workspace.repo.local.save(f"runs/{self._turn.id}-ending", None)
            raise

    def give_up(self, outcome: TurnOutcome, *, save: bool = True) -> ClosedTurn:
        return self._commit(outcome, lambda draft: give_up(draft, self._turn, outcome), keep=save)

    def _commit(self, outcome: TurnOutcome, change: Callable[[Draft], Turn], *, keep: bool) -> ClosedTurn:
        """With `keep`, an outcome that has to wait is saved, so that it survives a crash."""

        def with_next_claim(draft: Draft) -> ClosedTurn:
            turn = change(draft)
            return ClosedTurn(turn, self._choose_next(draft))

        landing = [edit.path for edit in outcome.work] if outcome.result in LANDING and not self._turn.change else []
        pause = 0.1
        told = ""
        while True:
            try:
                with self._workspace.store.writing():
                    self.closed = self._workspace.transact(with_next_claim, patience=0)
                return self.closed
            except (BadFile, RemoteRefused, *TEMPORARY_ERRORS) as error:
                if isinstance(error, BadFile) and error.path in landing:
                    raise  # the role broke it, and no waiting will mend it
                if keep and not told:
                    save(self._workspace, self._turn, outcome)
                if isinstance(error, RemoteRefused) or (self._stop.reason and pause > 1):
                    self.gave_up = True
                    raise
                if str(error) != told:
                    told = str(error)
                    self._say(f"{self._turn.role}: the result waits. {told}")
                if self._stop.event.wait(pause):
                    time.sleep(0.2)  # a lock may still pass before covey exits
                pause = min(pause * 1.5, LONGEST_PAUSE)
