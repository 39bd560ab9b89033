"""What a piece of work has changed so far, parted at the role's last look so that nothing shows twice."""

from collections.abc import Iterator
from typing import NamedTuple

from covey.checks.guard import Guard
from covey.engine.turns.briefs import changes
from covey.protocol.history.origins import origin
from covey.protocol.snapshot import FOLDER, Edit, Snapshot, TreeEntry
from covey.protocol.turns.brief_parts import BriefPart
from covey.protocol.turns.turn import Result, Turn
from covey.store.git import diffs, turn_commits
from covey.store.git.objects import Objects

CHANGES_CHARS = 12_000
SEEN_CHARS = 6000


class LandedEdit(NamedTuple):
    turn: Turn
    edit: Edit


def landed(objects: Objects, snapshot: Snapshot, turns: list[Turn]) -> Iterator[LandedEdit]:
    """The oldest first. Work that has not landed is in no commit of its turn."""
    working = [turn for turn in turns if turn.changed]
    if not working:
        return
    attached = {turn.role for turn in working if turn.attached}
    tags = [role.tag for role in snapshot.team.roles if role.name in attached]
    commits = turn_commits.candidates(objects.git, working, tags, snapshot.commit)
    makers = {commit: origin(snapshot, commit).id for commit in commits}
    by_id = {turn.id: turn for turn in working}
    own = [commit for commit in commits if makers[commit] in by_id]
    for commit, edits in turn_commits.with_edits(objects.git, own).items():
        yield from (LandedEdit(by_id[makers[commit]], edit) for edit in edits if not diffs.is_bookkeeping(edit.path))


def file_at(objects: Objects, commit: str, path: str) -> TreeEntry | None:
    """`None` also if this clone does not have the commit."""
    root = objects.root(commit) if commit else ""
    entry = objects.entry(root, path) if root else None
    return None if entry is None or entry.mode == FOLDER else entry


def in_all(objects: Objects, snapshot: Snapshot, work: list[LandedEdit]) -> list[Edit]:
    """From before the work to now."""
    first = {edit.path: edit.before for _, edit in reversed(work)}
    return [Edit(path, before, file_at(objects, snapshot.commit, path)) for path, before in first.items()]


def parts(
    objects: Objects, guard: Guard, snapshot: Snapshot, work: list[LandedEdit], last_look: Turn | None
) -> list[BriefPart]:
    """Each file is compared as it is now, so that the author's own edits of it show too."""
    if not work:
        return []
    first = {edit.path: edit.before for _, edit in reversed(work)}
    now = {path: file_at(objects, snapshot.commit, path) for path in first}

    def compare(old: dict[str, TreeEntry | None], new: dict[str, TreeEntry | None]) -> list[diffs.Difference]:
        return changes.compare(objects, guard, (Edit(path, old[path], new[path]) for path in first))

    if last_look is None:
        return [changes.part("Changed in this work so far", "changes", compare(first, now), CHANGES_CHARS)]
    claim = turn_commits.claim(objects.git, last_look, snapshot.commit)
    seen = first | {edit.path: file_at(objects, claim, edit.path) for turn, edit in work if turn.seq < last_look.seq}
    seen |= {edit.path: edit.after for turn, edit in work if turn.id == last_look.id}
    recent = changes.part("Changed since your last turn", "changes", compare(seen, now), CHANGES_CHARS)
    earlier = compare(first, seen)
    # What a role wrote itself holds its findings. What others added, it has dealt with, unless it stopped to wait.
    own = {edit.path for turn, edit in work if turn.role == last_look.role}
    added_by_others = {found.edit.path for found in earlier if found.edit.before is None} - own
    only_named = () if last_look.state is Result.BLOCKED else added_by_others
    return [
        changes.part("Changed up to your last turn, in this work", "earlier-changes", earlier, SEEN_CHARS, only_named),
        recent._replace(text=recent.text or "Nothing in the files of this work."),
    ]
