"""Words that name no task while a question is open. They are offered as its answer, and never assumed to be it."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.chat import earlier_messages
from covey.protocol.formats.text import fold, one_line
from covey.protocol.inbox import questions, routing, task_answers
from covey.protocol.inbox.receipt import HELD, Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog, task_log
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import sending_turn
from covey.protocol.words import statement as statements
from covey.translation import later

WAIT_MINUTES = 10
"""So long a short reply waits for the author's word. An order must not stand still all night."""
_WAIT = timedelta(minutes=WAIT_MINUTES)
_REPLY_CHARS = 500
_YES = ("yes", "y", "tak", "ja")
_NO = ("no", "n", "nie", "nein")


def offer_or_route(draft: Draft, receipt: Receipt) -> Receipt:
    """A short text for a role with one open question is held. Any other goes on, and names the questions."""
    if receipt.by != AUTHOR:
        return routing.route(draft, receipt)
    for earlier in list(draft.find(Receipt, key=HELD, role=fold(receipt.to))):
        pass_on(draft, earlier)
    own = questions.open_questions(draft, receipt.to)
    if len(own) == 1 and len(receipt.body) <= _REPLY_CHARS:
        remark = _offer(receipt, own[0])
        return draft.put(replace(receipt, state=ReceiptState.FLAGGED, offered_to=own[0].id, remark=remark))
    asked = own or (questions.open_questions(draft) if receipt.to == draft.team.lead else [])
    # While a text is held for a question, a yes must confirm that one, so no other is offered.
    if len(asked) == 1 and not draft.count(Receipt, key=HELD, role=fold(asked[0].role)):
        receipt = replace(receipt, offered_to=asked[0].id, remark=_reminder(asked[0]))
    elif asked:
        ids = ", ".join(task.id for task in asked)
        receipt = replace(receipt, remark=str(later("to answer a question, start with its task's id ({ids})", ids=ids)))
    return routing.route(draft, receipt)


def _offer(receipt: Receipt, task: Task) -> str:
    """A late yes is quoted, or it would look like the offer that it replies to."""
    what = f"“{receipt.body}”" if _plain(receipt.body) in (*_YES, *_NO) else "this"
    how = f"Say `yes` or `no`, or write `{task.id}:` alone for yes."
    if receipt.origin:
        how = f"If so, write `{task.id}:` alone."
    return (
        f"Is {what} your answer to {_asked(task)}? {how} "
        f"Otherwise {receipt.to} gets it as an order within {WAIT_MINUTES} minutes."
    )


def _asked(task: Task) -> str:
    return f"{task.role}'s question “{one_line(task.reason, 80)}”"


def _reminder(task: Task) -> str:
    values = {"role": task.role, "question": one_line(task.reason, 80), "task": task.id}
    return str(later("if it answers {role}'s question “{question}”, write `{task}:` alone", **values))


def pass_on(draft: Draft, held: Receipt) -> Receipt:
    """Deliver a held text as an order. It can still be made the answer while the question is open."""
    task = draft.get(Task, held.offered_to)
    draft.describe(DISPATCHER, f"inbox: pass on {one_line(held.body, 60)}")
    remark = _reminder(task) if task and answers.question_of(draft, task) else ""
    routed = routing.route(draft, replace(held, remark=remark))
    if routed.conversation:
        earlier_messages.add_context(draft, routed)
    return routed


def latest(snapshot: Snapshot, task: Task) -> Receipt | None:
    """The last text that was offered as the answer to the task's open question."""
    for receipt in snapshot.find(Receipt, key=f"offer:{task.id}", newest=True, limit=1):
        if receipt.state is not ReceiptState.WITHDRAWN and questions.was_asked_before(snapshot, task, receipt.created):
            return receipt
    return None


def accept(draft: Draft, task: Task, offered: Receipt) -> Task:
    """Make the text the answer. A task that it became meanwhile is cancelled, unless it has started."""
    became = draft.get(Task, offered.task) if offered.state is ReceiptState.TASK else None
    if became and became.state is State.OPEN and not became.turn:
        backlog.move(draft, became, State.CANCELLED, f"it was the answer to task {task.id}")
        task = replace(task, attachments=(*task.attachments, *became.attachments))
    _mark_as_answer(draft, offered, task)
    return answers.answer(draft, task, offered.body, receipt=offered.id)


