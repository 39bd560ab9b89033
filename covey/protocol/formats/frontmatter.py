"""Markdown with a YAML front matter, cut into pieces that join to the same bytes."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from covey.errors import BadFile
from covey.protocol.formats import yaml_text
from covey.protocol.formats.text import BOM, newline, refuse_bare_returns

# Blank lines or a title may stand above the front matter.
_OPENING = re.compile(
    r"\ufeff?(?:[^\S\n]*+\n)*+(?P<title>[^\n]++\n(?:[^\S\n]*+\n)*+)??[^\S\n]*+-{3,}+[^\S\n]*+\n",
)
_CLOSING = re.compile(r"^(?:-{3,}+|\.\.\.)[^\S\n]*+(?:\n|\Z)", re.MULTILINE)
_FIELD = re.compile(r"\s*+(?:#[^\n]*+\n\s*+)*+[\w-]++[^\S\n]*+:")


class Document(NamedTuple):
    opening: str
    """All up to and including the first `---` line."""
    head: str
    """The YAML."""
    closing: str
    """The second `---` line. It is empty if the file has no front matter."""
    body: str

    def text(self) -> str:
        return "".join(self)

    def parse(self, path: str) -> yaml_text.ParsedYaml:
        return yaml_text.parse(self.head, path, self.opening.count("\n") + 1)

    def with_fields(self, path: str, fields: Mapping[str, Any]) -> "Document":
        line_ending = newline(self.text())
        head = yaml_text.update(self.head, path, fields, line_ending)
        if not self.closing:
            return Document(f"{self.opening}---{line_ending}", head, f"---{line_ending}", self.body)
        closing = self.closing if self.closing.endswith("\n") else self.closing + line_ending
        return self._replace(head=head, closing=closing)


def split(text: str, path: str) -> Document:
    refuse_bare_returns(text, path)
    opening = _OPENING.match(text)
    if opening:
        closing = _CLOSING.search(text, opening.end())
        # Under a title, `---` may be just a horizontal line. It opens a front matter only if a `key:` follows.
        if closing and (not opening["title"] or _FIELD.match(text, opening.end())):
            return Document(opening[0], text[opening.end() : closing.start()], closing[0], text[closing.end() :])
        if not opening["title"]:
            raise BadFile(path, opening[0].count("\n"), "the front matter never ends.", "Add a `---` line below it.")
    return Document(BOM if text.startswith(BOM) else "", "", "", text.removeprefix(BOM))


def render(fields: Mapping[str, Any], body: str) -> str:
    return f"---\n{yaml_text.dump(fields)}---\n{body}"
