"""`projects:` in `covey.yaml`: the other repositories that the team works on."""

import re
from typing import Annotated, Any

from covey.protocol.formats.text import fold
from covey.protocol.formats.validation import Addressee
from covey.protocol.settings.recipe import Recipe

WORKSPACE = "workspace"
"""As a task's `project`, it means the team's own files."""

_NOT_IN_A_BRANCH = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(?:^|/)\.|\.lock(?:/|$)|^[-/]|[./]$")


def project_name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", text) or fold(text) == WORKSPACE:
        raise ValueError(f"`{text[:40]}` cannot be a project's name: use one word other than `{WORKSPACE}`")
    return text


def _repository(text: str) -> str:
    place = text.strip()
    if not place or place.startswith("-") or "\n" in place:
        raise ValueError("expected the path or the URL of a git repository")
    if re.match(r"\w+://[^/@]*:[^/@]*@", place):
        raise ValueError("the URL holds a password, which would be committed: leave it to git's credential helper")
    return place


def _branch(text: str) -> str:
    name = text.strip()
    if not name or _NOT_IN_A_BRANCH.search(name):
        raise ValueError(f"`{text[:40]}` is not a branch name that git accepts")
    return name


class Project(Recipe, frozen=True, kw_only=True):
    repo: Annotated[str, _repository]
    """A URL or a path. A relative path starts at the workspace."""
    base: Annotated[str, _branch] = "main"
    source: str = ""
    """The source that pull requests go to."""
    repository: str = ""
    """`owner/name` at the source, if the URL does not give it."""
    label: str = ""
    """Issues with this label are the backlog."""
    role: Addressee = ""
    """Who gets those issues."""

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"repo": value}
