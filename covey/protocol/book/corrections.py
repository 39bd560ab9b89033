"""Corrections of names: lines such as `- Wywiałkiewicz → Wywiałkowicz`, and a text as it reads through them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple, Self

from covey.protocol.book.polish import declension, forms
from covey.protocol.book.word_starts import caseless, places, starts_of
from covey.protocol.formats.text import fold, tidy

CORRECTIONS = "kanon/poprawki.md"

_COMMENT = re.compile(r"<!--.*?-->|^```.*?^```", re.DOTALL | re.MULTILINE)
_ARROW = re.compile(r"[-–—=]+ ?>|[→⇒⟶⟹➔➜➝➞➡⮕↦]")
_ITEM = re.compile(r"\s*(?:[-+*•–—]\s|\d+[.)])\s*(?:\[[ xX]\])?")
_REMARK = re.compile(r"[(\[#,;:]|\s[-–—]\s|\.\s")
_LETTERS = re.compile(r"[^\W\d_]+")
_WHOLE_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]+")
_BETWEEN = r"([\s*_'’-]{1,8})"
_DISTINCT = 6
"""From this many letters on, a form is no ordinary word when it loses its capital or its accents."""
_MISHEARD = 0.7
"""Words this much alike are one name, misheard. Less alike, they are a person's old name and new name."""


class Correction(NamedTuple):
    old: str
    new: str
    line: int


class OldForm(NamedTuple):
    start: int
    end: int
    right: str
    """The new name in the same case."""
    correction: Correction


def _parse_line(line: str, number: int) -> list[Correction]:
    """Several old names may share a line, and so may a name that changed twice."""
    first, *later = _ARROW.split(line)
    first = re.sub(r"\([^()]*\)", "", _ITEM.sub("", first, count=1) if _ITEM.match(first) else first)
    olds = [_name(part) for part in re.split("[,;/]", first.rpartition(":")[2])]
    news = [_without_comment(_name(_REMARK.split(part)[0])) for part in later]
    if not news or not all((*olds, *news)):
        return []
    return [Correction(old, news[-1], number) for old in (*olds, *news[:-1]) if old != news[-1]]


