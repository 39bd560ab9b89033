"""What covey knows about a change's branch and pull request."""

from enum import StrEnum
from hashlib import blake2s

from covey.protocol.formats.text import spell_id
from covey.protocol.layout import LEDGER
from covey.protocol.projects.change import ProjectChange
from covey.protocol.record import Facets, Record
from covey.protocol.snapshot import Snapshot


class PullState(StrEnum):
    OPEN = "open"
    CLOSED = "closed"
    """Its change has ended, and nothing is left to do on the forge."""


class BranchTrouble(StrEnum):
    """Why covey leaves a change's branch alone."""

    DELETED = "deleted"
    REWRITTEN = "rewritten"
    BASE_REWRITTEN = "base_rewritten"
    ORPHANED = "orphaned"
    """The change that it is stacked on was cancelled."""
    FAILED = "failed"
    """Such as a push that is refused. covey keeps trying."""


class PullRequest(Record, frozen=True, kw_only=True):
    """It has its change's id. Without a forge it stands for the branch alone."""

    state: PullState = PullState.OPEN
    key: str = ""
    number: int = 0
    url: str = ""
    target: str = ""
    """The branch that it is to be merged into."""
    draft: bool = False
    requested: bool = False
    """The author has asked to publish the change as it is now."""
    earlier: int = 0
    """The closed pull request that the change had before the author published it again."""
    described: str = ""
    """A digest of the description that the forge has."""
    failing: tuple[str, ...] = ()
    """The CI checks that fail on the change's head."""
    ci_rounds: int = 0
    """How often CI has woken the change since a person last did."""
    resolver: str = ""
    """The task that was last given conflicts to resolve."""
    has_untested_merge: bool = False
    """covey has merged something into the change, and the tests have not passed on the whole since."""
    repairs: int = 0
    """How often they have failed on it."""
    tested: str = ""
    """The head on which they last passed after a merge."""
    remark: str = ""
    """What failed in that run through no fault of the change."""
    trouble: BranchTrouble | None = None
    reason: str = ""

    folder = f"{LEDGER}/pulls"

    @property
    def opening(self) -> str:
        """The id of the outgoing message that opens it."""
        return message_id(f"open {self.id} after {self.earlier}")

    @property
    def needs_decision(self) -> bool:
        """Whether work on the change must wait until the author says how to go on."""
        return self.trouble not in (None, BranchTrouble.FAILED)

    def facets(self) -> Facets:
        return Facets(self.state, keys=(f"key:{self.key}",) if self.key else ())


def of_change(snapshot: Snapshot, change: ProjectChange) -> PullRequest:
    """The stored record, or one that is still to be stored."""
    return snapshot.get(PullRequest, change.id) or PullRequest(id=change.id)


def message_id(what: str) -> str:
    """An id for the outbox at which every clone arrives, so that the message is there once."""
    return spell_id(blake2s(what.encode(), digest_size=12).digest())
