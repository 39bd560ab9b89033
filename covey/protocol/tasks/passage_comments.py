"""The author's comments on passages of proposed work, which go back as one answer."""

from collections.abc import Sequence

from msgspec import Struct

from covey.protocol.formats.text import one_line, quoted


class PassageComment(Struct, frozen=True, kw_only=True):
    path: str
    line: int
    quote: str
    text: str


def _place(comment: PassageComment) -> str:
    return f"`{one_line(comment.path, 300)}:{comment.line}`"


def with_passages(text: str, comments: Sequence[PassageComment]) -> str:
    """The whole answer, as the role gets it."""
    parts = [f"{_place(each)}\n{quoted(each.quote)}\n\n{each.text.strip()}" for each in comments]
    return "\n\n".join(filter(str.strip, [text, *parts]))


def own_words(text: str, comments: Sequence[PassageComment]) -> str:
    """Without the passages. The author's words are a source for quotations, and a role's text must not become one."""
    parts = [f"{_place(each)}: {each.text.strip()}" for each in comments]
    return "\n\n".join(filter(str.strip, [text, *parts]))
