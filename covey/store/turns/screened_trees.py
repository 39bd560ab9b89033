"""Trees as a role may read them in history: with secrets masked, and without private files."""

import os
import sqlite3
from collections.abc import Callable, Iterable

from covey.protocol.snapshot import FOLDER
from covey.store.git.blobs import REACH
from covey.store.git.command import PIECE_BYTES, Pipe
from covey.store.git.objects import GITLINK
from covey.store.git.trees import parse_row, parse_tree
from covey.store.turns.loose_objects import LooseObjects

SCHEMA = """
    CREATE TABLE IF NOT EXISTS screened (folder BLOB, row BLOB, shown BLOB, PRIMARY KEY (folder, row)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS large (oid TEXT PRIMARY KEY, shown TEXT) WITHOUT ROWID;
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
        if entry.mode != FOLDER:
            return row[:-oid_bytes] + self._shown_blob(entry.oid)
        data = self._read(entry.oid)
        shown = self.content(parse_tree(data or b"", oid_bytes).rows, folder + name + b"/")
        if not shown:
            return b""
        return row if shown == data else row[:-oid_bytes] + bytes.fromhex(self._staged.write("tree", shown))

    def _shown_blob(self, oid: str) -> bytes:
        """The id of the content that takes this one's place. A large file is not read again when it moves."""
        stored = self._database.execute("SELECT shown FROM large WHERE oid = ?", (oid,)).fetchone()
        if stored:
            return bytes.fromhex(stored[0])
        size = self._reader.ask(f"{oid}\n".encode())
        if not size.isdigit():
            return bytes.fromhex(self._staged.write("blob", _NOT_FETCHED))
        if int(size) <= PIECE_BYTES:
            return bytes.fromhex(self._masked_blob(oid, self._reader.take(int(size) + 1)[:-1]))
        shown = oid if self._has_nothing_to_mask(int(size)) else self._masked_blob(oid, self._read(oid) or b"")
        self._database.execute("INSERT INTO large VALUES (?, ?)", (oid, shown))
        return bytes.fromhex(shown)

    def _masked_blob(self, oid: str, data: bytes) -> str:
        shown = self.masked(data)
        return oid if shown == data else self._staged.write("blob", shown)

    def _has_nothing_to_mask(self, size: int) -> bool:
        """Takes all of the reader's answer, a piece at a time."""
        is_clean = True
        window = b""
        for start in range(0, size, PIECE_BYTES):
            window = window[-REACH:] + self._reader.take(min(PIECE_BYTES, size - start))
            if is_clean:
                text = window.decode(errors="surrogateescape")
                is_clean = self._mask(text) == text
        self._reader.take(1)
        return is_clean

    def _read(self, oid: str) -> bytes | None:
        """Nothing for an object that a partial clone lacks."""
        size = self._reader.ask(f"{oid}\n".encode())
        return self._reader.take(int(size) + 1)[:-1] if size.isdigit() else None
