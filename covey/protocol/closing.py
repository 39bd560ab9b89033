"""The commit that ends a turn: its work, its report, its task's new state and the moved keyboard."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import backlog, chatting, holds, intake, keyboard, memory, news, notice, outbox, shelf, waking
from covey.protocol.delivery import Delivery, Fate
from covey.protocol.holds import Why
from covey.protocol.layout import AUTHOR, DISPATCHER, HISTORY, INBOX, MEMORY, STATE
from covey.protocol.snapshot import Draft, Edit, Snapshot
from covey.protocol.task import APPROVAL, State, Task
from covey.protocol.text import one_line, quoted
from covey.protocol.turn import REPORT, Result, Turn, last_ended
from covey.protocol.usage import Usage

MAX_REPAIRS = 2
MAX_LOSSES = 5
MAX_CONTINUATIONS = 3
LANDING = (Result.DONE, Result.BLOCKED)
_ACCEPTED = (*LANDING, Result.PROPOSED)
_LISTED_FILES = 30


class Send(Struct, frozen=True):
    """Something for an outside system, about the turn's own task."""

    text: str
    internal: bool = False


class Effects(Struct, frozen=True, kw_only=True):
    """What a role asked for during its turn. It happens when the turn is accepted, so never twice."""

    tasks: tuple[Task, ...] = ()
    entries: tuple[str, ...] = ()
    memories: tuple[str, ...] = ()
    sends: tuple[Send, ...] = ()
    column: str = ""


class Ending(Struct, frozen=True, kw_only=True):
    result: Result
    summary: str = ""
    next: str = ""
    end_chain: bool = False
    wait: str = ""
    until: datetime | None = None
    """A blocked task's deadline, or when a limit ends."""
    work: tuple[Edit, ...] = ()
    """Checked work. It lands if the result is done or blocked, and is shelved otherwise."""
    committed: tuple[str, ...] = ()
    """Paths that an attached role committed itself."""
    seen: tuple[str, ...] = ()
    effects: Effects = Effects()
    usage: Usage | None = None
    checks: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()
    findings: str = ""
    remark: str = ""
    kept: str = ""
    resume: bool = False
    needs_author: bool = False
    """The task is parked for the author instead of being opened again."""


class Fenced(Exception):
    """The turn is no longer its holder's."""


class Unread(Exception):
    """The turn cannot end before its role has read something."""


def fence(snapshot: Snapshot, turn_id: str) -> str:
    """Why the turn's result can no longer land, or nothing."""
    turn = snapshot.get(Turn, turn_id)
    if turn is None or turn.state is not Result.OPEN:
        return f"turn {turn_id} has ended ({turn.state}: {turn.summary})" if turn else f"turn {turn_id} is gone"
    if (holder := keyboard.holder(snapshot, turn.lane)) != turn.role:
        return f"the keyboard was handed to {holder}"
    task = snapshot.get(Task, turn.task)
    if task is None or task.state is not State.IN_PROGRESS or task.turn != turn.id:
        return f"its task is {task.state if task else 'gone'}"
    return ""


def finish(draft: Draft, turn_id: str, ending: Ending, *, gated: bool = True) -> Turn:
    """End a turn with its holder's own result. Raises `Fenced`, `Unread` or `shelf.Conflict`."""
    turn = draft.get(Turn, turn_id)
    if (why := fence(draft, turn_id)) or turn is None:
        raise Fenced(why)
    if gated and ending.result in _ACCEPTED:
        # Events do not gate a block: they wake the task again at once.
        task = None if ending.result is Result.BLOCKED else draft.get(Task, turn.task)
        if news.unread(draft, turn.role, task, (*turn.shown, *ending.seen)):
            raise Unread
    return close(draft, turn, ending)


