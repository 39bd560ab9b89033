"""Heartbeats that start a chain."""

from datetime import datetime, timedelta, tzinfo

from msgspec.structs import replace

from covey.protocol.formats.times import next_at
from covey.protocol.heartbeats.entry import BeatChain, Heartbeat
from covey.protocol.heartbeats.schedule import Every
from covey.protocol.record import NEVER
from covey.protocol.settings.chains import parse_cap
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import chain_plans, chains
from covey.protocol.tasks.chains import Chain


def _planned(snapshot: Snapshot, order: BeatChain, id: str = "", mandate: str = "") -> Chain:
    return chain_plans.new_chain(snapshot, id, chain_plans.typed_plan(snapshot, order.name), mandate)


def first_role(snapshot: Snapshot, order: BeatChain) -> str:
    """Raises `BadInput` if the chain or one of its roles does not exist."""
    return _planned(snapshot, order).role


def _zone(snapshot: Snapshot, entry: Heartbeat) -> tzinfo:
    """Of `until:`: the one that the line names, or else the workspace's."""
    of_schedule = None if isinstance(entry.schedule, Every) else entry.schedule.zone
    of_window = entry.window.zone if entry.window else None
    return of_schedule or of_window or snapshot.team.config.zone


def missed_until(snapshot: Snapshot, entry: Heartbeat) -> datetime:
    """Beats up to this moment are not made up for, since their `until:` has passed."""
    if not (entry.chain and entry.chain.until) or isinstance(entry.schedule, Every):
        return NEVER
    ends = (
        next_at(entry.chain.until, snapshot.now - timedelta(hours=back), _zone(snapshot, entry)) for back in (12, 26)
    )
    return max(end for end in ends if end <= snapshot.now) - timedelta(seconds=1)


def start(draft: Draft, entry: Heartbeat, order: BeatChain, id: str) -> Chain:
    """Unlike `covey chain`, it lifts no hold and takes no keyboard from the author, who is not there to mean that."""
    chain = _planned(draft, order, id, f"{entry.title}\n\n{entry.task}".strip())
    chain = replace(
        chain,
        rounds=order.rounds or chain.rounds,
        until=next_at(order.until, draft.now, _zone(draft, entry)) if order.until else None,
        budget=parse_cap(order.budget, chain.budget) if order.budget else chain.budget,
    )
    draft.put(chain)
    chains.apply_rules(draft)
    return draft.get(Chain, id) or chain
