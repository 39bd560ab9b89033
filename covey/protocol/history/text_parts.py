"""A text cut into sentences or lines, and put together again."""

import re
from itertools import pairwise
from typing import NamedTuple

_WORD = re.compile(r"[^ \t\r\n]+")
_BREAK = re.compile(r"((?:[ \t\r]*\n){2,}|(?:[ \t\r]*\n)\Z)")
_SENTENCE_END = re.compile(r"""[.!?…。][)\]"'”’“»«*_]*(?:\[\^[^\]]*\])*$""")
_LINE_MARK = re.compile(r"[-*+]$|\d+[.)]$|[#|]|```|~~~|---|===")
"""The first word of a list's item, a heading, a table's row, a fence or a rule."""
_WHOLE_LINE_MARK = re.compile(r"[#|]|---|===")


class Part(NamedTuple):
    """A line, a sentence, or the break that ends a paragraph."""

    key: str
    """What is compared. A sentence is the same however it is wrapped."""
    text: str
    before: str | None = None
    """The space between a sentence and the one before it in its paragraph, if there is one."""
    after: str | None = None

    @property
    def is_break(self) -> bool:
        return not self.key

    def looks_like(self, other: "Part") -> bool:
        return (self.text, self.before) == (other.text, other.before)


def lines(text: str) -> list[Part]:
    return [Part(line.removesuffix("\n") + "\n", line) for line in re.findall(r"[^\n]*\n|[^\n]+", text)]


def join_lines(parts: list[Part]) -> str:
    """Only the last line may lack its end."""
    return "".join([*(part.key for part in parts[:-1]), *(part.text for part in parts[-1:])])


def sentences(text: str) -> list[Part]:
    pieces = _BREAK.split(text)
    parts: list[Part] = []
    for paragraph, gap in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        parts += _in_paragraph(paragraph)
        if gap or paragraph:
            parts.append(Part("", gap))
    return parts


def _in_paragraph(paragraph: str) -> list[Part]:
    words = list(_WORD.finditer(paragraph))
    if not words:
        return [Part(paragraph, paragraph)] if paragraph else []
    is_prose = any(_SENTENCE_END.search(word[0]) for word in words) and not words[0][0].startswith(("```", "~~~"))
    parts: list[Part] = []
    start = 0
    before = None
    line_begins_with = words[0][0]
    for word, following in pairwise(words):
        space = paragraph[word.end() : following.start()]
        is_end = bool(_SENTENCE_END.search(word[0]))
        if "\n" in space:
            is_marked = _LINE_MARK.match(following[0]) or _WHOLE_LINE_MARK.match(line_begins_with)
            is_end = is_end or bool(is_marked) or not is_prose
            line_begins_with = following[0]
        if is_end:
            parts.append(_sentence(paragraph[start : word.end()], before, space))
            start, before = following.start(), space
    return [*parts, _sentence(paragraph[start:], before, None)]


def _sentence(text: str, before: str | None, after: str | None) -> Part:
    return Part(" ".join(_WORD.findall(text)), text, before, after)


def needs_own_line(previous: Part, part: Part) -> bool:
    """Whether the line break between them is meant, as in a list or a poem, and does not come from wrapping."""
    return "\n" in (part.before or "") and bool(_LINE_MARK.match(part.key.partition(" ")[0]) or not _ends(previous))


def _ends(part: Part) -> bool:
    return bool(_SENTENCE_END.search(part.key.rpartition(" ")[2]))


def join_sentences(parts: list[Part]) -> str:
    pieces = []
    for previous, part in pairwise([Part("", ""), *parts]):
        if not (previous.is_break or part.is_break):
            pieces.append(part.before or previous.after or " ")
        elif previous.is_break and previous.text.count("\n") < 2 and pieces:
            pieces[-1] = "\r\n\r\n" if "\r" in previous.text else "\n\n"  # the text used to end here
        pieces.append(part.text)
    return "".join(pieces)
