"""Trees as a role may read them in history: with secrets masked, and without private files."""

import os
import sqlite3
from collections.abc import Callable, Iterable

from covey.protocol.snapshot import FOLDER
from covey.store.git.command import Pipe
from covey.store.git.objects import GITLINK
from covey.store.git.trees import parse_row, parse_tree
from covey.store.turns.loose_objects import LooseObjects

SCHEMA = """
    CREATE TABLE IF NOT EXISTS screened (folder BLOB, row BLOB, shown BLOB, PRIMARY KEY (folder, row)) WITHOUT ROWID;
"""
_NOT_FETCHED = b"[This version had not been fetched.]\n"


class ScreenedTrees:
    """Each version of a file or folder is read once. The database remembers what became of it."""

    def __init__(
        self,
        reader: Pipe,
        staged: LooseObjects,
        database: sqlite3.Connection,
        mask: Callable[[str], str],
        private: Iterable[str],
    ) -> None:
        """`reader` is a `git cat-file --batch=%(objectsize)`. Changed objects are written to `staged`."""
        self._reader = reader
        self._staged = staged
        self._database = database
        self._mask = mask
        self._private = set(map(os.fsencode, private))
        self._known: dict[tuple[bytes, bytes], bytes] = {}

    def masked(self, data: bytes) -> bytes:
        return self._mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def content(self, rows: Iterable[bytes], folder: bytes = b"") -> bytes:
        """The content of the tree that stands for these rows. `folder` is empty, or ends in a slash."""
        return b"".join(self._shown(folder, row) for row in rows)

    def _shown(self, folder: bytes, row: bytes) -> bytes:
        key = (folder, row)
        if key not in self._known:
            stored = self._database.execute("SELECT shown FROM screened WHERE folder = ? AND row = ?", key).fetchone()
            self._known[key] = stored[0] if stored else self._screen(folder, row)
            if not stored:
                self._database.execute("INSERT INTO screened VALUES (?, ?, ?)", (*key, self._known[key]))
        return self._known[key]

    def _screen(self, folder: bytes, row: bytes) -> bytes:
        """The row that takes this one's place, or nothing if it is left out."""
        name, entry = parse_row(row)
        if self.masked(name) != name or (entry.mode != FOLDER and folder + name in self._private):
            return b""
        if entry.mode == GITLINK:
            return row
        oid_bytes = len(entry.oid) // 2
        data = self._read(entry.oid)
        if entry.mode == FOLDER:
            kind = "tree"
            shown = self.content(parse_tree(data or b"", oid_bytes).rows, folder + name + b"/")
            if not shown:
                return b""
        else:
            kind = "blob"
            shown = _NOT_FETCHED if data is None else self.masked(data)
        if shown == data:
            return row
        return row[:-oid_bytes] + bytes.fromhex(self._staged.write(kind, shown))

    def _read(self, oid: str) -> bytes | None:
        """Nothing for an object that a partial clone lacks."""
        size = self._reader.ask(f"{oid}\n".encode())
        return self._reader.take(int(size) + 1)[:-1] if size.isdigit() else None
