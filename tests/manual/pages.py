"""The manual's pages, read into blocks.

HTML comments on the lines above a fenced block say what the tests do with it:

    (none)              An `sh` block runs. So do the `$ ` lines of a `console` block, whose other lines are output.
    fails               The block ends with a command that fails.
    keep running        Its `covey dispatch` or `covey serve` runs on until the page ends, as in a second terminal.
    output              The blocks since the last output printed each of these lines. `…` stands for anything.
    file: PATH          The block is written to that file, and committed if that is in a repository.
    append: PATH        It is added to the file. YAML is merged into covey.yaml or into a role's front matter.
    valid: PATH         It is only read, as a part of covey.yaml or as a role's file or front matter.
    not run: WHY        It is left out.

A comment that starts with the line `<!-- setup` holds commands that run but are not shown.
`<!-- start: book -->` starts the page in a new workspace; `scene.STARTS` has the choices.
"""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import dedent

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
GENERATED = ROOT / "docs/commands.md"
WALK_THROUGHS = [ROOT / "docs" / name for name in ("book-team.md", "software-team.md", "support-desk.md")]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_MARKDOWN = MarkdownIt("commonmark").enable("table")
_NOTE = re.compile(r"<!-- (fails|keep running|output|file|append|valid|not run)(?:: (.+?))? -->", re.DOTALL)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    notes: dict[str, str]

    @property
    def action(self):
        """What the tests do with it. `None` means that nothing would test it."""
        for note in ("not run", "file", "append", "valid"):
            if self.notes.get(note):
                return note
        if "output" in self.notes:
            return "output"
        return "run" if self.language in ("sh", "console") else None


def name(page):
    return os.path.relpath(page, ROOT)


def scene_name(page):
    return page.stem.lower().replace("-", "_")


@cache
def tokens(page):
    return _MARKDOWN.parse(page.read_text("utf-8"))


def start(page):
    found = re.search(r"^<!-- start: (.+) -->$", page.read_text("utf-8"), re.MULTILINE)
    return found[1] if found else None


def blocks(page):
    found, notes = [], {}
    for token in tokens(page):
        place = f"{name(page)}:{token.map[0] + 1}" if token.map else ""
        text = token.content.strip()
        if token.type == "html_block" and text.startswith("<!-- setup\n"):
            found.append(Block(place, "sh", dedent(text.removeprefix("<!-- setup\n").removesuffix("-->")), {}))
        elif token.type == "html_block":
            notes |= dict(_NOTE.findall(text))
        elif token.type in ("fence", "code_block"):
            found.append(Block(place, token.info.strip(), token.content, notes))
            notes = {}
        else:
            notes = {}
    return found


def commands(page):
    """All the shell lines of the page that run."""
    return "".join(block.text for block in blocks(page) if block.action == "run")
