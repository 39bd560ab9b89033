"""Filing chains that run one after the other."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import format_version
from covey.protocol.formats.text import new_id
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import chain_plans, chains
from covey.protocol.tasks.chain_plans import ChainOrder
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import Task

MAX_QUEUED = 40
"""How many chains may be unfinished at once, for another to be queued."""


def room(snapshot: Snapshot) -> int:
    return max(0, MAX_QUEUED - snapshot.count(Chain, state=ChainState.RUNNING))


def refuse_overreach(snapshot: Snapshot, task: Task, orders: Sequence[ChainOrder]) -> None:
    """`orders` is all that the task's turn asks for. Work that roles pass on starts no chain, so none breeds more."""
    if task.chain or task.started_by or task.key:
        raise BadInput("Chains are queued only on the author's order, and this task is not one.", "Use `delegate`.")
    if task.approval:
        raise BadInput("This task's work needs the author's approval, and a chain's would not.", "Use `delegate`.")
    if len(orders) > room(snapshot):
        raise BadInput(f"There is room for at most {room(snapshot)} more chains.", "Tell the author what is left out.")
    for order in orders:
        _chain(snapshot, order)


def _chain(snapshot: Snapshot, order: ChainOrder) -> Chain:
    plan = order.plan or chain_plans.named(snapshot, order.name)
    return replace(chain_plans.new_chain(snapshot, new_id(), plan, order.mandate), file=order.file)


def _twin(snapshot: Snapshot, order: ChainOrder) -> Chain | None:
    """The unfinished chain that does the same."""
    steps = _chain(snapshot, order).steps
    running = snapshot.find(Chain, state=ChainState.RUNNING)
    return next((chain for chain in running if (chain.body, chain.steps) == (order.mandate, steps)), None)


def unqueued(snapshot: Snapshot, orders: Iterable[ChainOrder]) -> list[ChainOrder]:
    return [order for order in orders if _twin(snapshot, order) is None]


def mandates(snapshot: Snapshot) -> list[str]:
    """Of the unfinished chains."""
    return [row.title for row in snapshot.rows(Chain, state=ChainState.RUNNING)]


def add(draft: Draft, order: ChainOrder, ordered_in: str = "") -> Chain:
    """Behind the newest chain that is going to run. Queueing the same again changes nothing."""
    filed = _twin(draft, order)
    if filed:
        return filed
    running = list(draft.find(Chain, state=ChainState.RUNNING, newest=True))
    after = next((chain.id for chain in running if not chains.held_by(draft, chain)), "")
    chain = replace(_chain(draft, order), after=after, ordered_in=ordered_in)
    draft.describe(DISPATCHER, f"queue chain {chain.id}, {chain.route}: {chain.body}")
    if after:
        format_version.require_newest(draft)  # or an older covey would start them all at once
    return draft.put(chain)
