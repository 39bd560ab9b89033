"""What has changed in an original since a role made a file from it, such as a translation."""

from collections.abc import Collection
from pathlib import PurePosixPath

from covey.engine.turns.briefs import changes
from covey.engine.turns.briefs.work_so_far import CHANGES_CHARS, file_at
from covey.protocol.formats.text import listed, quoted
from covey.protocol.history.origins import Origin, origin
from covey.protocol.layout import inside
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Edit, Snapshot
from covey.protocol.turns.brief_parts import BriefPart
from covey.store.git import history, turn_commits
from covey.store.git.diffs import Difference
from covey.store.git.objects import Objects


def part(found: list[Difference], order: str, in_work: Collection[str]) -> BriefPart:
    """If the order names some of the originals, or this work changed them, the others are left for `more`."""
    wanted = [each for each in found if each.edit.path in in_work or PurePosixPath(each.edit.path).name in order]
    title = "Changed in the originals since your versions were made"
    shown = changes.part(title, "originals", wanted or found, CHANGES_CHARS)
    others = [each for each in found if each not in wanted] if wanted else []
    if not others:
        return shown
    return shown._replace(
        text=f"{shown.text}\n\nChanged too, outside this work: {listed([each.edit.path for each in others])}.",
        rest="\n".join(filter(None, [shown.rest, *(quoted(each.text) for each in others)])),
    )


def changed(objects: Objects, snapshot: Snapshot, role: Role) -> dict[str, Edit]:
    """Each original that differs from what the role's version was made from, by its path."""
    found = {}
    places = role.context.original_paths()
    for path, made in _last_made(objects, snapshot, role, list(places)).items():
        place = max((place for place in places if path == place or inside(path, place)), key=len, default="")
        if not place or file_at(objects, snapshot.commit, path) is None:
            continue
        original = places[place] + path.removeprefix(place)
        now = file_at(objects, snapshot.commit, original)
        # A role works from the files of its turn's start, and the original may change before its work lands.
        then = file_at(objects, made.turn.base if made.turn else made.commit, original)
        if made.turn and then != now:
            then = file_at(objects, turn_commits.claim(objects.git, made.turn, made.commit), original)
        if then != now:
            found[original] = Edit(original, then, now)
    return found


def _last_made(objects: Objects, snapshot: Snapshot, role: Role, places: list[str]) -> dict[str, Origin]:
    """For each file, the role's latest change of it. Another's, such as a mended typo, counts only if there is none."""
    if not places:
        return {}
    commits = [found.oid for found in history.commits(objects.git, "--reverse", snapshot.commit, "--", *places)]
    latest: dict[str, Origin] = {}
    own: dict[str, Origin] = {}
    for commit, edits in turn_commits.with_edits(objects.git, commits, *places).items():
        made = origin(snapshot, commit)
        paths = dict.fromkeys((edit.path for edit in edits), made)
        latest |= paths
        if made.who == role.name:
            own |= paths
    return latest | own
