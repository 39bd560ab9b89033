"""The commit that ends a turn: its work, its report, its task's new state and the moved keyboard."""

from collections.abc import Collection

from msgspec.structs import replace

from covey.protocol.chat import posting
from covey.protocol.formats.text import decode, fold, is_utf8, one_line, quoted
from covey.protocol.inbox import intake
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import CONFIG, DISPATCHER, HISTORY, INBOX, MEMORY, STATE
from covey.protocol.snapshot import Draft, Edit, Snapshot, TreeEntry
from covey.protocol.tasks import backlog, mid_turn_edits
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import handover_limit, reservations
from covey.protocol.team.team import subject_tag
from covey.protocol.tickets import outbox
from covey.protocol.turns import applying, consequences, keyboard, news, shelf
from covey.protocol.turns.outcome import ACCEPTED, LANDING, Effects, TurnOutcome
from covey.protocol.turns.turn import REPORT, Result, Turn, last_ended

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


def unread(snapshot: Snapshot, turn: Turn, result: Result, seen: Collection[str]) -> news.News:
    """What the role has to read before its turn can end with `result`."""
    if result not in ACCEPTED:
        return news.News([], [])
    # Events do not hold up a block: they wake the task again at once.
    task = None if result is Result.BLOCKED else snapshot.get(Task, turn.task)
    return news.unread(snapshot, turn.role, task, seen)


def finish(draft: Draft, turn_id: str, ending: TurnOutcome, *, gated: bool = True) -> Turn:
    """End a turn with its holder's own result. Raises `Fenced`, `Unread` or `applying.Conflict`."""
    turn = draft.get(Turn, turn_id)
    if (why := fence(draft, turn_id)) or turn is None:
        raise Fenced(why)
    if gated and unread(draft, turn, ending.result, (*turn.shown, *ending.seen)):
        raise Unread
    return close(draft, turn, ending)


def close(draft: Draft, turn: Turn, ending: TurnOutcome) -> Turn:
    role, task = draft.team.find(turn.role), draft.get(Task, turn.task)
    guarded = bool((role and role.approval) or (task and task.approval) or ending.needs_approval)
    if guarded and ending.result is Result.DONE:
        ending = replace(ending, result=Result.PROPOSED)
    ending = outbox.gated(draft, turn, task, ending, guarded)
    accepted, lands = ending.result in ACCEPTED, ending.result in LANDING and not guarded
    withheld = accepted and ending.resume
    if withheld and ending.needs_approval and task:
        task = backlog.save(draft, task, approval=True)
    summary = one_line(ending.summary.strip().partition("\n")[0] if accepted else ending.summary, 300) or turn.title
    said = summary if ending.result in LANDING else f"{turn.role} {ending.result}: {summary}"
    draft.describe(
        role.tag if role and ending.result in LANDING else DISPATCHER,
        said,
        role=turn.role,
        turn=turn.id,
        task=turn.task,
    )
    applying.land(draft, ending.taken_off)
    if lands:
        _land(draft, turn, ending.work)
    # Work that was shelved earlier outlasts a refused version, but is not passed off as this turn's proposal.
    if ending.work or (accepted and not withheld) or ending.result is Result.PROPOSED:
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
        handed=handover_limit.on_lines(draft, turn) if STATE in paths else (),
        end_chain=ending.end_chain,
        changed=len(progress),
        idle=_idle(draft, turn) if ending.next and not progress else (),
        checks=ending.checks,
        refusals=tuple(dict.fromkeys((*turn.refusals, *ending.refusals))),
        inbox=_receipts(draft, turn, seen),
        usage=ending.usage or reservations.presumed(turn),
        reserved=None,
        kept=ending.kept,
        refused=ending.refused,
        unsettled=(withheld or not accepted) and _has_pushed(draft, turn),
        body=turn.body + REPORT + _report(ending, paths),
    )
    closed = draft.put(closed)
    if accepted and task:
        consequences.apply_effects(draft, closed, task, ending.effects.after(shelf.plans(draft, task.id)))
        shelf.store_plans(draft, task.id, Effects())
        outbox.post(draft, closed, task, ending)
    elif ending.resume and ending.effects.lasting() != Effects():
        shelf.store_plans(draft, turn.task, ending.effects.lasting())
    if not accepted:
        mid_turn_edits.forget(draft, turn)
    if task and task.state is State.IN_PROGRESS and task.turn == turn.id:
        consequences.move_task(draft, closed, draft.get(Task, task.id) or task, ending, seen)
    posting.tell(draft, closed, ending.summary)
    consequences.hold_role(draft, closed, ending)
    consequences.pass_keyboard(draft, closed)
    return closed


def _land(draft: Draft, turn: Turn, work: tuple[Edit, ...]) -> None:
    """Raises `BadFile` if the work breaks one of the files that the whole team depends on."""
    broken_lanes = keyboard.read(keyboard.state_text(draft)).faults
    applying.land(draft, work)
    for path, before, after in work:
        if path == CONFIG:
            _ = draft.team.config
        if path in (STATE, INBOX) and after and _is_text(draft, before):
            decode(draft.blob(after.oid) or b"", path)
        if path == STATE:
            for lane, fault in keyboard.current(draft).faults.items():
                if lane not in broken_lanes:
                    raise fault
        if path == INBOX:
            intake.take_in(draft, by=turn.role)


def _is_text(snapshot: Snapshot, entry: TreeEntry | None) -> bool:
    return entry is None or is_utf8((snapshot.blob(entry.oid) or b"").decode(errors="surrogateescape"))


def _has_pushed(snapshot: Snapshot, turn: Turn) -> bool:
    role = snapshot.team.find(turn.role)
    if role is None or not turn.attached:
        return False
    return any(subject_tag(commit.subject) == fold(role.tag) for commit in snapshot.by_others(turn.base))


def _idle(snapshot: Snapshot, turn: Turn) -> tuple[str, ...]:
    last = last_ended(snapshot, f"lane:{turn.lane}")
    return (*(last.idle if last and last.next == turn.role else ()), turn.role)


def _receipts(draft: Draft, turn: Turn, seen: tuple[str, ...]) -> tuple[str, ...]:
    read = [found for id in dict.fromkeys(seen) if (found := draft.get(Receipt, id))]
    for receipt in read:
        if receipt.state is ReceiptState.WAITING:
            draft.put(replace(receipt, state=ReceiptState.READ, turn=turn.id, task=turn.task))
    return tuple(receipt.id for receipt in read)


def _report(ending: TurnOutcome, paths: list[str]) -> str:
    accepted = ending.result in ACCEPTED
    listed = [f"- {one_line(path, 300)}" for path in paths[:_LISTED_FILES]]
    if len(paths) > _LISTED_FILES:
        listed.append(f"- and {len(paths) - _LISTED_FILES} more")
    parts = [
        quoted(backlog.clean(ending.summary)) if ending.summary.strip() else "",
        "Files:\n" + "\n".join(listed) if paths else "",
        f"Findings:\n{quoted(ending.findings)}" if ending.findings else "",
        ending.remark,
        ending.needs_approval,
        "The role committed these files itself." if ending.committed else "",
        "What it wrote for the outside system was not sent." if ending.effects.sends and not accepted else "",
        kept_hint(ending.kept) if ending.kept else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def kept_hint(ref: str) -> str:
    return f"Work that did not land is kept where the turn ran: `git show {ref}`."
