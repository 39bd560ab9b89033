"""What an attached role has changed with git: in its checkout, and in commits of its own."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.errors import Pruned
from covey.protocol.formats.text import fold
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Edit
from covey.protocol.tasks.task import Task
from covey.protocol.team.team import subject_tag
from covey.protocol.turns import git_alone
from covey.protocol.turns.turn import Turn
from covey.store.git import anchors, history, worktree
from covey.store.git.command import Git


class Handed(NamedTuple):
    """What a role has changed."""

    edits: Sequence[Edit] = ()
    bookkeeping: Sequence[Edit] = ()
    summaries: Sequence[str] = ()
    steps: Sequence[Edit] = ()
    """Both kinds of edit as they were made, commit by commit, the oldest first."""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(edit.path for edit in self.edits)


def net(edits: Iterable[Edit]) -> list[Edit]:
    """What edits made one after another come to."""
    found: dict[str, Edit] = {}
    for path, before, after in edits:
        found[path] = Edit(path, found[path].before if path in found else before, after)
    return [edit for edit in found.values() if edit.before != edit.after]


def undoing(edits: Iterable[Edit]) -> list[Edit]:
    return [Edit(path, after, before) for path, before, after in edits]


def as_edits(git: Git, dirty: Sequence[worktree.Dirty]) -> list[Edit]:
    files = worktree.hashed(git, (found.path for found in dirty))
    return net(Edit(found.path, found.head, files[found.path]) for found in dirty)


def held(workspace: Workspace, ref: str, collect: Callable[[], list[Edit]]) -> list[Edit]:
    """Store a checkout's files and keep them on `ref`, where the author's `git gc` cannot take them."""
    store = workspace.store

    def attempt() -> list[Edit]:
        edits = collect()
        tip = store.objects.resolve(store.ref) if edits else None
        if tip:
            anchors.hold(store.objects, ref, tip, {edit.path: edit.after for edit in edits})
        return edits

    for _ in range(anchors.ATTEMPTS - 1):
        with suppress(Pruned):
            return attempt()
    return attempt()


def sort_out(workspace: Workspace, role: str, turn: Turn | None, edits: list[Edit], subjects: Iterable[str]) -> Handed:
    with workspace.read() as snapshot:
        own = [record.path for record in (turn, turn and snapshot.get(Task, turn.task)) if record]
    bookkeeping = [edit for edit in edits if git_alone.is_bookkeeping(edit, role, own)]
    summaries = [subject.partition("]")[2].strip() if subject_tag(subject) else subject for subject in subjects]
    return Handed([edit for edit in edits if edit not in bookkeeping], bookkeeping, summaries)


def committed(workspace: Workspace, turn: Turn, role: Role, tip: str) -> Handed:
    """A turn owns the commits since its claim that bear its role's tag."""
    git = workspace.store.git
    owned = [each for each in history.by_others(git, turn.base, tip) if subject_tag(each.subject) == fold(role.tag)]
    steps = [edit for commit in reversed(owned) for edit in history.edits_of(git, commit.oid)]
    return sort_out(workspace, turn.role, turn, net(steps), (commit.subject for commit in owned))._replace(steps=steps)
