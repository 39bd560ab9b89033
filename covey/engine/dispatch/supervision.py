"""Looking after turns that this process does not run: hand-overs by git alone, dead dispatchers and deadlines."""

from collections.abc import Callable, Collection
from datetime import datetime, timedelta

from covey.engine.dispatch import taking_back
from covey.engine.dispatch.liveness import has_died
from covey.engine.turns.attached import with_git, withdrawal
from covey.engine.turns.closed_turn import ChooseNext, Claim, outcome_line
from covey.engine.workspace import Workspace
from covey.protocol.snapshot import Draft
from covey.protocol.turns import claiming, closing, keyboard
from covey.protocol.turns.turn import open_turns

_LIVENESS = timedelta(seconds=1)
"""How often the lock of another dispatcher in this clone is tried. Its death changes no file."""


def close_handed_over(workspace: Workspace, say: Callable[[str], None], choose_next: ChooseNext) -> Claim | None:
    """Close the turns that were handed over with git, until one's commit also claims the next. Returns that claim."""
    with workspace.read() as snapshot:
        turns = [
            turn
            for turn in open_turns(snapshot).values()
            if turn.attached and closing.why_taken_back(snapshot, turn.id)
        ]
    for turn in turns:
        closed = with_git.close(workspace, turn, choose_next)
        if closed:
            say(outcome_line(closed.turn))
            if closed.next_claim:
                return closed.next_claim
    return None


def supervise(workspace: Workspace, say: Callable[[str], None], own: Collection[str] = ()) -> datetime | None:
    """Close the turns that are over, except those that the dispatchers in `own` run. Returns when to look again."""
    with workspace.read() as snapshot:
        grace = snapshot.team.config.grace
        turns = [(turn, closing.why_taken_back(snapshot, turn.id)) for turn in open_turns(snapshot).values()]
    due = []
    for turn, fenced in turns:
        ended = None
        if turn.attached and fenced:
            closed = with_git.close(workspace, turn)
            ended = closed.turn if closed else None
        elif turn.runner in own and not turn.attached:
            continue
        elif has_died(workspace, turn):
            ended = taking_back.after_death(workspace, turn)
        else:
            deadline = taking_back.deadline(workspace, turn, grace)
            if deadline is None or workspace.now() < deadline:
                due.append(deadline or workspace.now() + _LIVENESS)
                continue
            if turn.attached:  # it may have handed over in time, on a branch of its own
                from covey.engine.turns.attached import with_branch

                with_branch.look_once(workspace, say)
            ended = taking_back.overdue(workspace, turn)
        if ended:
            say(outcome_line(ended))
    withdrawal.settle(workspace, say)
    return min(due, default=None)


def free_unclaimed(workspace: Workspace) -> datetime | None:
    """A keyboard that was handed to a role which no machine takes goes back, so that other work goes on."""
    with workspace.read() as snapshot:
        running = open_turns(snapshot)
        grace = snapshot.team.config.grace
        lines = keyboard.current(snapshot).lines
        handed = {
            lane: role
            for lane, line in lines.items()
            if lane not in running and (role := snapshot.team.find(line.holder))
        }
    due = []
    for lane, role in handed.items():
        line = lines[lane]
        deadline = taking_back.first_seen(workspace, f"{role.name} {line.mark}") + timedelta(seconds=grace)

        def give_back(draft: Draft, lane: str = lane, line: keyboard.KeyboardLine = line) -> None:
            still = keyboard.current(draft).lines.get(lane) == line and lane not in open_turns(draft)
            role = draft.team.find(line.holder)
            if still and role:
                claiming.give_back(draft, lane, role)

        if workspace.now() >= deadline:
            workspace.transact(give_back)
        else:
            due.append(deadline)
    return min(due, default=None)
