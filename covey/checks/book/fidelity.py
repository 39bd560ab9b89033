"""Whether a quotation agrees with the transcripts: in its words, their sense and their speaker."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from covey.checks.book.languages import Qualifier, languages_of, speech_verbs
from covey.checks.book.quotations import Piece, Quotation, pieces, uninterrupted
from covey.checks.book.sense import REACH, STOP, Dropped, Grammar, items, opposites
from covey.checks.book.speakers import Speakers
from covey.checks.book.transcripts import Passage, Reading, Surroundings, Transcripts
from covey.protocol.book.corrections import Corrections
from covey.translation import later

NOT_SAID = "not in the transcripts"
_NARRATORS_REACH = 5
"""How near the quotation the narrator's own "never" must be, to stand for the speaker's."""


class Sources:
    def __init__(
        self, texts: Mapping[str, str], read_canon: Callable[[], Iterable[str]], corrections: Corrections
    ) -> None:
        self.transcripts = Transcripts(texts, lambda text: corrections.levelled(corrections.apply(text)))
        self._corrections = corrections
        self._texts = texts
        self._read_canon = read_canon

    @cached_property
    def _speakers(self) -> Speakers:
        headings = [line for text in self._texts.values() for line in text[:500].split("\n") if line.startswith("#")]
        return Speakers(
            self.transcripts.labels, [self._corrections.apply(text) for text in (*self._read_canon(), *headings)]
        )

    def names_speaker(self, quotation: Quotation) -> bool:
        return bool(quotation.speaker and self._speakers.meant(quotation.speaker))

    def fault(self, quotation: Quotation) -> str:
        """What is wrong with the quotation, or nothing."""
        if quotation.is_short and not self.names_speaker(quotation):
            return ""
        faults = [
            self._fault(said, quotation) for said in dict.fromkeys((uninterrupted(quotation.text), quotation.text))
        ]
        return _fault_of_all(faults)

    def passages(self, quotation: Quotation) -> list[Passage]:
        """Where each of its pieces was said. Of several places, one where the quotation is true comes first."""
        for said in dict.fromkeys((uninterrupted(quotation.text), quotation.text)):
            parts = pieces(self._corrections.levelled(said))
            found = self.transcripts.find(parts) if parts else None
            if found is None or not found.places:
                continue
            reading, (firsts, *rest) = found
            fair = (at for at in firsts if not self._best_placing(reading, [{at: firsts[at]}, *rest], parts, quotation))
            starts = [next(fair, min(firsts))]
            for places in found.places[:-1]:
                starts.append(places[starts[-1]][0])
            return [reading.passage(at, at + len(piece.words)) for at, piece in zip(starts, parts, strict=True)]
        return []

    def _fault(self, said: str, quotation: Quotation) -> str:
        parts = pieces(self._corrections.levelled(said))
        if not parts:
            return NOT_SAID
        kept = tuple(word for piece in parts for word in piece.words)
        is_scattered = len(parts) > 2 and len(kept) < 2 * len(parts)
        if is_scattered:
            parts = [parts[0]._replace(words=kept)]
        found = self.transcripts.find(parts)
        if found.places:
            return self._best_placing(found.reading, found.places, parts, quotation)
        if is_scattered:
            return later("too little is left between the omissions")
        if len(parts) > 1 and all(self.transcripts.find([piece]).places for piece in parts):
            return later("its parts are out of order or far apart in the transcripts")
        return NOT_SAID

    def _best_placing(
        self, reading: Reading, places: Sequence[Mapping[int, list[int]]], parts: Sequence[Piece], quotation: Quotation
    ) -> str:
        """Nothing if the pieces are true in any of the places where they stand, else the first fault found."""
        meant = self._speakers.meant(quotation.speaker) if quotation.speaker else []
        faults: list[str] = []
        reached: dict[int, list[int]] = {start: [] for start in places[0]}  # each start, and the ends that lead to it
        for n, piece in enumerate(parts):
            is_last = n == len(parts) - 1
            following: dict[int, list[int]] = {}
            for start, earlier_ends in reached.items():
                end = start + len(piece.words)
                around = reading.around(start, end, 2 * REACH)
                grammar = Grammar(languages_of([*around.before, *around.inside, *around.after]))
                if n == 0:
                    fault = _start_fault(grammar, around, piece, quotation)
                else:
                    cuts = (
                        _cut_fault(grammar, reading, earlier, start, parts[n - 1], piece) for earlier in earlier_ends
                    )
                    fault = _fault_of_all(cuts)
                if is_last:
                    fault = fault or _end_fault(grammar, around, piece, quotation)
                if meant:
                    fault = fault or self._speakers.fault(meant, reading.passage(start, end), around.before)
                if fault:
                    faults.append(fault)
                elif is_last:
                    return ""
                else:
                    for next_start in places[n][start]:
                        following.setdefault(next_start, []).append(end)
            reached = following
        return faults[0]


def _fault_of_all(faults: Iterable[str]) -> str:
    """Given the fault of each way to read a quotation: nothing if one way has none, else the first."""
    found = list(faults)
    return found[0] if all(found) else ""


def _start_fault(grammar: Grammar, around: Surroundings, piece: Piece, quotation: Quotation) -> str:
    narrator = items(quotation.before.rpartition("\n\n")[2])[-_NARRATORS_REACH:]
    supplied = [] if speech_verbs(narrator[-1:]) else grammar.before(narrator, around.inside)
    dropped = _not_supplied(grammar.before(around.before, around.inside), supplied)
    return _finding(dropped, later("just before it")) or _opposite(piece.inserted_before, around.before[-2:])


def _end_fault(grammar: Grammar, around: Surroundings, piece: Piece, quotation: Quotation) -> str:
    narrator = items(quotation.after.partition("\n\n")[0])[:_NARRATORS_REACH]
    is_finished = items(quotation.text)[-1:] == [STOP] or speech_verbs(narrator)
    supplied = [] if is_finished else grammar.after(around.inside, narrator)
    dropped = grammar.after(around.inside, around.after)
    if piece.inserted_after:
        dropped += _absences(grammar, around.after[:1])
    dropped = _not_supplied(dropped, supplied)
    return _finding(dropped, later("just after it")) or _opposite(piece.inserted_after, around.after[:2])


def _cut_fault(grammar: Grammar, reading: Reading, start: int, end: int, first: Piece, second: Piece) -> str:
    """What is wrong with leaving out the words from `start` to `end`."""
    if start == end:
        return ""
    left = reading.around(start - len(first.words), start, min(end - start, 2 * REACH))
    right = reading.around(end, end + len(second.words), min(end - start, 2 * REACH))
    dropped = [*grammar.after(left.inside, left.after), *grammar.before(right.before, right.inside)]
    if end - start <= REACH:
        dropped += grammar.in_aside(right.before)
    if not second.after_omission:
        dropped += _absences(grammar, left.after)
    return _finding(dropped, later("between its parts")) or _opposite(second.inserted_before, left.after[:4])


def _absences(grammar: Grammar, replaced: Sequence[str]) -> list[Dropped]:
    """A phrase such as "without a boat" may be cut as a whole, but not replaced."""
    return [dropped for _, dropped in grammar.qualifiers(replaced) if dropped.kind is Qualifier.ABSENCE]


def _not_supplied(dropped: Sequence[Dropped], supplied: Sequence[Dropped]) -> list[Dropped]:
    """A narrator's "she did not hide that" does not stand for the "not" of "I was not happy"."""
    return [
        word
        for word in dropped
        if not any(own.kind is word.kind and (word.embeds or not own.embeds) for own in supplied)
    ]


def _finding(dropped: Sequence[Dropped], where: str) -> str:
    if not dropped:
        return ""
    what = later("negation") if dropped[0].kind in (Qualifier.NEGATION, Qualifier.ABSENCE) else later("limiting word")
    return later(
        "the {what} {where} in the transcripts, `{word}`, is left out", what=what, where=where, word=dropped[0].word
    )


def _opposite(inserted: Sequence[str], replaced: Sequence[str]) -> str:
    word = opposites(inserted, replaced)
    return later("the brackets reverse `{word}` in the transcripts", word=word) if word else ""
