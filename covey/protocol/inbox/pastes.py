"""A paste that would open many tasks waits for the author's word: all of them, one task for the lead, or none.

The question is a blocked task, so that every door shows it and can answer it. Its text is the paste, so whatever
opens that task gives the lead the one task. The messages wait in a file beside the receipts.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from enum import StrEnum

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import MAX_TEXT_CHARS, counted, derived_id, fold, new_id, one_line
from covey.protocol.inbox import addressing, delivery, edited_entries, routing, task_answers
from covey.protocol.inbox.delivery import InboxMessage
from covey.protocol.inbox.receipt import PASTE, Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, DISPATCHER, INBOX
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.words import statement

MOST_TASKS = 20


class PasteChoice(StrEnum):
    ALL = "all"
    ONE = "one"
    NONE = "none"


_WORDS = {
    **dict.fromkeys(("all", "wszystkie", "wszystko", "alle"), PasteChoice.ALL),
    **dict.fromkeys(("one", "one task", "jedno", "jeden", "jedno zadanie", "eine", "eins"), PasteChoice.ONE),
    **dict.fromkeys(("none", "nic", "zadne", "zadnego", "keine"), PasteChoice.NONE),
}


class Paste(Struct, frozen=True, omit_defaults=True):
    messages: Sequence[InboxMessage]
    replaces: Sequence[str] = ()
    """The fingerprints of the entries that these are rewordings of. They stand until the author has answered."""


def is_too_much(snapshot: Snapshot, messages: Sequence[InboxMessage]) -> bool:
    tasks = 0
    for message in messages:
        address = addressing.address(message.text, snapshot.team)
        if not task_answers.addressed_task(snapshot, address):
            tasks += len(set(delivery.addressees(snapshot, message, address)) - {AUTHOR, DISPATCHER})
        if tasks > MOST_TASKS:
            return True
    return False


def _path(task: str) -> str:
    return f"{Receipt.folder}/pastes/{task}.json"


def _load(snapshot: Snapshot, task: str) -> Paste:
    try:
        return msgspec.json.decode(snapshot.read(_path(task)) or b"", type=Paste)
    except msgspec.DecodeError:
        hint = f"`covey task retry {task}` gives the paste to the lead, and `covey task cancel {task}` drops it."
        raise BadFile(_path(task), 1, "covey's copy of a paste is damaged.", hint) from None


def _store(draft: Draft, task: str, paste: Paste) -> None:
    draft.write(_path(task), msgspec.json.format(msgspec.json.encode(paste), indent=1) + b"\n")


def _fitting(text: str) -> str:
    rest = f"\n\n[Cut. The rest is in {INBOX}.]"
    return text if len(text) <= MAX_TEXT_CHARS else text[: MAX_TEXT_CHARS - len(rest)] + rest


def _as_text(messages: Sequence[InboxMessage]) -> str:
    return _fitting("\n".join("- " + message.text.replace("\n", "\n  ") for message in messages))


def _question(paste: Paste, role: str, finished: int = 0) -> str:
    number = len(paste.messages)
    entries = "1 entry" if number == 1 else f"{number:,} entries"
    if paste.replaces:
        what = f"{entries} of the inbox were reworded, and would run again."
    elif finished:
        what = f"Beside {counted(finished, 'finished item')}, a paste has {entries} that may be only notes."
    else:
        what = f"A paste has {entries}, and each would open a task."
    return f"{what} Answer `all`, `one` (a single task for {role}) or `none`."


def ask(draft: Draft, paste: Paste, receipt: Receipt, *, text: str = "", finished: int = 0) -> Receipt:
    """`text` is the paste as it was written, with its headings, if it is in one piece."""
    paste = replace(paste, messages=[delivery.masked(draft, each) for each in paste.messages])
    role = draft.team.name(draft.team.lead) or next((role.name for role in draft.team.roles), "")
    question = _question(paste, role, finished)
    task = Task(
        id=derived_id(receipt.id),
        title=f"Deal with the pasted text that starts “{one_line(paste.messages[0].text, 50)}”",
        body=_fitting(text) or _as_text(paste.messages),
        role=role,
        owner=receipt.by,
        state=State.BLOCKED,
        wait=AUTHOR,
        reason=question,
        conversation=receipt.conversation,
    )
    backlog.add(draft, task)
    _store(draft, task.id, paste)
    fate = "This waits." if finished else "Nothing has started."
    remark = f"{fate} {question} For example, write `{task.id}: one`."
    body = one_line(paste.messages[0].text)
    return draft.put(replace(receipt, state=ReceiptState.NOTED, entry=PASTE, task=task.id, body=body, remark=remark))


def waiting(snapshot: Snapshot) -> list[Receipt]:
    return list(snapshot.find(Receipt, key=f"entry:{PASTE}"))


def is_question(snapshot: Snapshot, task: str) -> bool:
    return any(receipt.task == task for receipt in waiting(snapshot))


def chosen(snapshot: Snapshot, message: InboxMessage) -> tuple[Task, str] | None:
    """The paste that a message answers, and its words. With one paste waiting, they need no id."""
    asked = waiting(snapshot) if message.by == AUTHOR else []
    if not asked:
        return None
    address = addressing.address(message.text, snapshot.team)
    task = task_answers.addressed_task(snapshot, address)
    if task:
        return (task, task_answers.without_id(task, address.text)) if is_question(snapshot, task.id) else None
    task = snapshot.get(Task, asked[0].task)
    return (task, address.text) if task and len(asked) == 1 and not address.to and _choice(address.text) else None


def _choice(words: str) -> PasteChoice | None:
    return _WORDS.get(fold(words).strip(" .!`\n"))


def answer(draft: Draft, task: Task, words: str, take_in: answers.TakeIn) -> tuple[PasteChoice, list[Receipt]]:
    """Returns what the author chose, and the receipts of what was delivered."""
    choice = _choice(words)
    if choice is None:
        raise BadInput(f"Task {task.id} asks about a paste.", "Answer `all`, `one` or `none`.")
    asked = next(receipt for receipt in waiting(draft) if receipt.task == task.id)
    draft.describe(AUTHOR, f"answer {task.id}: {choice}")
    if choice is PasteChoice.NONE:
        return choice, [
            _settle(draft, asked, backlog.move(draft, task, State.CANCELLED, "the author wants none of it"))
        ]
    if choice is PasteChoice.ONE:
        opened = backlog.reopen(draft, task, "the author wants it as one task", urgent=False)
        return choice, [_settle(draft, asked, opened)]
    paste = _load(draft, task.id)
    withdraw_reworded(draft, paste.replaces, asked.origin)
    backlog.move(draft, task, State.CANCELLED, "each of its entries was delivered")
    _close(draft, replace(asked, remark="each entry of this paste was delivered", task=""), task.id)
    receipts = []
    for message in paste.messages:
        receipt = Receipt(
            id=new_id(), by=message.by, entry=message.entry, origin=asked.origin, conversation=asked.conversation
        )
        receipts += delivery.deliver_or_flag(draft, message, receipt, take_in)
    return choice, receipts


def outcome(task: Task, choice: PasteChoice, delivered: Sequence[Receipt]) -> str:
    """Who got what, as a receipt's remark."""
    if choice is PasteChoice.NONE:
        return "the paste starts nothing"
    if choice is PasteChoice.ONE:
        return f"the paste is task {task.id} of {task.role}"
    names = Counter(receipt.to or "nobody (see `covey inbox`)" for receipt in delivered)
    return "the paste is delivered: " + ", ".join(f"{number:,} to {name}" for name, number in names.items())


