"""What one message causes: it answers a task, frees a keyboard, is flagged, or goes to its addressees."""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.text import derived_id, fold, new_id
from covey.protocol.inbox import addressing, offers, routing, task_answers
from covey.protocol.inbox.addressing import Addressees
from covey.protocol.inbox.entries import is_go
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import AUTHOR, CONFIG, DISPATCHER, INBOX
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import answers, backlog
from covey.protocol.team import holds
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import listening_turns, open_turns
from covey.protocol.words import statement
from covey.translation import later, stored


class InboxMessage(Struct, frozen=True, omit_defaults=True):
    """The part of an entry or of a chat message that has one address."""

    text: str
    context: str = ""
    """What its addressee is told of its place."""
    entry: str = ""
    """The fingerprint of its entry."""
    line: int = 0
    """Where it was typed in the file."""
    by: str = AUTHOR
    default: str | None = None
    """Who gets it if it has no address: a role, or nobody. `None` stands for the lead."""


def messages_of(snapshot: Snapshot, whole: InboxMessage) -> list[InboxMessage]:
    if "\n" not in whole.text:
        return [whole]
    parts = addressing.split(whole.text, snapshot.team, partial(task_answers.addressed_task, snapshot))
    return [replace(whole, text=text, context=context or whole.context) for text, context in parts]


def misaddressed(snapshot: Snapshot, message: InboxMessage) -> BadInput | None:
    team = snapshot.team
    address = addressing.address(message.text, team)
    if task_answers.addressed_task(snapshot, address):
        return None
    if address.misspelt:
        return team.unknown(address.misspelt[0])
    if address.to or message.default is not None or is_go(address.text) or team.name(team.lead):
        return None
    return BadInput(
        later("The entry has no addressee and there is no lead."),
        later("Start it with @role, or set `lead:` in {config}.", config=CONFIG),
    )


def addressees(snapshot: Snapshot, message: InboxMessage, address: Addressees) -> tuple[str, ...]:
    default = snapshot.team.lead if message.default is None else message.default
    return address.to or ((default,) if default else ())


def masked(draft: Draft, message: InboxMessage) -> InboxMessage:
    return replace(message, text=draft.masked(message.text), context=draft.masked(message.context))


def deliver_or_flag(draft: Draft, message: InboxMessage, receipt: Receipt, take_in: answers.TakeIn) -> list[Receipt]:
    try:
        with draft.attempt():
            return deliver(draft, masked(draft, message), receipt, take_in)
    except BadInput as error:
        hint = error.hint or "Reword the entry or delete it."
        why = f"{place(message)}{error.message} {hint}"
        return [routing.flag_unfit(draft, replace(receipt, body=message.text), why)]


def place(message: InboxMessage) -> str:
    return f"{INBOX}:{message.line}: " if message.line else ""


def deliver(draft: Draft, message: InboxMessage, receipt: Receipt, take_in: answers.TakeIn) -> list[Receipt]:
    """Returns a receipt for each addressee. The first has the id of `receipt`."""
    address = addressing.address(message.text, draft.team)
    receipt = replace(receipt, body=address.text or message.text)
    problem = misaddressed(draft, message)
    if problem:  # nobody gets it, so that nobody gets it twice once it is mended
        return [routing.flag(draft, replace(receipt, body=message.text), f"{place(message)}{problem}")]
    task = task_answers.addressed_task(draft, address)
    if task:
        settled = None
        if receipt.by != AUTHOR:
            settled = offers.close(draft, task, receipt)
        elif not task_answers.without_id(task, receipt.body):
            settled = offers.confirm(draft, task, receipt)
        return [settled or draft.put(task_answers.by_entry(draft, task, receipt, take_in))]
    if address.text and not fold(address.text).strip():
        raise BadInput(later("The entry holds only invisible characters."))
    if is_go(address.text) or not address.text:
        remark = _go(draft, address) if address.text and receipt.by == AUTHOR else stored("it asks for nothing")
        return [draft.put(replace(receipt, state=ReceiptState.NOTED, remark=remark))]
    names = addressees(draft, message, address)
    if receipt.by == AUTHOR:
        roles = address.to or (names if message.default else ())
        decided = offers.decide(draft, receipt, roles, is_in_file=bool(message.line))
        if decided:
            return [decided]
    if message.context:
        receipt = replace(receipt, body=f"{receipt.body}\n\n{message.context}")
    if address.unknown:
        receipt = replace(receipt, remark=str(later("there is no role `{typed}`", typed=address.unknown[0])))
    return _to_each(draft, receipt, names, is_for_lead=not address.to and message.default is None)


def _to_each(draft: Draft, receipt: Receipt, names: tuple[str, ...], *, is_for_lead: bool) -> list[Receipt]:
    receipts = []
    for name in names:
        receipts.append(replace(receipt, to=name))
        receipt = replace(receipt, id=derived_id(f"{receipt.id} {name}"))
    bystanders = listening_turns(draft) if is_for_lead else []
    copies = [
        replace(receipt, id=new_id(), to=turn.role, copy=True, task=turn.task, remark="")
        for turn in bystanders
        if turn.role not in (*names, receipt.by)
    ]
    roles = tuple(name for name in names if name not in (AUTHOR, DISPATCHER))
    if receipt.by == AUTHOR and (roles or not names):
        statement.keep(draft, receipt.body, roles, tuple(each.id for each in (*receipts, *copies)))
    handed = [_hand_to(draft, each) for each in receipts]
    for copy in copies:
        draft.put(copy)
    return handed


def _hand_to(draft: Draft, receipt: Receipt) -> Receipt:
    if receipt.to in (AUTHOR, DISPATCHER, receipt.by):
        return draft.put(replace(receipt, state=ReceiptState.NOTED))
    if draft.team.config.triage and receipt.by == AUTHOR:
        return draft.put(replace(receipt, state=ReceiptState.TRIAGE))
    return offers.offer_or_route(draft, receipt)


def _go(draft: Draft, address: Addressees) -> str:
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
