"""Taking work out from under later work, or naming the later work that is in the way."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo

from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.protocol.formats.text import listed, one_line
from covey.protocol.history.origins import Origin, origin
from covey.protocol.snapshot import Edit, TreeEntry
from covey.store.git import diffs, history, reverting
from covey.store.git.diffs import FileEdit
from covey.store.git.objects import Objects
from covey.translation import joined, later

_NAMED_TURNS = 20


class Overlapped(CoveyError):
    """Later work has changed what an undo would change."""


def renamed_since(objects: Objects, commit: str, tip: str, steps: Sequence[FileEdit]) -> dict[str, str]:
    """The present names of the steps' files that have been moved since the commit."""
    root = objects.root(tip)
    missing = {step.path for step in steps if step.after and not objects.entry(root, step.path)}
    if not missing:
        return {}
    changes = diffs.paired(objects, diffs.work_between(objects, commit, tip))
    return {edit.old_path: edit.path for edit in changes if edit.old_path in missing and edit.path != edit.old_path}


def names_of(steps: Sequence[FileEdit], renamed: Mapping[str, str]) -> dict[str, list[str]]:
    """For each name that one of the files has had, all its names."""
    found: dict[str, list[str]] = {}
    for old, new in [*((step.old_path, step.path) for step in steps), *renamed.items()]:
        names = list(dict.fromkeys([*found.get(old, [old]), *found.get(new, [new])]))
        found |= dict.fromkeys(names, names)
    return found


def reverted(
    workspace: Workspace, steps: Sequence[FileEdit], commits: Sequence[str], renamed: Mapping[str, str], tip: str
) -> tuple[Edit, ...]:
    """The edits on `tip` that take back the steps, which were made in `commits`. Raises `Overlapped`."""
    objects = workspace.store.objects
    edits, entangled = reverting.revert_exactly(objects, steps, tip, renamed)
    entangled = entangled or reverting.obstructed(objects, edits, tip)
    if not entangled:
        return tuple(edits)
    known_as = names_of(steps, renamed)
    found: list[str] = []
    for path in entangled:
        first = next(step for step in steps if step.path in known_as[path])
        found += _overlapping(objects, first, known_as[path], commits, tip)
    since = history.commits(objects.git, "--topo-order", tip, f"^{commits[0]}", "--")
    with workspace.read() as snapshot:
        origins = [origin(snapshot, commit.oid) for commit in since if commit.oid in found]
        zone = snapshot.team.config.local_zone
    lines = [_line(made, zone) for made in {made.id: made for made in origins}.values()]
    if len(lines) > _NAMED_TURNS:
        lines[_NAMED_TURNS:] = [later("  and {rest} more", rest=len(lines) - _NAMED_TURNS)]
    told = later("Later work overlaps in {files}, so nothing was changed:", files=listed(entangled))
    remedy = later("Undo that first, from the top. Or put the whole file back to a moment, or give a role the task.")
    raise Overlapped(joined("\n", [told, *lines, remedy]))


def _line(made: Origin, zone: tzinfo) -> str:
    title = one_line(made.turn.title if made.turn else made.summary, 80)
    return f"  {made.id}  {made.when.astimezone(zone):%Y-%m-%d %H:%M}  {made.who}: {title}"


def _overlapping(objects: Objects, first: FileEdit, names: list[str], own: Sequence[str], tip: str) -> list[str]:
    """The later commits that do not fit when they are replayed on the file as it was before `first`."""
    folders = {name[:at] for name in names for at, char in enumerate(name) if char == "/"}
    files_above = [folder for folder in folders if reverting.file_at(objects, objects.root(tip), folder)]
    order = ("--no-merges", "--topo-order", "--reverse")
    listed_commits = history.commits(objects.git, *order, tip, f"^{own[0]}", "--", *names, *files_above)
    others = [commit.oid for commit in listed_commits if commit.oid not in own]
    replayed = first.before
    found: list[str] = []
    # A commit that restores an earlier version cancels what came between.
    states: dict[tuple[TreeEntry | None, ...], tuple[TreeEntry | None, list[str]]] = {}
    for commit in others:
        before, after = (tuple(_versions(objects, oid, names)) for oid in (objects.resolve(f"{commit}^"), commit))
        states.setdefault(before, (replayed, found))
        if after in states:
            replayed, found = states[after]
            continue
        changed = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
        old = next((old for old, _ in changed if old), None)
        new = next((new for _, new in changed if new), None)
        replayed, fits = reverting.undo_exactly(objects, Edit(first.path, new, old), replayed)
        if not fits:
            found = [*found, commit]
    return found or others


def _versions(objects: Objects, commit: str | None, names: list[str]) -> Iterator[TreeEntry | None]:
    for name in names:
        yield objects.entry(objects.root(commit), name) if commit else None
