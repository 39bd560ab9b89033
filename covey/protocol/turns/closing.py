"""The commit that ends a turn: its work, its report, its task's new state and the moved keyboard."""

from collections.abc import Collection

from msgspec.structs import replace

from covey.protocol.chat import posting
from covey.protocol.formats.text import decode, fold, is_utf8, one_line, quoted
from covey.protocol.inbox import intake
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, CONFIG, DISPATCHER, HISTORY, INBOX, MEMORY, STATE
from covey.protocol.projects import committing
from covey.protocol.projects.committing import ProjectWork
from covey.protocol.reviews import verdicts
from covey.protocol.snapshot import Draft, Edit, Snapshot, TreeEntry
from covey.protocol.tasks import backlog, mid_turn_edits, revisions
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import handover_limit, reservations
from covey.protocol.team.team import subject_tag
from covey.protocol.tickets import outbox
from covey.protocol.turns import applying, consequences, keyboard, news, shelf
from covey.protocol.turns.outcome import ACCEPTED, LANDING, Effects, TurnOutcome
from covey.protocol.turns.turn import REPORT, Result, Turn, kept_hint, last_ended
from covey.protocol.words import recording, showing

_LISTED_FILES = 30


class TakenBack(Exception):
    """The turn is no longer its holder's."""


class Unread(Exception):
    """The turn cannot end before its role has read something."""


def why_taken_back(snapshot: Snapshot, turn_id: str) -> str:
    """Why the turn's result can no longer land, or nothing."""
    turn = snapshot.get(Turn, turn_id)
    if turn is None or turn.state is not Result.OPEN:
        return f"turn {turn_id} has ended ({turn.state}: {turn.summary})" if turn else f"turn {turn_id} is gone"
    holder = keyboard.holder(snapshot, turn.lane)
    if holder == keyboard.UNREADABLE:
        return f"its keyboard line in {STATE} cannot be read"
    if holder != turn.role:
        return f"the keyboard was handed to {holder}"
    task = snapshot.get(Task, turn.task)
    if task is None or task.state is not State.IN_PROGRESS or task.turn != turn.id:
        return f"its task is {task.state if task else 'gone'}"
    return ""


def unread(snapshot: Snapshot, turn: Turn, result: Result, seen: Collection[str], *, asked: bool = False) -> news.News:
    """What the role has to read before its turn can end with `result`. If it `asked`, also what it may read."""
    if result not in ACCEPTED:
        return news.News([], [])
    # Events do not hold up a block: they wake the task again at once.
    task = snapshot.get(Task, turn.task)
    found = news.unread(snapshot, turn.role, task, seen, with_events=result is not Result.BLOCKED)
    words = showing.unseen(snapshot, turn, task, seen, asked=asked) if task else []
    if task is None or not words:
        return found
    said = showing.worded(snapshot, words, turn.role, task)
    return found._replace(statements=tuple(statement.id for statement in words), said=said)


def finish(
    draft: Draft, turn_id: str, outcome: TurnOutcome, *, gated: bool = True, project: ProjectWork | None = None
) -> Turn:
    """End a turn with its holder's own result. Raises `TakenBack`, `Unread` or `applying.Conflict`."""
    turn = draft.get(Turn, turn_id)
    why = why_taken_back(draft, turn_id)
    if why or turn is None:
        raise TakenBack(why)
    if gated and unread(draft, turn, outcome.result, (*turn.shown, *outcome.seen)):
        raise Unread
    return close(draft, turn, outcome, project)


