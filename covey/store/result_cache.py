"""Results that are slow to work out, kept for the next request through any door.

Each has a name, and is given again only for the same inputs, such as the ids of blobs and commits. A newer result
replaces the one of its name. The file can be deleted, and every question is answered without it.
"""

import hashlib
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from covey.store.repo_paths import RepoPaths, identity

_NAME = "results.sqlite"
_SCHEMA = "CREATE TABLE IF NOT EXISTS results (name TEXT PRIMARY KEY, inputs BLOB, result BLOB)"
_WAIT_SECONDS = 0.5
MOST_RESULTS = 10_000
"""Those that were written before so many others are dropped."""
_INSTALLATION = identity(Path(__file__))
"""Another version of covey may work a result out in another way."""

T = TypeVar("T")


class ResultCache:
    def __init__(self, repo: RepoPaths) -> None:
        self._file = repo.state / _NAME
        self._new: dict[str, tuple[bytes, bytes]] = {}
        # A shallow clone that is deepened has more history behind the same commits.
        self._common_inputs = (_INSTALLATION, identity(repo.common / "shallow"))
        self._database: sqlite3.Connection | None = None
        with suppress(sqlite3.OperationalError):
            self._database = sqlite3.connect(self._file, timeout=_WAIT_SECONDS)

    def get(self, name: str, inputs: object, kind: type[T], work_out: Callable[[], T]) -> T:
        """`inputs` must hold all that the result depends on. They are compared by their `repr`."""
        for result in self._found(name, inputs, kind):
            return result
        result = work_out()
        self.keep(name, inputs, result)
        return result

    def find(self, name: str, inputs: object, kind: type[T]) -> T | None:
        return next(iter(self._found(name, inputs, kind)), None)

    def keep(self, name: str, inputs: object, result: object) -> None:
        with suppress(UnicodeEncodeError):  # it has a file's name that is not UTF-8
            self._new[ascii(name)] = (self._digest(inputs), msgspec.json.encode(result))

    def _digest(self, inputs: object) -> bytes:
        return hashlib.sha256(ascii((self._common_inputs, inputs)).encode()).digest()

    def _found(self, name: str, inputs: object, kind: type[T]) -> list[T]:
        """A list of one or of none, since a result may itself be `None`."""
        if self._database is None:
            return []
        query = "SELECT result FROM results WHERE name = ? AND inputs = ?"
        try:
            rows = self._database.execute(query, [ascii(name), self._digest(inputs)]).fetchall()
            return [msgspec.json.decode(result, type=kind) for (result,) in rows]
        except msgspec.DecodeError:
            return []
        except sqlite3.OperationalError:  # it is new, busy or out of reach
            self._stop_reading()
        except sqlite3.DatabaseError:  # it is damaged
            self._stop_reading()
            with suppress(OSError):
                self._file.unlink()
        return []

    def _stop_reading(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def close(self) -> None:
        """If the new results cannot be saved, the next request works them out again."""
        self._stop_reading()
        if not self._new:
            return
        rows = [(name, inputs, result) for name, (inputs, result) in self._new.items()]
        with suppress(OSError, sqlite3.DatabaseError):
            self._file.parent.mkdir(exist_ok=True)
            with closing(sqlite3.connect(self._file, timeout=_WAIT_SECONDS)) as database, database:
                database.execute(_SCHEMA)
                database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)
                database.execute("DELETE FROM results WHERE rowid <= last_insert_rowid() - ?", [MOST_RESULTS])
