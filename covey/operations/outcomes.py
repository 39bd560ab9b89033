"""What came of the author's operations. Each holds facts only; `wording` turns them into sentences."""

from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from covey.protocol.tasks.task import State, Task

if TYPE_CHECKING:
    from covey.protocol.alerts.stall import Stall


class Added(NamedTuple):
    id: str
    is_queued: bool
    """It could not be committed, and waits in this clone."""


class EventStored(NamedTuple):
    is_new: bool
    """False if a delivery with the same id came before."""
    tasks: list[str]
    """The open and running tasks that are about the event's key."""
    is_queued: bool
    """It could not be committed, and waits in this clone."""


class AnswerEffect(Enum):
    ANSWERED = auto()
    """The task has the answer to its question."""
    SENT_BACK = auto()
    """The author did not approve the work."""
    APPROVED = auto()
    """Whatever was shelved has landed. The task is done, goes on, or waits for an event."""
    AWAITS_CHECKS = auto()
    """Approved, but the checks must run again and this machine cannot run them."""
    OUTDATED = auto()
    """Approved, but the work no longer fits the shared branch or fails its checks there, so it went back."""


class Answered(NamedTuple):
    effect: AnswerEffect
    task: str
    role: str
    state: State
    wait: str
    """What the task waits for, if it is blocked."""
    remark: str = ""
    """What an answer about a paste or an offered entry has caused."""


class Released(NamedTuple):
    holders: list[str]
    """Who had a keyboard and has lost it."""
    tasks: list[str]
    """The tasks whose turns were taken back, and that now wait for the author."""


class Paused(NamedTuple):
    role: str
    """Empty for the whole team."""
    was_paused: bool
    stopped: list[str]
    """The roles whose turns were taken back."""
    still_running: list[str]
    """The roles whose turns go on to their end."""


class Resumed(NamedTuple):
    role: str
    """Empty for the whole team."""
    was_held: bool
    others_stay_paused: bool
    """The whole team was paused, and only this role goes on."""
    still_paused: tuple[str, ...] = ()
    """The roles that the author had paused one by one, which the end of the team's pause leaves so."""


class Woken(NamedTuple):
    task: Task
    stall: "Stall | None"
    """Why the task is not running yet."""


class Edited(NamedTuple):
    task: Task
    has_changed: bool


class Reordered(NamedTuple):
    task: Task
    other: Task
    is_behind: bool
    priority_was: int


class Cancelled(NamedTuple):
    task: Task
    """A task that was done stays so."""
    delegated: list[str]
    """The tasks that it had delegated, which are cancelled now."""


class Retried(NamedTuple):
    task: str
    was_open: bool
    resume: bool
    """Its next turn starts from its kept work."""
    chain: str
    """The chain that goes on with the task, if one does."""
    lacks_work: bool = False
    """This clone does not have the kept work that it would resume from."""


class Moved(NamedTuple):
    task: Task
    column: str
