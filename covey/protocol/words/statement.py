"""A statement: one entry, chat message, note or answer of the author's, kept so that every role can be shown it."""

from collections.abc import Iterator
from enum import StrEnum

from msgspec.structs import replace

from covey.protocol.formats.text import new_id
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.layout import LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import dependencies
from covey.protocol.tasks.task import UNFINISHED, State, Task

WINDOW = 50
"""No rule looks at more statements than this at once, so that the cost stays flat."""


class StatementState(StrEnum):
    WAITING = "waiting"
    RECORDED = "recorded"
    """The lead has dealt with it."""
    READ = "read"
    """Its addressee has dealt with it, in a team whose lead keeps no record."""
    WITHDRAWN = "withdrawn"


class StatementKey(StrEnum):
    """Statements about a ticket have none of these keys."""

    WAITING = "waiting"
    GIVEN = "given"
    """Waiting, and in the hands of a task."""
    NEW = "new"
    """Waiting, and given to no task yet."""
    NEW_ANSWER = "new answer"
    LASTING = "lasting"
    """Dealt with, and still shown: an answer, or words of which there is no record."""


class Statement(Record, frozen=True, kw_only=True):
    """`body` holds the author's own words and nothing else."""

    state: StatementState = StatementState.WAITING
    to: tuple[str, ...] = ()
    receipts: tuple[str, ...] = ()
    task: str = ""
    """The task that it is a note on, or whose question it answers."""
    title: str = ""
    """That task's."""
    question: str = ""
    guessed: bool = False
    """It named no task, and was taken for the answer because its addressee had asked something."""
    tickets: tuple[str, ...] = ()
    """The outside keys that its task is about. Only tasks about one of them see it."""
    given: str = ""
    """The task that deals with it."""
    chains: tuple[str, ...] = ()
    """The chains that were running when it was dealt with. Their later steps still see it."""

    folder = f"{LEDGER}/words"

    def facets(self) -> Facets:
        keys = [f"receipt:{id}" for id in self.receipts]
        if self.state is StatementState.WITHDRAWN:
            return Facets(self.state, keys=tuple(keys))
        keys += [f"about:{key}" for key in self.tickets] or self._general_keys()
        # The role facet keeps statements about tickets out of lists and searches of the others.
        ticket = self.tickets[0] if self.tickets else ""
        return Facets(self.state, ticket, keys=tuple(keys), words=f"{self.question}\n{self.body}")

    def _general_keys(self) -> Iterator[str]:
        yield from (f"chain:{id}" for id in self.chains)
        if self.state is not StatementState.WAITING:
            if self.question or self.state is StatementState.READ:
                yield StatementKey.LASTING.value
            return
        yield StatementKey.WAITING.value
        yield StatementKey.GIVEN.value if self.given else StatementKey.NEW.value
        if self.question and not self.given:
            yield StatementKey.NEW_ANSWER.value


def latest(snapshot: Snapshot, key: str) -> list[Statement]:
    """Those with the key that still stand, the newest first."""
    found = snapshot.find(Statement, key=str(key), newest=True, limit=WINDOW)
    return [statement for statement in found if stands(snapshot, statement)]


def of_receipt(snapshot: Snapshot, receipt: str) -> Statement | None:
    return next(snapshot.find(Statement, key=f"receipt:{receipt}", limit=1), None)


def receipts_of(snapshot: Snapshot, statement: Statement) -> list[Receipt]:
    return [receipt for id in statement.receipts if (receipt := snapshot.get(Receipt, id))]


def tickets_of(snapshot: Snapshot, task: Task) -> tuple[str, ...]:
    family = (task, *dependencies.ancestors(snapshot, task))
    return tuple(dict.fromkeys(each.key for each in family if each.key))


def recorder(snapshot: Snapshot) -> Role | None:
    """The lead, if it can keep a record of what the author says: it understands words and may change files."""
    lead = snapshot.team.find(snapshot.team.lead)
    return lead if lead and lead.runtime is not Runtime.COMMAND and lead.writes else None


def is_for(snapshot: Snapshot, statement: Statement, role: str) -> bool:
    """Whether it waits for this role: for the lead that keeps a record, or else for an addressee."""
    if statement.state is not StatementState.WAITING or statement.tickets:
        return False
    lead = recorder(snapshot)
    return role == lead.name if lead else role in statement.to


def carrier(snapshot: Snapshot, statement: Statement, role: str) -> Task | None:
    """The role's unfinished task that the statement became or was given to."""
    became = [receipt.task for receipt in receipts_of(snapshot, statement) if receipt.state is ReceiptState.TASK]
    tasks = filter(None, (snapshot.get(Task, id) for id in (*became, statement.given)))
    return next((task for task in tasks if task.role == role and task.state in UNFINISHED), None)


def is_free(snapshot: Snapshot, statement: Statement, role: str, task: str = "") -> bool:
    """Whether it waits for the role, and is not on its way there by triage or by a task other than `task`."""
    if not is_for(snapshot, statement, role):
        return False
    if any(each.to == role and each.state is ReceiptState.TRIAGE for each in receipts_of(snapshot, statement)):
        return False
    other = carrier(snapshot, statement, role)
    return other is None or other.id == task


def stands(snapshot: Snapshot, statement: Statement) -> bool:
    """False once the author has withdrawn its entry, or cancelled the tasks that it became."""
    if statement.state is not StatementState.WAITING:
        return statement.state is not StatementState.WITHDRAWN
    own = [receipt for receipt in receipts_of(snapshot, statement) if not receipt.copy]
    return not own or not all(_is_taken_back(snapshot, receipt) for receipt in own)


def _is_taken_back(snapshot: Snapshot, receipt: Receipt) -> bool:
    task = snapshot.get(Task, receipt.task) if receipt.state is ReceiptState.TASK else None
    return receipt.state is ReceiptState.WITHDRAWN or (task is not None and task.state is State.CANCELLED)


def keep(draft: Draft, text: str, to: tuple[str, ...], receipts: tuple[str, ...]) -> None:
    """Keep an entry or a chat message. The receipts need not be stored yet."""
    state = StatementState.WAITING if to or recorder(draft) else StatementState.READ
    draft.put(Statement(id=new_id(), body=text, to=to, receipts=receipts, state=state))


def keep_on_task(
    draft: Draft, task: Task, text: str, *, receipt: str = "", question: str = "", guessed: bool = False
) -> None:
    """Keep a note on the task, or the answer to its question. Words that were kept as `receipt` get that context."""
    kept = of_receipt(draft, receipt) if receipt else None
    statement = replace(
        kept or Statement(id=new_id(), body=text, to=(task.role,), receipts=(receipt,) if receipt else ()),
        task=task.id,
        title=task.title,
        question=question,
        guessed=guessed,
        tickets=tickets_of(draft, task),
    )
    if task.state in UNFINISHED and is_for(draft, statement, task.role):
        statement = replace(statement, given=task.id)
    draft.put(statement)
