"""Who speaks in the transcripts, and which of them a name in the book means."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from covey.checks.book.attribution import Attribution
from covey.checks.book.languages import TITLES, speech_verbs, word_set
from covey.checks.book.transcripts import Passage, SpeakerLabel
from covey.protocol.book.polish import forms
from covey.protocol.formats.text import fold
from covey.translation import later

_CAPITALISED = r"[^\W\d_a-ząćęłńóśźżäöü][^\W\d_]+(?:-[^\W\d_]+)?"
_FULL_NAME = re.compile(rf"(?<![.!?] )(?<![\w-]){_CAPITALISED}(?: {_CAPITALISED}){{1,2}}")
_OPENING_NAME = re.compile(rf"(?<=[.!?] ){_CAPITALISED}(?: {_CAPITALISED}){{1,2}}")
"""At the start of a sentence, it is a full name only if its first word is known to be a name."""
_INTERVIEWERS = word_set(
    """interviewer author q question host autor autorka pytanie prowadzący prowadząca redaktor frage interviewerin
    autorin"""
)
_NAMELESS = word_set(
    """speaker unknown interviewee narrator guest a answer date title subject note transcript mówca mówczyni rozmówca
    rozmówczyni osoba odpowiedź o data temat tytuł miejsce uwaga sprecher sprecherin antwort datum thema ort
    mother father mum mom dad grandma grandpa matka ojciec mama tata babcia dziadek ciocia wujek syn córka brat siostra
    żona mąż mutter vater oma opa"""
)
"""Labels that do not say who speaks."""
_THIRD_PERSON = word_set("he she ona er sie")


class KnownPerson(NamedTuple):
    name: tuple[str, ...]
    """In lower case."""
    label: str = ""
    """As the transcripts have it. Somebody who is only in the canon has none."""


def _name(text: str) -> tuple[str, ...]:
    """With the first name first, though a label may have it last: `Sowa, Irena`."""
    text = " ".join(reversed(text.split(",")))
    return tuple(word for word in re.findall(r"[^\W_]+(?:-[^\W_]+)*", text.lower()) if word not in TITLES)


@cache
def _spellings(name: str, inflected: bool) -> set[str]:
    plain = {name, fold(name), *name.split("-")}
    return plain | forms(name) | {name + "s"} if inflected else plain


def _is_form(word: str, name: str, *, inflected: bool) -> bool:
    return word in _spellings(name, inflected)


def _is_label_of(label: tuple[str, ...], name: tuple[str, ...]) -> bool:
    """By the whole name, a part of it, or its initials."""
    initials = "".join(word[0] for word in name)
    if "".join(label) in (initials, initials[:1]):
        return True
    whole = {fold(word) for word in label if len(word) > 1}
    known = set(map(fold, name))
    return bool(whole) and (whole <= known or known <= whole)


class Speakers:
    def __init__(self, labels: Mapping[str, Sequence[SpeakerLabel]], canon: Iterable[str]) -> None:
        """`canon` holds the texts that give people's full names."""
        self._labels = labels
        self.meant = cache(self._meant)
        self._in_file = {path: {label.name for label in found} for path, found in labels.items()}
        every_label = sorted({label for found in self._in_file.values() for label in found})
        known = {_name(label)[:1] for label in every_label}
        text = "\n".join(canon)
        names = set(map(_name, _FULL_NAME.findall(text)))
        names |= {name for name in map(_name, _OPENING_NAME.findall(text)) if name[:1] in known}
        self._full_names = sorted(name for name in names if len(name) > 1 and _NAMELESS.isdisjoint(name))
        self._people = [KnownPerson(name) for name in self._full_names]
        for label in every_label:
            own = _name(label)
            if own and not own[-1].isdigit() and len("".join(own)) > 1:
                longer = [name for name in self._full_names if _is_label_of(own, name)]
                self._people += [KnownPerson(name, label) for name in (own, *longer)]

    def _meant(self, attribution: Attribution) -> list[KnownPerson]:
        """Those whom the name fits best. A surname alone may fit several."""
        for name in (attribution.name, attribution.other_name):
            fits = {person: _fit(name, person, attribution.inflected) for person in self._people}
            best = max(fits.values(), default=0)
            if best:
                return [person for person, fit in fits.items() if fit == best]
        return []

    def fault(self, meant: Sequence[KnownPerson], passage: Passage, earlier_words: Sequence[str]) -> str:
        """What is wrong with giving the passage to one of those people, or nothing."""
        labels = self._labels[passage.path]
        count = bisect_right(labels, passage.line, key=lambda label: label.line)
        if not count:
            return ""
        label = labels[count - 1].name
        speaker = _name(label)
        if not speaker or any(label == person.label or _is_label_of(speaker, person.name) for person in meant):
            return ""
        own_labels = {person.label for person in meant if person.label}
        if own_labels.isdisjoint(self._in_file[passage.path]) and not self._is_somebody_else(speaker, own_labels):
            return ""
        if speaker[0] not in _INTERVIEWERS and _reports(earlier_words, meant):
            return ""
        return later(
            "said by {label} in {path}, not by {other}",
            label=label,
            path=passage.path,
            other=min(own_labels, default=" ".join(meant[0].name).title()),
        )

    def _is_somebody_else(self, speaker: tuple[str, ...], own_labels: set[str]) -> bool:
        """In a file where the person has no label, whether this one cannot be theirs under another name."""
        if own_labels:
            is_named = any(_name(label)[0] not in _NAMELESS | _INTERVIEWERS for label in own_labels)
            return is_named and speaker[0] not in _NAMELESS
        return any(_is_label_of(speaker, name) for name in self._full_names)


def _reports(earlier_words: Sequence[str], meant: Sequence[KnownPerson]) -> bool:
    """Whether the speaker may be passing on what one of those people said: "Marta always said", "he would say"."""
    if not speech_verbs(earlier_words):
        return False
    if not any(person.label for person in meant):
        return True
    if speech_verbs(earlier_words[-3:]) and not _THIRD_PERSON.isdisjoint(earlier_words[-5:]):
        return True
    names = [name for person in meant for name in person.name]
    return any(_is_form(word, name, inflected=True) for word in earlier_words for name in names)


def _fit(name: Sequence[str], person: KnownPerson, inflected: bool) -> int:
    """Above zero if the name may be the person's. A first name tells more than a surname, which a family shares."""
    shared = [n for n, own in enumerate(person.name) if any(_is_form(word, own, inflected=inflected) for word in name)]
    if shared and 0 not in shared and not inflected and forms(person.name[0]).intersection(name):
        return 0  # "powiedział Marcie Nowak"
    if len(name) == 1:
        return 1 if shared else 0
    return sum(3 if n == 0 else 2 for n in shared)
