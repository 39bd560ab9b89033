"""Which paragraph that a commit removed is which that it added."""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from covey.protocol.blame import likeness
from covey.protocol.blame.versions import DISTINCT_CHARS, Comparison, Spot

_MOST_COMPARISONS = 1_000_000
_LEAST_REACH = 20
"""When a commit rewrites thousands of paragraphs, each is compared only with those about its own place."""


class Link(NamedTuple):
    added: Spot
    sources: list[Spot]
    reworded: bool = False


class Stretch(NamedTuple):
    """What is still unexplained in one hunk."""

    removed: list[Spot]
    added: list[Spot]


def without_rewording(comparison: Comparison) -> tuple[list[Link], list[Stretch]]:
    """The paragraphs that were only rewrapped, moved, split or joined; and the rest."""
    stretches = [Stretch(comparison.removed(hunk), comparison.added(hunk)) for hunk in comparison.hunks]
    links = [link for stretch in stretches for link in _same(stretch, lambda spot: [(spot.words,)])]
    stretches = _unexplained(stretches, links)
    if len(stretches) > 1:
        removed = [spot for stretch in stretches for spot in stretch.removed]
        added = [spot for stretch in stretches for spot in stretch.added]
        links += _same(Stretch(removed, added), Spot.marks)
        stretches = _unexplained(stretches, links)
    links += [link for stretch in stretches for link in _regrouped(stretch)]
    return links, _unexplained(stretches, links)


def _unexplained(stretches: list[Stretch], links: list[Link]) -> list[Stretch]:
    if not links:
        return stretches
    sources = {source.place for link in links for source in link.sources}
    linked = {link.added.place for link in links}
    return [
        Stretch(
            [spot for spot in stretch.removed if spot.place not in sources],
            [spot for spot in stretch.added if spot.place not in linked],
        )
        for stretch in stretches
    ]


def _same(stretch: Stretch, marks: Callable[[Spot], list[tuple[str, ...]]]) -> Iterator[Link]:
    """Equal paragraphs pair up in their order."""
    by_mark = defaultdict[tuple[str, ...], deque[Spot]](deque)
    for spot in stretch.removed:
        for mark in marks(spot):
            by_mark[mark].append(spot)
    for spot in stretch.added:
        equals = next(filter(None, map(by_mark.get, marks(spot))), None)
        if equals:
            yield Link(spot, [equals.popleft()])


def _regrouped(stretch: Stretch) -> Iterator[Link]:
    if " ".join(spot.words for spot in stretch.removed) != " ".join(spot.words for spot in stretch.added):
        return
    ends = list(accumulate(len(spot.words) + 1 for spot in stretch.removed))
    start = 0
    for spot in stretch.added:
        end = start + len(spot.words) + 1
        yield Link(spot, stretch.removed[bisect_left(ends, start + 1) : bisect_left(ends, end) + 1])
        start = end


def moved(removed: Iterable[Spot], added: list[Spot]) -> Iterator[Link]:
    return _same(Stretch(list(removed), added), Spot.marks)


def reworded_in_place(removed: list[Spot], added: list[Spot]) -> Iterator[Link]:
    return _reworded(removed, added, likeness.IN_PLACE)


def reworded_elsewhere(removed: list[Spot], added: list[Spot]) -> Iterator[Link]:
    return _reworded(removed, [spot for spot in added if len(spot.words) >= DISTINCT_CHARS], likeness.ELSEWHERE)


def _reworded(removed: list[Spot], added: list[Spot], threshold: likeness.Threshold) -> Iterator[Link]:
    if not removed or not added:
        return
    if len(removed) == len(added) == 1 and likeness.is_plainly_alike(removed[0].words, added[0].words):
        yield Link(added[0], removed, reworded=True)
        return
    candidates = likeness.Candidates(spot.words for spot in removed)
    reach = max(_LEAST_REACH, _MOST_COMPARISONS // len(added))
    for number, spot in enumerate(added):
        middle = number * len(removed) // len(added)
        closest = candidates.closest(spot.words, threshold, range(max(0, middle - reach), middle + reach))
        if closest is not None:
            yield Link(spot, [removed[closest]], reworded=True)
