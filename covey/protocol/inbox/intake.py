"""Taking entries in: those that are saved or pushed in the file, and those that are said at another door."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from covey.errors import BadFile, BadInput
from covey.protocol.formats.outline import BULLET, BlockKind
from covey.protocol.formats.text import counted, decode_leniently, derived_id, encode_leniently, fold, new_id, one_line
from covey.protocol.inbox import (
    addressing,
    delivery,
    inbox_file,
    offers,
    pastes,
    plan_notes,
    questions,
    routing,
    task_answers,
)
from covey.protocol.inbox.changes import InboxChanges
from covey.protocol.inbox.delivery import InboxMessage
from covey.protocol.inbox.delivery import free_from_author as free_from_author
from covey.protocol.inbox.entries import InboxEntry, sameness
from covey.protocol.inbox.receipt import Receipt, ReceiptState, fingerprint
from covey.protocol.layout import AUTHOR, DISPATCHER, INBOX, TAKEN
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import listening_turns, open_turns
from covey.translation import later

_ADDRESS = re.compile(r"\A(?:@\S+\s+)+")


def text_of(snapshot: Snapshot, path: str = INBOX) -> str:
    return decode_leniently(snapshot.read(path) or b"", path)


def say(draft: Draft, text: str, by: str = AUTHOR, id: str = "") -> None:
    """Add an entry. With the same `id` again, nothing happens.

    It is appended to the file and to covey's copy alike, so a long inbox need not be read.
    """
    if id and draft.get(Receipt, id):
        return
    typed = backlog.clean(draft.masked(text))
    _sayable(draft, InboxMessage(typed))
    text = _without_bullet(typed)
    with suppress(BadFile):  # `status` names a broken file; the entry needs no place in it to be delivered
        take_in(draft)
        if draft.read(INBOX) != draft.read(TAKEN):
            inbox_file.parse(text_of(draft))
        data = encode_leniently(inbox_file.with_entries(text_of(draft), [text]))
        draft.write(INBOX, data)
        draft.write(TAKEN, data)
    draft.describe(AUTHOR if by == AUTHOR else DISPATCHER, f"inbox: {text}")
    receipt = Receipt(id=id or new_id(), by=by, entry=fingerprint(sameness(text)))
    if by == AUTHOR:
        _withdraw_readdressed(draft, text)
    send(draft, InboxMessage(typed, entry=receipt.entry, by=by), receipt)


def _withdraw_readdressed(draft: Draft, text: str) -> None:
    """An entry that nobody could take is settled when its words are sent again, whatever its address was."""
    for flagged in list(draft.find(Receipt, state=ReceiptState.FLAGGED)):
        if not flagged.is_held and sameness(_ADDRESS.sub("", flagged.body)) == sameness(_ADDRESS.sub("", text)):
            routing.withdraw(draft, flagged, "it was sent again")


def checked(snapshot: Snapshot, text: str) -> str:
    """The text of an entry that a role will send; refuses one that nobody could take."""
    text = backlog.clean(text)
    for message in _sayable(snapshot, InboxMessage(text)):
        address = addressing.address(message.text, snapshot.team)
        task = task_answers.addressed_task(snapshot, address)
        if task:
            questions.cited(snapshot, task, task_answers.without_id(task, address.text))
    return _without_bullet(text)


def _without_bullet(text: str) -> str:
    return text if "\n- " in text else text.removeprefix("- ").strip()


def _sayable(snapshot: Snapshot, whole: InboxMessage) -> list[InboxMessage]:
    """The messages of a text that is not typed into the file. Its writer is there, so a bad address is refused."""
    if not whole.text.strip("- "):
        raise BadInput(later("The entry is empty."))
    text = _without_bullet(_unfinished(whole.text))
    messages = delivery.messages_of(snapshot, replace(whole, text=text)) if text else []
    for message in messages:
        problem = delivery.misaddressed(snapshot, message)
        if problem:
            raise problem
    return messages


def _unfinished(text: str) -> str:
    """The text without its finished items. A sentence is no item, so `Done: …` in a chat is only words."""
    lines = text.split("\n")
    if not (text.startswith("~~") or any(map(BULLET.match, lines))):
        return text
    try:
        entries = inbox_file.parse(text)
        rest = inbox_file.dropping(text, [entry for entry in entries if entry.is_finished]).strip()
        left = inbox_file.parse(rest)
    except BadFile:
        return text
    if all(entry.is_finished for entry in entries):
        return ""
    if len(left) == 1 and left[0].kind is BlockKind.ITEM and left[0].first == 1:
        is_sentence = rest[0].isdigit() and not left[0].text.startswith("@")  # `3. Mai passt`
        return rest if is_sentence else left[0].text
    return rest


def send(draft: Draft, whole: InboxMessage, receipt: Receipt) -> list[Receipt]:
    """Deliver what was said or written in a chat. The first of the receipts has the id of `receipt`."""
    messages = _sayable(draft, whole)
    if not messages:
        remark = "it is marked as finished, so nothing starts"
        return [draft.put(replace(receipt, state=ReceiptState.NOTED, body=one_line(whole.text), remark=remark))]
    if pastes.is_too_much(draft, messages):
        return [pastes.ask(draft, pastes.Paste(messages), receipt, text=whole.text)]
    receipts: list[Receipt] = []
    for number, message in enumerate(messages):
        own = replace(receipt, id=derived_id(f"{receipt.id} line {number}")) if receipts else receipt
        receipts += _answer_paste(draft, message, own) or delivery.deliver(draft, message, own, take_in)
    return receipts


def _answer_paste(draft: Draft, message: InboxMessage, receipt: Receipt) -> list[Receipt]:
    """Nothing if the message is not about a paste that waits."""
    found = pastes.chosen(draft, message)
    if found is None:
        return []
    task, words = found
    choice, delivered = pastes.answer(draft, task, words, take_in)
    remark = pastes.outcome(task, choice, delivered)
    return [draft.put(replace(receipt, state=ReceiptState.NOTED, body=message.text, remark=remark))]


def is_taken(snapshot: Snapshot) -> bool:
    """Whether no entry has come, gone or been ticked since the inbox was last taken in. Raises `BadFile`."""
    if snapshot.read(INBOX) in (snapshot.read(TAKEN), None):
        return True
    before = _taken(snapshot)
    now = inbox_file.parse(inbox_file.readable(text_of(snapshot), before))
    return _states(now) == _states(before)


def _states(entries: Sequence[InboxEntry]) -> Counter[tuple[str, bool]]:
    return Counter((entry.same, entry.is_finished) for entry in entries)


def _taken(snapshot: Snapshot) -> Sequence[InboxEntry]:
    """The entries that have receipts. If covey's copy is damaged, the receipts themselves say which."""
    try:
        return inbox_file.parse(text_of(snapshot, TAKEN))
    except BadFile:
        entries = inbox_file.parse(text_of(snapshot))
        return [entry for entry in entries if snapshot.count(Receipt, key=f"entry:{fingerprint(entry.same)}")]


