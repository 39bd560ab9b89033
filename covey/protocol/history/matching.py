"""Which sentences or lines of one version are which of another."""

from bisect import bisect, insort
from collections.abc import Callable, Sequence

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq

Pair = tuple[int, int]
_Matcher = Callable[[Sequence[str], Sequence[str]], list[Pair]]

_SIMILAR_PERCENT = 60
_MOST_COMPARISONS = 250_000


def pairs(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """In order. Blank ones are all alike, so they are matched last, between those that tell where they are."""
    return _in_gaps(old, new, (same_words, _similar_words, _same))


def _in_gaps(old: Sequence[str], new: Sequence[str], matchers: Sequence[_Matcher]) -> list[Pair]:
    """Each matcher works on the gaps that the one before has left."""
    if not (old and new and matchers):
        return []
    found: list[Pair] = []
    old_start = new_start = 0
    for old_at, new_at in [*matchers[0](old, new), (len(old), len(new))]:
        gap = _in_gaps(old[old_start:old_at], new[new_start:new_at], matchers[1:])
        found += [(old_start + one, new_start + other) for one, other in gap]
        found.append((old_at, new_at))
        old_start, new_start = old_at + 1, new_at + 1
    return found[:-1]


def _same(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    blocks = LCSseq.editops(old, new).as_matching_blocks()
    return [(block.a + offset, block.b + offset) for block in blocks for offset in range(block.size)]


def _written(keys: Sequence[str]) -> list[int]:
    return [at for at, key in enumerate(keys) if key.strip()]


def same_words(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    in_old, in_new = _written(old), _written(new)
    found = _same([old[at] for at in in_old], [new[at] for at in in_new])
    return [(in_old[one], in_new[other]) for one, other in found]


def _similar_words(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    """The most similar are paired first, and the others only where they keep the order."""
    in_old, in_new = _written(old), _written(new)
    if len(in_old) * len(in_new) > _MOST_COMPARISONS:
        return []
    scored = ((fuzz.ratio(old[one], new[other]), one, other) for one in in_old for other in in_new)
    found = [(-1, -1), (len(old), len(new))]
    for _, one, other in sorted((-score, one, other) for score, one, other in scored if score >= _SIMILAR_PERCENT):
        at = bisect(found, (one, other))
        (old_before, new_before), (old_after, new_after) = found[at - 1], found[at]
        if old_before < one < old_after and new_before < other < new_after:
            insort(found, (one, other))
    return found[1:-1]
