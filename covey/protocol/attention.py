"""What waits for the author, and why work stands still."""

from collections.abc import Iterator
from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol import backlog, claiming, holds, inbox, intake, keyboard, outbox
from covey.protocol.chains import Chain, Progress
from covey.protocol.delivery import Delivery, Fate
from covey.protocol.layout import AUTHOR, DISPATCHER, INBOX, KEYBOARD, STATE, TAKEN
from covey.protocol.notice import Notice
from covey.protocol.snapshot import Snapshot
from covey.protocol.task import APPROVAL, State, Task
from covey.protocol.text import fold, one_line
from covey.protocol.times import stamp
from covey.protocol.turn import Turn

RECENT = timedelta(days=3)
_MOST = 50


class Kind(StrEnum):
    QUESTION = "question"
    APPROVAL = "approval"
    KEYBOARD = "keyboard"
    FAILED = "failed"
    BUDGET = "budget"
    HOLD = "hold"
    STALL = "stall"
    CHAIN = "chain"
    MESSAGE = "message"
    FILE = "file"
    NOTICE = "notice"


class Need(NamedTuple):
    kind: Kind
    text: str
    action: str = ""
    task: str = ""

    def __str__(self) -> str:
        stop = "." * bool(self.action and self.text[-1:].isalnum())
        return f"{self.text}{stop} {self.action}".strip()


def needs(snapshot: Snapshot) -> list[Need]:
    """The most pressing first."""
    found: list[Need] = []
    for source in (_asked, _keyboards, _failed, _held, _stalled, _messages, _notices):
        try:
            found += source(snapshot)
        except BadFile as problem:
            found.append(Need(Kind.FILE, problem.message, problem.hint))
    found += [Need(Kind.FILE, problem.message, problem.hint) for problem in snapshot.team.broken]
    return list(dict.fromkeys([*found, *(Need(Kind.FILE, text) for text in snapshot.problems()[:_MOST])]))


def _asked(snapshot: Snapshot) -> Iterator[Need]:
    for task in snapshot.find(Task, key=f"wait:{AUTHOR}", limit=_MOST):
        action = f'Answer with `covey answer {task.id} "…"`, or write `- {task.id}: …` in {INBOX}.'
        yield Need(Kind.QUESTION, f"{task.role}, on “{task.title}”: {task.reason}", action, task.id)
    for task in snapshot.find(Task, key=f"wait:{APPROVAL}", limit=_MOST):
        action = f'Read `covey log {task.turn}`, then `covey approve {task.turn}` or `covey answer {task.id} "…"`.'
        yield Need(Kind.APPROVAL, f"{task.role} asks for approval: {task.reason}", action, task.id)


def _keyboards(snapshot: Snapshot) -> Iterator[Need]:
    for lane, line in keyboard.parse(keyboard.state_text(snapshot)).items():
        if fold(line.holder) == AUTHOR:
            yield Need(Kind.KEYBOARD, f"You hold the keyboard{f' of lane {lane}' * bool(lane)}.", "`covey ja` goes on.")
        elif fold(line.holder) != DISPATCHER and not snapshot.team.name(line.holder):
            problem = snapshot.team.unknown(line.holder)
            yield Need(
                Kind.STALL,
                f"{STATE}:{line.number}: the {KEYBOARD} line stops the team. {problem.message}",
                problem.hint,
            )


def _failed(snapshot: Snapshot) -> Iterator[Need]:
    for task in snapshot.find(Task, state=State.FAILED, newest=True, limit=_MOST):
        turn = snapshot.get(Turn, task.turn)
        if turn and turn.ended and snapshot.now - turn.ended > RECENT:
            continue  # `task list --state failed` still has it
        again = f"`covey task retry {task.id}` tries again."
        if (chain := snapshot.get(Chain, task.chain)) and chain.task == task.id:
            again = f"`covey chain --resume {chain.id}` tries again and goes on with its chain."
        action = f"`covey log {task.id}` shows its work. " * bool(task.kept) + again
        yield Need(Kind.FAILED, f"Task {task.id} of {task.role} failed: {one_line(task.reason, 300)}", action, task.id)


def _held(snapshot: Snapshot) -> Iterator[Need]:
    held = holds.active(snapshot)
    yield from (Need(Kind.HOLD, claiming.explain(hold)) for hold in held)
    for role in snapshot.team.roles:
        free = not any(hold.role in (role.name, holds.EVERYONE) for hold in held)
        waits = free and role.runtime.is_model and backlog.next_for(snapshot, role)
        if waits and isinstance(why := claiming.standing(snapshot, role), str):
            yield Need(Kind.BUDGET, why, "Work goes on tomorrow, or when you raise it.")


def _stalled(snapshot: Snapshot) -> Iterator[Need]:
    team = snapshot.team
    known = {fold(role.name) for role in team.roles} | ({""} if team.find(team.lead) else set())
    for name in set(snapshot.roles_of(Task, State.OPEN)) - known:
        for task in snapshot.find(Task, state=State.OPEN, role=name, limit=3 * (not team.name(name))):
            why = team.unknown(task.role).message if task.role else "It names no role, and there is no lead."
            yield Need(
                Kind.STALL, f"{task.path} cannot run. {why}", f"`covey task edit {task.id} --role ROLE`", task.id
            )
    for task in snapshot.find(Task, key=("after:", "after:~"), limit=4 * _MOST):
        for id in backlog.waits_for(snapshot, task):
            other = next(iter(snapshot.starting(Task, id)), None)
            if other is None or other.state in (State.FAILED, State.CANCELLED) or task.id in other.after:
                why = (
                    "does not exist"
                    if other is None
                    else "waits for it"
                    if task.id in other.after
                    else f"is {other.state}"
                )
                action = f"Retry that one, or `covey task edit {task.id} --after none`."
                yield Need(Kind.STALL, f"Task {task.id} waits for {id}, which {why}.", action, task.id)
    for message in outbox.overdue(snapshot):
        action = "A dispatcher that has the source's token sends it: `covey dispatch`."
        yield Need(Kind.STALL, f"The reply to {message.key} has not gone out yet.", action, message.task)
    for chain in snapshot.find(Chain, state=Progress.STOPPED, newest=True, limit=5):
        if chain.ended and snapshot.now - chain.ended < RECENT:
            step = snapshot.get(Task, chain.task)
            why = f"Task {step.id} failed." if step and step.state is State.FAILED else chain.reason
            yield Need(Kind.CHAIN, f"Chain {chain.id} stopped: {why}", f"`covey chain --resume {chain.id}`")


def _messages(snapshot: Snapshot) -> Iterator[Need]:
    for entry in snapshot.find(Delivery, state=Fate.FLAGGED, limit=_MOST):
        yield Need(Kind.STALL, f"{INBOX}: nobody takes “{one_line(entry.body, 60)}”.", entry.remark)
    for entry in snapshot.find(Delivery, state=Fate.NOTED, role=AUTHOR, newest=True, limit=10):
        if entry.by != AUTHOR and snapshot.now - entry.created < RECENT:
            yield Need(Kind.MESSAGE, f"{entry.by} writes: {one_line(entry.body, 300)}")
    if snapshot.read(INBOX) != snapshot.read(TAKEN):
        inbox.parse(intake.text_of(snapshot))


def _notices(snapshot: Snapshot) -> Iterator[Need]:
    recent = (f"at:{stamp(snapshot.now - RECENT)}", "at:~")
    return (Need(Kind.NOTICE, notice.body) for notice in snapshot.find(Notice, key=recent, newest=True, limit=10))
