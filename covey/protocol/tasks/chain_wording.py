"""Why a chain ended, for the author."""

from typing import Protocol

from covey.protocol.tasks.chains import Cause, Chain
from covey.translation import ENGLISH, _, language


class Ended(Protocol):
    @property
    def cause(self) -> Cause | None: ...
    @property
    def reason(self) -> str: ...


def chain_reason(chain: Ended) -> str:
    """The committed reason is English, so another language says the cause."""
    if language.get() == ENGLISH or chain.cause is None:
        return chain.reason
    return {
        Cause.ROUNDS: _("All its rounds are done."),
        Cause.FULFILLED: _("Its work is accepted."),
        Cause.SENT_BACK: _("The work is not accepted, and no rounds are left."),
        Cause.UNCHANGED: _("The last round changed nothing."),
        Cause.HANDED_OVER: _("A role left the decision to you."),
        Cause.TIME: _("Its time is up."),
        Cause.BUDGET: _("A budget cap is reached."),
        Cause.FAILED: _("One of its steps failed."),
        Cause.REFUSED: _("One of its steps failed the checks."),
        Cause.CANCELLED: _("It was stopped by hand."),
    }[chain.cause]


def how_to_resume(chain: Chain) -> str:
    action = _("`covey chain --resume {chain}` goes on.").format(chain=chain.id)
    if chain.cause is Cause.BUDGET:
        return _("Once the cap is raised, {action} `--budget CAP` raises the chain's own.").format(action=action)
    return action
