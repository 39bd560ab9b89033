"""A three-way merge in which changes overlap only if they touch the same sentence of prose, or the same line of code.

git's merge takes changes to neighbouring lines for a conflict, and a paragraph is often one line.
"""

from typing import NamedTuple

from covey.protocol.formats.text import BOM
from covey.protocol.history import matching, text_parts
from covey.protocol.history.text_parts import Part

_DISTINCT_CHARS = 20
"""A passage of this length does not turn up in another place by chance."""
_LEAST_SHARE = 0.25
"""Of the shorter of two texts. Different chapters have some of their headings and short sentences in common."""


class _Hunk(NamedTuple):
    """Parts of the base, and those that take their place."""

    start: int
    end: int
    parts: list[Part]

    @property
    def keys(self) -> list[str]:
        return [part.key for part in self.parts]


class _Side(NamedTuple):
    """How one version differs from the base."""

    kept: dict[int, Part]
    """By their places in the base."""
    hunks: list[_Hunk]
    paired: set[int]
    """The parts of the base that are kept, or changed only a little."""


def merge(base: str, ours: str, theirs: str, *, prose: bool) -> str | None:
    """`theirs` with the change from `base` to `ours`, or `None` if the two overlap."""
    if ("\r\n" in base) != ("\r\n" in theirs) and "\n" in base and "\n" in theirs:
        line_end = "\r\n" if "\r\n" in theirs else "\n"
        base, ours = (text.replace("\r\n", "\n").replace("\n", line_end) for text in (base, ours))
    cut = text_parts.sentences if prose else text_parts.lines
    join = text_parts.join_sentences if prose else text_parts.join_lines
    merged = _merge(*(cut(text.removeprefix(BOM)) for text in (base, ours, theirs)))
    if merged is None:
        return None
    has_bom = (ours if base.startswith(BOM) == theirs.startswith(BOM) else theirs).startswith(BOM)
    return BOM + join(merged) if has_bom else join(merged)


def _compare(base: list[Part], other: list[Part]) -> _Side:
    side = _Side({}, [], set())
    start = other_start = 0
    for at, other_at in matching.pairs([part.key for part in base], [part.key for part in other]):
        if (start, other_start) != (at, other_at):
            side.hunks.append(_Hunk(start, at, other[other_start:other_at]))
        if base[at].key == other[other_at].key:
            side.kept[at] = other[other_at]
        else:
            side.hunks.append(_Hunk(at, at + 1, [other[other_at]]))
        side.paired.add(at)
        start, other_start = at + 1, other_at + 1
    if (start, other_start) != (len(base), len(other)):
        side.hunks.append(_Hunk(start, len(base), other[other_start:]))
    return side


def _merge(base: list[Part], our_parts: list[Part], their_parts: list[Part]) -> list[Part] | None:
    ours, theirs = _compare(base, our_parts), _compare(base, their_parts)
    if _is_another_text(base, their_parts, theirs):
        return None
    their_additions = {key for hunk in theirs.hunks for key in hunk.keys}
    hunks = list(theirs.hunks)
    for hunk in ours.hunks:
        touching = [other for other in theirs.hunks if other.start <= hunk.end and hunk.start <= other.end]
        if any((other.start, other.end, other.keys) == (hunk.start, hunk.end, hunk.keys) for other in touching):
            if _stands_among(base[hunk.start : hunk.end], their_additions):  # they moved what we remove
                return None
        elif _stands_among(hunk.parts, their_additions) or any(_overlap(base, hunk, other) for other in touching):
            return None
        else:
            hunks.append(_in_their_layout(base, hunk, theirs))
    # Where only we have changed the spacing, ours counts.
    kept = {at: ours.kept.get(at, part) if part.looks_like(base[at]) else part for at, part in theirs.kept.items()}
    merged: list[Part] = []
    start = 0
    for hunk in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end, _place_at_a_point(hunk))):
        merged += [*(kept[at] for at in range(start, hunk.start)), *hunk.parts]
        start = hunk.end
    return [*merged, *(kept[at] for at in range(start, len(base)))]


def _is_another_text(base: list[Part], other: list[Part], side: _Side) -> bool:
    """Whether next to nothing is left of the base, as when a file's name has passed to another chapter."""
    left = _size([base[at] for at in side.paired])
    return _size(base) > 0 and left <= _LEAST_SHARE * min(_size(base), _size(other))


def _size(parts: list[Part]) -> int:
    return sum(len(part.key.strip()) for part in parts)


def _stands_among(passage: list[Part], keys: set[str]) -> bool:
    written = [part.key for part in passage if part.key.strip()]
    return sum(map(len, written)) >= _DISTINCT_CHARS and keys.issuperset(written)


def _place_at_a_point(hunk: _Hunk) -> int:
    """Of additions at one point: whole paragraphs before it, then sentences, then whole paragraphs after it."""
    if hunk.parts and hunk.parts[0].is_break:
        return 1
    return -1 if hunk.parts and hunk.parts[-1].is_break else 0


def _overlap(base: list[Part], ours: _Hunk, theirs: _Hunk) -> bool:
    """For hunks that at least touch."""
    if ours.start < theirs.end and theirs.start < ours.end:
        return True
    if ours.start == ours.end == theirs.start == theirs.end:
        return _place_at_a_point(ours) == _place_at_a_point(theirs)
    return _strands(base, theirs, ours) or _strands(base, ours, theirs)


def _strands(base: list[Part], removal: _Hunk, addition: _Hunk) -> bool:
    """Whether one adds sentences to a paragraph that the other removes."""
    if removal.parts or addition.start != addition.end or any(part.is_break for part in addition.parts):
        return False
    if not any(part.is_break for part in base[removal.start : removal.end]):
        return False
    beside = [at for at in (addition.start - 1, addition.start) if 0 <= at < len(base) and not base[at].is_break]
    return bool(beside) and all(removal.start <= at < removal.end for at in beside)


def _in_their_layout(base: list[Part], hunk: _Hunk, theirs: _Side) -> _Hunk:
    """A sentence that replaces one which they have rewrapped fits into their lines."""
    replaced = theirs.kept.get(hunk.start) if hunk.start < hunk.end else None
    if replaced is None or not hunk.parts or replaced.looks_like(base[hunk.start]):
        return hunk
    first = hunk.parts[0]
    if first.is_break or replaced.is_break:
        return hunk
    text = first.text if "\n" in replaced.text else first.key
    return hunk._replace(parts=[first._replace(text=text, before=replaced.before), *hunk.parts[1:]])
