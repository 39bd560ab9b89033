"""The store's snapshot and draft. A draft's changes go straight into the cache, inside a transaction of SQLite's."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.formats.text import new_id, one_line
from covey.protocol.layout import CHECKS, CONFIG, DISPATCHER, ROLES, inside, is_protocol
from covey.protocol.record import NEVER, Record, path_with_room
from covey.protocol.snapshot import FOLDER, PLAIN, Commit, Edit, R, TreeEntry
from covey.protocol.tasks import earlier_files
from covey.protocol.team.team import Team
from covey.store.cache.database import Cache, is_cached, is_small
from covey.store.git import blobs, history
from covey.store.git.blobs import Blob
from covey.store.git.objects import GITLINK, Objects

_BODY_LINES = 20


@lru_cache(maxsize=4)
def _team(config: bytes | None, roles: tuple[tuple[str, bytes], ...]) -> Team:
    return Team(config, dict(roles))


class Rules(NamedTuple):
    """What governs a turn: the settings, the roles and the checks of one commit."""

    commit: str
    team: Team
    scripts: dict[str, tuple[str, bytes]]


class Screen(Protocol):
    """Masks secrets and forbidden names."""

    def text(self, text: str) -> str: ...

    def word(self, word: str) -> str: ...

    def record(self, record: R) -> R: ...


class CachedSnapshot:
    """Implements `Snapshot` and `Draft`. Only a transaction publishes what is written."""

    def __init__(self, cache: Cache, objects: Objects, commit: str, now: datetime) -> None:
        self._cache = cache
        self._objects = objects
        self.commit = commit
        self.now = now
        self.get = cache.get
        self.starting = cache.starting
        self.find = cache.find
        self.search = cache.search
        self.rows = cache.rows
        self.count = cache.count
        self.first_key = cache.first_key
        self.last_seq = cache.last_seq
        self.files = cache.files
        self.problems = cache.problems
        self.broken = cache.broken
        self.roles_of = cache.roles_of
        self._written: dict[str, bytes | TreeEntry | None] = {}
        self._entries: dict[bytes, TreeEntry] = {}
        self._small_files: dict[str, bytes | None] = {}
        """As read from the cache. The rules look at the inbox many times, and it may be long."""
        self._descriptions: list[tuple[str, str]] = []
        self._minor_descriptions: list[tuple[str, str]] = []
        self._trailers: list[str] = []
        self.in_the_way: list[str] = []
        self.screen: Screen | None = None
        self.beside: set[str] = set()
        """Files of the checkout that hold lines which cannot be committed. The commit leaves them as they are."""
        self._placed: set[str] = set()
        self._team: Team | None = None

    @property
    def team(self) -> Team:
        if self._team is None:
            roles = tuple((path, data) for path, (_, data) in self.files(ROLES).items())
            self._team = _team(self.read(CONFIG), roles)
        return self._team

    @cached_property
    def root(self) -> str:
        return self._objects.root(self.commit)

    def rules(self, commit: str = "") -> Rules:
        """The rules of an earlier commit, if this clone has it, and otherwise the current ones."""
        if (
            not commit
            or not self._objects.resolve(commit)
            or not self._objects.diff(commit, self.commit, CONFIG, ROLES, CHECKS)
        ):
            return Rules(self.commit, self.team, self.files(CHECKS))
        listed = self._objects.diff(self._objects.write("tree", b""), commit, CONFIG, ROLES, CHECKS)
        files = {path: (entry.mode, self.blob(entry.oid) or b"") for path, _, entry in listed if entry}
        contents = {path: data for path, (_, data) in files.items()}
        team = Team(contents.get(CONFIG), contents)
        return Rules(self.commit, team, {path: file for path, file in files.items() if inside(path, CHECKS)})

    def blob(self, oid: str) -> bytes | None:
        return self._objects.read(oid)

    def content(self, entry: TreeEntry | None) -> Blob | None:
        """It reads nothing. `None` for a folder, a submodule, and a file that this clone lacks."""
        blob = blobs.of_entry(self._objects, entry)
        return blob if blob and self._objects.has(blob.oid) else None

    def read(self, path: str) -> bytes | None:
        if is_small(path):
            if path not in self._small_files:
                self._small_files[path] = self._cache.file(path)
            return self._small_files[path]
        written = self._written.get(path)
        if isinstance(written, bytes):
            return written
        entry = self.entry(path)
        return self.blob(entry.oid) if entry and entry.mode not in (FOLDER, GITLINK) else None

    def entry(self, path: str) -> TreeEntry | None:
        if path not in self._written:
            return self._objects.entry(self.root, path)
        written = self._written[path]
        if isinstance(written, bytes):
            written = self._written[path] = self._stored(written)
        return written

    def _stored(self, data: bytes) -> TreeEntry:
        """The inbox and covey's copy of it are the same bytes, which git need not hash twice."""
        if data not in self._entries:
            self._entries[data] = TreeEntry(PLAIN, self._objects.write("blob", data))
        return self._entries[data]

    def foreign(self) -> list[Commit]:
        return history.foreign(self._objects, self.commit)

    def by_others(self, since: str) -> list[Commit]:
        return history.by_others(self._objects.git, since, self.commit)

    def has_moved_since(self, commit: str) -> bool:
        paths = list(self._written)
        if commit != self.commit:
            if not self._objects.resolve(commit):
                return True
            paths += [edit.path for edit in self._objects.diff(commit, self.commit)]
        return not all(map(is_protocol, paths))

    def last_change(self, path: str) -> Commit | None:
        return next(iter(history.commits(self._objects.git, "-1", self.commit, "--", path)), None)

    def earlier_versions(self, path: str, most: int) -> Iterator[Blob]:
        """What the file held before each of its latest changes, the newest first."""
        for commit in history.commits(self._objects.git, f"-{most}", self.commit, "--", path):
            oid = self._objects.resolve(f"{commit.oid}^:{path}")
            if oid:
                yield Blob(self._objects, oid)

    def masked(self, text: str) -> str:
        return self.screen.text(text) if self.screen else text

    @contextmanager
    def attempt(self) -> Iterator[None]:
        saved = (
            dict(self._written),
            set(self._placed),
            list(self._descriptions),
            list(self._minor_descriptions),
            list(self._trailers),
        )
        try:
            with self._cache.savepoint():
                yield
        except Exception:
            self._written, self._placed, self._descriptions, self._minor_descriptions, self._trailers = saved
            self._small_files.clear()
            self._team = None
            raise

    def _record(self, path: str, value: bytes | TreeEntry | None) -> Record | BadFile | None:
        self._written[path] = value
        self._small_files.pop(path, None)
        if path == CONFIG or inside(path, ROLES):
            self._team = None
        if not is_cached(path):
            return None
        if isinstance(value, TreeEntry):
            return self._cache.apply(path, value.mode, self.blob(value.oid))
        return self._cache.apply(path, PLAIN, value)

    def write(self, path: str, data: bytes | None) -> None:
        self._placed.add(path)
        before = self.read(path) if path == earlier_files.LIST else None
        self._record(path, data)
        if path == earlier_files.LIST:
            for other in earlier_files.paths(before) ^ earlier_files.paths(data):
                if is_cached(other):
                    self._cache.apply(other, PLAIN, self.read(other))

    def place(self, path: str, entry: TreeEntry | None) -> None:
        self._placed.add(path)
        self._record(path, entry)

    def placed(self) -> list[Edit]:
        """The changes of the files that came whole, and not as records."""
        edits = (Edit(path, self._objects.entry(self.root, path), self.entry(path)) for path in sorted(self._placed))
        return [edit for edit in edits if edit.before != edit.after]

    def put(self, record: R) -> R:
        if self.screen:
            record = self.screen.record(record)
        earlier = self.read(record.path) if record.path else None
        if not record.path:
            created = self.now.replace(microsecond=0) if record.created == NEVER else record.created
            record = replace(record, seq=self.last_seq(type(record)) + 1, created=created)
            record = replace(record, path=path_with_room(record, self._files_in))
        stored = self._record(record.path, record.render(earlier).encode(errors="replace"))
        if isinstance(stored, BadFile):
            raise stored
        assert isinstance(stored, type(record))
        return stored

    def _files_in(self, folder: str) -> int:
        """As committed."""
        entry = self._objects.entry(self.root, folder)
        return len(self._objects.tree(entry.oid).rows) if entry and entry.mode == FOLDER else 0

    def describe(self, tag: str, text: str, **trailers: str) -> None:
        self._descriptions.append((tag, one_line(self.masked(text), 160)))
        if self.screen:
            trailers = {name: self.screen.word(value) for name, value in trailers.items()}
        self._trailers += [f"Covey-{name.replace('_', '-').title()}: {value}" for name, value in trailers.items()]

    def set_aside(self) -> None:
        """What has been described so far is not what the commit is mainly about."""
        self._minor_descriptions = self._minor_descriptions + self._descriptions
        self._descriptions = []

    @property
    def is_written(self) -> bool:
        return bool(self._written)

    def changes(self) -> dict[str, tuple[TreeEntry | None, TreeEntry | None]]:
        """Each path that differs from the snapshot's commit, before and after."""
        pairs = {path: (self._objects.entry(self.root, path), self.entry(path)) for path in self._written}
        return {path: (old, new) for path, (old, new) in pairs.items() if old != new}

    def message(self) -> str:
        (tag, subject), *rest = self._descriptions + self._minor_descriptions or [(DISPATCHER, "update")]
        body = [f"- {text}" for _, text in rest[:_BODY_LINES]]
        if len(rest) > _BODY_LINES:
            body.append("- …")
        # The random trailer makes the commit unlike any that another clone could build in the same second.
        trailers = [*self._trailers, f"{history.TRAILER} {new_id(16)}"]
        return "\n\n".join("\n".join(part) for part in ([f"[{tag}] {subject}"], body, trailers) if part) + "\n"