def _mark_as_answer(draft: Draft, offered: Receipt, task: Task) -> None:
    draft.put(replace(offered, state=ReceiptState.ANSWERED, to=task.role, task=task.id, offered_to="", remark=""))


def confirm(draft: Draft, task: Task, receipt: Receipt) -> Receipt | None:
    """For an entry that is only a task's id. Returns its receipt, or nothing if no text was offered."""
    offered = latest(draft, task)
    if offered is None:
        return None
    accept(draft, task, offered)
    return draft.put(replace(receipt, state=ReceiptState.ANSWERED, to=task.role, task=task.id, remark=taken(offered)))


def taken(offered: Receipt) -> str:
    return f"“{one_line(offered.body, 60)}” is the answer"


def decide(draft: Draft, receipt: Receipt, roles: tuple[str, ...], *, is_in_file: bool) -> Receipt | None:
    """Act on a yes or no to the last held text of these roles, or of any. Returns nothing if it is no such thing."""
    word = _plain(receipt.body)
    if word not in (*_YES, *_NO):
        return None
    held = next((each for each in draft.find(Receipt, key=HELD, newest=True) if not roles or each.to in roles), None)
    task = draft.get(Task, held.offered_to) if held else None
    if held is None or task is None:
        return None
    if is_in_file and (held.origin or not receipt.origin):
        return None  # whoever only writes in the file has not seen the offer
    if word in _YES:
        return confirm(draft, task, receipt)
    routed = pass_on(draft, held)
    fate = f"became task {routed.task}" if routed.state is ReceiptState.TASK else "is an order"
    return draft.put(replace(receipt, state=ReceiptState.NOTED, remark=f"“{one_line(held.body, 60)}” {fate}"))


def close(draft: Draft, question: Task, receipt: Receipt) -> Receipt | None:
    """A role's entry `TASK: WORDS` closes the question with those words of the author's. It cannot write any itself.

    Returns the entry's receipt, or nothing if the entry is an ordinary note.
    """
    by = receipt.by
    said = questions.cited(draft, question, task_answers.without_id(question, receipt.body))
    if said is None:
        return None
    turn = sending_turn(draft, by)
    task = draft.get(Task, turn.task) if turn else None
    if task is None or question not in questions.closable(draft, by, task):
        raise BadInput(f"{by} cannot close the question of task {question.id}.", "The author can answer it.")
    asked = answers.question_of(draft, question)
    noted = backlog.note(draft, question, AUTHOR, said.body)
    backlog.reopen(draft, noted, f"{by} took the author's words {said.id} for the answer")
    if not said.task:
        draft.put(replace(said, task=question.id, title=question.title, question=asked, guessed=True))
    for offered in statements.receipts_of(draft, said):
        if offered.is_held:
            _mark_as_answer(draft, offered, question)
        elif offered.offered_to == question.id:
            draft.put(replace(offered, offered_to="", remark=f"{by} took it for the answer to task {question.id}"))
    return draft.put(replace(receipt, state=ReceiptState.ANSWERED, to=question.role, task=question.id))


def apply_rules(draft: Draft) -> None:
    """A held text goes on when its time is up, or when its question is closed with other words."""
    for held in list(draft.find(Receipt, key=HELD)):
        task = draft.get(Task, held.offered_to)
        is_open = task is not None and bool(answers.question_of(draft, task))
        notes = [item for item in task_log.items(task.log) if item.by == AUTHOR] if task else []
        if task and not is_open and notes and _plain(notes[-1].text) == _plain(held.body):
            _mark_as_answer(draft, held, task)
        elif not is_open or draft.now >= held.created + _WAIT:
            pass_on(draft, held)


def _plain(text: str) -> str:
    return " ".join(fold(text).strip(" .!").split())


def next_moment(snapshot: Snapshot) -> datetime | None:
    return next((held.created + _WAIT for held in snapshot.find(Receipt, key=HELD, limit=1)), None)
