"""Reading a few records straight from git, for a command that should not wait until a new clone's cache is built."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from covey.errors import BadFile
from covey.protocol.layout import CONFIG, HISTORY, ROLES
from covey.protocol.record import kind_of
from covey.protocol.snapshot import R, Snapshot
from covey.protocol.team.team import Team
from covey.store.git.objects import Objects


class CacheBypass:
    """Answers `get` for the records that covey named after their ids. What else it is asked goes to the cache."""

    def __init__(self, objects: Objects, commit: str, open_cached: Callable[[], Snapshot]) -> None:
        self._objects = objects
        self._open_cached = open_cached
        self.commit = commit
        self.blob = objects.read

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cached, name)

    @cached_property
    def _cached(self) -> Snapshot:
        return self._open_cached()

    def _files(self, *paths: str) -> dict[str, str]:
        listed = self._objects.diff(self._objects.write("tree", b""), self.commit, *paths)
        return {path: entry.oid for path, _, entry in listed if entry}

    @cached_property
    def team(self) -> Team:
        contents = {path: self.blob(oid) or b"" for path, oid in self._files(CONFIG, ROLES).items()}
        return Team(contents.get(CONFIG), contents)

    @cached_property
    def _by_id(self) -> dict[str, list[tuple[str, str]]]:
        """The id is the first or the last part of such a file's name."""
        found: dict[str, list[tuple[str, str]]] = {}
        for path, oid in self._files(*HISTORY).items():
            parts = path.rpartition("/")[2].partition(".")[0].split("-")
            for id in {parts[0], parts[-1]}:
                found.setdefault(id, []).append((path, oid))
        return found

    def get(self, kind: type[R], id: str) -> R | None:
        for path, oid in self._by_id.get(id, ()):
            with suppress(BadFile):
                record = kind.parse(path, self.blob(oid) or b"") if kind_of(path) is kind else None
                if record and record.id == id:
                    return record
        return self._cached.get(kind, id)
