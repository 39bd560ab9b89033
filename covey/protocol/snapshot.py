"""What the rules see and write. The store implements both."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import NamedTuple, Protocol, TypeVar

from covey.protocol.record import Record
from covey.protocol.team.team import Team

R = TypeVar("R", bound=Record)

PLAIN = "100644"
EXECUTABLE = "100755"
FOLDER = "40000"


class TreeEntry(NamedTuple):
    """A file in a commit."""

    mode: str
    oid: str


class Edit(NamedTuple):
    path: str
    before: TreeEntry | None
    after: TreeEntry | None


class Commit(NamedTuple):
    oid: str
    subject: str


class Row(NamedTuple):
    """A record in a list, without the cost of reading all of it."""

    id: str
    title: str
    role: str
    state: str
    rank: int


Key = str | tuple[str, str]
"""One key, or an inclusive range of keys."""


class Snapshot(Protocol):
    """The workspace at one commit."""

    commit: str
    now: datetime

    @property
    def team(self) -> Team: ...

    def read(self, path: str) -> bytes | None: ...

    def entry(self, path: str) -> TreeEntry | None: ...

    def blob(self, oid: str) -> bytes | None: ...

    def files(self, folder: str) -> dict[str, tuple[str, bytes]]:
        """Mode and content of everything in `roles/` or in a folder of `scripts/`."""

    def get(self, kind: type[R], id: str) -> R | None: ...

    def starting(self, kind: type[R], prefix: str) -> list[R]:
        """A few records whose id starts so."""

    def find(
        self,
        kind: type[R],
        *,
        state: str | Sequence[str] = (),
        role: str | None = None,
        key: Key = "",
        newest: bool = False,
        limit: int = -1,
    ) -> Iterator[R]:
        """By rank and then oldest first, or newest first."""

    def rows(
        self,
        kind: type[Record],
        *,
        state: str | Sequence[str] = (),
        role: str | None = None,
        key: Key = "",
        limit: int = -1,
    ) -> list[Row]: ...

    def count(
        self, kind: type[Record], *, state: str | Sequence[str] = (), role: str | None = None, key: Key = ""
    ) -> int: ...

    def roles_of(self, kind: type[Record], state: str) -> list[str]:
        """The folded roles that have a record in that state."""

    def first_key(self, kind: type[Record], within: tuple[str, str]) -> str | None: ...

    def last_seq(self, kind: type[Record]) -> int: ...

    def search(
        self, kind: type[R], prefixes: Sequence[str], *, every: bool = True, role: str | None = None, limit: int = -1
    ) -> list[R]:
        """Records with words that start with every one, or any, of the prefixes; the best first."""

    def problems(self, except_in: Collection[str] = ()) -> list[str]:
        """One message for each record that cannot be read, unless its path is in `except_in`."""

    def foreign(self) -> list[Commit]:
        """The commits that others have made since covey's last one, the newest first."""

    def by_others(self, since: str) -> list[Commit]:
        """The same since any earlier commit."""

    def has_moved_since(self, commit: str) -> bool:
        """Whether any file but covey's own differs from that commit's, so that checks which ran there may now fail."""

    def last_change(self, path: str) -> Commit | None: ...


class Draft(Snapshot, Protocol):
    """A snapshot that takes changes and shows them at once. Together they become one commit."""

    in_the_way: list[str]
    """The author's uncommitted files that stopped an earlier attempt at this commit."""

    def masked(self, text: str) -> str:
        """The text without secrets and forbidden names. `put` and `describe` see to that themselves."""

    def attempt(self) -> AbstractContextManager[None]:
        """If an error leaves the block, what was written and described in it is dropped."""

    def write(self, path: str, data: bytes | None) -> None:
        """`None` deletes."""

    def place(self, path: str, entry: TreeEntry | None) -> None: ...

    def put(self, record: R) -> R:
        """Write a record. A new one gets its path, its place in the order and its time."""

    def describe(self, tag: str, text: str, **trailers: str) -> None:
        """The first description is the commit's subject, and later ones are its body."""

    def set_aside(self) -> None:
        """What has been described so far is not what the commit is mainly about."""
