"""Taking inbox entries in, and getting each to whoever it is for."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import decode_leniently, derived_id, encode_leniently, fold, new_id, one_line, suggest
from covey.protocol.inbox import edited_entries, inbox_file, task_answers
from covey.protocol.inbox.inbox_file import InboxEntry
from covey.protocol.inbox.receipt import Receipt, ReceiptState, fingerprint
from covey.protocol.layout import AUTHOR, CONFIG, DISPATCHER, INBOX, TAKEN
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import latest_of, open_turns
from covey.protocol.words import statement


def text_of(snapshot: Snapshot, path: str = INBOX) -> str:
    return decode_leniently(snapshot.read(path) or b"", path)


def say(draft: Draft, text: str, by: str = AUTHOR, id: str = "") -> None:
    """Add an entry. With the same `id` again, nothing happens."""
    if id and draft.get(Receipt, id):
        return None
    text = checked(draft, draft.masked(text))
    try:
        take_in(draft)
        inbox_file.parse(text_of(draft))
    except BadFile:  # `status` names the broken file; the entry needs no place in it to be delivered
        draft.describe(AUTHOR if by == AUTHOR else DISPATCHER, f"inbox: {text}")
        return _deliver(draft, text, Receipt(id=id or new_id(), by=by))
    draft.write(INBOX, encode_leniently(inbox_file.with_entries(text_of(draft), [text])))
    draft.describe(AUTHOR if by == AUTHOR else DISPATCHER, f"inbox: {text}")
    return take_in(draft, by=by, id=id)


def checked(snapshot: Snapshot, text: str) -> str:
    """The text of a new entry; refuses one that nobody could take."""
    text = backlog.clean(text)
    if "\n- " not in text:
        text = text.removeprefix("- ").strip()
    if not text.strip("- "):
        raise BadInput("The entry is empty.")
    problem = _misaddressed(snapshot, inbox_file.address(text, snapshot.team))
    if problem:
        raise problem
    return text


def _misaddressed(snapshot: Snapshot, address: inbox_file.Addressees) -> BadInput | None:
    team = snapshot.team
    if task_answers.addressed_task(snapshot, address) or (inbox_file.is_go(address.text) and not address.unknown):
        return None
    if address.unknown:
        return team.unknown(address.unknown[0])
    if len(address.label) > 4 and suggest(address.label, (role.name for role in team.roles), cutoff=0.88):
        return team.unknown(address.label)
    if not address.to and not team.name(team.lead):
        return BadInput(
            "The entry has no addressee and there is no lead.", f"Start it with @role, or set `lead:` in {CONFIG}."
        )
    return None


def is_taken(snapshot: Snapshot) -> bool:
    """Whether no entry has come or gone since the inbox was last taken in. Raises `BadFile`."""
    if snapshot.read(INBOX) in (snapshot.read(TAKEN), None):
        return True
    before = _taken(snapshot)
    now = inbox_file.parse(inbox_file.readable(text_of(snapshot), before))
    return Counter(entry.same for entry in now) == Counter(entry.same for entry in before)


def _taken(snapshot: Snapshot) -> Sequence[InboxEntry]:
    """The entries that have receipts. If covey's copy is damaged, the receipts themselves say which."""
    try:
        return inbox_file.parse(text_of(snapshot, TAKEN))
    except BadFile:
        entries = inbox_file.parse(text_of(snapshot))
        return [entry for entry in entries if snapshot.count(Receipt, key=f"entry:{fingerprint(entry)}")]


def was_delivered(snapshot: Snapshot, entry: InboxEntry) -> bool:
    """Whether the last entry with these words went to somebody."""
    last = snapshot.find(Receipt, key=f"entry:{fingerprint(entry)}", newest=True, limit=1)
    return any(receipt.state not in (ReceiptState.WITHDRAWN, ReceiptState.FLAGGED) for receipt in last)


