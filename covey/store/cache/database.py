"""The disposable SQLite cache: the protocol's files at one commit, kept current from tree diffs."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from covey.errors import BadFile, BadInput
from covey.protocol import layout
from covey.protocol.formats.text import encode_leniently, fold, is_utf8, misnamed
from covey.protocol.record import Record, kind_of
from covey.protocol.snapshot import Key, R, Row
from covey.protocol.tasks import earlier_files

# The name changes with the schema and with what the records hold, so that versions never share a file.
NAME = "index-6.sqlite"
SMALL_FOLDERS = (layout.ROLES, layout.CHECKS, layout.PROBES)
PATHS = (*layout.FILES, *layout.FOLDERS, layout.PROBES)

_USUAL_KIB = 400
"""SQLite's pages in memory. In a long run, each thread that uses the cache ends up holding that much."""
_BULK_KIB = 16_000
_IN_ORDER = "r.rank, r.position, r.seq, r.path"
_SCHEMA = """
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS head(commit_ TEXT, stamp TEXT);
CREATE TABLE IF NOT EXISTS files(path TEXT PRIMARY KEY, mode TEXT, data BLOB);
CREATE TABLE IF NOT EXISTS problems(path TEXT PRIMARY KEY, message TEXT, hint TEXT);
CREATE TABLE IF NOT EXISTS records(
    n INTEGER PRIMARY KEY, path TEXT UNIQUE, kind TEXT, id TEXT, state TEXT, role TEXT, rank INT, seq INT,
    title TEXT, shown_role TEXT, position REAL);
CREATE TABLE IF NOT EXISTS contents(n INTEGER PRIMARY KEY, data BLOB);
CREATE INDEX IF NOT EXISTS by_id ON records(kind, id, seq, path);
CREATE INDEX IF NOT EXISTS by_state ON records(kind, state, role, rank, position, seq, path);
CREATE INDEX IF NOT EXISTS by_seq ON records(kind, seq, path);
CREATE TABLE IF NOT EXISTS twins(id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS keys(kind TEXT, key TEXT, seq INT, n INT, PRIMARY KEY(kind, key, seq, n)) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, text, content='');
INSERT INTO words(words, rank) VALUES ('hashsize', 16000000);
COMMIT;
"""


def is_small(path: str) -> bool:
    """Whether the cache holds the file itself."""
    in_folder = any(layout.inside(path, folder) for folder in SMALL_FOLDERS)
    return path in layout.FILES or path in (layout.TAKEN, earlier_files.LIST) or (in_folder and is_utf8(path))


def is_cached(path: str) -> bool:
    return is_small(path) or kind_of(path) is not None or (not is_utf8(path) and layout.is_protocol(path))


@cache
def _decoder(kind: type[Record]) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind)


class CacheHead(NamedTuple):
    commit: str = ""
    """The one whose files are in the cache."""
    stamp: str = ""
    """Of the branch's ref, when it pointed at that commit."""


class _Searchable(NamedTuple):
    """What the search index holds for the record in row `n`."""

    n: int
    title: str
    words: str

    def folded(self) -> tuple[int, str, str]:
        return self.n, fold(self.title), fold(self.words)


