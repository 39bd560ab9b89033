"""What has changed in an original since a role made a file from it, such as a translation."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec import Struct, ValidationError, convert
from msgspec.structs import asdict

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
from covey.store.repo_paths import digest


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


class _Versions(Struct):
    """For each file, the commit of its latest change up to `tip`, and that of the role's own latest."""

    tip: str = ""
    latest: dict[str, str] = {}
    own: dict[str, str] = {}


def _last_made(objects: Objects, snapshot: Snapshot, role: Role, places: list[str]) -> dict[str, Origin]:
    """For each file, the role's latest change of it. Another's, such as a mended typo, counts only if there is none."""
    if not places:
        return {}
    name = f"originals/{digest(role.name, role.tag, places)}"
    versions = _known_versions(objects, name, snapshot.commit)
    since = [f"^{versions.tip}"] if versions.tip else []
    listed = history.commits(objects.git, "--reverse", snapshot.commit, *since, "--", *places)
    for commit, edits in turn_commits.with_edits(objects.git, [found.oid for found in listed], *places).items():
        paths = {edit.path: commit for edit in edits}
        versions.latest |= paths
        if origin(snapshot, commit).who == role.name:
            versions.own |= paths
    versions.tip = snapshot.commit
    with suppress(OSError):
        objects.repo.local.save(name, asdict(versions))
    return {path: origin(snapshot, commit) for path, commit in (versions.latest | versions.own).items()}


def _known_versions(objects: Objects, name: str, tip: str) -> _Versions:
    """What an earlier turn in this clone found, so that only the commits since then are read."""
    with suppress(ValidationError):
        known = convert(objects.repo.local.load(name), _Versions)
        if objects.git.is_ancestor(known.tip, tip):
            return known
    return _Versions()
