"""Saying what a role can do in its own terms: a model has tools with arguments, the others have commands."""

from itertools import groupby

from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import guarded, is_in_project, selects

_EVERYTHING = ("", "*", "**", "**/*")
_ORDINARY = "any ordinary file"


def more(role: Role, part: str, page: int = 1) -> str:
    """The call that gives a page of what was cut from a part of the brief."""
    if role.runtime.is_model:
        return f'`more` with part="{part}"' if page == 1 else f'`more` with part="{part}", page={page}'
    return f"`covey more {part}`" if page == 1 else f"`covey more {part} --page {page}`"


def _place(pattern: str) -> str:
    path = pattern.removeprefix("!").lstrip("/")
    if path in _EVERYTHING:
        return _ORDINARY
    return path.removesuffix("**") if path.endswith("/**") else path


def may_change(role: Role) -> str:
    """The role's `writes` as a sentence."""
    grants: list[str] = []
    for is_exception, patterns in groupby(role.writes, key=lambda pattern: pattern.startswith("!")):
        places = ", ".join(map(_place, patterns))
        if not is_exception:
            grants.append(places)
        elif grants:
            grants[-1] += f" (except {places})"
    sentence = f"You may change {' and '.join(grants) or 'no files'}."
    if not any(_place(pattern) == _ORDINARY for pattern in role.writes):
        return sentence
    if is_in_project(role):
        return f"{sentence} Top-level names that start with a dot are not ordinary."
    return f"{sentence} The team's own files, scripts/ and top-level names that start with a dot are not ordinary."


def why_not_writable(role: Role, path: str) -> str:
    name = guarded(path, in_project=is_in_project(role))
    if name and selects(role.writes, path):
        return f"The author would have to name it in your `writes`: a wildcard never grants {name}."
    return may_change(role)
