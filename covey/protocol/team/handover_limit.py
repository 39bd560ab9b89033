"""The bound on work that roles pass to each other with no word from a person and no event.

Each such task names the one that a person or an event started. When too many go back to the same one, the next waits
for the author, and the count starts again from it.
"""

from contextlib import suppress

from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.formats.text import derived_id
from covey.protocol.layout import AUTHOR, CONFIG
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import Turn, latest_of, open_turns, sending_turn


def started_by(snapshot: Snapshot, cause: str) -> str:
    """The task that the task `cause` goes back to."""
    task = snapshot.get(Task, cause)
    return task.started_by if task and task.started_by else cause


def question(snapshot: Snapshot, first: str) -> str:
    """What to ask the author, if no more work may go back to the task `first`."""
    most = snapshot.team.config.budgets.handovers
    if snapshot.count(Task, key=f"started_by:{first}") < most:
        return ""
    return (
        f"Roles have passed on work {most} times since task {first}, with no word from you "
        f"(budgets.handovers in {CONFIG}). Should they go on?"
    )


def asking(task: Task, text: str) -> Task:
    return replace(task, state=State.BLOCKED, wait=AUTHOR, reason=text, started_by="", depth=0)


def traced(snapshot: Snapshot, task: Task) -> Task:
    """A new task as it is filed. If a role delegated it or sent it as an entry, it counts towards the bound."""
    cause = task.parent
    if not cause and not task.key and snapshot.team.name(task.owner):
        sent_in = sending_turn(snapshot, task.owner)
        cause = sent_in.task if sent_in else ""
    if not cause:
        return task
    first = started_by(snapshot, cause)
    text = question(snapshot, first)
    return asking(task, text) if text else replace(task, started_by=first)


def task_id(turn: Turn) -> str:
    """The id of the task with which the next role carries on from a turn."""
    return derived_id(turn.id)


def handed_by(snapshot: Snapshot, role: str) -> Turn | None:
    """The turn that handed the role a keyboard. `None` if that handover is used up, which means a person handed it."""
    turn = next(snapshot.find(Turn, key=f"next:{role}", newest=True, limit=1), None)
    if turn is None or snapshot.get(Task, task_id(turn)):
        return None
    own = latest_of(snapshot, role) or turn
    return None if own.seq > turn.seq and turn.ended and own.created > turn.ended else turn


def on_lines(snapshot: Snapshot, turn: Turn) -> tuple[str, ...]:
    """For a turn that changed the keyboard's file: the other roles that it names and that have no turn yet."""
    busy = {each.role for each in open_turns(snapshot).values()} | {turn.role}
    with suppress(BadFile):  # `status` names the file
        return tuple(
            name for name in keyboard.holders(snapshot).values() if snapshot.team.name(name) and name not in busy
        )
    return ()
