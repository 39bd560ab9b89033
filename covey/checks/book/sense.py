"""Which of the words that a quotation leaves out would reverse or limit what it keeps.

Text comes as `items`: its words, with COMMA or STOP where a clause or a sentence ends.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from covey.checks.book.languages import (
    ABBREVIATIONS,
    GERMAN,
    PRONOUNS,
    Language,
    Qualifier,
    qualifier,
    word_set,
)

COMMA = ","
STOP = "."
REACH = 12
"""How many words away a qualifier still counts, where no punctuation ends its clause sooner."""

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_PLAIN = str.maketrans({**dict.fromkeys("’‘ʼ`´", "'"), **dict.fromkeys("\xad\u200b\u200c\u200d\u2060\ufeff")})
_HESITATION = re.compile(r"y{2,}|e{2,}|h?m{3,}|hmm?|u+m{2,}|u+h+m*|erm|um|ä+h+m*")
_PUNCTUATION = re.compile(r"(\.{2,}|…|(?<!\d)[.,:]|[.,:](?!\d)|[;!?–—]|--+|^-$)")
_FILLERS = {
    *("", "you know", "i mean", "like", "well", "ever", "really", "honestly", "frankly", "in fact", "you see"),
    *("wiesz", "wie pan", "wie pani", "proszę pana", "proszę pani", "no", "znaczy", "prawda", "naprawdę"),
    *("also", "weißt du", "wissen sie", "ehrlich gesagt", "na ja"),
}
_IDIOMS = {
    *("not only", "not just", "nie tylko", "nicht nur", "nicht bloß", "no doubt", "no wonder", "no matter"),
    *("a few", "even if", "nawet jeśli", "nawet gdyby", "auch wenn", "selbst wenn", "nicht wahr", "mało tego"),
}
"""They hold a qualifier and take nothing away."""
_TWO_WORDS = {
    **dict.fromkeys(("o ile", "chyba że", "sei denn", "provided that", "long as"), Qualifier.CONDITION),
    **dict.fromkeys(("failed to", "far from", "anything but", "alles andere", "daleko od"), Qualifier.NEGATION),
    **dict.fromkeys(("all but", "nothing but", "o mało", "o włos"), Qualifier.LIMIT),
    **dict.fromkeys(("very little", "too little", "so little", "sehr wenig", "zu wenig"), Qualifier.LIMIT),
    "as though": Qualifier.DOUBT,
}
_TIME_CLAUSE = word_set("when while until since gdy kiedy")
_EMPHATIC = word_set("nigdy przenigdy nigdzie ani bynajmniej żaden żadna żadne żadnego żadnej żadnych żadnym żadną")
"""Beside a "nie" that is kept, these only strengthen it."""
_ARTICLES = word_set("a an the any of much jakiegokolwiek ein eine einen jede jeden")
_BUT = word_set("but though ale lecz choć chociaż aber jedoch doch allerdings")
_NEGATING_PREFIXES = ("nie", "un", "in", "im", "dis", "non", "bez")


class Dropped(NamedTuple):
    word: str
    kind: Qualifier
    embeds: bool = False
    """It reaches the quotation through a "that": "I don't think that"."""


def words(text: str) -> list[str]:
    """Words without letter case, punctuation, typography or hesitations. Accents count: they tell words apart."""
    bare = text.rstrip(",.?!")
    if bare.isalpha() and "ʼ" not in bare and unicodedata.is_normalized("NFKC", bare):
        found = [bare.lower()]
    else:
        found = _WORD.findall(unicodedata.normalize("NFKC", text.translate(_PLAIN)).lower())
    return [word for word in found if not _HESITATION.fullmatch(word)]


def items(text: str) -> list[str]:
    return [item for token in text.split() for item in _token_items(token)]


@lru_cache(maxsize=50_000)
def _token_items(token: str) -> list[str]:
    found: list[str] = []
    for n, part in enumerate(_PUNCTUATION.split(token)):
        if n % 2 == 0:
            found += words(part)
        elif part == "…" or part.startswith(".."):
            found += [COMMA, COMMA]  # a pause, like a hesitation between commas
        elif part not in ".;!?":
            found.append(COMMA)
        elif not (part == "." and found and found[-1] in ABBREVIATIONS):
            found.append(STOP)
    return found


def _clauses(sentence: Sequence[str]) -> list[list[str]]:
    found: list[list[str]] = [[]]
    for item in sentence:
        if item == COMMA:
            found.append([])
        else:
            found[-1].append(item)
    return found


def _last_sentence(text: Sequence[str]) -> Sequence[str]:
    stops = [n for n, item in enumerate(text) if item == STOP]
    return text[stops[-1] + 1 :] if stops else text


def _first_sentence(text: Sequence[str]) -> Sequence[str]:
    return text[: text.index(STOP)] if STOP in text else text


def opposites(inserted: Sequence[str], replaced: Sequence[str]) -> str:
    """The replaced word that an inserted one contradicts by a prefix, as "happy" does "unhappy", if there is one."""
    for old in replaced:
        for new in inserted:
            short, long = sorted((old, new), key=len)
            if len(short) > 3 and any(long == prefix + short for prefix in _NEGATING_PREFIXES):
                return old
    return ""


class Grammar:
    """The rules, for a passage in one of the given languages."""

    def __init__(self, languages: Sequence[Language]) -> None:
        self._languages = languages
        self._conjunctions = {word for language in languages for word in language.conjunctions}
        if len(languages) > 1:
            self._conjunctions -= {"i", "a"}  # they may be English
        self._subordinators = {word for language in languages for word in language.subordinators}

    def qualifiers(self, clause: Sequence[str]) -> Iterator[tuple[int, Dropped]]:
        for n, word in enumerate(clause):
            with_next = " ".join(clause[n : n + 2])
            with_previous = " ".join(clause[max(0, n - 1) : n + 1])
            kind = _TWO_WORDS.get(with_next) or qualifier(word, self._languages)
            if kind and with_next not in _IDIOMS and with_previous not in _IDIOMS:
                yield n, Dropped(with_next if with_next in _TWO_WORDS else word, kind)

    def before(self, left_out: Sequence[str], kept: Sequence[str]) -> list[Dropped]:
        """The qualifiers that govern `kept` from before it."""
        *earlier, clause = _clauses(_last_sentence(left_out))
        is_question = clause[:1] == ["czy"]  # elsewhere in a clause it means "or"
        while earlier and self._goes_on(earlier, [*clause, *kept]):
            first_word = [*clause, *kept][0]
            if first_word not in self._subordinators and first_word != "ever":
                earlier.pop()  # the aside that interrupts the clause
            clause = [*earlier.pop(), *clause]
        clause = clause[-REACH:]
        opened = [
            n
            for n, word in enumerate([*clause, *kept[:1]])
            if (word in self._conjunctions or word in _TIME_CLAUSE)
            and " ".join(clause[n - 1 : n + 1]) not in _TWO_WORDS
        ]
        start = opened[-1] + 1 if opened else 0
        found = []
        for n, dropped in self.qualifiers(clause):
            if dropped.kind is Qualifier.ABSENCE and not _ARTICLES.issuperset(clause[n + 1 :]):
                continue
            if n >= start or (dropped.kind is Qualifier.CONDITION and n == 0):
                embeds = not self._subordinators.isdisjoint([*clause[n:], *kept[:1]])
                found.append(dropped._replace(embeds=embeds))
        if is_question and not opened:
            found.append(Dropped("czy", Qualifier.DOUBT))
        if earlier and not opened:
            found += self._from_adjacent_clause(earlier[-1], opening=3)
        return _unless_still_negated(found, _clauses(_first_sentence(kept))[0])

    def after(self, kept: Sequence[str], left_out: Sequence[str]) -> list[Dropped]:
        """The qualifiers that govern `kept` from after it."""
        clause, *later = _clauses(_first_sentence(left_out))
        while len(later) > 1 and self._resumes(later[0], later[1]):
            clause = [*clause, *later[1]]
            later = later[2:]
        clause = clause[:REACH]
        ends = [n for n, word in enumerate(clause) if word in self._conjunctions or word in self._subordinators]
        end = ends[0] if ends else len(clause)
        found = [dropped for n, dropped in self.qualifiers(clause) if n < end and dropped.kind is not Qualifier.ABSENCE]
        following = clause[end:] or (later[0] if later else [])
        if following and following[0] in _BUT:
            found += [dropped for n, dropped in self.qualifiers(following[:3]) if n == 1 and _restricts(dropped)]
        elif not ends:
            found += self._from_adjacent_clause(following, opening=1)
        return _unless_still_negated(found, _clauses(_last_sentence(kept))[-1])

    def in_aside(self, left_out: Sequence[str]) -> list[Dropped]:
        """The qualifiers of a short aside that is cut from the middle of a sentence: "I was, never once, happy"."""
        if STOP in left_out:
            return []
        asides = [clause for clause in _clauses(left_out) if 1 < len(clause) <= 3]
        found = [dropped for clause in asides for n, dropped in self.qualifiers(clause) if n == 0]
        return [dropped for dropped in found if dropped.kind is not Qualifier.ABSENCE and COMMA in left_out]

    def _from_adjacent_clause(self, clause: Sequence[str], opening: int) -> list[Dropped]:
        """A condition among a clause's opening words governs the clause beside it. So does a lone "perhaps"."""
        return [
            dropped
            for n, dropped in self.qualifiers(clause)
            if (dropped.kind is Qualifier.CONDITION and (n < opening or (n == 1 and qualifier(clause[0]))))
            or (dropped.kind in (Qualifier.DOUBT, Qualifier.LIMIT) and len(clause) == 1)
        ]

    def _goes_on(self, earlier: Sequence[Sequence[str]], clause: Sequence[str]) -> bool:
        """Whether a clause carries on from before its comma: after "Nie sądzę," or after "I never, you know,"."""
        if clause and (clause[0] in self._subordinators or clause[0] == "ever"):
            return clause[0] not in ("who", "which", "where", *_TIME_CLAUSE)
        if len(earlier) < 2 or not clause or clause[0].partition("'")[0] in PRONOUNS:
            return False
        interrupted, aside = earlier[-2:]
        if len(interrupted) < 2:  # "No, well, …" is an answer, but "Never, ever, …" is not
            return bool(interrupted) and interrupted[0] in ("never", "nigdy", "niemals", "nobody", "nikt", "niemand")
        hangs = qualifier(interrupted[-1], self._languages) is not None
        return " ".join(aside) in _FILLERS or (hangs and len(aside) <= 4)

    def _resumes(self, aside: Sequence[str], clause: Sequence[str]) -> bool:
        """Whether a clause ends after an aside, with a qualifier: "Ich kannte den Mann, der dort wohnte, nicht"."""
        if not any(n < 2 for n, _ in self.qualifiers(clause)) or clause[0] in PRONOUNS:
            return False
        if GERMAN in self._languages and len(clause) <= 3:
            return True
        return " ".join(aside) in _FILLERS and clause not in (["nie"], ["no"])


def _restricts(dropped: Dropped) -> bool:
    """After a "but": "but only for a year" limits what came before, while "but I never left" does not."""
    return dropped.word in ("only", "not", "tylko", "jedynie", "nur", "nicht")


def _unless_still_negated(found: list[Dropped], kept: Sequence[str]) -> list[Dropped]:
    if "nie" not in kept:
        return found
    return [dropped for dropped in found if dropped.word not in _EMPHATIC]
