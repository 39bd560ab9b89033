"""A message in the team's chat. Each role has one conversation with the people, and all share the group's."""

from datetime import datetime
from enum import StrEnum
from typing import Self

from msgspec.structs import replace

from covey.protocol.formats.text import fold, slug
from covey.protocol.formats.times import stamp
from covey.protocol.layout import AUTHOR
from covey.protocol.paging import newest_before
from covey.protocol.record import CONVERSATIONS, Facets, Record
from covey.protocol.snapshot import Snapshot
from covey.protocol.team.team import Team
from covey.protocol.team.usage import Usage

GROUP = "~group"
"""The id of the group's conversation, which no role can have as its name. A role's is its folded name."""


class MessageKind(StrEnum):
    SAID = "said"
    """By a person."""
    ANSWER = "answer"
    NOTE = "note"
    TASK = "task"
    RESULT = "result"
    QUESTION = "question"
    APPROVAL = "approval"
    WAIT = "wait"
    FAILURE = "failure"


class TriageState(StrEnum):
    """How far triage or retelling has got with a message."""

    DUE = "due"
    CLAIMED = "claimed"
    OVER = "over"


class Message(Record, frozen=True, kw_only=True):
    """`body` is what a person or a model wrote, and `remark` what covey adds. Either may be empty."""

    conversation: str
    by: str = AUTHOR
    """`autor` or a role."""
    person: str = ""
    """The name in `people:` of the person who wrote it or is spoken to."""
    kind: MessageKind = MessageKind.SAID
    remark: str = ""
    task: str = ""
    turn: str = ""
    """The turn whose report holds the full result."""
    entries: tuple[str, ...] = ()
    """The receipts of a person's message, one for each addressee; or the receipt that a reply is to."""
    step: TriageState = TriageState.OVER
    runner: str = ""
    """Names the attempt that has claimed the step."""
    attempts: int = 0
    asked: datetime | None = None
    usage: Usage | None = None
    paid: tuple[str, ...] = ()
    """The `runner` of each attempt whose cost is in `usage`, so that none is counted twice."""
    expected: dict[str, Usage] = {}
    """By `runner`, the most that each attempt may have used whose cost is not known: it runs, or it was killed."""

    folder = CONVERSATIONS

    @property
    def charged(self) -> Usage:
        return sum(self.expected.values(), self.usage or Usage())

    def facets(self) -> Facets:
        keys = [f"conversation:{self.conversation}"]
        if self.task:
            keys.append(f"task:{self.task}")
        if self.kind is MessageKind.SAID:
            keys += [f"entry:{entry}" for entry in self.entries]
        if self.usage or self.expected:
            keys.append(f"model:{stamp(self.asked or self.created)}")
        return Facets(self.step, fold(self.by), title=self.body[:200], keys=tuple(keys))

    def new_path(self) -> str:
        return f"{self.folder}/{self.created:%Y-%m-%d/%H%M%S}-{slug(self.conversation) or 'role'}-{self.id}.md"

    def render(self, earlier: bytes | None) -> str:
        text = super().render(earlier)
        return f"{text}\n" if self.body else text

    @classmethod
    def parse(cls, path: str, data: bytes) -> Self | None:
        message = super().parse(path, data)
        return replace(message, body=message.body.strip()) if message else None


def named(team: Team, typed: str) -> str:
    """The id of the conversation that a person means."""
    if typed == GROUP:
        return GROUP
    name = team.name(typed)
    if not name:
        raise team.unknown(typed)
    return fold(name)


def latest(snapshot: Snapshot, conversation: str, limit: int, before: int | None = None) -> list[Message]:
    """The last messages that have something to show, the oldest first."""
    found = newest_before(snapshot, Message, before, 2 * limit + 2, f"conversation:{conversation}")
    newest_first = [message for message in found if message.body or message.remark]
    return list(reversed(newest_first[:limit]))


def spent_since(snapshot: Snapshot, start: datetime, role: str = "") -> Usage:
    """What triage and retellings cost: all of them, or those of one role."""
    messages = snapshot.find(Message, key=(f"model:{stamp(start)}", "model:~"), role=fold(role) or None)
    return sum((message.charged for message in messages), Usage())
