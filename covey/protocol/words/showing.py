"""Which of the author's words a role sees, in its brief and in the middle of its turn."""

from collections.abc import Collection, Iterable
from itertools import islice, takewhile
from typing import NamedTuple

from covey.protocol.formats.text import one_line, quoted
from covey.protocol.inbox import questions
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import Task
from covey.protocol.turns.turn import Turn
from covey.protocol.words import statement as statements
from covey.protocol.words.statement import WINDOW, Statement, StatementKey, StatementState

TITLE = "The author's words"
STATEMENT_CHARS = 3000
WAITING_CHARS = 8000
EARLIER_CHARS = 4000
_QUESTION_CHARS = 1500

_MEANING = (
    "They outrank the files and are a source: cite one by its id. Later words overrule earlier ones. "
    "Do not act against them, and do not carry out what is for another role or task."
)
_RECORD = (
    "Record the facts and decisions among those marked “to record”, each so that it stands alone: "
    "an answer needs the subject of its question."
)
_MORE = "[More words are left out. `recall` searches all of them.]"


class Selection(NamedTuple):
    statements: list[Statement]
    """The oldest first."""
    is_cut: bool


def described(statement: Statement, remark: str = "", start: int = 0) -> str:
    """The statement with its context, and as much of its text from `start` on as fits."""
    to = ", ".join(statement.to) or "the group"
    on_task = f" on task {statement.task} ({one_line(statement.title, 100)})" if statement.task else ""
    lines = [f"Words {statement.id}, to {to}{on_task}{remark}:"]
    if statement.question:
        answered = "The author then said, which may or may not answer it:" if statement.guessed else "The answer:"
        lines += ["The question:", quoted(one_line(statement.question, _QUESTION_CHARS)), answered]
    end = start + STATEMENT_CHARS
    lines.append(quoted(statement.body[start:end]))
    if len(statement.body) > end:
        lines.append(f"[Cut. `recall` with the query “{statement.id} {end}” goes on.]")
    return "\n".join(lines)


def fitting(candidates: Iterable[Statement], size: int) -> Selection:
    """As many of the first candidates as fit, and at least one."""
    chosen: dict[str, Statement] = {}
    is_cut = False
    for statement in candidates:
        if statement.id in chosen:
            continue
        size -= len(described(statement))
        if chosen and (size < 0 or len(chosen) == WINDOW - 1):
            is_cut = True
            break
        chosen[statement.id] = statement
    return Selection(sorted(chosen.values(), key=lambda statement: statement.seq), is_cut)


def _concerns(statement: Statement, role: str, tickets: Collection[str]) -> bool:
    """A ticket's words stay with it. Its turns see no words on other tasks, nor their role's other orders."""
    if statement.tickets:
        return any(key in tickets for key in statement.tickets)
    return not tickets or not (statement.task or role in statement.to)


def _to_record(snapshot: Snapshot, statement: Statement, role: str, task: Task) -> bool:
    lead = statements.recorder(snapshot)
    if lead is None or statements.tickets_of(snapshot, task):
        return False
    return statements.is_free(snapshot, statement, role, task.id)


def waiting(snapshot: Snapshot, turn: Turn, task: Task) -> Selection:
    """The words that nobody has dealt with. The lead gets the oldest that it has to record, others the newest."""
    tickets = statements.tickets_of(snapshot, task)
    candidates = [each for key in tickets for each in statements.latest(snapshot, f"about:{key}")]
    newest = statements.latest(snapshot, StatementKey.WAITING)
    if newest and turn.role == snapshot.team.lead:
        oldest = list(snapshot.find(Statement, state=StatementState.WAITING, role="", limit=WINDOW))
        own = [each for each in oldest if _to_record(snapshot, each, turn.role, task)]
        candidates += [each for each in own if statements.stands(snapshot, each)]
    candidates += [each for each in newest if _concerns(each, turn.role, tickets)]
    return fitting((each for each in candidates if _is_due(snapshot, each, turn, task)), WAITING_CHARS)


def _earlier(snapshot: Snapshot, turn: Turn, task: Task) -> Selection:
    """Words that have been dealt with: those of the chain's time, answers, and those that nobody could record."""
    if statements.tickets_of(snapshot, task):
        return Selection([], is_cut=False)
    candidates = statements.latest(snapshot, f"chain:{task.chain}") if task.chain else []
    lasting = statements.latest(snapshot, StatementKey.LASTING)
    candidates += [each for each in lasting if (each.question and not each.guessed) or turn.role not in each.to]
    return fitting((each for each in candidates if _is_due(snapshot, each, turn, task)), EARLIER_CHARS)


