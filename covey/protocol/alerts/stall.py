"""One reason why a task is not running, with its remedy."""

from enum import StrEnum

from msgspec import Struct


class StallCause(StrEnum):
    QUESTION = "question"
    APPROVAL = "approval"
    RECHECK = "recheck"
    """It is approved, and the branch has moved since its checks ran."""
    RELEASED = "released"
    FAILED = "failed"
    NO_TURN = "no_turn"
    """Its file says `in_progress`, and no turn is open for it."""
    NO_WAIT = "no_wait"
    """Its file says `blocked`, and nothing could wake it."""
    RUNNER_DIED = "runner_died"
    CYCLE = "cycle"
    DEAD_DEPENDENCY = "dead_dependency"
    NO_ROLE = "no_role"
    PROJECT = "project"
    """It has no project that its role can work on, or no one change to start from."""
    BROKEN_ROLE = "broken_role"
    BROKEN_FILE = "broken_file"
    AUTHOR_HAS_KEYBOARD = "author_has_keyboard"
    UNKNOWN_HOLDER = "unknown_holder"
    ON_HOLD = "on_hold"
    PAUSED = "paused"
    LIMITED = "limited"
    REJECTED = "rejected"
    ABSENT = "absent"
    CAP = "cap"
    RUN_CAP = "run_cap"
    """Its last run reached the cap on one run."""
    MACHINE = "machine"
    """A key, a program or the sandbox is missing here."""
    NO_DISPATCHER = "no_dispatcher"
    ATTACHED = "attached"
    EVENT = "event"
    DEPENDENCY = "dependency"
    BEHIND = "behind"
    NEXT = "next"
    """Nothing is in its way."""


class Stall(Struct, frozen=True):
    """Tasks that stand still for the same reason have equal stalls."""

    cause: StallCause
    text: str
    remedy: str = ""
    """Empty if waiting is enough, or if the text says what to do."""
    subject: str = ""
    """What the remedy acts on, if not the task: a held role, a keyboard's holder or another task."""
    link: str = ""
    """The wait for another task that the remedy ends."""

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}".strip()
