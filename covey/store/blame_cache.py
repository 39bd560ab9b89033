"""What blame has found out about how two versions of a file differ.

An entry is named by the two blobs, so it is never out of date. The file can be deleted, and blame answers without it.
"""

import os
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress

import msgspec

from covey.protocol.blame.deltas import BlobPair, Delta
from covey.store.repo_paths import RepoPaths

_NAME = "blame-1.sqlite"
"""Raise the number when files come to be split or compared in another way."""
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS deltas (
        path BLOB, older TEXT, newer TEXT, prose INTEGER, delta BLOB, PRIMARY KEY (path, older, newer, prose)
    )
"""
_WAIT_SECONDS = 0.5


def load(repo: RepoPaths, path: str) -> dict[BlobPair, Delta]:
    """The deltas that earlier questions about this file needed."""
    decoder = msgspec.msgpack.Decoder(Delta)
    try:
        with closing(sqlite3.connect(repo.state / _NAME, timeout=_WAIT_SECONDS)) as database:
            rows = database.execute("SELECT older, newer, prose, delta FROM deltas WHERE path = ?", [os.fsencode(path)])
            return {BlobPair(older, newer, bool(prose)): decoder.decode(delta) for older, newer, prose, delta in rows}
    except sqlite3.OperationalError:  # it is new, busy or out of reach
        return {}
    except (sqlite3.DatabaseError, msgspec.DecodeError):  # it is damaged
        with suppress(OSError):
            (repo.state / _NAME).unlink()
        return {}


def add(repo: RepoPaths, path: str, deltas: Mapping[BlobPair, Delta]) -> None:
    """If they cannot be saved, the next call works them out again."""
    if not deltas:
        return
    rows = [(os.fsencode(path), *pair, msgspec.msgpack.encode(delta)) for pair, delta in deltas.items()]
    with suppress(OSError, sqlite3.DatabaseError):
        repo.state.mkdir(exist_ok=True)
        with closing(sqlite3.connect(repo.state / _NAME, timeout=_WAIT_SECONDS)) as database, database:
            database.execute(_SCHEMA)
            database.executemany("INSERT OR IGNORE INTO deltas VALUES (?, ?, ?, ?, ?)", rows)
