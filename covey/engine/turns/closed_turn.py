"""What closing a turn returns: the turn, and the next claim if the same commit made one."""

from collections.abc import Callable
from typing import NamedTuple

from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft
from covey.protocol.turns.outcome import ACCEPTED
from covey.protocol.turns.turn import Turn


class Claim(NamedTuple):
    turn: Turn
    role: Role


class ClosedTurn(NamedTuple):
    turn: Turn
    next_claim: Claim | None = None
    """It is committed already. Whoever receives it has to start it."""


ChooseNext = Callable[[Draft], Claim | None]
"""Claims the next turn in the draft that closes one, so that both share a commit. It may be called several times."""


def outcome_line(turn: Turn) -> str:
    """What a dispatcher says about a closed turn."""
    line = f"{turn.role} {turn.state}: {turn.summary}"
    if turn.usage:
        line += f" ({turn.usage.tokens:,} tokens, cost {turn.usage.cost()})"
    if turn.kept and turn.state not in ACCEPTED:
        line += f"\nIts work is kept: `covey log {turn.id}`"
    return line
