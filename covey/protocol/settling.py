"""The rules that follow from the files alone. Every transaction applies them."""

from contextlib import suppress
from datetime import datetime

from covey.errors import BadFile
from covey.protocol import amending, backlog, budget, chains, claiming, holds, intake, notice, outbox, waking
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task import State, Task
from covey.protocol.text import fold
from covey.protocol.turn import Result, Turn, open_turns


def flag_strays(draft: Draft) -> None:
    """Report commits that bear a role's tag but belong to no turn of it."""
    commits = draft.foreign()
    busy = {turn.role for turn in open_turns(draft).values() if turn.attached} if commits else set()
    for commit in reversed(commits):
        role = draft.team.tagged(commit.subject)
        if role is None or role.name in busy:
            continue
        text = f"Commit {commit.oid[:10]} bears the tag of {role.name}, which had no turn: it was made out of turn."
        last = next(draft.find(Turn, role=fold(role.name), newest=True, limit=1), None)
        late = last is not None and last.attached and last.state in (Result.ABSENT, Result.STOPPED)
        task = draft.get(Task, last.task) if last and late else None
        if task and task.state is State.OPEN:
            why = f"Commit {commit.oid[:10]} of {role.name} came after its turn was taken back. Is the task done?"
            backlog.save(draft, task, f"open → blocked: {why}", state=State.BLOCKED, wait=AUTHOR, reason=why)
        notice.raise_(draft, text)


def _running_tasks(draft: Draft) -> None:
    running = {turn.task: turn for turn in open_turns(draft).values()}
    for task in list(draft.find(Task, state=State.IN_PROGRESS)):
        if task.id in running:
            amending.tell_if_edited(draft, task, running[task.id])
        elif task.turn and draft.get(Turn, task.turn) is None:
            backlog.reopen(draft, task, "the file of its turn is gone")


def settle(draft: Draft) -> None:
    for rule in (intake.settle, waking.settle, outbox.settle, chains.settle, claiming.settle, _running_tasks):
        with suppress(BadFile):  # `status` names the file; the other rules go on
            rule(draft)


def moments(snapshot: Snapshot) -> list[datetime]:
    """When the clock alone will change what can run."""
    running = snapshot.find(chains.Chain, state=chains.Progress.RUNNING)
    ends = [*(chain.until for chain in running), *(hold.until for hold in holds.active(snapshot))]
    found = [waking.next_deadline(snapshot), budget.day_end(snapshot), *ends]
    return [moment for moment in found if moment and moment > snapshot.now]
