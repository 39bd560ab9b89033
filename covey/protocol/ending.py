"""How a turn ends: its result, its work, and what its role asked for."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from covey.protocol.snapshot import Edit
from covey.protocol.task import Task
from covey.protocol.turn import Result
from covey.protocol.usage import Usage

MAX_REPAIRS = 2
MAX_LOSSES = 5
MAX_CONTINUATIONS = 3
LANDING = (Result.DONE, Result.BLOCKED)
ACCEPTED = (*LANDING, Result.PROPOSED)


class Send(Struct, frozen=True):
    """Something for an outside system, about the turn's own task."""

    text: str
    internal: bool = False


class Effects(Struct, frozen=True, kw_only=True):
    """What a role asked for during its turn. It happens when the turn is accepted, so never twice."""

    tasks: tuple[Task, ...] = ()
    entries: tuple[str, ...] = ()
    memories: tuple[str, ...] = ()
    sends: tuple[Send, ...] = ()
    column: str = ""

    def lasting(self) -> "Effects":
        """What a run that continues the task takes over. It writes its own reply."""
        return Effects(tasks=self.tasks, entries=self.entries, memories=self.memories)

    def after(self, earlier: "Effects") -> "Effects":
        """With what an earlier run asked for, each thing once."""
        return replace(
            self,
            tasks=tuple({task.id: task for task in (*earlier.tasks, *self.tasks)}.values()),
            entries=(*(text for text in earlier.entries if text not in self.entries), *self.entries),
            memories=(*(text for text in earlier.memories if text not in self.memories), *self.memories),
        )


class Ending(Struct, frozen=True, kw_only=True):
    result: Result
    summary: str = ""
    next: str = ""
    end_chain: bool = False
    wait: str = ""
    until: datetime | None = None
    """A blocked task's deadline, or when a limit ends."""
    work: tuple[Edit, ...] = ()
    """Checked work. It lands if the result is done or blocked, and is shelved otherwise."""
    committed: tuple[str, ...] = ()
    """Paths that an attached role committed itself."""
    seen: tuple[str, ...] = ()
    effects: Effects = Effects()
    usage: Usage | None = None
    checks: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()
    findings: str = ""
    remark: str = ""
    kept: str = ""
    resume: bool = False
    needs_author: bool = False
    """The task is parked for the author instead of being opened again."""