def withdraw_reworded(draft: Draft, entries: Sequence[str], origin: str) -> None:
    for entry in entries:
        for receipt in edited_entries.ours(edited_entries.pending(draft, entry), origin):
            routing.withdraw(draft, receipt, "its entry was changed")


def _close(draft: Draft, asked: Receipt, task: str) -> Receipt:
    draft.write(_path(task), None)
    return draft.put(replace(asked, entry=""))


def _settle(draft: Draft, asked: Receipt, task: Task | None) -> Receipt:
    """The question's task was cancelled or opened, by an answer or in any other way."""
    if task is None or task.state is State.CANCELLED:
        return _close(draft, replace(asked, state=ReceiptState.WITHDRAWN, remark="the paste was dropped"), asked.task)
    with suppress(BadFile):  # the task holds the text
        withdraw_reworded(draft, _load(draft, task.id).replaces, asked.origin)
    if asked.by == AUTHOR:
        statement.keep(draft, task.body, (task.role,), (asked.id,))
    return _close(draft, replace(asked, state=ReceiptState.TASK, to=task.role, remark=""), task.id)


def apply_rules(draft: Draft) -> None:
    for asked in waiting(draft):
        task = draft.get(Task, asked.task)
        if task is None or task.state is not State.BLOCKED:
            draft.describe(DISPATCHER, f"inbox: the paste of task {asked.task} waits no longer")
            _settle(draft, asked, task)


def held_entries(snapshot: Snapshot, origin: str) -> set[str]:
    """The fingerprints of the waiting entries that were saved in this checkout."""
    ours = [asked for asked in waiting(snapshot) if origin and asked.origin == origin]
    return {message.entry for asked in ours for message in _load(snapshot, asked.task).messages}


def amend(draft: Draft, origin: str, gone: Collection[str], new: list[InboxMessage]) -> list[InboxMessage]:
    """Take changed and deleted entries out of the waiting pastes. Returns those of `new` that took no place there."""
    for asked in waiting(draft) if origin and gone else []:
        task = draft.get(Task, asked.task)
        if task is None or asked.origin != origin:
            continue
        paste = _load(draft, task.id)
        kept = [message for message in paste.messages if message.entry not in gone]
        if not kept:
            _settle(draft, asked, backlog.move(draft, task, State.CANCELLED, "its entries were changed or deleted"))
        elif len(kept) < len(paste.messages):
            if len(new) <= len(paste.messages) - len(kept):
                kept = sorted([*kept, *new], key=lambda message: message.line)
                new = []
            paste = replace(paste, messages=kept)
            _store(draft, task.id, paste)
            backlog.save(draft, task, body=_as_text(kept), reason=_question(paste, task.role))
    return new
