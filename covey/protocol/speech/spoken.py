"""What was said, whatever format it came in, and how it is written out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

_PARAGRAPH = 600
"""A paragraph ends with a sentence once it has this many characters, and anywhere at twice as many."""


class SpokenLine(NamedTuple):
    number: int
    """The line of the file that holds it. JSON has no lines to go by, so there it counts the segments or messages."""
    time: str
    """The last time that the file gave up to here, to the second, such as `00:12:05`. Empty if it gave none."""
    speaker: str
    """Empty if the file names nobody."""
    text: str


def heading(line: SpokenLine) -> str:
    """When it was said, and by whom."""
    time = f"[{line.time}] " if line.time else ""
    return f"{time}{line.speaker}: " if line.speaker else time


def paragraphs(spoken: Sequence[SpokenLine]) -> Iterator[SpokenLine]:
    """One speaker's lines joined, each paragraph with the number and time of its first."""
    if not spoken:
        return
    first = spoken[0]
    text = first.text
    for line in spoken[1:]:
        longest = _PARAGRAPH if text.endswith((".", "?", "!")) else 2 * _PARAGRAPH
        if line.speaker == first.speaker and len(text) < longest:
            text += f" {line.text}"
        else:
            yield first._replace(text=text)
            first = line
            text = line.text
    yield first._replace(text=text)


def as_markdown(spoken: Sequence[SpokenLine]) -> str:
    """Paragraphs of `[00:12:05] Speaker: words`, which read back as the same speakers' words."""
    return "\n".join(f"{heading(paragraph)}{paragraph.text}\n" for paragraph in paragraphs(spoken))
