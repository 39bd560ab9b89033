"""A role's skills as they are committed. They come from the workspace, whatever the role's work tree holds."""

from collections.abc import Sequence

from covey.protocol.settings.role import Role
from covey.protocol.snapshot import TreeEntry
from covey.protocol.team import skills
from covey.protocol.turns import brief_parts
from covey.protocol.turns.brief_parts import BriefPart
from covey.store.git import diffs, listing
from covey.store.git.objects import Objects

_LIST_CHARS = 8000


def located(objects: Objects, commit: str, given: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Each skill's folder by its name, and what led to none."""
    return skills.located(given, lambda pattern: listing.selected(objects, commit, [pattern]))


def files(objects: Objects, commit: str, folder: str) -> dict[str, TreeEntry]:
    """By their paths inside the skill."""
    found = listing.selected(objects, commit, [f"/{folder}/**"])
    return {path.removeprefix(f"{folder}/"): entry for path, entry in found.items()}


def part(objects: Objects, commit: str, role: Role) -> BriefPart:
    folders, _ = located(objects, commit, role.skills)
    lines = []
    for name, folder in folders.items():
        for entry in listing.selected(objects, commit, [f"/{folder}/{skills.FILE}"]).values():
            lines.append(f"- {name}: {skills.description(diffs.text_of(objects, entry) or '')}")
    how = "`skill`" if role.runtime.is_model else "`covey skill NAME`"
    title = f"Your skills (when one fits the work, first read it with {how})"
    return brief_parts.cut(title, "skills", "\n".join(lines), _LIST_CHARS)