def close(draft: Draft, turn: Turn, ending: Ending) -> Turn:
    role, task = draft.team.find(turn.role), draft.get(Task, turn.task)
    guarded = bool((role and role.approval) or (task and task.approval))
    if guarded and ending.result is Result.DONE:
        ending = replace(ending, result=Result.PROPOSED)
    ending = outbox.gated(draft, turn, task, ending, guarded)
    accepted, lands = ending.result in _ACCEPTED, ending.result in LANDING and not guarded
    summary = one_line(ending.summary.strip().partition("\n")[0] if accepted else ending.summary, 300) or turn.title
    said = summary if ending.result in LANDING else f"{turn.role} {ending.result}: {summary}"
    draft.describe(
        role.tag if role and ending.result in LANDING else DISPATCHER,
        said,
        role=turn.role,
        turn=turn.id,
        task=turn.task,
    )
    if lands:
        shelf.land(draft, ending.work)
        if any(edit.path == INBOX for edit in ending.work):
            intake.take_in(draft, by=turn.role)
    if accepted or ending.work:
        shelf.store(draft, turn.task, () if lands else ending.work)
    seen = (*turn.shown, *ending.seen) if accepted else ()
    paths = [*ending.committed, *(edit.path for edit in ending.work if accepted)]
    progress = [path for path in paths if path.partition("/")[0] not in (STATE, INBOX, MEMORY, *HISTORY)]
    closed = replace(
        turn,
        state=ending.result,
        ended=draft.now,
        summary=summary,
        next=ending.next,
        end_chain=ending.end_chain,
        changed=len(progress),
        idle=_idle(draft, turn) if ending.next and not progress else (),
        checks=ending.checks,
        refusals=tuple(dict.fromkeys((*turn.refusals, *ending.refusals))),
        inbox=_receipts(draft, turn, seen),
        usage=ending.usage or turn.usage,
        kept=ending.kept,
        body=turn.body + REPORT + _report(ending, paths),
    )
    closed = draft.put(closed)
    if accepted and task:
        _apply(draft, closed, task, ending.effects)
        outbox.post(draft, closed, task, ending)
    if task and task.state is State.IN_PROGRESS and task.turn == turn.id:
        _move_task(draft, closed, draft.get(Task, task.id) or task, ending, seen)
    chatting.tell(draft, closed, ending.summary)
    _hold(draft, closed, ending)
    _pass_keyboard(draft, closed)
    return closed


def _idle(snapshot: Snapshot, turn: Turn) -> tuple[str, ...]:
    last = last_ended(snapshot, f"lane:{turn.lane}")
    return (*(last.idle if last and last.next == turn.role else ()), turn.role)


def _receipts(draft: Draft, turn: Turn, seen: tuple[str, ...]) -> tuple[str, ...]:
    read = [found for id in dict.fromkeys(seen) if (found := draft.get(Delivery, id))]
    for receipt in read:
        if receipt.state in (Fate.WAITING, Fate.TRIAGE):
            draft.put(replace(receipt, state=Fate.READ, turn=turn.id, task=turn.task))
    return tuple(receipt.id for receipt in read)