def close(draft: Draft, turn: Turn, outcome: TurnOutcome, project: ProjectWork | None = None) -> Turn:
    """Write the outcome and all that follows from it, without asking whether the turn may still end that way.

    A turn in a change needs `project` if it has work.
    """
    role = draft.team.find(turn.role)
    task = draft.get(Task, turn.task)
    guarded = bool((role and role.approval) or (task and task.approval) or outcome.needs_approval)
    if guarded and outcome.result is Result.DONE:
        turn = replace(turn, message=backlog.clean(outcome.summary)) if turn.change and outcome.work else turn
        outcome = replace(outcome, result=Result.PROPOSED)
    outcome = outbox.gated(draft, turn, task, outcome, guarded)
    accepted = outcome.result in ACCEPTED
    lands = outcome.result in LANDING and not guarded
    withheld = accepted and outcome.resume  # the role's question or wait counts, but its work could not land
    if withheld and outcome.needs_approval and task:
        task = backlog.save(draft, task, approval=True)
    gist = outcome.summary.strip()
    if accepted:
        gist = gist.partition("\n")[0]
    elif not (turn.runtime.is_model or turn.attached):  # the rest is all that it printed
        gist = gist.partition("\n\n")[0]
    summary = one_line(gist, 300) or turn.title
    said = summary if outcome.result in LANDING else f"{turn.role} {outcome.result}: {summary}"
    draft.describe(
        role.tag if role and outcome.result in LANDING else DISPATCHER,
        said,
        role=turn.role,
        turn=turn.id,
        task=turn.task,
    )
    applying.land(draft, outcome.taken_off)
    if turn.change:
        turn = committing.settle(draft, turn, outcome, project, lands=lands)
    elif lands:
        _land(draft, turn, outcome.work)
    # Work that was shelved earlier outlasts a refused version, but is not passed off as this turn's proposal.
    if outcome.work or (accepted and not withheld) or outcome.result is Result.PROPOSED:
        shelf.store(draft, turn.task, () if lands else outcome.work)
    seen = (*turn.shown, *outcome.seen) if accepted else ()
    paths = [*outcome.committed, *(edit.path for edit in outcome.work if accepted)]
    progress = [path for path in paths if turn.change or path.partition("/")[0] not in (STATE, INBOX, MEMORY, *HISTORY)]
    closed = replace(
        turn,
        state=outcome.result,
        ended=draft.now,
        summary=summary,
        question=backlog.clean(outcome.summary) if outcome.wait == AUTHOR else "",
        next=outcome.next,
        handed=handover_limit.on_lines(draft, turn) if STATE in paths and not turn.change else (),
        end_chain=outcome.end_chain,
        accepts=outcome.accepts,
        sends_back=outcome.sends_back,
        revised=outcome.accepts and revisions.revises(draft, turn, progress),
        changed=len(progress),
        idle=_idle(draft, turn) if outcome.next and not progress else (),
        checks=outcome.checks,
        tested=outcome.tested,
        refusals=tuple(dict.fromkeys((*turn.refusals, *outcome.refusals))),
        inbox=_receipts(draft, turn, seen),
        usage=outcome.usage or reservations.presumed(turn),
        reserved=None,
        kept=outcome.kept,
        refused=outcome.refused,
        unsettled=(withheld or not accepted) and _has_pushed(draft, turn),
        body=turn.body + REPORT + _report(turn, outcome, paths),
    )
    closed = draft.put(closed)
    if accepted and task:
        recording.give_what_was_read(draft, closed, task, seen)
        consequences.apply_effects(draft, closed, task, outcome.effects.after(shelf.plans(draft, task.id)))
        shelf.store_plans(draft, task.id, Effects())
        outbox.post(draft, closed, task, outcome)
    elif outcome.resume and outcome.effects.lasting() != Effects():
        shelf.store_plans(draft, turn.task, outcome.effects.lasting())
    if not accepted:
        mid_turn_edits.forget(draft, turn)
    if task and task.state is State.IN_PROGRESS and task.turn == turn.id:
        consequences.move_task(draft, closed, draft.get(Task, task.id) or task, outcome, seen)
    posting.tell(draft, closed, outcome.summary)
    consequences.hold_role(draft, closed, outcome)
    consequences.pass_keyboard(draft, closed)
    if lands:
        verdicts.after_landing(draft, closed)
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
    """The roles that have handed over in a row without a change, ending with this turn's."""
    last = last_ended(snapshot, f"lane:{turn.lane}")
    return (*(last.idle if last and last.next == turn.role else ()), turn.role)


def _receipts(draft: Draft, turn: Turn, seen: tuple[str, ...]) -> tuple[str, ...]:
    """Mark the entries among `seen` as read, and return their ids."""
    read = [found for id in dict.fromkeys(seen) if (found := draft.get(Receipt, id))]
    for receipt in read:
        if receipt.state is ReceiptState.WAITING:
            draft.put(replace(receipt, state=ReceiptState.READ, turn=turn.id, task=turn.task))
    return tuple(receipt.id for receipt in read)


def listed_files(paths: list[str]) -> str:
    """The paragraph of a report that names the changed files."""
    files = [f"- {one_line(path, 300)}" for path in paths[:_LISTED_FILES]]
    if len(paths) > _LISTED_FILES:
        files.append(f"- and {len(paths) - _LISTED_FILES} more")
    return "Files:\n" + "\n".join(files) if paths else ""


def _report(turn: Turn, outcome: TurnOutcome, paths: list[str]) -> str:
    accepted = outcome.result in ACCEPTED
    parts = [
        quoted(backlog.clean(outcome.summary)) if outcome.summary.strip() else "",
        listed_files(paths),
        f"Findings:\n{quoted(outcome.findings)}" if outcome.findings else "",
        outcome.tested,
        outcome.remark,
        outcome.needs_approval,
        "The role committed these files itself." if outcome.committed else "",
        "What it wrote for the outside system was not sent." if outcome.effects.sends and not accepted else "",
        kept_hint(outcome.kept, turn.project) if outcome.kept else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
