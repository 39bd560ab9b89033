"""The screen for secrets and forbidden names: one for all that is committed, and one for all that is sent.

In what covey writes itself, they are masked. A file that somebody else wrote is never altered: its commit is refused.
"""

import os
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cached_property
from hashlib import blake2s
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from covey.checks.changes import Change
from covey.checks.guard import Guard
from covey.errors import BadInput, Refused
from covey.protocol.layout import INBOX, LEDGER, TAKEN, inside
from covey.protocol.projects.change import BUNDLES
from covey.protocol.settings.config import FORMAT, Config
from covey.protocol.snapshot import Edit, R, Snapshot
from covey.protocol.tasks.task import Task
from covey.protocol.team.team import Team
from covey.protocol.turns import shelf
from covey.store.cache.snapshot import CachedSnapshot
from covey.store.store import Store

T = TypeVar("T")

_SHELF = f"{LEDGER}/shelf"
_EARLIER_VERSIONS = 10


def guard_for(team: Team, root: Path, *, allow: Iterable[str] = ()) -> Guard:
    """While covey.yaml is broken, keys are still known by their shapes and by the roles' variables."""
    try:
        config = team.config
    except BadInput:
        config = Config(format=FORMAT)
    return Guard(config, team.roles, os.environ, root, allow=allow)


def for_sending(store: Store, text: str) -> str:
    """The text as it may leave this machine. It is screened anew, since a name may have been forbidden meanwhile."""
    with store.read() as snapshot:
        return guard_for(snapshot.team, store.repo.root).redact(text)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Struct):
        value = tuple(getattr(value, field) for field in value.__struct_fields__)
    if isinstance(value, tuple):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, str) and value and not isinstance(value, Enum):
        yield value


def identifiers(team: Team) -> Iterator[str]:
    """The names that the committed settings give to things. Records refer to those things by them."""
    for role in team.roles:
        yield from (role.name, role.name.lower(), role.tag, role.lane, role.model)
    try:
        config = team.config
    except BadInput:
        return
    yield from (*config.sources, *config.people, *config.departments, *config.chains, *config.probes)
    yield from config.projects
    for source in config.sources.values():
        yield from source.repositories


class _Guards:
    def __init__(self, team: Team, root: Path) -> None:
        self.team = team
        self._root = root
        self.prose = guard_for(team, root)

    @cached_property
    def references(self) -> Guard:
        return guard_for(self.team, self._root, allow=identifiers(self.team))


class CommitScreen:
    """For one draft or snapshot. It follows the settings as the draft changes them."""

    def __init__(self, snapshot: Snapshot, root: Path) -> None:
        self._snapshot = snapshot
        self._root = root
        self._last: _Guards | None = None

    @property
    def _guards(self) -> _Guards:
        if self._last is None or self._last.team is not self._snapshot.team:
            self._last = _Guards(self._snapshot.team, self._root)
        return self._last

    def text(self, text: str) -> str:
        return self._guards.prose.redact(text)

    def word(self, word: str) -> str:
        """A value that may refer to a role, a task or a key. One that history has stays, or the link breaks."""
        if self.text(word) == word:
            return word
        if self._snapshot.get(Task, word) or self._snapshot.count(Task, key=f"about:{word}"):
            return word
        return self._guards.references.redact(word)

    def record(self, record: R) -> R:
        """Of a record that is committed already, only what is added is masked."""
        earlier = self._snapshot.get(type(record), record.id) if record.path else None
        added: object = record
        if isinstance(record, Task) and isinstance(earlier, Task):  # its log may be long
            added = replace(record, log=record.log.removeprefix(earlier.log))
        together = "\n|\n".join(_texts(added))
        if self.text(together) == together:
            return record
        masked = self.value(record, earlier)
        guard = self._guards.prose
        if guard.may_name(masked.path or masked.new_path()) and guard.without_secrets(together) == together:
            return record
        return masked

    def value(self, value: T, earlier: object = None, field: str = "") -> T:
        """Any value, masked at every depth."""
        result: Any = value
        if value == earlier or field in ("id", "path", "sealed") or isinstance(value, Enum):
            return value
        if isinstance(value, Struct):
            fields = value.__struct_fields__
            masked = {name: self.value(getattr(value, name), getattr(earlier, name, None), name) for name in fields}
            result = replace(value, **masked)
        elif type(value) is tuple:
            result = tuple(self.value(item) for item in result)
        elif isinstance(value, str):
            result = self._string(value, earlier, field)
        masked_value: T = result
        return masked_value

    def _string(self, text: str, earlier: object, field: str) -> str:
        if isinstance(earlier, str) and earlier.endswith("\n") and text.startswith(earlier):
            return earlier + self.text(text.removeprefix(earlier))
        if field in ("key", "wait"):
            return self._key(text)
        if field in ("title", "body") or len(text.split()) > 1:
            return self.text(text)
        return self.word(text)

    def _key(self, key: str) -> str:
        """Keys that differ only in what is masked must stay apart."""
        masked = self.word(key)
        if masked == key:
            return key
        digest = blake2s(key.strip().lower().encode(errors="replace"), digest_size=3).hexdigest()
        return f"{masked.strip()[:190]}~{digest}"

    def refuse_files(self, draft: CachedSnapshot) -> None:
        """Raises `Refused` if the files that were put into the draft as they are bring something new into history."""
        changes = [_change(draft, edit) for edit in _whole_files(draft)]
        # The stricter guard first: it is the one that the checks used, and what it found clean is not read again.
        if not changes or not self._guards.prose.leaks(changes) or not self._guards.references.leaks(changes):
            return
        guard = self._guards.references
        new = [change for change in changes if not self._restores(draft, change)]
        found = guard.leaks(new)
        if found:
            raise Refused("\n".join(found))

    def _restores(self, draft: CachedSnapshot, change: Change) -> bool:
        """Whether all that the change brings stood in that file before, as when work is taken off the branch."""
        guard = self._guards.references
        if not guard.leaks([change]):
            return False
        versions = draft.earlier_versions(change.path, _EARLIER_VERSIONS)
        return any(not guard.leaks([Change(change.path, "", version, change.after)]) for version in versions)


def _whole_files(draft: CachedSnapshot) -> Iterator[Edit]:
    """Shelved work is judged under the names that it will land with. A bundle's work was judged as files."""
    for edit in draft.placed():
        if inside(edit.path, BUNDLES):
            continue
        folder, _, name = edit.path.rpartition("/")
        if inside(edit.path, _SHELF) and name == "edits.json":
            yield from shelf.load(draft, folder.removeprefix(f"{_SHELF}/"))
        elif edit.path != TAKEN and not (inside(edit.path, _SHELF) and not name.endswith(".json")):
            yield edit


def _change(draft: CachedSnapshot, edit: Edit) -> Change:
    """The inbox comes as bytes, so that only its end is searched when an entry is added."""
    before = draft.content(edit.before)
    after = draft.content(edit.after)
    if edit.path == INBOX and before and after and edit.after == draft.entry(INBOX):
        return Change(INBOX, "", before.whole(), draft.read(INBOX))
    return Change(edit.path, "", before, after)
