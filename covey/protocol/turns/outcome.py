"""How a turn ends: its result, its work, and what its role asked for."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Edit
from covey.protocol.tasks.chain_plans import ChainOrder
from covey.protocol.tasks.task import Task
from covey.protocol.team.usage import Usage
from covey.protocol.tickets.content import SendPurpose, TicketFiling, TicketReading
from covey.protocol.turns.turn import Result
from covey.translation import stored

MAX_REPAIRS = 2
MAX_LOSSES = 5
MAX_CONTINUATIONS = 3
LANDING = (Result.DONE, Result.BLOCKED)
"""The results with which a turn's work lands."""
ACCEPTED = (*LANDING, Result.PROPOSED)
"""The results with which what the role asked for takes effect."""
WAITING = (Result.BLOCKED, Result.PROPOSED)
"""A question or a wait. These take effect whatever becomes of the work."""


class Send(Struct, frozen=True):
    """Something for an outside system, about the turn's own task."""

    text: str
    internal: bool = False
    purpose: SendPurpose = SendPurpose.MESSAGE
    filing: TicketFiling | None = None
    sealed: str = ""
    """In place of `text` and `filing`, where those may name a customer."""


class Effects(Struct, frozen=True, kw_only=True):
    """What a role asked for during its turn. It happens when the turn is accepted, so never twice."""

    tasks: tuple[Task, ...] = ()
    entries: tuple[str, ...] = ()
    memories: tuple[str, ...] = ()
    chains: tuple[ChainOrder, ...] = ()
    sends: tuple[Send, ...] = ()
    column: str = ""

    def lasting(self) -> "Effects":
        """The part that is kept for a run that continues the task. Replies are not: that run writes its own."""
        return Effects(tasks=self.tasks, entries=self.entries, memories=self.memories, chains=self.chains)

    def after(self, earlier: "Effects") -> "Effects":
        """These effects together with those of an earlier run, without repeats."""
        return replace(
            self,
            tasks=tuple({task.id: task for task in (*earlier.tasks, *self.tasks)}.values()),
            entries=(*(text for text in earlier.entries if text not in self.entries), *self.entries),
            memories=(*(text for text in earlier.memories if text not in self.memories), *self.memories),
            chains=tuple(dict.fromkeys((*earlier.chains, *self.chains))),
        )


class TurnOutcome(Struct, frozen=True, kw_only=True):
    result: Result
    summary: str = ""
    next: str = ""
    end_chain: bool = False
    accepts: bool = False
    """A reviewing step of a chain accepts the work."""
    sends_back: bool = False
    """A step of a chain sends the work back, to `next` if that is named."""
    wait: str = ""
    until: datetime | None = None
    """A blocked task's deadline, or when a limit ends."""
    work: tuple[Edit, ...] = ()
    """Checked work. It lands if the result is done or blocked, and is shelved otherwise."""
    checked_on: str = ""
    """The commit on top of which programs checked the work."""
    needs_approval: str = ""
    """Why the work is shelved for the author's yes, although its role and its task need none."""
    committed: tuple[str, ...] = ()
    """Paths that an attached role committed itself."""
    refused: tuple[str, ...] = ()
    """Those of `committed` that the checks refused."""
    taken_off: tuple[Edit, ...] = ()
    """What takes the role's own commits off the branch, while `work` waits on the shelf."""
    seen: tuple[str, ...] = ()
    effects: Effects = Effects()
    reading: TicketReading = TicketReading()
    usage: Usage | None = None
    checks: tuple[str, ...] = ()
    tested: str = ""
    """What failed in the checks without counting against the work."""
    refusals: tuple[str, ...] = ()
    findings: str = ""
    remark: str = ""
    kept: str = ""
    resume: bool = False
    """The task's next run starts from `kept`."""
    needs_author: bool = False
    """The task is blocked on the author instead of being opened again."""

    @property
    def is_refused(self) -> bool:
        """Whether the work goes back to its role, and the turn stays open."""
        return self.result is Result.DONE and bool(self.findings)

    def remarking(self, text: str) -> "TurnOutcome":
        return replace(self, remark="\n\n".join(filter(None, [self.remark, text])))

    def without_work(self, findings: str) -> "TurnOutcome":
        """For work that cannot land. A question or a wait still takes effect, and the next run gets the work."""
        outcome = replace(self, work=(), checked_on="", needs_approval="", taken_off=(), findings=findings)
        if self.result is Result.PROPOSED:  # there is nothing to approve yet, so the request arrives as a question
            outcome = replace(
                outcome, result=Result.BLOCKED, wait=AUTHOR, needs_approval="The role asked for approval."
            )
        if outcome.result is Result.BLOCKED:
            outcome = replace(outcome, resume=True).remarking("The work did not land. The next run starts from it.")
        return outcome

    def given_up(self, why: str) -> "TurnOutcome":
        """For work that cannot land and gets no further try."""
        if self.result in WAITING:
            return self.without_work(why)
        failed = replace(self.without_work(self.findings), result=Result.FAILED, summary=why)
        return replace(failed, next="", end_chain=False, accepts=False, sends_back=False)

    def out_of_repairs(self) -> "TurnOutcome":
        return self.given_up(stored("The checks refused the work after {figure} repairs.", figure=MAX_REPAIRS))