def _name(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+(?:['’-][^\W\d_]+)*", text))


def _without_comment(name: str) -> str:
    """A name ends with its last capitalised word."""
    words = name.split()
    while words and words[-1].islower() and not name.islower():
        words.pop()
    return " ".join(words)


def _cases(old: str, new: str) -> dict[str, str]:
    """From each form of the old word, in lower case, to the new word in the same case."""
    old = old.lower()
    lower = new.lower()
    found: dict[str, str] = {}
    for was, now in zip(declension(old).forms, declension(lower).forms, strict=True):
        found.setdefault(was, now)
    possible = sorted(forms(lower))
    for was in forms(old) - found.keys():  # a rarer form gets the one that ends most like it
        found[was] = max(possible, key=lambda now: (_shared_end(was, now), -len(now)))
    if len(old) > 4:  # the English plural and the German genitive
        found.setdefault(old + "s", lower + "s")
    unaccented = {fold(was): now for was, now in found.items() if len(was) >= _DISTINCT}
    return {was: _with_capitals(now, new) for was, now in (unaccented | found).items()}


def _with_capitals(form: str, name: str) -> str:
    return "".join(letter.upper() if name[n : n + 1].isupper() else letter for n, letter in enumerate(form))


def _shared_end(one: str, other: str) -> int:
    return max(n for n in range(len(one) + 1) if other.endswith(one[len(one) - n :]))


class _Rule:
    """One name, of one word or several, to be replaced."""

    def __init__(self, old: str, new: str, correction: Correction) -> None:
        self._correction = correction
        self._old = old
        self._old_words = _LETTERS.findall(old)
        self._new_words = _LETTERS.findall(new)
        self._new_gaps = _LETTERS.split(new)[1:]
        spare = len(self._old_words) - len(self._new_words)
        # The last words are paired. Further new words take their case from the first old one.
        self._sources = [max(0, n + spare) for n in range(len(self._new_words))]
        self._cases = [_cases(self._old_words[n], word) for n, word in zip(self._sources, self._new_words, strict=True)]
        self._starts = starts_of(map(caseless, _cases(self._old_words[0], self._old_words[0])))

    @cached_property
    def _old_pattern(self) -> re.Pattern[str]:
        return _pattern(self._old_words)

    @cached_property
    def _new_pattern(self) -> re.Pattern[str]:
        return _pattern(self._new_words)

    def _matches(self, text: str, searched: str) -> Iterator[re.Match[str]]:
        """As `finditer`, but the slow pattern is tried only where a form's first letters stand."""
        end = 0
        for place in places(searched, self._starts):
            found = self._old_pattern.match(text, place) if place >= end else None
            if found:
                end = found.end()
                yield found

    def find(self, text: str, searched: str) -> Iterator[OldForm]:
        """`searched` is `caseless(text)`."""
        for found in self._matches(text, searched):
            if found[0].islower() and len(found[0]) < _DISTINCT and not self._old.islower():
                continue
            right = self._right(found)
            if right.lower() != found[0].lower() and not self._is_in_new_name(text, found):
                yield OldForm(*found.span(), right, self._correction)

    def levels(self) -> Iterator[tuple[str, str]]:
        """Each form of the new name that `find` never gives, and the one that it gives in its place."""
        for n, cases, word in zip(self._sources, self._cases, self._new_words, strict=True):
            old = declension(self._old_words[n].lower()).own
            given = {cases[was] for was in old}
            for was, now in zip(old, declension(word.lower()).own, strict=True):
                if _with_capitals(now, word) not in given:
                    yield _with_capitals(now, word), cases[was]

    def _is_in_new_name(self, text: str, found: re.Match[str]) -> bool:
        """Anna is part of Anna Maria, and Aleksandra is a form of Aleksander."""
        if len(self._new_words) <= len(self._old_words):
            return _LETTERS.findall(found[0]) == self._new_words
        nearby = self._new_pattern.finditer(text, max(0, found.start() - 100), found.end() + 100)
        return any(new.start() <= found.start() and found.end() <= new.end() for new in nearby)

    def _right(self, found: re.Match[str]) -> str:
        said = found.groups()[::2]
        words = [
            word if word.islower() and len(self._new_words) > 1 else cases.get(said[n].lower(), word)
            for n, cases, word in zip(self._sources, self._cases, self._new_words, strict=True)
        ]
        gaps = [*found.groups()[1::2], ""] if len(said) == len(words) else self._new_gaps
        right = "".join(word + gap for word, gap in zip(words, gaps, strict=True))
        return right.upper() if found[0].isupper() and not self._old.isupper() else right


def _pattern(words: Sequence[str]) -> re.Pattern[str]:
    each = [f"({'|'.join(_cases(word, word))})" for word in words]
    return re.compile(rf"(?<![^\W\d_]){_BETWEEN.join(each)}(?![^\W\d_])", re.IGNORECASE)


def name_words(name: str) -> list[str]:
    return _LETTERS.findall(name)


def find_name(text: str, name: str) -> list[tuple[int, int]]:
    """Where each word of the name first stands in the text, in any of its cases and with its own accents."""
    words = name_words(name.lower())
    for found in _pattern(words).finditer(text):
        if all(said.lower() in forms(word) for said, word in zip(found.groups()[::2], words, strict=True)):
            return [found.span(2 * n + 1) for n in range(len(words))]
    return []


class Corrections:
    def __init__(self, listed: Iterable[Correction] = (), unread: Iterable[int] = ()) -> None:
        self.listed = tuple(listed)
        self.unread = tuple(unread)
        """The numbers of the lines that seem meant as corrections, and are none."""

    @classmethod
    def parse(cls, text: str) -> Self:
        listed = []
        unread = []
        text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), tidy(text))
        for number, line in enumerate(text.split("\n"), 1):
            if line.startswith("#"):
                continue
            found = _parse_line(line, number)
            listed += found
            if not found and (_ARROW.search(line) or _ITEM.match(line)):
                unread.append(number)
        return cls(listed, unread)

    def __bool__(self) -> bool:
        return bool(self.listed)

    def lists(self, correction: Correction) -> bool:
        return any((each.old, each.new) == (correction.old, correction.new) for each in self.listed)

    @cached_property
    def _rules(self) -> list[_Rule]:
        """Longer names come first. A later line replaces one about the same name, or about the one that it restores."""
        standing: dict[str, Correction] = {}
        for correction in self.listed:
            if _restores(correction, standing):
                standing.pop(correction.new.lower(), None)
            standing[correction.old.lower()] = correction
        rules = []
        for correction in sorted(standing.values(), key=lambda each: -len(each.old.split())):
            rules.append(_Rule(correction.old, correction.new, correction))
            old, new = correction.old.split(), correction.new.split()
            if len(old) == len(new) > 1 and _MISHEARD <= SequenceMatcher(None, old[-1], new[-1]).ratio() < 1:
                rules.append(_Rule(old[-1], new[-1], correction))
        return rules

    def apply(self, text: str) -> str:
        """The text with the new names. Every line keeps its number."""
        if not self:
            return text
        searched = caseless(text)
        for _ in self._rules:  # a new name may have been corrected in its turn
            before = text
            for rule in self._rules:
                found = list(rule.find(text, searched))
                if found:
                    text = _replaced(text, found)
                    searched = caseless(text)
            if text == before:
                break
        return text

    def levelled(self, text: str) -> str:
        """The text with one form for all the cases of a new name that the old name does not tell apart.

        Zofii may be Olgi or Oldze, so a quotation is compared with its transcript after both have been levelled.
        """
        pieces = []
        end = 0
        for place in places(text, self._level_starts):
            word = _WHOLE_WORD.match(text, place)
            if word and word[0] in self._levels:
                pieces += [text[end:place], self._levels[word[0]]]
                end = word.end()
        return "".join(pieces) + text[end:]

    @cached_property
    def _levels(self) -> dict[str, str]:
        return {form: level for rule in self._rules for form, level in rule.levels()}

    @cached_property
    def _level_starts(self) -> list[str]:
        return starts_of(self._levels)

    def old_forms(self, text: str) -> list[OldForm]:
        """Where the text holds a name that has been corrected."""
        searched = caseless(text)
        found = [form for rule in self._rules for form in rule.find(text, searched)]
        apart: list[OldForm] = []
        for form in sorted(found, key=lambda form: (form.start, -form.end)):
            if not apart or form.start >= apart[-1].end:
                apart.append(form._replace(right=self.apply(form.right)))
        return apart


def _restores(correction: Correction, standing: dict[str, Correction]) -> bool:
    """Whether earlier corrections lead from its new name to its old one."""
    name = correction.new.lower()
    for _ in standing:
        if name in standing:
            name = standing[name].new.lower()
        if name == correction.old.lower():
            return True
    return False


def _replaced(text: str, found: Iterable[OldForm]) -> str:
    pieces = []
    position = 0
    for form in found:
        lost_lines = text.count("\n", form.start, form.end) - form.right.count("\n")
        pieces += [text[position : form.start], form.right, "\n" * lost_lines]
        position = form.end
    return "".join(pieces) + text[position:]
