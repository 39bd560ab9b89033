"""What `next` does in a change, whose lane has no keyboard line to hand over."""

from covey.protocol.alerts import notice
from covey.protocol.formats.text import fold, one_line
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import handover_limit
from covey.protocol.turns.turn import Turn


def hand_on(draft: Draft, turn: Turn) -> None:
    """The role that the turn named gets a task in the change, unless one is open for it there."""
    if turn.next == AUTHOR:
        notice.raise_(draft, f"{turn.role} handed change {turn.change} to you: {turn.summary}")
        return
    has_task = draft.count(Task, state=State.OPEN, role=fold(turn.next), key=f"change:{turn.change}")
    if has_task or not draft.team.name(turn.next):
        return
    first = handover_limit.started_by(draft, turn.task)
    question = handover_limit.question(draft, first)
    task = Task(
        id=handover_limit.task_id(turn),
        title=one_line(f"Carry on from the last report ({turn.role}: {turn.summary})", 100),
        role=turn.next,
        owner=DISPATCHER,
        urgent=True,
        started_by=first,
        follows=turn.task,
        change=turn.change,
    )
    backlog.add(draft, handover_limit.asking(task, question) if question else task)