def take_in(draft: Draft, *, by: str = "", origin: str = "") -> None:
    """Give every entry that is new since the last time its receipt. `origin` is the checkout where it was saved."""
    if draft.read(INBOX) in (draft.read(TAKEN), None) or (is_taken(draft) and not origin):
        return
    before = _taken(draft)
    text = inbox_file.readable(text_of(draft), before)
    changes = InboxChanges(draft, before, inbox_file.parse(text), origin, pastes.held_entries(draft, origin))
    for receipt in changes.withdrawn.values():
        routing.withdraw(draft, receipt, f"its entry was {'changed' if changes.new else 'deleted or ticked'}")
    data = encode_leniently(text)
    if changes.restored:
        data = encode_leniently(inbox_file.with_copies(text_of(draft), changes.restored))
        draft.write(INBOX, data)
    draft.write(TAKEN, data)
    messages = [replace(each, by=by or _committer(draft, each.text)) for each in changes.messages]
    messages = pastes.amend(draft, origin, changes.left_paste, messages)
    _note_undelivered(draft, changes, by or AUTHOR, origin)
    _deliver(draft, changes, messages, origin, text)
    draft.describe(DISPATCHER, f"inbox: {changes.new[0].text}" if changes.new else "inbox: take in an edit")


def _note_undelivered(draft: Draft, changes: InboxChanges, by: str, origin: str) -> None:
    def note(entry: InboxEntry, why: str) -> None:
        remark = f"{INBOX}:{entry.first}: {why}"
        body = one_line(draft.masked(entry.text))
        draft.put(Receipt(id=new_id(), by=by, origin=origin, state=ReceiptState.NOTED, body=body, remark=remark))

    for entry in changes.faulty:
        receipt = Receipt(id=new_id(), by=by, origin=origin, entry=fingerprint(entry.same), body=entry.text)
        routing.flag_unfit(draft, receipt, inbox_file.fault(entry))
    if changes.finished:
        note(changes.finished[0], f"nothing starts for {counted(len(changes.finished), 'finished item')}")
    if changes.lone_code:
        note(changes.lone_code[0], "code alone goes to nobody. Write what to do with it above or below")


