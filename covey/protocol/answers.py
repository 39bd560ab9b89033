"""The author's answers to a role's question, and verdicts on work that awaits approval."""

import re

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import backlog, shelf
from covey.protocol.delivery import Delivery, Fate
from covey.protocol.inbox import Address
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task import APPROVAL, UNFINISHED, State, Task
from covey.protocol.text import fold
from covey.protocol.turn import Turn, open_turns

_YES = frozenset({"approve", "approved", "yes", "ok", "tak", "zatwierdzam", "akceptuje", "ja", "freigegeben"})
_SHORTEST_PREFIX = 4


def addressed_task(snapshot: Snapshot, address: Address) -> Task | None:
    """The unfinished task that an entry starts with the id of."""
    word = fold(address.label or "".join(address.unknown[:1]))
    found = snapshot.starting(Task, word) if len(word) >= _SHORTEST_PREFIX and not address.to else []
    return found[0] if len(found) == 1 and found[0].state in UNFINISHED else None


def by_entry(draft: Draft, task: Task, receipt: Delivery) -> Delivery:
    text = (
        re.sub(rf"(?is)^.*?{task.id[:_SHORTEST_PREFIX]}[\w.-]*[*`]*\s*:[*`]*\s*", "", receipt.body, count=1)
        or receipt.body
    )
    receipt = replace(receipt, to=task.role, task=task.id, body=text)
    if any(turn.task == task.id for turn in open_turns(draft).values()):
        return receipt
    if receipt.by != AUTHOR:
        backlog.note(draft, task, receipt.by, text)
    elif awaits_approval(task) and fold(text).strip(" .!") in _YES:
        approve(draft, task)
    else:
        answer(draft, task, text)
    return replace(receipt, state=Fate.ANSWERED)


def awaits_approval(task: Task) -> bool:
    return task.state is State.BLOCKED and task.wait == APPROVAL


def answer(draft: Draft, task: Task, text: str) -> Task:
    """Note the author's words and wake the task. Work that awaited approval goes back to its role."""
    said = f"Not approved: {text}" if awaits_approval(task) else text
    task = backlog.note(draft, task, AUTHOR, said)
    draft.describe(AUTHOR, f"answer {task.id}: {said}")
    return backlog.reopen(draft, task, "the author answered") if task.state is State.BLOCKED else task


def approve(draft: Draft, task: Task, proposal: str = "") -> Task:
    """Land exactly the diff that the task's last turn proposed. `proposal` is that turn's id as the author saw it."""
    turn = draft.get(Turn, task.turn)
    if not awaits_approval(task) or turn is None:
        raise BadInput(f"Task {task.id} is {task.state} and awaits no approval.", "`covey status` shows what does.")
    if proposal and not turn.id.startswith(proposal):
        raise BadInput(f"The work of task {task.id} has changed since.", f"Read `covey log {turn.id}` first.")
    try:
        shelf.land(draft, shelf.load(draft, task.id))
    except shelf.Conflict as conflict:
        task = backlog.note(
            draft, task, DISPATCHER, f"Approved, but {conflict} changed meanwhile. Fit your work to that."
        )
        draft.describe(AUTHOR, f"approve {task.id}: it no longer fits and goes back")
        return backlog.reopen(draft, task, "the approved diff no longer fits")
    role = draft.team.find(turn.role)
    draft.describe(
        role.tag if role else AUTHOR, turn.summary, role=turn.role, turn=turn.id, task=task.id, approved_by=AUTHOR
    )
    shelf.store(draft, task.id, ())
    return backlog.save(draft, task, "blocked → done: approved by the author", state=State.DONE, wait="", reason="")