def _is_due(snapshot: Snapshot, statement: Statement, turn: Turn, task: Task) -> bool:
    """Whether it belongs in the brief: it came before the claim, and the order does not hold it already."""
    if statement.seq > (turn.words_until or 0):
        return False
    return not any(
        receipt.id in turn.shown or (receipt.state is ReceiptState.TASK and receipt.task == task.id)
        for receipt in statements.receipts_of(snapshot, statement)
    )


def unseen(snapshot: Snapshot, turn: Turn, task: Task, seen: Collection[str], *, asked: bool) -> list[Statement]:
    """The first of the words that have come since the claim and reach the role in no other way."""
    if turn.words_until is None or snapshot.last_seq(Statement) <= turn.words_until:
        return []
    until = turn.words_until
    since = list(takewhile(lambda each: each.seq > until, snapshot.find(Statement, newest=True)))
    tickets = statements.tickets_of(snapshot, task)
    new = (
        each
        for each in reversed(since)
        if each.id not in seen
        and (asked or _holds_up(each, turn))
        and _concerns(each, turn.role, tickets)
        and statements.stands(snapshot, each)
        and not _comes_otherwise(snapshot, each, turn)
    )
    return fitting(islice(new, WINDOW), WAITING_CHARS).statements


def _holds_up(statement: Statement, turn: Turn) -> bool:
    """Whether the turn cannot end over it. A script may read nothing, and an attached role may have left by then."""
    return turn.runtime.is_model or (turn.attached and bool(statement.task))


def _comes_otherwise(snapshot: Snapshot, statement: Statement, turn: Turn) -> bool:
    receipts = [each for each in statements.receipts_of(snapshot, statement) if each.to == turn.role]
    if statement.task == turn.task:
        return bool(receipts) or turn.runtime.is_model  # a model is told of each note on its task
    return bool(receipts) and not statement.task  # as an entry, or triage has kept it out of the turn


def _has_reply(snapshot: Snapshot, statement: Statement) -> bool:
    """Whether triage has answered it."""
    receipts = statements.receipts_of(snapshot, statement)
    return any(each.state is ReceiptState.ANSWERED and not each.task for each in receipts)


def worded(snapshot: Snapshot, shown: list[Statement], role: str, task: Task) -> str:
    """The statements, below what the role is to make of them."""
    to_record = [each.id for each in shown if _to_record(snapshot, each, role, task)]
    parts = [f"{_MEANING} {_RECORD}" if to_record else _MEANING]
    for each in shown:
        carrier = statements.carrier(snapshot, each, role)
        remark = ""
        if each.id in to_record:
            remark = ", to record"
        elif carrier and carrier.id != task.id:
            remark = f", left to task {carrier.id}"
        elif each.state is not StatementState.WAITING or _has_reply(snapshot, each):
            remark = ", dealt with"
        parts.append(described(each, remark))
        if each.guessed and each.task == task.id:
            parts.append("If that does not answer your question, ask it again.")
    return "\n\n".join(parts)


def text(snapshot: Snapshot, turn: Turn, task: Task) -> str:
    """All that a turn starts with, within a fixed size."""
    if not turn.words_until:
        return ""
    selections = (_earlier(snapshot, turn, task), waiting(snapshot, turn, task))
    shown = sorted((each for selection in selections for each in selection.statements), key=lambda each: each.seq)
    parts = [
        _id_of_order(snapshot, task),
        worded(snapshot, shown, turn.role, task) if shown else "",
        _MORE if any(selection.is_cut for selection in selections) else "",
        _open_questions(snapshot, turn, task),
    ]
    return "\n\n".join(filter(None, parts))


def _open_questions(snapshot: Snapshot, turn: Turn, task: Task) -> str:
    asked = questions.closable(snapshot, turn.role, task)
    if not asked:
        return ""
    call = "`say`" if turn.runtime.is_model else "`covey say`"
    lines = [
        "These questions are open. If words of the author's plainly answer one, close it: "
        f"{call} “TASK_ID: WORDS_ID”. Give the id of the words, not their text."
    ]
    for each in asked:
        lines += [f"Task {each.id} of {each.role}:", quoted(one_line(each.reason, 300))]
    return "\n".join(lines)


def _id_of_order(snapshot: Snapshot, task: Task) -> str:
    """If the task was made from an entry, the id by which to cite it."""
    entry = next(snapshot.find(Receipt, key=f"task:{task.id}", state=ReceiptState.TASK, limit=1), None)
    statement = statements.of_receipt(snapshot, entry.id) if entry else None
    return f"Your order is the author's words {statement.id}." if statement else ""


def section(snapshot: Snapshot, role: Role, turn: Turn, task: Task) -> str:
    """The brief's part. An attached role has it in its order, which it can read with git alone."""
    return "" if turn.attached else text(snapshot, turn, task)
