"""An outside event's file."""

from enum import StrEnum
from hashlib import blake2s

from covey.protocol.formats.text import slug, spell_id
from covey.protocol.layout import EVENTS
from covey.protocol.record import Facets, Record
from covey.protocol.tasks.task import Task

NEW = "new"
ROUTED = "routed"


class Effect(StrEnum):
    """What an event does when no unfinished task handles its key."""

    OPEN = "open"
    FOLLOW = "follow"
    """Opens a task only if an ended one had the key."""
    WAKE = "wake"
    """Nothing."""
    CANCEL = "cancel"
    """Nothing; but it cancels the unfinished tasks that are about its key."""


def event_id(source: str, delivery: str) -> str:
    return spell_id(blake2s(f"{source}\0{delivery}".encode(errors="replace"), digest_size=20).digest())


def readable_key(task: Task) -> str:
    """The one ticket whose text the task may see, so that no customer can talk a role into reading another's."""
    return task.key or ("" if task.parent else task.wait)


class Event(Record, frozen=True, kw_only=True):
    key: str
    source: str = "shell"
    title: str = ""
    effect: Effect = Effect.FOLLOW
    role: str = ""
    priority: int = 5
    ref: str = ""
    """What to fetch from the source for the run, when the text itself is not committed."""
    state: str = NEW

    folder = EVENTS

    @property
    def text(self) -> str:
        """The title and the body, unless the title is only the body's first line."""
        if self.body.partition("\n")[0].strip() == self.title:
            return self.body.strip()
        return f"{self.title}\n{self.body}".strip()

    def facets(self) -> Facets:
        return Facets(self.state, title=self.title, keys=(f"key:{self.key}", f"source:{self.source}"))

    def new_path(self) -> str:
        return f"{EVENTS}/{slug(self.source) or 'other'}/{self.id[:2]}/{self.id}.md"
