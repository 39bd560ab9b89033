"""Taking the author's saved files into a draft. Each is taken whole, taken in part or refused, on its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from covey.checks.changes import Change
from covey.checks.guard import Guard
from covey.engine.checkout import held_lines
from covey.engine.checkout.held_lines import Parted
from covey.engine.screen import guard_for, identifiers
from covey.errors import BadFile, BadInput
from covey.protocol import author_edits
from covey.protocol.author_edits import Saved
from covey.protocol.layout import AUTHOR, CONFIG, INBOX, STATE
from covey.protocol.record import kind_of
from covey.protocol.snapshot import TreeEntry
from covey.protocol.tasks.task import Task
from covey.store.cache.snapshot import CachedSnapshot
from covey.store.store import Store

_OLD_VERSIONS = 100


@dataclass
class Taken:
    entries: dict[str, TreeEntry] = field(default_factory=dict)
    """What was taken of each file."""
    parts: dict[str, Parted] = field(default_factory=dict)
    """The files of which some lines wait."""
    refused: dict[str, str] = field(default_factory=dict)
    """The files of which nothing was taken, each with its reason."""


def take_all(store: Store, draft: CachedSnapshot, saves: Sequence[Saved], origin: str, *, typing: bool) -> Taken:
    """With `typing`, a last line of the inbox that has no line break waits."""
    taken = Taken()
    for saved in saves:
        path = saved.path
        guard = guard_for(draft.team, store.repo.root, allow=identifiers(draft.team) if path == STATE else ())
        try:
            if guard.cannot_screen(path):
                raise BadInput(str(guard.problem))
            part = held_lines.part(guard, path, saved.base, saved.data, typing=typing)
            if part.data != saved.data:
                entry = TreeEntry(saved.entry.mode, store.objects.write("blob", part.data))
                saved = saved._replace(entry=entry, data=part.data, partial=True)
            with draft.attempt():
                _take(store, draft, saved, origin, guard)
        except BadInput as error:
            taken.refused[path] = _reason(guard, path, error)
            # With a remote, the checkout could not follow otherwise.
            if (path == INBOX or kind_of(path) is Task) and saved.base is not None and draft.read(path) != saved.base:
                draft.beside.add(path)
        else:
            taken.entries[path] = saved.entry
            if saved.partial:
                taken.parts[path] = part
                draft.beside.add(path)
    draft.set_aside()
    if taken.entries:
        draft.describe(AUTHOR, ", ".join(taken.entries))
    return taken


def _take(store: Store, draft: CachedSnapshot, saved: Saved, origin: str, guard: Guard) -> None:
    def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        merged, clean = store.objects.merge(base, ours, theirs)
        return merged if clean else None

    def history() -> Iterator[bytes]:
        return (version.whole() for version in draft.earlier_versions(saved.path, _OLD_VERSIONS))

    author_edits.take(draft, saved._replace(history=history), origin, merge)
    if saved.path == CONFIG:  # the save may itself name the list or the variable
        guard = guard_for(draft.team, store.repo.root)
    found = guard.leaks([Change(saved.path, saved.entry.mode, saved.base, saved.data)])
    if found:
        raise BadInput(found[0])


def _reason(guard: Guard, path: str, error: BadInput) -> str:
    is_named = isinstance(error, BadFile) or str(error).startswith(guard.redact(path, any_case=True))
    reason = str(error) if is_named else f"{path}: {error}"
    return f"Not committed: {guard.redact(reason, any_case=True)}"