class Cache:
    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        folder.mkdir(exist_ok=True)
        self.db = sqlite3.connect(self.path, timeout=120, isolation_level=None, check_same_thread=False)
        self.db.executescript(
            f"PRAGMA synchronous = NORMAL; PRAGMA cache_size = -{_USUAL_KIB}; PRAGMA journal_size_limit = 8000000"
        )

    @contextmanager
    def with_more_memory(self) -> Iterator[None]:
        """For taking in many files."""
        self.db.execute(f"PRAGMA cache_size = -{_BULK_KIB}")
        try:
            yield
        finally:
            self.db.execute(f"PRAGMA cache_size = -{_USUAL_KIB}")

    def create(self) -> None:
        self.db.executescript(_SCHEMA)

    def value(self, query: str, *values: Any) -> Any:
        rows = self.db.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        self.db.execute("SAVEPOINT item")
        try:
            yield
        except Exception:
            if self.db.in_transaction:  # a full disk ends the whole transaction
                self.db.execute("ROLLBACK TO item")
            raise
        finally:
            if self.db.in_transaction:
                self.db.execute("RELEASE item")

    def head(self) -> CacheHead:
        rows = self.db.execute("SELECT commit_, stamp FROM head").fetchall()
        return CacheHead(*rows[0]) if rows else CacheHead()

    def set_head(self, commit: str, stamp: str) -> None:
        self.db.execute("REPLACE INTO head(rowid, commit_, stamp) VALUES (1, ?, ?)", (commit, stamp))

    def clear(self) -> None:
        for table in ("files", "problems", "records", "contents", "keys"):
            self.db.execute(f"DELETE FROM {table}")
        self.db.execute("INSERT INTO words(words) VALUES ('delete-all')")

    def apply(self, path: str, mode: str, data: bytes | None, *, new: bool = False) -> Record | BadFile | None:
        """Make the cache agree with one file, and return what the file holds."""
        if not is_utf8(path):
            return self._misnamed(path, is_there=data is not None)
        kind = kind_of(path)
        if kind is None:
            self.db.execute("DELETE FROM files WHERE path = ?", (path,))
            if data is not None:
                self.db.execute("INSERT INTO files VALUES (?, ?, ?)", (path, mode, data))
            return None
        earlier = None if new else self._forget(kind, path)
        found = self._parse(kind, path, data)
        current = self._add(found, earlier.n if earlier else None) if isinstance(found, Record) else None
        if current != earlier:  # a long task is not indexed again when only its state changes
            self._reindex(earlier, current)
        return found

    def _parse(self, kind: type[Record], path: str, data: bytes | None) -> Record | BadFile | None:
        if data is None or earlier_files.holds(self.file(earlier_files.LIST), path):
            return None
        try:
            return kind.parse(path, data)
        except BadFile as problem:
            self.db.execute("INSERT INTO problems VALUES (?, ?, ?)", (path, problem.message, problem.hint))
            return problem

    def _reindex(self, earlier: _Searchable | None, current: _Searchable | None) -> None:
        if earlier and earlier.words:
            self.db.execute("INSERT INTO words(words, rowid, title, text) VALUES ('delete', ?, ?, ?)", earlier.folded())
        if current and current.words:
            self.db.execute("INSERT INTO words(rowid, title, text) VALUES (?, ?, ?)", current.folded())

    def _misnamed(self, path: str, *, is_there: bool) -> BadFile | None:
        self.db.execute("DELETE FROM problems WHERE path = ?", (encode_leniently(path),))
        if not is_there:
            return None
        problem = misnamed(path)
        self.db.execute(
            "INSERT INTO problems VALUES (?, ?, ?)", (encode_leniently(path), problem.message, problem.hint)
        )
        return problem

    def _add(self, record: Record, n: int | None) -> _Searchable:
        """All but its words, which are returned. `n` is the row that it had before."""
        name = type(record).__name__
        facets = record.facets()
        run = self.db.execute
        row = (record.path, name, record.id, str(facets.state), facets.role, facets.rank, record.seq, facets.title)
        # Not a trigger: its savepoint would make FTS5 flush with every row.
        if name == "Task" and self.value("SELECT 1 FROM records WHERE kind = ? AND id = ?", name, record.id):
            run("INSERT OR IGNORE INTO twins VALUES (?)", (record.id,))
        n = run(
            "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (n, *row, getattr(record, "role", ""), facets.position),
        ).lastrowid
        run("INSERT INTO contents VALUES (?, ?)", (n, msgspec.msgpack.encode(record)))
        for key in set(facets.keys):
            run("INSERT INTO keys VALUES (?, ?, ?, ?)", (name, key, record.seq, n))
        assert n
        return _Searchable(n, facets.title, facets.words)

    def _forget(self, kind: type[Record], path: str) -> _Searchable | None:
        """All but its words, which are returned."""
        run = self.db.execute
        run("DELETE FROM problems WHERE path = ?", (path,))
        rows = run("SELECT n, data FROM records JOIN contents USING (n) WHERE path = ?", (path,)).fetchall()
        if not rows:
            return None
        n, data = rows[0]
        record = _decoder(kind).decode(data)
        facets = record.facets()
        for key in facets.keys:
            run("DELETE FROM keys WHERE (kind, key, seq, n) = (?, ?, ?, ?)", (kind.__name__, key, record.seq, n))
        run("DELETE FROM records WHERE n = ?", (n,))
        run("DELETE FROM contents WHERE n = ?", (n,))
        return _Searchable(n, facets.title, facets.words)

    def _records(self, kind: type[R], query: str, values: Sequence[Any]) -> Iterator[R]:
        """`query` gives row numbers, so that only the records that are taken are read."""
        with closing(self.db.execute(query, values)) as cursor:
            for (n,) in cursor:
                yield _decoder(kind).decode(self.value("SELECT data FROM contents WHERE n = ?", n))

    def get(self, kind: type[R], id: str) -> R | None:
        query = "SELECT n FROM records WHERE kind = ? AND id = ? ORDER BY seq, path LIMIT 1"
        return next(iter(list(self._records(kind, query, (kind.__name__, id)))), None) if id else None

    def starting(self, kind: type[R], prefix: str) -> list[R]:
        query = "SELECT n FROM records WHERE kind = ? AND id BETWEEN ? AND ? ORDER BY id, seq, path LIMIT 6"
        return list(self._records(kind, query, (kind.__name__, prefix, prefix + "\U0010ffff")))

    @staticmethod
    def _where(kind: type[Record], state: str | Sequence[str], role: str | None, key: Key) -> tuple[str, list[Any]]:
        states = [state] if isinstance(state, str) else list(state)
        text = "records r WHERE r.kind = ?"
        values = [kind.__name__]
        if states:
            text = "records r INDEXED BY by_state WHERE r.kind = ?"
        if key:
            text = "keys k CROSS JOIN records r ON r.n = k.n WHERE k.kind = ? AND k.key "
            text += "= ?" if isinstance(key, str) else "BETWEEN ? AND ?"
            values += [key] if isinstance(key, str) else key
        if states:
            text += f" AND r.state IN ({', '.join('?' for _ in states)})"
            values += map(str, states)
        if role is not None:
            text += " AND r.role = ?"
            values.append(role)
        return text, values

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
        where, values = self._where(kind, state, role, key)
        order = f"{'k' if key else 'r'}.seq DESC, r.path DESC" if newest else _IN_ORDER
        return self._records(kind, f"SELECT r.n FROM {where} ORDER BY {order} LIMIT ?", [*values, limit])

    def rows(
        self,
        kind: type[Record],
        *,
        state: str | Sequence[str] = (),
        role: str | None = None,
        key: Key = "",
        limit: int = -1,
    ) -> list[Row]:
        where, values = self._where(kind, state, role, key)
        query = f"SELECT id, title, shown_role, state, rank FROM {where} ORDER BY {_IN_ORDER} LIMIT ?"
        return list(map(Row._make, self.db.execute(query, [*values, limit])))

    def count(
        self, kind: type[Record], *, state: str | Sequence[str] = (), role: str | None = None, key: Key = ""
    ) -> int:
        where, values = self._where(kind, state, role, key)
        return int(self.value(f"SELECT count(*) FROM {where}", *values))

    def roles_of(self, kind: type[Record], state: str) -> list[str]:
        """One look-up for each role, however many records there are."""
        query = "SELECT min(role) FROM records WHERE kind = ? AND state = ? AND role >= ?"
        roles = []
        lowest = ""
        while (role := self.value(query, kind.__name__, str(state), lowest)) is not None:
            roles.append(role)
            lowest = role + "\1"  # the first text that sorts after it
        return roles

    def first_key(self, kind: type[Record], within: tuple[str, str]) -> str | None:
        found: str | None = self.value(
            "SELECT min(key) FROM keys WHERE kind = ? AND key BETWEEN ? AND ?", kind.__name__, *within
        )
        return found

    def last_seq(self, kind: type[Record]) -> int:
        return int(self.value("SELECT max(seq) FROM records WHERE kind = ?", kind.__name__) or 0)

    def search(
        self, kind: type[R], prefixes: Sequence[str], *, every: bool = True, role: str | None = None, limit: int = -1
    ) -> list[R]:
        terms = (" AND " if every else " OR ").join('"' + prefix.replace('"', '""') + '"*' for prefix in prefixes)
        query = (
            "SELECT r.n FROM words CROSS JOIN records r ON r.n = words.rowid WHERE words MATCH ? AND r.kind = ? "
            "AND r.role = coalesce(?, r.role) ORDER BY bm25(words, 4, 1), r.seq DESC, r.path DESC LIMIT ?"
        )
        return list(self._records(kind, query, (terms, kind.__name__, role, limit))) if terms else []

    def problems(self, except_in: Collection[str] = ()) -> list[str]:
        return [str(problem) for problem in self.broken(except_in)]

    def broken(self, except_in: Collection[str] = ()) -> list[BadInput]:
        """The records that cannot be read, and the tasks that share an id."""
        rows = self.db.execute("SELECT path, message, hint FROM problems ORDER BY path")
        broken = [BadInput(message, hint) for path, message, hint in rows if path not in except_in]
        twins = self.db.execute(
            "SELECT id, min(path), max(path) FROM records WHERE kind = 'Task' AND id IN twins "
            "GROUP BY id HAVING count(*) > 1"
        )
        return broken + [
            BadInput(f"{a} and {b} have the same id, {id}.", "Remove the `id:` line of one.") for id, a, b in twins
        ]

    def file(self, path: str) -> bytes | None:
        data: bytes | None = self.value("SELECT data FROM files WHERE path = ?", path)
        return data

    def files(self, folder: str) -> dict[str, tuple[str, bytes]]:
        # "0" is the character after "/", so this is every path in the folder.
        query = "SELECT path, mode, data FROM files WHERE path > ? AND path < ?"
        return {path: (mode, data) for path, mode, data in self.db.execute(query, (folder + "/", folder + "0"))}
