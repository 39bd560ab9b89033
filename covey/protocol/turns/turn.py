"""A turn's file in `Czat/`: the order, and below it the report."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Self

from covey.protocol.formats.text import fold, slug
from covey.protocol.formats.times import stamp
from covey.protocol.layout import AUTHOR, CHAT
from covey.protocol.projects import lanes
from covey.protocol.projects.change import PROJECT_CLONES
from covey.protocol.record import Facets, Record
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.role import Runtime
from covey.protocol.snapshot import Snapshot
from covey.protocol.team.usage import Usage

REPORT = "\n## Report\n\n"


class Result(StrEnum):
    OPEN = "open"
    DONE = "done"
    BLOCKED = "blocked"
    FAILED = "failed"
    PROPOSED = "proposed"
    """Done, and waiting for the author's approval."""
    CONTINUED = "continued"
    """Out of steps; a fresh run goes on."""
    LIMITED = "limited"
    """The provider's rate or usage limit."""
    REJECTED = "rejected"
    """A bad key or no credit."""
    CAPPED = "capped"
    """One of covey's budgets."""
    STOPPED = "stopped"
    """Interrupted, paused, cancelled, or taken back by `covey release` or an edit of the keyboard line."""
    LOST = "lost"
    """Its runner died or vanished."""
    ABSENT = "absent"
    """An attached role let its time pass."""


class WorkDecision(StrEnum):
    """What became of the work that a turn proposed."""

    APPROVED = "approved"
    SENT_BACK = "sent_back"
    OUTDATED = "outdated"
    """It was approved, and went back because it no longer fitted or passed the checks."""


class Turn(Record, frozen=True, kw_only=True):
    role: str
    task: str
    title: str = ""
    wording: str = ""
    """A digest of the task's title and text at the claim. It shows whether the task was edited during the turn."""
    lane: str = ""
    project: str = ""
    head: str = ""
    """In a change: the project's commit that it left the work at."""
    commit: str = ""
    """In a change: the commit that its work became."""
    message: str = ""
    """In a change: all that its role said with `done`, while the work waits for approval."""
    state: Result
    runtime: Runtime
    model: str = ""
    base: str = ""
    """The commit before the claim."""
    runner: str = ""
    timeout: float = 0.0
    renewed: datetime | None = None
    """When its attached role last gave a sign of life, from which its time limit counts."""
    repairs: int = 0
    chain: str = ""
    shown: tuple[str, ...] = ()
    """The ids of the entries and events that its order shows."""
    words_until: int | None = None
    """The `seq` of the author's last statement at the claim. Later ones are news."""
    idle: tuple[str, ...] = ()
    """The roles that have handed over, in a row, without changing anything."""
    outside: tuple[str, ...] = ()
    """Granted MCP servers that it used and that are not safe to repeat."""
    ended: datetime | None = None
    summary: str = ""
    question: str = ""
    """All that it asked the author, if it ended with a question."""
    decision: WorkDecision | None = None
    comment: str = ""
    """What the author said with that decision."""
    next: str = ""
    handed: tuple[str, ...] = ()
    """The roles that it put on a keyboard line by editing the file."""
    end_chain: bool = False
    accepts: bool = False
    sends_back: bool = False
    revised: bool = False
    """It accepted the work after changing it, so the reviewers before it have not seen this version."""
    changed: int = 0
    checks: tuple[str, ...] = ()
    tested: str = ""
    """What failed in them without counting against the work."""
    refusals: tuple[str, ...] = ()
    """The checks that sent work back."""
    inbox: tuple[str, ...] = ()
    """Receipts: the entries that it read."""
    usage: Usage | None = None
    reserved: Cap | None = None
    """Its share of the day's cap, which other machines leave to it while it is open."""
    cause: str = ""
    """If it failed its task: a digest of why, the same for failures that are alike."""
    kept: str = ""
    refused: tuple[str, ...] = ()
    """Files that its role pushed with git, that failed the checks, and that are still on the branch."""
    unsettled: bool = False
    """It has ended, and what its role pushed with git has yet to be checked or taken off the branch."""
    answered: tuple[str, ...] = ()
    """Commits on its role's own branch that covey has answered by sending the keyboard back."""
    late: tuple[str, ...] = ()
    """Commits on its role's own branch that handed over after it was taken back. The author was asked about them."""
    undoes: str = ""
    """For an undo: the turn that it takes back. It is empty if files were put back to a moment."""

    folder = CHAT

    @property
    def is_undo(self) -> bool:
        """An undo is recorded as a turn of the author's, also when the lead proposed it."""
        return self.role == AUTHOR

    @property
    def standing(self) -> str:
        """Its result, or for a proposal what has become of it."""
        return (self.decision or self.state).value

    @property
    def change(self) -> str:
        return lanes.change_in(self.lane)

    @property
    def attached(self) -> bool:
        return self.runtime is Runtime.ATTACHED

    @property
    def order(self) -> str:
        return self.body.partition(REPORT)[0].strip()

    @property
    def report(self) -> str:
        return self.body.partition(REPORT)[2].strip()

    def facets(self) -> Facets:
        keys = [f"task:{self.task}", f"lane:{self.lane}", f"at:{stamp(self.ended or self.created)}"]
        if self.chain:
            keys.append(f"chain:{self.chain}")
        if self.unsettled:
            keys.append("unsettled")
        if self.runtime.is_model:
            keys.append(f"model:{stamp(self.ended or self.created)}")
        keys += [f"next:{role}" for role in {self.next, *self.handed} if role]
        return Facets(
            self.state, fold(self.role), title=self.summary or self.title, keys=tuple(keys), words=self.report
        )

    def new_path(self) -> str:
        return f"{CHAT}/{self.created:%Y-%m-%d/%H%M%S}-{slug(self.role) or 'role'}-{self.id}.md"

    @classmethod
    def parse(cls, path: str, data: bytes) -> Self | None:
        # People keep their own notes in this folder too.
        return super().parse(path, data) if re.search(rb"[\r\n]runtime:", data.replace(b"\0", b"")) else None


def open_turns(snapshot: Snapshot) -> dict[str, Turn]:
    """The running turn of each lane."""
    return {turn.lane: turn for turn in snapshot.find(Turn, state=Result.OPEN)}


def listening_turns(snapshot: Snapshot) -> list[Turn]:
    """The running turns that take what is said to their role. One in a change takes only what is for its task."""
    return [turn for turn in open_turns(snapshot).values() if not turn.change]


def latest_of(snapshot: Snapshot, role: str) -> Turn | None:
    """The role's latest turn, open or closed."""
    return next(snapshot.find(Turn, role=fold(role), newest=True, limit=1), None)


def sending_turn(snapshot: Snapshot, role: str) -> Turn | None:
    """The turn that an entry of the role comes from. In changes, the turn that began last need not be that one."""
    latest = latest_of(snapshot, role)
    if latest is None or not snapshot.team.config.projects:
        return latest
    just_now = snapshot.find(Turn, role=fold(role), key=f"at:{stamp(snapshot.now)}", newest=True)
    return next((turn for turn in just_now if turn.ended == snapshot.now), latest)


def last_ended(snapshot: Snapshot, key: str) -> Turn | None:
    turns = snapshot.find(Turn, key=key, newest=True, limit=2)
    return next((turn for turn in turns if turn.state is not Result.OPEN), None)


def kept_hint(ref: str, project: str = "") -> str:
    git = f"git -C .git/{PROJECT_CLONES}/{project}" if project else "git"
    return f"Work that did not land is kept where the turn ran: `{git} show {ref}`."
