"""What the runner gives a runtime, and what it expects back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from covey.errors import CoveyError
from covey.protocol.settings.role import Role
from covey.protocol.team.naming import Naming
from covey.protocol.team.usage import Usage
from covey.sandbox.private_folders import PrivateFolders

_LATER_STEPS = 10


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]
    reads_only: bool = False
    """It changes nothing, so it may run although a call before it failed."""


class VerbReply(NamedTuple):
    """A verb's answer, with the exit code that the command line would give."""

    answer: str
    code: int = 0
    news: str = ""
    """What the role has not read yet."""
    file: str = ""
    """In base64: an image or a PDF that the answer is about."""

    @property
    def text(self) -> str:
        return f"{self.answer}\n\n{self.news}".strip() if self.news else self.answer


class End(StrEnum):
    FINISHED = "finished"
    """The role stopped by itself. Whether it gave a verdict is the runner's business."""
    FAILED = "failed"
    """A non-zero exit, a model's refusal, denied tools: trying again would not help."""
    MAX_TURNS = "max_turns"
    """Out of steps or of context. The text is the hand-over note, if the model gave one."""
    LIMITED = "limited"
    """A rate or usage limit, or a provider that is down."""
    REJECTED = "rejected"
    """A bad key, no login, no credit or an unknown model: a person must act."""
    HALTED = "halted"
    """`Run.halted()` said so."""


@dataclass(frozen=True)
class RunResult:
    end: End
    text: str = ""
    retry_at: datetime | None = None


class Run(Protocol):
    """One turn of a managed role, as a runtime sees it. Every method may be called from any thread."""

    role: Role
    tree: Path
    """The private work tree."""
    scratch: Path
    """A short-named private folder that is deleted with the run. It holds the channel's socket."""
    env: dict[str, str]
    """The whole environment for the role's processes: scrubbed, with the COVEY_ variables and `covey` on PATH."""
    private: PrivateFolders
    """What the role must not reach: the author's checkout, its git folder, and the folder of all work trees."""
    readable: Sequence[Path]
    """What its shell reads beside the tree: the copy of the history."""
    writers: Sequence[Role]
    """The roles whose files its MCP servers must not execute."""
    system: str
    """The role's instructions and covey's rules. The same from turn to turn, so that providers can cache it."""
    verbs: Sequence[Tool]

    @property
    def shell_env(self) -> Mapping[str, str]:
        """`env` with the project's tools first on PATH. They load the role's files, so only its shell gets this."""

    def call(self, verb: str, arguments: Mapping[str, Any]) -> VerbReply:
        """Run one of `verbs`. Bad arguments give a non-zero reply. New inbox entries come with every reply."""

    def news(self) -> str:
        """Inbox entries that the role has not seen, ready to show it, or nothing. They now count as seen."""

    def has_verdict(self) -> bool:
        """Whether the role has ended its turn, so that no further request is needed."""

    def expect(self, usage: Usage | None) -> None:
        """Note the most that the next request may use, or `None` if none follows.

        That amount is charged only if covey dies before `spend` is called.
        """

    def spend(self, usage: Usage) -> None:
        """Add what one request used, as soon as it is known."""

    def halted(self) -> bool:
        """Whether to stop at once: timed out, taken back, paused or over budget. Cheap; ask ten times a second."""

    def touch_outside(self, server: str) -> None:
        """Call before using a granted MCP server. Raises `CoveyError` if the use could not be recorded."""

    def for_model(self, text: str) -> str:
        """A tool's result without the credentials of the files in `copy`."""

    def log(self, kind: str, text: str) -> None:
        """Add to the local log of the run. Kinds: text, tool, result, output, notice."""


def steps_allowed(max_turns: int, used: int) -> int:
    """How many steps the next prompt gets. Even late in a run, a repair or a reminder gets a few."""
    return max(max_turns - used, min(max_turns, _LATER_STEPS))


class Session(Protocol):
    def send(self, prompt: str) -> RunResult:
        """Work until the role stops. The first prompt is the brief; later ones are findings, entries or a reminder."""

    def close(self) -> None:
        """End every process and connection that the session started."""


class Driver(Protocol):
    """A runtime's module."""

    def unready(self, role: Role, environ: Mapping[str, str], naming: Naming | None = None) -> CoveyError | None:
        """Why this machine cannot run the role, with the remedy. Costs no money and imports no SDK.

        The message calls the role by its name, unless `naming` is given.
        """

    def start(self, run: Run) -> Session: ...


class ProgramDriver(Driver, Protocol):
    """The module of a runtime that is a coding program."""

    def logged_in(self, environ: Mapping[str, str]) -> bool: ...
