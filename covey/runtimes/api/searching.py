"""Finding text in files, and showing each match with what stands around it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from covey.errors import BadInput
from covey.protocol.formats.text import fold
from covey.protocol.speech.spoken import heading
from covey.runtimes.api import regular_expressions
from covey.runtimes.api.document import ShownFile

_AROUND = 120
_LONGEST_MATCH = 1000
_LONGEST_BLOCK = 6000
_BATCH = 2_000_000
"""Characters that one process searches for a regular expression."""

Span = tuple[int, int]


class FileMatches(NamedTuple):
    file: ShownFile
    spans: Iterable[Span]


def _part(starts: list[int], position: int) -> int:
    return min(bisect_right(starts, position), len(starts) - 1) - 1


def _plain_spans(file: ShownFile, pattern: re.Pattern[str]) -> Iterator[Span]:
    """Folding can change a line's length, so a column is only close."""
    folded = fold(file.text)
    if not pattern.search(folded):
        return
    starts = [0, *accumulate(len(fold(part)) for part in file.parts)]

    def unfolded(position: int) -> int:
        n = _part(starts, position)
        return file.starts[n] + (position - starts[n]) * len(file.parts[n]) // max(1, starts[n + 1] - starts[n])

    for found in pattern.finditer(folded):
        yield unfolded(found.start()), unfolded(found.end())


def plain(text: str, files: Iterable[ShownFile]) -> Iterator[FileMatches]:
    """Case, diacritics and line breaks make no difference."""
    words = fold(text).split()
    if not words:
        raise BadInput("Give some text to search for.")
    pattern = re.compile(r"\s+".join(map(re.escape, words)))
    return (FileMatches(file, _plain_spans(file, pattern)) for file in files)


def _batches(files: Iterable[ShownFile]) -> Iterator[list[ShownFile]]:
    batch = []
    size = 0
    for file in files:
        batch.append(file)
        size += len(file.text)
        if size > _BATCH:
            yield batch
            batch = []
            size = 0
    yield batch


def by_expression(pattern: str, files: Iterable[ShownFile]) -> Iterator[FileMatches]:
    for batch in _batches(files):
        yield from map(FileMatches, batch, regular_expressions.spans(pattern, [file.text for file in batch]))


def _excerpt(file: ShownFile, start: int, end: int) -> tuple[str, int]:
    """The match with a little of its line on each side, and where that ends."""
    text = file.text
    line_start = text.rfind("\n", 0, start) + 1
    line_end = text.find("\n", max(start, end - 1))
    if line_end < 0:
        line_end = len(text)
    first = max(line_start, start - _AROUND)
    last = min(line_end, end + _AROUND, start + _LONGEST_MATCH)
    excerpt = text[first:last].strip().replace("\n", " ")
    if first > line_start:
        excerpt = f"…{excerpt}"
    if last < line_end:
        excerpt = f"{excerpt}…"
    part = _part(file.starts, start)
    if file.spoken:
        opening = file.spoken[_part(file.starts, first)].speaker
        speaker = "" if text.startswith(f"{opening}: ", first) else opening
        excerpt = heading(file.spoken[part]._replace(speaker=speaker)) + excerpt
    return f"{file.name}:{file.number(part)}: {excerpt}", last


def excerpts(file: ShownFile, spans: Iterable[Span]) -> Iterator[str]:
    shown_to = 0
    for start, end in spans:
        if start >= shown_to:
            row, shown_to = _excerpt(file, start, end)
            yield row


def blocks(file: ShownFile, spans: Iterable[Span], context: int) -> Iterator[str]:
    """Each match with up to `context` lines on each side, as far as they fit. No line is shown twice."""

    def fits(first: int, end: int) -> bool:
        return file.starts[end] - file.starts[first] <= _LONGEST_BLOCK

    def block(first: int, end: int) -> str:
        title = f"{file.name}:{file.number(first)}-{file.number(end - 1)}:"
        return "\n".join([title, *map(str, file.rows(first, end))])

    first = end = 0
    for span in spans:
        low = _part(file.starts, span[0])
        high = _part(file.starts, max(span[0], span[1] - 1)) + 1
        is_too_long = not fits(low, high)
        for _ in range(context):
            wider = max(0, low - 1), min(len(file.parts), high + 1)
            if wider == (low, high) or not fits(*wider):
                break
            low, high = wider
        if is_too_long or low > end or not fits(first, high):
            if first < end:
                yield block(first, end)
            first = max(low, end)
        end = max(end, high)
        if is_too_long:
            yield _excerpt(file, *span)[0]
            first = end
    if first < end:
        yield block(first, end)
