"""Records: the committed files that the cache can find by id, state, role, key or words."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from covey.protocol import layout
from covey.protocol.formats import frontmatter, yaml_text
from covey.protocol.formats.text import BOM, decode, refuse_conflicts, tidy
from covey.protocol.formats.validation import Shape, load

NEVER = datetime(1970, 1, 1, tzinfo=UTC)

_DOCUMENTS = {
    layout.TASKS: "tasks.task.Task",
    layout.CHAT: "turns.turn.Turn",
    layout.EVENTS: "tasks.event.Event",
    layout.MEMORY: "team.memory.Memory",
}
_LEDGER = {
    "inbox": "inbox.receipt.Receipt",
    "words": "words.statement.Statement",
    "holds": "team.holds.Hold",
    "notices": "alerts.notice.Notice",
    "chains": "tasks.chains.Chain",
    "changes": "projects.change.ProjectChange",
    "pulls": "pulls.pull_request.PullRequest",
    "reviews": "reviews.review.Review",
    "beats": "heartbeats.beats.Beat",
    "outbox": "tickets.outbox.Outgoing",
    "cursors": "tickets.poll_cursor.Cursor",
    "notified": "alerts.notifications.Notification",
}
CONVERSATIONS = f"{layout.CHAT}/rozmowy"
FULL_FOLDER = 500
_DATED = re.compile(r".*/\d{4}-\d\d(-\d\d)?")


class Facets(NamedTuple):
    """What a record can be found by. Lists are in the order of `rank`, then of `position`, then of age."""

    state: str = ""
    role: str = ""
    rank: int = 0
    title: str = ""
    keys: tuple[str, ...] = ()
    words: str = ""
    position: float = 0


class Record(Shape, frozen=True, kw_only=True):
    """A `.md` record keeps `body` below its front matter; a `.yaml` record has it as a field."""

    id: str
    seq: int = 0
    """Its place among the records of its kind. Order comes from this, never from a clock."""
    created: datetime = NEVER
    body: str = ""
    path: str = ""

    folder: ClassVar[str]

    def facets(self) -> Facets:
        return Facets()

    def new_path(self) -> str:
        return f"{self.folder}/{self.created:%Y-%m}/{self.id}.yaml"

    def fields(self) -> dict[str, Any]:
        """What goes into the YAML, without the values that are at their default."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        fields.pop("path", None)
        if self.path.endswith(".md"):
            fields.pop("body", None)
        return fields

    def render(self, earlier: bytes | None) -> str:
        """The file's text; `earlier` is the file that it replaces."""
        fields = self.fields()
        return frontmatter.render(fields, self.body) if self.path.endswith(".md") else yaml_text.dump(fields)

    @classmethod
    def parse(cls, path: str, data: bytes) -> Self | None:
        """`None` for a file that is somebody's prose and no record."""
        text = decode(data, path)
        if not path.endswith(".md"):
            return load(cls, yaml_text.parse(text.removeprefix(BOM), path), path, path=path)
        document = frontmatter.split(text, path)
        refuse_conflicts(document.head, path)
        if not document.closing:
            return None
        return load(cls, document.parse(path), path, path=path, body=tidy(document.body))


def path_with_room(record: Record, files_in: Callable[[str], int]) -> str:
    """Where a new record goes. A day or a month that is full goes on in folders beside it, such as `2027-01_part003`.

    git stores a folder's whole list again for each change in it, so a turn would cost more with every file there.
    """
    path = record.new_path()
    folder, _, name = path.rpartition("/")
    if _DATED.fullmatch(folder) and files_in(folder) >= FULL_FOLDER:
        return f"{folder}_part{record.seq // FULL_FOLDER:03}/{name}"
    return path


@cache
def _named(name: str) -> type[Record]:
    module, _, kind = name.rpartition(".")
    found: type[Record] = getattr(import_module(f"covey.protocol.{module}"), kind)
    return found


def kind_of(path: str) -> type[Record] | None:
    parts = path.split("/")
    name = None
    if layout.inside(path, layout.LEDGER):
        name = _LEDGER.get(parts[2]) if path.endswith(".yaml") else None
    elif path.lower().endswith(".md") and not parts[-1].startswith(".") and parts[-1].lower() != "readme.md":
        name = "chat.message.Message" if layout.inside(path, CONVERSATIONS) else _DOCUMENTS.get(parts[0])
    return _named(name) if name else None
