"""Taking inbox entries in, and getting each to whoever it is for."""

from difflib import SequenceMatcher

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import answers, backlog, inbox, keyboard
from covey.protocol.delivery import Delivery, Fate, fingerprint
from covey.protocol.inbox import Item
from covey.protocol.layout import AUTHOR, CONFIG, DISPATCHER, INBOX, TAKEN
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.task import State, Task
from covey.protocol.text import decode, fold, new_id, one_line, suggest
from covey.protocol.turn import open_turns

UNDELIVERED = (Fate.WAITING, Fate.TRIAGE, Fate.FLAGGED)


def text_of(snapshot: Snapshot, path: str = INBOX) -> str:
    return decode(snapshot.read(path) or b"", path)


def say(draft: Draft, text: str, by: str = AUTHOR, id: str = "") -> None:
    """Add an entry. With the same `id` again, nothing happens."""
    if id and draft.get(Delivery, id):
        return
    take_in(draft)
    draft.write(INBOX, inbox.with_entries(text_of(draft), [checked(draft, text)]).encode())
    draft.describe(AUTHOR if by == AUTHOR else DISPATCHER, f"inbox: {text}")
    take_in(draft, by=by, id=id)


def checked(snapshot: Snapshot, text: str) -> str:
    """The text of a new entry; refuses one that nobody could take."""
    text = backlog.clean(text)
    items = inbox.parse(inbox.with_entries("", [text.removeprefix("- ")])) if text.strip("- ") else []
    if not items:
        raise BadInput("The entry is empty.")
    if problem := _misaddressed(snapshot, inbox.address(items[0].text, snapshot.team)):
        raise problem
    return text.removeprefix("- ")


def _misaddressed(snapshot: Snapshot, address: inbox.Address) -> BadInput | None:
    team = snapshot.team
    if answers.addressed_task(snapshot, address) or (inbox.is_go(address.text) and not address.unknown):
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


def take_in(draft: Draft, *, by: str = "", origin: str = "", id: str = "") -> None:
    """Give every entry that is new since the last time its receipt. `origin` is the checkout where it was saved."""
    data = draft.read(INBOX)
    if data == draft.read(TAKEN) or data is None:
        return
    now, before = inbox.parse(text_of(draft)), inbox.parse(text_of(draft, TAKEN))
    if not by:
        change = draft.last_change(INBOX)
        by = role.name if change and (role := draft.team.tagged(change.subject)) else AUTHOR
    new, gone = inbox.without(now, before), inbox.without(before, now)
    restored = []
    for item in gone:
        receipts = list(draft.find(Delivery, key=f"entry:{fingerprint(item)}", newest=True, limit=20))
        receipts = [receipt for receipt in receipts if receipt.created == receipts[0].created]
        if not _take_back(draft, item, receipts, new, origin) and origin:
            restored.append(item.text)
    if restored:  # dropped by a buffer that never had them
        draft.write(INBOX, data := inbox.with_entries(text_of(draft), restored).encode())
    for item in new:
        _deliver(draft, item, Delivery(id=id or new_id(), by=by, origin=origin, entry=fingerprint(item)))
        id = ""
    draft.write(TAKEN, data)
    draft.describe(DISPATCHER, f"inbox: {new[0].text}" if new else "inbox: take in an edit")


def _is_rewrite(old: Item, new: Item) -> bool:
    matcher = SequenceMatcher(None, old.same[:2000], new.same[:2000])
    return new.same.startswith(old.same) or (matcher.quick_ratio() > 0.6 and matcher.ratio() > 0.6)


def _take_back(draft: Draft, item: Item, receipts: list[Delivery], new: list[Item], origin: str) -> bool:
    """Withdraw an entry that left the file, if it may be. False if it still awaits delivery."""
    settled = True
    for receipt in receipts:
        task = draft.get(Task, receipt.task) if receipt.state is Fate.TASK else None
        unstarted = task is not None and task.state is State.OPEN and not task.turn
        if receipt.state not in UNDELIVERED and not unstarted:
            continue
        if receipt.state is not Fate.FLAGGED and not (origin and receipt.origin == origin):
            settled = False
            continue
        why = (
            "its entry was changed" if any(_is_rewrite(item, other) for other in new[:50]) else "its entry was deleted"
        )
        draft.put(replace(receipt, state=Fate.WITHDRAWN, remark=why))
        if task:
            backlog.move(draft, task, State.CANCELLED, why)
    return settled


