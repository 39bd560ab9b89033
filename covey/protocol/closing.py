"""The commit that ends a turn: its work, its report, its task's new state and the moved keyboard."""

from msgspec.structs import replace

from covey.protocol import aftermath, amending, backlog, chatting, intake, keyboard, news, outbox, shelf
from covey.protocol.delivery import Delivery, Fate
from covey.protocol.ending import ACCEPTED, LANDING, Effects, Ending
from covey.protocol.layout import CONFIG, DISPATCHER, HISTORY, INBOX, MEMORY, STATE
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task import State, Task
from covey.protocol.text import one_line, quoted
from covey.protocol.turn import REPORT, Result, Turn, last_ended

_LISTED_FILES = 30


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
    if gated and ending.result in ACCEPTED:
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
    accepted, lands = ending.result in ACCEPTED, ending.result in LANDING and not guarded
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
        if any(edit.path == CONFIG for edit in ending.work):
            _ = draft.team.config  # one that cannot be read would stop the whole team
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
        aftermath.apply_effects(draft, closed, task, ending.effects.after(shelf.plans(draft, task.id)))
        shelf.store_plans(draft, task.id, Effects())
        outbox.post(draft, closed, task, ending)
    elif ending.resume and ending.effects.lasting() != Effects():
        shelf.store_plans(draft, turn.task, ending.effects.lasting())
    if not accepted:
        amending.forget(draft, turn)
    if task and task.state is State.IN_PROGRESS and task.turn == turn.id:
        aftermath.move_task(draft, closed, draft.get(Task, task.id) or task, ending, seen)
    chatting.tell(draft, closed, ending.summary)
    aftermath.hold_role(draft, closed, ending)
    aftermath.pass_keyboard(draft, closed)
    return closed


def _idle(snapshot: Snapshot, turn: Turn) -> tuple[str, ...]:
    last = last_ended(snapshot, f"lane:{turn.lane}")
    return (*(last.idle if last and last.next == turn.role else ()), turn.role)


def _receipts(draft: Draft, turn: Turn, seen: tuple[str, ...]) -> tuple[str, ...]:
    read = [found for id in dict.fromkeys(seen) if (found := draft.get(Delivery, id))]
    for receipt in read:
        if receipt.state is Fate.WAITING:
            draft.put(replace(receipt, state=Fate.READ, turn=turn.id, task=turn.task))
    return tuple(receipt.id for receipt in read)


def _report(ending: Ending, paths: list[str]) -> str:
    accepted = ending.result in ACCEPTED
    listed = [f"- {one_line(path, 300)}" for path in paths[:_LISTED_FILES]]
    listed += [f"- and {len(paths) - _LISTED_FILES} more"] * (len(paths) > _LISTED_FILES)
    parts = [
        quoted(backlog.clean(ending.summary)) if ending.summary.strip() else "",
        "Files:\n" + "\n".join(listed) if paths else "",
        f"Findings:\n{quoted(ending.findings)}" if ending.findings else "",
        ending.remark,
        "What it wrote for the outside system was not sent." * bool(ending.effects.sends and not accepted),
        kept_hint(ending.kept) if ending.kept else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def kept_hint(ref: str) -> str:
    return f"Work that did not land is kept where the turn ran: `git show {ref}`."
