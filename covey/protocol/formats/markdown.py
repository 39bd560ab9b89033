"""Which lines of a Markdown file are content."""

import re
from collections.abc import Iterator

from covey.errors import BadFile
from covey.protocol.formats.text import lines

_FENCE = re.compile(r"\ufeff?\s*(`{3,}(?=[^`]*$)|~{3,})")
_FENCE_AT_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)]) +(`{3,}(?=[^`]*$)|~{3,})")
_COMMENT = re.compile(r"`[^`]+`|<!--.*?(?:(?P<closer>-->)|$)")
"""A code span is matched first, so that a comment inside it stays."""


class Unclosed(BadFile):
    """A code fence or a comment that opens in `line` and never ends."""

    def __init__(self, path: str, line: int, what: str, closer: str) -> None:
        super().__init__(path, line, f"this {what} never ends and would hide all below it.", f"Close it with {closer}.")
        self.line = line
        self.closer = closer


def _fence_at_bullet(every: list[str], number: int) -> re.Match[str] | None:
    """Backticks right after a bullet open a fence only if it is closed within that item."""
    opener = _FENCE_AT_BULLET.match(every[number - 1])
    if opener is None:
        return None
    for below in range(number, len(every)):
        line = every[below]
        if line.strip() and not line[0].isspace():
            break
        if line.strip().startswith(opener[1]):
            return opener
    return None


def content_lines(text: str, path: str) -> Iterator[tuple[str, bool]]:
    """Each line with its comments blanked out in place, and whether it belongs to a code fence."""
    fence = ""
    in_comment = False
    opened_in = 0
    every = lines(text)
    for number, line in enumerate(every, 1):
        line = line.rstrip("\r\n")
        found = None
        if not in_comment and ("```" in line or "~~~" in line):
            found = _FENCE.match(line) or (None if fence else _fence_at_bullet(every, number))
        if fence:
            if found and found[1].startswith(fence):
                fence = ""
            yield line, True
        elif found:
            fence = found[1]
            opened_in = number
            yield line, True
        else:
            if in_comment:
                comment, closer, rest = line.partition("-->")
                in_comment = not closer
                line = "" if in_comment else " " * len(comment + closer) + rest
            if "<!--" in line:
                line = _COMMENT.sub(lambda comment: " " * len(comment[0]) if comment["closer"] else comment[0], line)
                if line.lstrip("\ufeff \t").startswith("<!--"):  # elsewhere in a line, an unclosed one is text
                    line = " " * len(line)
                    in_comment = True
                    opened_in = number
            yield line, False
    if fence:
        raise Unclosed(path, opened_in, "code fence", fence)
    if in_comment:
        raise Unclosed(path, opened_in, "comment", "-->")