def _deliver(draft: Draft, item: Item, receipt: Delivery) -> None:
    address = inbox.address(item.text, draft.team)
    receipt = replace(receipt, body=address.text or item.text)
    if problem := _misaddressed(draft, address):
        draft.put(replace(receipt, body=item.text, state=Fate.FLAGGED, remark=str(problem)))
        if not address.to:
            return
        receipt = replace(receipt, id=new_id())
    elif task := answers.addressed_task(draft, address):
        draft.put(answers.by_entry(draft, task, receipt))
        return
    if inbox.is_go(address.text) or not address.text:
        remark = _go(draft, address) if address.text and receipt.by == AUTHOR else "it asks for nothing"
        draft.put(replace(receipt, state=Fate.NOTED, remark=remark))
        return
    addressees = address.to or (draft.team.lead,)
    for name in addressees:
        hand_to(draft, replace(receipt, to=name))
        receipt = replace(receipt, id=new_id())
    for turn in () if address.to else open_turns(draft).values():
        if turn.role not in (*addressees, receipt.by):
            draft.put(replace(receipt, id=new_id(), to=turn.role, copy=True, task=turn.task))


def hand_to(draft: Draft, receipt: Delivery) -> Delivery:
    """Record a message for one addressee."""
    if receipt.to in (AUTHOR, DISPATCHER, receipt.by):
        return draft.put(replace(receipt, state=Fate.NOTED))
    if draft.team.config.triage and receipt.by == AUTHOR:
        return draft.put(replace(receipt, state=Fate.TRIAGE))
    return route(draft, receipt)


def route(draft: Draft, receipt: Delivery) -> Delivery:
    """To the role's running turn if it has one, otherwise into a task."""
    running = next((turn for turn in open_turns(draft).values() if turn.role == receipt.to), None)
    if running:
        return draft.put(replace(receipt, state=Fate.WAITING, task=running.task))
    if not draft.team.name(receipt.to):
        return draft.put(replace(receipt, state=Fate.FLAGGED, remark=str(draft.team.unknown(receipt.to))))
    parent = draft.get(Task, receipt.task) if receipt.by != AUTHOR else None
    depth = parent.depth + 1 if parent else 0
    task = backlog.order(
        draft, receipt.to, receipt.body, owner=receipt.by, depth=depth, conversation=receipt.conversation
    )
    return draft.put(replace(receipt, state=Fate.TASK, task=task.id))


def _go(draft: Draft, address: inbox.Address) -> str:
    """A bare go frees the keyboards that the author holds; an addressed one hands a keyboard to that role."""
    for role in filter(None, map(draft.team.find, address.to)):
        if keyboard.holder(draft, role.lane) in (AUTHOR, DISPATCHER):
            keyboard.hand(draft, role.lane, role.name)
        elif keyboard.holder(draft, role.lane) != role.name and not backlog.next_for(draft, role):
            backlog.order(draft, role.name, "Carry on from the last report", urgent=True)
    if not address.to:
        free_from_author(draft)
    return "go"


def free_from_author(draft: Draft) -> None:
    for lane, holder in keyboard.holders(draft).items():
        if holder == AUTHOR:
            keyboard.hand(draft, lane, DISPATCHER)
            draft.describe(AUTHOR, "free the keyboard")


def waiting(snapshot: Snapshot, role: str) -> list[Delivery]:
    return list(snapshot.find(Delivery, state=Fate.WAITING, role=fold(role)))


def settle(draft: Draft) -> None:
    """Take in what was committed by others, and find a home for entries whose turn ended without reading them."""
    take_in(draft)
    busy = {turn.role for turn in open_turns(draft).values()}
    stranded = [receipt for receipt in draft.find(Delivery, state=Fate.WAITING) if receipt.to not in busy]
    if not draft.team.config.triage:
        stranded += draft.find(Delivery, state=Fate.TRIAGE)
    for receipt in stranded:
        task = draft.get(Task, receipt.task)
        if receipt.copy:
            draft.put(replace(receipt, state=Fate.NOTED, remark="the turn ended first; the lead has it"))
        elif task and task.state is State.OPEN and task.role == receipt.to:
            continue  # the interrupted task's next brief has it
        else:
            route(draft, receipt)
        draft.describe(DISPATCHER, f"inbox: pass on {one_line(receipt.body, 60)}")
