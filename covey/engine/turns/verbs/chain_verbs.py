"""The lead's verb for chains that the author dictates."""

from collections.abc import Sequence

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput
from covey.protocol.formats.text import counted
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import chain_queue
from covey.protocol.tasks.chain_plans import ChainOrder
from covey.protocol.words.statement import tickets_of


def may_queue(open_turn: OpenTurn, snapshot: Snapshot) -> bool:
    """A ticket's text is a stranger's, and orders nothing."""
    return snapshot.team.lead == open_turn.role.name and not tickets_of(snapshot, open_turn.task)


def plan_chains(open_turn: OpenTurn, orders: Sequence[ChainOrder]) -> str:
    planned = tuple(dict.fromkeys([*open_turn.memo.effects.chains, *orders]))
    with open_turn.workspace.read() as snapshot:
        chain_queue.refuse_overreach(snapshot, open_turn.task, planned)
        new = chain_queue.unqueued(snapshot, planned)
    open_turn.plan(chains=tuple(new))
    said = f"{counted(len(new), 'chain')} will be queued when your turn ends, to run in order. Do not wait."
    return said if len(new) == len(planned) else f"{said} The rest are queued already."


class Queue(Verb, frozen=True):
    """Run a named chain for each order, in turn."""

    chain: str
    orders: tuple[str, ...]

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        with open_turn.workspace.read() as snapshot:
            return may_queue(open_turn, snapshot) and bool(snapshot.team.config.chains)

    def perform(self, open_turn: OpenTurn) -> str:
        if not self.orders:
            raise BadInput("`orders` is empty.", "Give one for each chain.")
        mandates = [open_turn.screened(text, "an order") for text in self.orders]
        return plan_chains(open_turn, [ChainOrder(name=self.chain, mandate=mandate) for mandate in mandates])


VERBS = (Queue,)