def take_in(draft: Draft, *, by: str = "", origin: str = "", id: str = "") -> None:
    """Give every entry that is new since the last time its receipt. `origin` is the checkout where it was saved."""
    if is_taken(draft):
        return
    before = _taken(draft)
    readable = inbox_file.readable(text_of(draft), before)
    now = inbox_file.parse(readable)
    data = encode_leniently(readable)
    new = inbox_file.without(now, before)
    restored = []
    outlived = []  # entries that were typed further after they had been delivered
    half_read: dict[InboxEntry, InboxEntry] = {}
    remaining = Counter(entry.same for entry in now)
    for entry in inbox_file.without(before, now):
        longer = next((other for other in new if inbox_file.grows_into(entry, other)), None)
        pending = edited_entries.pending(draft, entry, remaining[entry.same], growing=longer is not None)
        ours = [each for each in pending if each.state is ReceiptState.FLAGGED or (origin and each.origin == origin)]
        if longer and edited_entries.may_be_read(draft, entry, ours):
            half_read[longer] = entry
        for receipt in ours:
            _withdraw(draft, receipt, f"its entry was {'changed' if new else 'deleted'}")
        if longer and not ours:
            outlived.append(entry)
        elif origin and len(ours) < len(pending):
            restored.append(entry.text)  # dropped by a buffer that never had it
    if restored:
        data = encode_leniently(inbox_file.with_entries(text_of(draft), restored))
        draft.write(INBOX, data)
    for entry in new:
        fault = inbox_file.fault(entry)
        for text in [entry.text] if fault else edited_entries.unsaid(entry, outlived, half_read.get(entry), draft.team):
            sender = by or _committer(draft, text)
            receipt = Receipt(id=id or new_id(), by=sender, origin=origin, entry=fingerprint(entry))
            if fault:
                _flag(draft, replace(receipt, body=text), fault)
            else:
                _deliver_or_flag(draft, text, receipt, entry.first)
            id = ""
    draft.write(TAKEN, data)
    draft.describe(DISPATCHER, f"inbox: {new[0].text}" if new else "inbox: take in an edit")


def _committer(draft: Draft, text: str) -> str:
    """Who wrote an entry that came by git. In doubt never its addressee: an entry to oneself is not delivered."""
    commits = draft.foreign()
    roles = {role.name if (role := draft.team.tagged(commit.subject)) else AUTHOR for commit in commits}
    if len(roles) == 1:
        return roles.pop()
    change = draft.last_change(INBOX)
    role = draft.team.tagged(change.subject) if change else None
    addressees = inbox_file.address(text, draft.team).to or (draft.team.lead,)
    return role.name if role and role.name not in addressees else AUTHOR


def _withdraw(draft: Draft, receipt: Receipt, why: str) -> None:
    draft.put(replace(receipt, state=ReceiptState.WITHDRAWN, remark=why))
    task = draft.get(Task, receipt.task) if receipt.state is ReceiptState.TASK else None
    if task:
        backlog.move(draft, task, State.CANCELLED, why)


def _flag(draft: Draft, receipt: Receipt, why: str) -> None:
    draft.put(replace(receipt, body=one_line(draft.masked(receipt.body)), state=ReceiptState.FLAGGED, remark=why))


def _deliver_or_flag(draft: Draft, text: str, receipt: Receipt, line: int) -> None:
    try:
        with draft.attempt():
            _deliver(draft, draft.masked(text), receipt, f"{INBOX}:{line}: ")
    except BadInput as error:
        hint = error.hint or "Reword the entry or delete it."
        _flag(draft, replace(receipt, body=text), f"{INBOX}:{line}: {error.message} {hint}")


def _deliver(draft: Draft, text: str, receipt: Receipt, place: str = "") -> None:
    address = inbox_file.address(text, draft.team)
    receipt = replace(receipt, body=address.text or text)
    problem = _misaddressed(draft, address)
    task = task_answers.addressed_task(draft, address)
    if problem:
        draft.put(replace(receipt, body=text, state=ReceiptState.FLAGGED, remark=f"{place}{problem}"))
        if not address.to:
            return
        receipt = replace(receipt, id=new_id())
    elif task:
        draft.put(task_answers.by_entry(draft, task, receipt, take_in))
        return
    if address.text and not fold(address.text).strip():
        raise BadInput("The entry holds only invisible characters.")
    if inbox_file.is_go(address.text) or not address.text:
        remark = _go(draft, address) if address.text and receipt.by == AUTHOR else "it asks for nothing"
        draft.put(replace(receipt, state=ReceiptState.NOTED, remark=remark))
        return
    addressees = address.to or (draft.team.lead,)
    receipts = []
    for name in addressees:
        receipts.append(replace(receipt, to=name))
        receipt = replace(receipt, id=derived_id(f"{receipt.id} {name}"))
    bystanders = [] if address.to else open_turns(draft).values()
    copies = [
        replace(receipt, id=new_id(), to=turn.role, copy=True, task=turn.task)
        for turn in bystanders
        if turn.role not in (*addressees, receipt.by)
    ]
    roles = tuple(name for name in addressees if name not in (AUTHOR, DISPATCHER))
    if receipt.by == AUTHOR and roles:
        statement.keep(draft, receipt.body, roles, tuple(each.id for each in (*receipts, *copies)))
    handed = [hand_to(draft, each) for each in receipts]
    if handed[0].state is not ReceiptState.ANSWERED:  # an answer goes only to those whom its question concerns
        for copy in copies:
            draft.put(copy)