def _deliver(draft: Draft, changes: InboxChanges, messages: list[InboxMessage], origin: str, text: str) -> None:
    reworded = [fingerprint(entry.same) for entry in changes.gone] if changes.is_rewording else []
    is_too_much = pastes.is_too_much(draft, messages)
    unclear = messages if is_too_much else plan_notes.among(messages, changes, draft.team)
    if unclear and draft.team.roles:
        receipt = Receipt(id=new_id(), by=unclear[0].by, origin=origin)
        written = inbox_file.as_written(text, changes.new) if unclear == messages else ""
        finished = 0 if is_too_much else len(changes.finished)
        pastes.ask(draft, pastes.Paste(unclear, reworded), receipt, text=written, finished=finished)
        if unclear == messages:
            return
        messages = [message for message in messages if message not in unclear]
    pastes.withdraw_reworded(draft, reworded, origin)
    for message in messages:
        receipt = Receipt(id=new_id(), by=message.by, origin=origin, entry=message.entry)
        try:
            if _answer_paste(draft, message, receipt):
                continue
        except BadInput as error:
            routing.flag_unfit(draft, replace(receipt, body=message.text), f"{delivery.place(message)}{error}")
        else:
            delivery.deliver_or_flag(draft, message, receipt, take_in)


def _committer(draft: Draft, text: str) -> str:
    """Who wrote an entry that came by git. In doubt never its addressee: an entry to oneself is not delivered."""
    commits = draft.foreign()
    roles = {role.name if (role := draft.team.tagged(commit.subject)) else AUTHOR for commit in commits}
    if len(roles) == 1:
        return roles.pop()
    change = draft.last_change(INBOX)
    role = draft.team.tagged(change.subject) if change else None
    addressees = addressing.address(text, draft.team).to or (draft.team.lead,)
    return role.name if role and role.name not in addressees else AUTHOR


def waiting(snapshot: Snapshot, role: str) -> list[Receipt]:
    return list(snapshot.find(Receipt, state=ReceiptState.WAITING, role=fold(role)))


def apply_rules(draft: Draft) -> None:
    """Take in what was committed by others, and find a home for entries whose turn ended without reading them."""
    with suppress(BadFile):  # `status` names the file; entries with receipts go on
        take_in(draft)
    offers.apply_rules(draft)
    busy = {turn.role for turn in listening_turns(draft)}
    running = {(turn.role, turn.task) for turn in open_turns(draft).values()}
    stranded = [
        receipt
        for receipt in draft.find(Receipt, state=ReceiptState.WAITING)
        if receipt.to not in busy and (receipt.to, receipt.task) not in running
    ]
    if not draft.team.config.triage:
        stranded += draft.find(Receipt, state=ReceiptState.TRIAGE)
    for receipt in stranded:
        task = draft.get(Task, receipt.task)
        if receipt.copy:
            draft.put(replace(receipt, state=ReceiptState.NOTED, remark="the turn ended first; the lead has it"))
        elif task and task.role == receipt.to and (task.state is State.OPEN or answers.is_released(draft, task)):
            continue  # the interrupted task's next brief has it
        else:
            try:
                with draft.attempt():
                    routing.route(draft, replace(receipt, remark=""))
            except BadInput as error:
                routing.flag_unfit(draft, receipt, str(error))
        draft.describe(DISPATCHER, f"inbox: pass on {one_line(receipt.body, 60)}")
    pastes.apply_rules(draft)
