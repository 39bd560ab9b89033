"""The error that ends a turn before its role has run."""

from covey.errors import CoveyError
from covey.protocol.turns.outcome import TurnOutcome


class NoTicketText(CoveyError):
    """The role would work without the text that its task is about. `outcome` is how its turn ends instead."""

    def __init__(self, outcome: TurnOutcome, hint: str) -> None:
        super().__init__(outcome.summary, hint)
        self.outcome = outcome
