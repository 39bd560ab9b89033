"""Publishing the end of a managed turn exactly once."""

import time
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from covey.engine.turns.judging import Judge, Outdated, Work, checker_for, is_outdated
from covey.engine.turns.managed.runtime_host import StopRequest
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Busy, Obstructed, Pruned, Refused, RemoteRefused
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns import closing
from covey.protocol.turns.closing import Unread
from covey.protocol.turns.outcome import LANDING, TurnOutcome
from covey.protocol.turns.shelf import Conflict
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import anchors
from covey.store.git.command import GitFailed
from covey.store.turns import kept

LONGEST_PAUSE = 15.0
PASSING = (Busy, GitFailed, OSError)
"""Errors that waiting may mend."""
_IMPOSED = (Result.STOPPED, Result.LOST, Result.ABSENT)
"""Results that somebody other than the runner can give a turn."""


def land(draft: Draft, turn: Turn, ending: TurnOutcome, *, gated: bool) -> Turn:
    """Safe to repeat after a push whose reply was lost. Raises what `closing.finish` raises."""
    now = draft.get(Turn, turn.id)
    if now and now.state not in (Result.OPEN, *_IMPOSED):
        return now
    return closing.finish(draft, turn.id, ending, gated=gated)


def give_up(draft: Draft, turn: Turn, ending: TurnOutcome) -> Turn:
    """End a turn that is no longer its runner's, or add its cost and kept work to the record that others made."""
    now = draft.get(Turn, turn.id)
    if now is None:
        return turn
    if now.state is Result.OPEN:
        return closing.close(draft, now, ending)
    if now.state not in _IMPOSED:  # the runner's own result got through after all
        return now
    if (now.usage, now.kept) == (ending.usage or now.usage, ending.kept or now.kept):
        return now
    draft.describe(DISPATCHER, f"{turn.role}: the late result of turn {turn.id} is kept aside")
    task = draft.get(Task, turn.task)
    if task and task.turn == turn.id and ending.kept and task.state is not State.DONE:
        backlog.save(draft, task, kept=ending.kept, resume=ending.resume and now.state is Result.STOPPED)
    body = f"{now.body}\n{closing.kept_hint(ending.kept)}\n" if ending.kept and not now.kept else now.body
    return draft.put(replace(now, usage=ending.usage or now.usage, kept=ending.kept or now.kept, body=body))


def _held(turn: Turn) -> str:
    return f"{anchors.HELD}/result-{turn.id}"


def save(workspace: Workspace, turn: Turn, ending: TurnOutcome) -> None:
    """Keep a finished result that could not be published, for whoever takes the turn back in this clone."""
    store = workspace.store
    with suppress(OSError, GitFailed, Pruned):
        if ending.work and (tip := store.objects.resolve(store.ref)):
            anchors.hold(store.objects, _held(turn), tip, {edit.path: edit.after for edit in ending.work})
    with suppress(OSError):
        workspace.repo.keep(f"runs/{turn.id}-ending", msgspec.to_builtins(ending))


def left_behind(workspace: Workspace, turn: Turn) -> tuple[TurnOutcome | None, Usage | None]:
    """The result that a dead runner had finished, if it can still be published, and the cost of its run."""
    ending, usage = (workspace.repo.recall(f"runs/{turn.id}-{name}") for name in ("ending", "usage"))
    finished: TurnOutcome | None = msgspec.convert(ending, TurnOutcome | None)
    return finished and _brought_up_to_date(workspace, turn, finished), msgspec.convert(usage, Usage | None)


def _brought_up_to_date(workspace: Workspace, turn: Turn, finished: TurnOutcome) -> TurnOutcome | None:
    with workspace.read() as snapshot:
        if closing.fence(snapshot, turn.id) or not is_outdated(snapshot, finished):
            return finished
        role, checker = checker_for(workspace, snapshot, turn)
        tip, task = snapshot.commit, snapshot.get(Task, turn.task)
    fitted, conflicts = kept.rebase(workspace.store.objects, finished.work, tip)
    if conflicts or role is None or task is None:
        return None
    judge, work = Judge(workspace, turn, task, role, checker), Work(tip, fitted)
    ending = judge.decide(finished, work)
    return None if ending.is_refused else judge.keep(ending, work)


def forget(workspace: Workspace, turn: Turn) -> None:
    for name in ("ending", "usage"):
        workspace.repo.keep(f"runs/{turn.id}-{name}", None)
    anchors.release(workspace.store.objects, _held(turn))


class Publisher:
    """Waits out whatever keeps a turn's result from being published, until covey is told to stop."""

    def __init__(
        self,
        workspace: Workspace,
        turn: Turn,
        stop: StopRequest,
        say: Callable[[str], None],
        then: Callable[[Draft], None],
        published: Callable[[Turn], None],
    ) -> None:
        """`then` is called in the draft that ends the turn, and `published` once that commit stands."""
        self._workspace, self._turn, self._stop = workspace, turn, stop
        self._say, self._then, self._published = say, then, published
        self.ended: Turn | None = None
        self.gave_up = False

    def land(self, ending: TurnOutcome, judge: Judge, *, gated: bool) -> Turn:
        def change(draft: Draft) -> Turn:
            judge.require_current(draft, ending)
            return land(draft, self._turn, ending, gated=gated)

        try:
            return self._publish(ending, change, keep=True)
        except (Unread, Outdated, Conflict, Obstructed, Refused):
            # The turn goes on, so a crash must not publish this version.
            self._workspace.repo.keep(f"runs/{self._turn.id}-ending", None)
            raise

    def give_up(self, ending: TurnOutcome, *, save: bool = True) -> Turn:
        return self._publish(ending, lambda draft: give_up(draft, self._turn, ending), keep=save)

    def _publish(self, ending: TurnOutcome, change: Callable[[Draft], Turn], *, keep: bool) -> Turn:
        def with_next(draft: Draft) -> Turn:
            turn = change(draft)
            self._then(draft)
            return turn

        landing = [edit.path for edit in ending.work] if ending.result in LANDING else []
        pause, told = 0.1, ""
        while True:
            try:
                with self._workspace.store.writing():
                    turn = self._workspace.transact(with_next, patience=0)
                    self._published(turn)
                self.ended = turn
                return turn
            except (BadFile, RemoteRefused, *PASSING) as error:
                if isinstance(error, BadFile) and error.path in landing:
                    raise  # the role broke it, and no waiting will mend it
                if keep and not told:
                    save(self._workspace, self._turn, ending)
                if isinstance(error, RemoteRefused) or (self._stop.reason and pause > 1):
                    self.gave_up = True
                    raise
                if str(error) != told:
                    told = str(error)
                    self._say(f"{self._turn.role}: the result waits. {told}")
                if self._stop.event.wait(pause):
                    time.sleep(0.2)  # a lock may still pass before covey exits
                pause = min(pause * 1.5, LONGEST_PAUSE)
