"""Shares of the day's cap for running turns, so that machines which cannot see each other's spending keep to it.

A claim reserves a share. A run that has used it reserves more or stops, and the end of the turn frees the rest.
"""

from math import ceil

from msgspec.structs import replace

from covey.protocol.layout import CONFIG
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Snapshot
from covey.protocol.team import budget
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Turn, open_turns

ALL_RESERVED = (
    f"Running turns have reserved the rest of the day's budget cap (budgets.day in {CONFIG}). "
    "What they do not use is free again when they end."
)
_FEWEST_PARTS = 4
"""No share grows by more than this part of the cap at once, because a turn whose machine vanishes is charged it all."""


def _is_billed(role: Role) -> bool:
    """Whether the role is known to cost money. A coding program that does reserves after its first request."""
    return not role.price.is_free if role.price else role.uses_key


def _free(snapshot: Snapshot, day: budget.Allowance, lane: str, used: Usage) -> Cap:
    """What is left of the day's cap beyond the other lanes' shares, if the turn in `lane` has `used` so much."""
    usd = day.used.usd + used.usd
    tokens = day.used.tokens + used.tokens
    for turn in open_turns(snapshot).values():
        booked = turn.usage or Usage()
        reserved = turn.reserved or Cap()
        if turn.lane == lane:
            usd = usd - booked.usd
            tokens = tokens - booked.tokens
        else:
            usd += max(0.0, (reserved.usd or 0.0) - booked.usd)
            tokens += max(0, (reserved.tokens or 0) - booked.tokens)
    return Cap(
        usd=None if day.cap.usd is None else max(0.0, round(day.cap.usd - usd, 6)),
        tokens=None if day.cap.tokens is None else max(0, day.cap.tokens - tokens),
    )


def must_wait(snapshot: Snapshot, role: Role) -> bool:
    """Whether other lanes' shares leave nothing for a new turn of the role."""
    if not any(turn.reserved and turn.lane != role.lane for turn in open_turns(snapshot).values()):
        return False
    free = _free(snapshot, budget.per_day(snapshot), role.lane, Usage())
    return free.tokens == 0 or (free.usd == 0 and _is_billed(role))


def share(snapshot: Snapshot, role: Role, used: Usage) -> Cap | None:
    """The most that the role's turn may use in all, or `None` where no other machine can draw on the cap.

    Idle lanes are left an equal part, so that none waits for money which another only might need.
    """
    config = snapshot.team.config
    if not (config.remote and role.runtime.is_model):
        return None
    lanes = {each.lane for each in snapshot.team.roles if each.runtime.is_model or each.fallback}
    parts = len(lanes - set(open_turns(snapshot)) | {role.lane})
    day = budget.per_day(snapshot)
    run = budget.per_run(config, role).cap
    free = _free(snapshot, day, role.lane, used)
    usd = tokens = None
    if free.usd is not None and day.cap.usd is not None:
        usd = used.usd + min(free.usd / parts, day.cap.usd / _FEWEST_PARTS) if used.usd or _is_billed(role) else 0.0
        usd = round(usd if run.usd is None else min(usd, run.usd), 6)
    if free.tokens is not None and day.cap.tokens is not None:
        tokens = used.tokens + ceil(min(free.tokens / parts, day.cap.tokens / _FEWEST_PARTS))
        tokens = tokens if run.tokens is None else min(tokens, run.tokens)
    return Cap(usd=usd, tokens=tokens)


def is_used_up(reserved: Cap | None, used: Usage) -> bool:
    if reserved is None:
        return False
    money = reserved.usd is not None and used.usd > 0 and used.usd >= reserved.usd
    return money or (reserved.tokens is not None and used.tokens >= reserved.tokens)


def presumed(turn: Turn) -> Usage | None:
    """The cost of a turn that ends with no word from its runner: its whole share, until the runner says otherwise."""
    if turn.reserved is None:
        return turn.usage
    known = turn.usage or Usage()
    usd = max(known.usd, turn.reserved.usd or 0.0)
    unreported = max(0, (turn.reserved.tokens or 0) - known.tokens)
    return replace(known, usd=usd, input=known.input + unreported, estimated=usd > 0) if usd or unreported else None
