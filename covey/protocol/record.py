"""Records: the committed files that the index can find by id, state, role, key or words."""

from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, NamedTuple, Self

import msgspec

from covey.protocol import frontmatter, layout, yamltext
from covey.protocol.shapes import Shape, load
from covey.protocol.text import BOM, decode, refuse_conflicts, tidy

NEVER = datetime(1970, 1, 1, tzinfo=UTC)

_DOCUMENTS = {
    layout.TASKS: "task.Task",
    layout.CHAT: "turn.Turn",
    layout.EVENTS: "event.Event",
    layout.MEMORY: "memory.Memory",
}
_LEDGER = {
    "inbox": "delivery.Delivery",
    "holds": "holds.Hold",
    "notices": "notice.Notice",
    "chains": "chains.Chain",
    "beats": "beats.Beat",
    "outbox": "outbox.Outgoing",
    "cursors": "cursor.Cursor",
    "notified": "notified.Notified",
}
CONVERSATIONS = f"{layout.CHAT}/rozmowy"


class Facets(NamedTuple):
    """What a record can be found by. Lists are in the order of `rank`, then of age."""

    state: str = ""
    role: str = ""
    rank: int = 0
    title: str = ""
    keys: tuple[str, ...] = ()
    words: str = ""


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
        return frontmatter.render(fields, self.body) if self.path.endswith(".md") else yamltext.dump(fields)

    @classmethod
    def parse(cls, path: str, data: bytes) -> Self | None:
        """`None` for a file that is somebody's prose and no record."""
        text = decode(data, path)
        if not path.endswith(".md"):
            return load(cls, yamltext.parse(text.removeprefix(BOM), path), path, path=path)
        document = frontmatter.split(text, path)
        refuse_conflicts(document.head, path)
        if not document.closing:
            return None
        return load(cls, document.parse(path), path, path=path, body=tidy(document.body))


@cache
def _named(name: str) -> type[Record]:
    module, _, kind = name.partition(".")
    found: type[Record] = getattr(import_module(f"covey.protocol.{module}"), kind)
    return found


def kind_of(path: str) -> type[Record] | None:
    parts = path.split("/")
    name = None
    if layout.inside(path, layout.LEDGER):
        name = _LEDGER.get(parts[2]) if path.endswith(".yaml") else None
    elif path.lower().endswith(".md") and not parts[-1].startswith(".") and parts[-1].lower() != "readme.md":
        name = "conversation.Message" if layout.inside(path, CONVERSATIONS) else _DOCUMENTS.get(parts[0])
    return _named(name) if name else None
