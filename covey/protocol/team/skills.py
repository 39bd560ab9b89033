"""Skills: folders with a SKILL.md, which a role reads when it needs them."""

import posixpath
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from covey.errors import BadFile
from covey.protocol.formats import frontmatter
from covey.protocol.formats.text import one_line, tidy

FILE = "SKILL.md"
FOLDERS = ("skills", ".claude/skills", ".agents/skills")
"""Where a skill that is given by its name is looked for, in this order."""
_DESCRIPTION_CHARS = 1024


def patterns(typed: str) -> list[str]:
    """For a name, a skill's folder or a folder of skills. A name or a folder may hold `*`."""
    path = posixpath.normpath(typed.removesuffix(FILE)).strip("/")
    if "/" in typed:
        return [f"/{path}/{FILE}", f"/{path}/*/{FILE}", *(f"/{folder}/{path}/{FILE}" for folder in FOLDERS)]
    name = path.rpartition(":")[2]  # Claude Code puts a plugin's name in front
    return [f"/{folder}/{name}/{FILE}" for folder in FOLDERS]


def located(given: Sequence[str], select: Callable[[str], Iterable[str]]) -> tuple[dict[str, str], list[str]]:
    """Each skill's folder by its name, and what led to none. `select` gives the files that a pattern matches."""
    folders: dict[str, str] = {}
    missing = []
    for typed in given:
        found = [posixpath.dirname(path) for pattern in patterns(typed) for path in select(pattern)]
        for folder in found:
            folders.setdefault(posixpath.basename(folder), folder)
        if not found:
            missing.append(typed)
    return folders, missing


def description(text: str) -> str:
    """When to use the skill: what its front matter says, or else its first paragraph."""
    body = tidy(text)
    with suppress(BadFile):
        document = frontmatter.split(body, FILE)
        body = document.body
        fields = document.parse(FILE).data
        said = [fields[key] for key in ("description", "when_to_use") if isinstance(fields.get(key), str)]
        if said:
            return one_line(" ".join(said), _DESCRIPTION_CHARS)
    text = "\n".join("" if line.startswith("#") else line for line in body.split("\n"))
    return one_line(text.strip().partition("\n\n")[0], 200)
