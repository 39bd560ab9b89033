"""Closing the turn of an attached role that used nothing but git."""

import threading
from collections.abc import Sequence

from msgspec.structs import replace

from covey.checks.guard import Guard
from covey.engine.turns.attached import signalling
from covey.engine.turns.attached.pushed import Handed, committed
from covey.engine.turns.closed_turn import ChooseNext, ClosedTurn
from covey.engine.turns.judging import Judge, Work, checker_for
from covey.engine.workspace import Workspace
from covey.errors import Obstructed, Refused
from covey.protocol.layout import AUTHOR, DISPATCHER, STATE
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.team.team import subject_tag
from covey.protocol.turns import applying, closing, git_alone, keyboard, stray_commits
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import history


def verdict(guard: Guard, summaries: Sequence[str], task: Task, holder: str) -> TurnOutcome:
    """Moving the Klawiatura line is how such a role says `done`."""
    following = "" if holder in (DISPATCHER, task.role) else holder
    return TurnOutcome(result=Result.DONE, summary=guard.redact("\n".join(summaries)), next=following)


def call_back(workspace: Workspace, turn: Turn, role: Role) -> None:
    """Tell a role that the keyboard is back with it."""
    workspace.warn(f"The keyboard is back with {turn.role}; {turn.path} says why.")
    if role.signal:
        threading.Thread(target=signalling.send, args=(workspace, turn, role, workspace.warn)).start()


def close(workspace: Workspace, turn: Turn, choose_next: ChooseNext | None = None) -> ClosedTurn | None:
    """Close a turn whose Klawiatura line or task was changed. Returns `None` if it stays open."""
    with workspace.read() as snapshot:
        role, checker = checker_for(workspace, snapshot, turn)
        tip = snapshot.commit
        holder = keyboard.holder(snapshot, turn.lane)
        task = snapshot.get(Task, turn.task)
        mover = snapshot.last_change(STATE)
        why = closing.why_taken_back(snapshot, turn.id)
        tag = subject_tag(mover.subject) if mover else ""
        by_role = bool(mover and snapshot.team.tagged(mover.subject))
    since = history.by_others(workspace.store.git, turn.base, tip)
    handed = committed(workspace, turn, role, tip) if role else Handed()
    outcome = TurnOutcome(
        result=Result.STOPPED, summary=f"Taken back: {why}.", needs_author=bool(handed.edits), committed=handed.paths
    )
    if role and task and handed.summaries:
        ticked = task.state is State.DONE and any(edit.path == task.path for edit in handed.bookkeeping)
        moved = holder != turn.role and (by_role or AUTHOR not in (holder, tag))
        if ticked or (moved and task.state is State.IN_PROGRESS):
            done = replace(verdict(checker.guard, handed.summaries, task, holder), seen=turn.shown)
            outcome = Judge(workspace, turn, task, role, checker).decide(done, Work(tip, pushed=handed))

    def change(outcome: TurnOutcome, draft: Draft) -> Turn | None:
        now = draft.get(Turn, turn.id)
        if now is None or now != turn or not closing.why_taken_back(draft, now.id):
            return None
        if draft.commit != tip and (draft.foreign() or keyboard.holder(draft, now.lane) != holder):
            return None  # more was pushed meanwhile: the next look takes it in
        if outcome.result is Result.STOPPED:
            now = closing.close(draft, now, outcome)
        else:
            ticked = draft.get(Task, now.task)
            if ticked and ticked.state is State.DONE:
                backlog.save(draft, ticked, state=State.IN_PROGRESS)  # only the checks make it done
            now = git_alone.close_or_hand_back(draft, now, outcome)
        if now.ended:
            stray_commits.claim_turns(draft, since)
        else:
            stray_commits.report_waiting(draft, since)
        return now

    def commit(outcome: TurnOutcome, choose_next: ChooseNext | None) -> ClosedTurn | None:
        def with_next_claim(draft: Draft) -> ClosedTurn | None:
            now = change(outcome, draft)
            if now is None:
                return None
            # Edits that waited for this turn to end must be committed before the next one begins.
            if choose_next and now.ended and not workspace.pickup.has_deferred:
                return ClosedTurn(now, choose_next(draft))
            return ClosedTurn(now)

        return workspace.transact(with_next_claim)

    # The next turn must not be claimed on top of work that may have to be taken off.
    unsettled = outcome.is_refused or (outcome.result is Result.STOPPED and handed.steps)
    try:
        after = commit(outcome, None if unsettled else choose_next)
    except applying.Conflict:
        return None  # the branch has moved, which brings the next look
    except (Obstructed, Refused) as error:
        summary = checker.guard.redact(f"Its turn could not end. {error} Then retry the task.")
        stopped = TurnOutcome(result=Result.STOPPED, summary=summary, needs_author=True, committed=handed.paths)
        after = commit(stopped, None)
    if after and role and after.turn.state is Result.OPEN:
        call_back(workspace, after.turn, role)
        return None
    workspace.pickup.take_deferred()
    return after