def _report(ending: Ending, paths: list[str]) -> str:
    listed = [f"- {one_line(path, 300)}" for path in paths[:_LISTED_FILES]]
    listed += [f"- and {len(paths) - _LISTED_FILES} more"] * (len(paths) > _LISTED_FILES)
    parts = [
        quoted(backlog.clean(ending.summary)) if ending.summary.strip() else "",
        "Files:\n" + "\n".join(listed) if paths else "",
        f"Findings:\n{quoted(ending.findings)}" if ending.findings else "",
        ending.remark,
        kept_hint(ending.kept) if ending.kept else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def kept_hint(ref: str) -> str:
    return f"Work that did not land is kept where the turn ran: `git show {ref}`."


def _apply(draft: Draft, turn: Turn, task: Task, effects: Effects) -> None:
    for text in effects.memories:
        memory.remember(draft, turn.role, text)
    try:
        for child in effects.tasks:
            backlog.add(draft, replace(child, owner=turn.role, parent=task.id, depth=task.depth + 1))
        for text in effects.entries:
            intake.say(draft, text, by=turn.role)
    except BadInput as error:  # the team changed during the turn
        notice.raise_(draft, f"A task or entry from turn {turn.id} of {turn.role} could not be filed. {error}")


def _move_task(draft: Draft, turn: Turn, task: Task, ending: Ending, seen: tuple[str, ...]) -> None:
    result, why = ending.result, turn.summary
    events = [event.id for event in waking.unseen(draft, task) if event.id in seen]
    task = replace(task, seen=(*task.seen, *events), losses=task.losses + 1 if result is Result.LOST else 0)
    if result in _ACCEPTED or ending.kept or ending.work:
        task = replace(task, kept="" if result in _ACCEPTED else ending.kept, resume=ending.resume)
    if result is Result.CONTINUED:
        task = backlog.note(
            draft, replace(task, continuations=task.continuations + 1), turn.role, f"Hand-over: {ending.summary}"
        )
    if result is Result.DONE:
        task = backlog.move(draft, task, State.DONE, why, column=ending.effects.column)
        waking.pass_on_unseen(draft, task)  # a command never asked for them
    elif result is Result.BLOCKED:
        task = backlog.note(draft, task, turn.role, f"Waiting for {ending.wait}. {ending.summary}")
        fields = {"wait": ending.wait, "until": ending.until, "continuations": 0, "column": ending.effects.column}
        waking.wake_if_answered(draft, backlog.move(draft, task, State.BLOCKED, ending.summary, **fields))
    elif result is Result.PROPOSED:
        task = replace(task, approval=task.approval or bool(ending.work))
        backlog.move(draft, task, State.BLOCKED, why, wait=APPROVAL, column=ending.effects.column)
    elif result is Result.FAILED:
        backlog.move(draft, task, State.FAILED, f"{why} {ending.findings}")
    elif task.losses >= MAX_LOSSES:
        backlog.move(draft, task, State.FAILED, f"Its runner was lost {MAX_LOSSES} times in a row.")
    elif task.continuations > MAX_CONTINUATIONS:
        backlog.move(
            draft, task, State.FAILED, f"Unfinished after {MAX_CONTINUATIONS} continuations. Cut it into smaller tasks."
        )
    elif turn.outside and result is not Result.CONTINUED:
        used = (
            f"Turn {turn.id} used {', '.join(turn.outside)} and did not land ({why}). Check what it did before a retry."
        )
        backlog.move(draft, task, State.BLOCKED, used, wait=AUTHOR)
    elif ending.needs_author:
        backlog.move(draft, task, State.BLOCKED, why, wait=AUTHOR)
    else:
        backlog.reopen(draft, task, f"{result}: {why}")


def _hold(draft: Draft, turn: Turn, ending: Ending) -> None:
    role = draft.team.find(turn.role)
    fallback = bool(role and role.fallback and (turn.runtime, turn.model) != (role.runtime, role.model))
    why = {Result.LIMITED: Why.LIMITED, Result.REJECTED: Why.REJECTED, Result.ABSENT: Why.ABSENT}.get(ending.result)
    if why:
        holds.impose(draft, turn.role, why, ending.summary, ending.until, fallback)
    elif ending.result in _ACCEPTED:
        holds.lift(draft, turn.role, Why.LIMITED, fallback=fallback)


def _pass_keyboard(draft: Draft, turn: Turn) -> None:
    """Whoever changed the line by hand is followed; so is a role's wish, unless it leads nowhere."""
    holder = keyboard.holder(draft, turn.lane)
    if holder == turn.role:
        holder = turn.next if turn.state in LANDING and turn.next else DISPATCHER
    if turn.chain and holder == turn.next != AUTHOR:
        holder = DISPATCHER  # the chain decides
    elif holder == turn.next and turn.idle.count(turn.role) > 1:
        notice.raise_(draft, f"Stopped {' → '.join(turn.idle)}: they hand over without progress, changing nothing.")
        holder = DISPATCHER
    keyboard.hand(draft, turn.lane, holder)