def hand_to(draft: Draft, receipt: Receipt) -> Receipt:
    """Record a message for one addressee."""
    if receipt.to in (AUTHOR, DISPATCHER, receipt.by):
        return draft.put(replace(receipt, state=ReceiptState.NOTED))
    if draft.team.config.triage and receipt.by == AUTHOR:
        return draft.put(replace(receipt, state=ReceiptState.TRIAGE))
    return answer_or_route(draft, receipt)


def answer_or_route(draft: Draft, receipt: Receipt) -> Receipt:
    """The author's words to a role that has asked something go to the task that asked."""
    questions = task_answers.open_questions(draft, receipt.to) if receipt.by == AUTHOR else []
    task = task_answers.likeliest(draft, questions)
    if task:
        answers.answer(draft, task, receipt.body, receipt=receipt.id, guessed=True)
        remark = f"it had asked “{one_line(task.reason, 80)}”"
        return draft.put(replace(receipt, state=ReceiptState.ANSWERED, task=task.id, remark=remark))
    if questions:
        ids = ", ".join(task.id for task in questions)
        receipt = replace(receipt, remark=f"to answer a question, start with its task's id ({ids})")
    return route(draft, receipt)


def route(draft: Draft, receipt: Receipt) -> Receipt:
    """To the role's running turn if it has one, otherwise into a task."""
    running = next((turn for turn in open_turns(draft).values() if turn.role == receipt.to), None)
    if running:
        return draft.put(replace(receipt, state=ReceiptState.WAITING, task=running.task))
    if not draft.team.name(receipt.to):
        return draft.put(replace(receipt, state=ReceiptState.FLAGGED, remark=str(draft.team.unknown(receipt.to))))
    sent_in = None if receipt.by == AUTHOR else latest_of(draft, receipt.by)
    parent = draft.get(Task, sent_in.task) if sent_in else None
    depth = parent.depth + 1 if parent else 0
    if depth > backlog.MAX_DEPTH:
        why = f"Roles have passed work to each other {backlog.MAX_DEPTH} times in a row. Say it yourself to go on."
        return draft.put(replace(receipt, state=ReceiptState.FLAGGED, remark=why))
    id = _task_id(draft, receipt)
    backlog.order(
        draft, receipt.to, receipt.body, id=id, owner=receipt.by, depth=depth, conversation=receipt.conversation
    )
    return draft.put(replace(receipt, state=ReceiptState.TASK, task=id))


def _task_id(draft: Draft, receipt: Receipt) -> str:
    """Derived from the receipt, so that an entry which waits for the remote can already be listed under this id."""
    id = derived_id(receipt.id)
    return new_id() if draft.get(Task, id) else id


def _go(draft: Draft, address: inbox_file.Addressees) -> str:
    """A bare go frees the keyboards that the author holds; an addressed one hands a keyboard to that role."""
    for role in filter(None, map(draft.team.find, address.to)):
        holds.lift(draft, role.name, holds.HoldReason.ABSENT)
        if keyboard.holder(draft, role.lane) in (AUTHOR, DISPATCHER):
            keyboard.hand(draft, role.lane, role.name)
        elif keyboard.holder(draft, role.lane) != role.name and not backlog.next_for(draft, role):
            running = open_turns(draft).get(role.lane)
            follows = running.task if running else ""
            backlog.order(draft, role.name, "Carry on from the last report", urgent=True, follows=follows)
    if not address.to:
        free_from_author(draft)
    return "go"


def free_from_author(draft: Draft) -> None:
    for lane, holder in keyboard.holders(draft).items():
        if holder == AUTHOR:
            keyboard.hand(draft, lane, DISPATCHER)
            draft.describe(AUTHOR, "free the keyboard")


def waiting(snapshot: Snapshot, role: str) -> list[Receipt]:
    return list(snapshot.find(Receipt, state=ReceiptState.WAITING, role=fold(role)))


def apply_rules(draft: Draft) -> None:
    """Take in what was committed by others, and find a home for entries whose turn ended without reading them."""
    with suppress(BadFile):  # `status` names the file; entries with receipts go on
        take_in(draft)
    busy = {turn.role for turn in open_turns(draft).values()}
    stranded = [receipt for receipt in draft.find(Receipt, state=ReceiptState.WAITING) if receipt.to not in busy]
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
                    route(draft, receipt)
            except BadInput as error:
                _flag(draft, receipt, str(error))
        draft.describe(DISPATCHER, f"inbox: pass on {one_line(receipt.body, 60)}")
