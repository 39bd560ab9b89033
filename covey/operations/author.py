"""What the author says to the team: entries, events, answers, approvals and pauses."""

from collections.abc import Sequence
from typing import NamedTuple

from covey.engine.workspace import Filed, Workspace
from covey.errors import BadInput
from covey.protocol.formats.text import fold, new_id
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.offline_queue import NewEntry, NewEvent
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import answers, backlog, event_waits
from covey.protocol.tasks.event import Effect, Event, event_id
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.team.holds import EVERYONE, Hold, HoldReason
from covey.protocol.turns import closing, keyboard
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result, Turn, open_turns


def say(workspace: Workspace, text: str) -> Receipt | None:
    """Add an inbox entry. Returns its receipt, unless it waits for the remote."""
    workspace.actor.must_be_author_to_answer()  # an entry that names a task answers it
    workspace.catch_up()
    workspace.screen(text, "the entry")
    entry = NewEntry(new_id(), text)
    workspace.file([entry])
    with workspace.read() as snapshot:
        return snapshot.get(Receipt, entry.id)


def fates(workspace: Workspace, limit: int = 50) -> list[Receipt]:
    """The latest entries and all that are still undelivered, the oldest first."""
    with workspace.look() as snapshot:
        found = [*snapshot.find(Receipt, newest=True, limit=limit)]
        found += snapshot.find(Receipt, state=(ReceiptState.WAITING, ReceiptState.TRIAGE, ReceiptState.FLAGGED))
    return sorted({entry.id: entry for entry in found}.values(), key=lambda entry: entry.seq)


def event(
    workspace: Workspace, key: str, text: str = "", *, delivery: str = "", role: str = ""
) -> tuple[bool, list[Task]]:
    """Returns whether the event is new, and the tasks that are about its key. With `role` it may open a task."""
    workspace.actor.must_be_author("event")
    workspace.catch_up()
    with workspace.read() as snapshot:
        name = snapshot.team.role(role).name if role else ""
    key, title = event_waits.valid_key(key), text.strip().partition("\n")[0] * bool(role)
    effect = Effect.OPEN if role else Effect.FOLLOW
    new = Event(id=event_id("shell", delivery or new_id(16)), key=key, title=title, body=text, role=name, effect=effect)
    filed = receive(workspace, [new])
    with workspace.read() as snapshot:
        return filed.new[0], list(snapshot.find(Task, key=f"about:{key}", state=(State.OPEN, State.IN_PROGRESS)))


def receive(workspace: Workspace, events: Sequence[Event]) -> Filed:
    """Commit outside events in one commit, with secrets and forbidden names masked."""
    return workspace.file([NewEvent(each) for each in events])


def answer(workspace: Workspace, id: str, text: str, *, turn: str = "", may_approve: bool = True) -> Task:
    """`turn` pins the answer to the question or proposal that the author saw. A plain yes `may_approve` a proposal."""
    workspace.actor.must_be_author_to_answer()
    workspace.screen(text, "the answer")

    def change(draft: Draft) -> Task:
        task = backlog.lookup(draft, id)
        if turn and task.turn != turn:
            raise BadInput(f"Task {task.id} has moved on since.", "Read its latest turn first.")
        if task.state is not State.BLOCKED:
            raise BadInput(f"Task {task.id} is {task.state} and waits for no answer.", "`covey say` reaches its role.")
        return answers.answer(draft, task, text, may_approve=may_approve)

    return _rechecked(workspace, workspace.write(change))


def approve(workspace: Workspace, id: str) -> Task:
    """`id` is the proposing turn's, which pins the diff, or its task's."""
    workspace.actor.must_be_author_to_answer()

    def change(draft: Draft) -> Task:
        turn = next(iter(draft.starting(Turn, fold(id))), None) if id and not draft.starting(Task, fold(id)) else None
        return answers.approve(draft, backlog.lookup(draft, turn.task if turn else id), turn.id if turn else "")

    return _rechecked(workspace, workspace.write(change))


def _rechecked(workspace: Workspace, task: Task) -> Task:
    """The task after its checks, if it has been approved on a branch that has moved."""
    if not answers.awaits_approval(task):
        return task
    from covey.engine.turns import approvals

    workspace.warn("The branch has moved since this work was checked, so the checks run again.")
    task = approvals.recheck(workspace, task.id)
    if task.state is State.OPEN:
        workspace.warn(f"The work has not landed. `covey task show {task.id}` says why.")
    return task


def _take_back(draft: Draft, role: str, ending: TurnOutcome) -> list[Turn]:
    turns = [turn for turn in open_turns(draft).values() if role in (EVERYONE, turn.role)]
    return [closing.close(draft, turn, ending) for turn in turns]


class Released(NamedTuple):
    holders: list[str]
    tasks: list[str]
    """They wait for the author."""

    def __str__(self) -> str:
        if not self.holders:
            return "There was nothing to take back."
        waiting = [f"Task {id} waits for you: `covey task retry {id}` runs it again." for id in self.tasks]
        return " ".join([f"Taken back from {', '.join(self.holders)}.", *waiting])


def release(workspace: Workspace, role: str = "") -> Released:
    """Take back the running turns and free the keyboards, or only those of one holder."""

    workspace.actor.must_be_author("release")

    def change(draft: Draft) -> Released:
        name = draft.team.name(role) or fold(role)
        if name not in (EVERYONE, AUTHOR, *keyboard.holders(draft).values()):
            name = draft.team.role(role).name
        draft.describe(AUTHOR, f"release {name or 'the keyboard'}")
        ending = TurnOutcome(result=Result.STOPPED, summary="Released by the author.", needs_author=True)
        turns = _take_back(draft, name, ending)
        holders = [turn.role for turn in turns]
        for lane, holder in keyboard.holders(draft).items():
            if holder != DISPATCHER and name in (EVERYONE, holder):
                keyboard.hand(draft, lane, DISPATCHER)
                holders.append(holder)
        tasks = (draft.get(Task, turn.task) for turn in turns)
        return Released(holders, [task.id for task in tasks if task and task.state is State.BLOCKED])

    return workspace.write(change)


def pause(workspace: Workspace, role: str = "", *, now: bool = False) -> list[Turn]:
    """No new turn starts. With `now`, the running ones are stopped too, and returned."""

    workspace.actor.must_be_author("pause")

    def change(draft: Draft) -> list[Turn]:
        name = draft.team.role(role).name if role else EVERYONE
        draft.describe(AUTHOR, f"pause {name or 'the team'}")
        holds.impose(draft, name, HoldReason.PAUSED, "")
        return (
            _take_back(draft, name, TurnOutcome(result=Result.STOPPED, summary="Paused by the author.")) if now else []
        )

    return workspace.write(change)


def resume(workspace: Workspace, role: str = "") -> list[Hold]:
    """Lift pauses, limits and stops. Returns what was lifted."""

    workspace.actor.must_be_author("resume")

    def change(draft: Draft) -> list[Hold]:
        name = draft.team.role(role).name if role else None
        draft.describe(AUTHOR, f"resume {name or 'the team'}")
        if name and (everyone := holds.lift(draft, EVERYONE)):
            for other in draft.team.roles:
                holds.impose(draft, other.name, everyone[0].why, "")
        return holds.lift(draft, name)

    return workspace.write(change)
