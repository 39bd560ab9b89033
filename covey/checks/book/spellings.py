"""The canon's names, and the words in a text that seem to misspell them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from covey.checks.book.languages import ENGLISH, GERMAN, POLISH, languages_of, word_set
from covey.checks.book.near_words import NearWords
from covey.checks.changes import Hit, locate
from covey.checks.forbidden import WORD, spelling
from covey.protocol.book.polish import declension, derivatives, family_names, forms, nominatives, stems
from covey.protocol.formats.text import fold

# Frequencies are on the Zipf scale: 3 is once in a million words, and each step is ten times as often.
_RARE = 2.5
"""A word one letter from a name is a slip if it is rarer than this. Otherwise it is another name: Marta, Maria."""
_RARE_OPENING = 2.0
"""The same for the first word of a sentence, which may be any word."""
_USUAL = 3.3
"""The same for a word that sounds like one of the name's other forms: Róży, Rózi."""
_COMMON = 3.7
"""The same for a long word, which is seldom one letter from a name by chance."""
_VERY_COMMON = 4.5
"""The same for a word that sounds like the name."""
_OTHER_NAME = 3.0
"""A rare word is no slip if it is a regular form of a word as common as this: Zofio, of Zofia."""
_LONG = 9
_RARE_FORM_LENGTH = 7
"""From this length on, an unknown word is also compared with a name's rarer forms: Nowolipkach, Staśkowie."""
_OWN_NAME_USES = 3
_BARE_STEM = re.compile(r"[^aąeęioóuy]k\Z")
"""Baśk may be what Baśka is a form of, by the rules alone. Whether such a word is real is left to its frequency."""
_SENTENCE_END = re.compile(r"[.!?…]|\n\s*\n|\n\s*[-+*#>|]")
_CONTEXT = 100
_LANGUAGE_CODES = ((POLISH, "pl"), (ENGLISH, "en"), (GERMAN, "de"))
_NAME_FOLLOWS = re.compile(r"\*\*| [A-ZĆŁŚŹŻ]| *[:(|—–]")
_SENTENCE_START = re.compile(r"(?:\A|[.!?…:|—–„“\"«]|\n[ \t]*(?:\n|[-+*#>]+|\d+[.)]))[\s*_(\[”»]*\Z")
_TITLE = re.compile(r"\b(?:ul|al|pl|dr|prof|ks|św|gen|im|mr|mrs|ms|st)\.\s\Z", re.IGNORECASE)
_TRANSLATED = word_set(
    """afghanistan africa afrika algeria america american amerika andorra argentine athen bahrain bolivia bosnia
    botsuana brazil bulgaria caledonia california canada caucasus cayman colombia congo corsica dominica dominican
    egypt eritrea ethiopia finnland geneva greece greenland grönland guatemala guiana guyana herzegowina holland
    jamaica jamaika jugoslawien kalifornien kasachstan kaukasus kazakhstan kenya korea kosovo libya lithuania
    macao macau madagascar marokko mauritania mayotte mexico monaco mosambik nicaragua niederlande palestine
    paraguay réunion salvador siberia sibirien singapore slovenia solomon syria taiwan tansania thailand tokyo
    trinidad ukraine usbekistan vatican vatikan venezuela vietnam wales wolgograd yemen yugoslavia zürich

    academy admiral cardinal commissar committee congress consul director doctor general institute kommissar
    kommission komitee kongress major marshal museum police professor sergeant territorium territory theater
    theatre"""
)
"""English and German places, then titles and institutions, that are a near miss of the Polish ones."""
_SOUNDS = (
    ("rz", "z"),
    ("ch", "h"),
    ("ck", "k"),
    ("th", "t"),
    ("eph", "ev"),
    ("ph", "f"),
    ("v", "w"),
    ("ca", "ka"),
    ("co", "ko"),
    ("y", "i"),
    ("j", "i"),
)


@cache
def _sound(word: str) -> str:
    """The same for spellings that differ only in accents, doubled letters or letters that sound alike."""
    word = fold(word)
    for spelt, heard in _SOUNDS:
        word = word.replace(spelt, heard)
    return re.sub(r"(.)\1", r"\1", word)


def _opens_sentence(text: str, position: int) -> bool:
    before = text[max(0, position - 12) : position]
    return bool(_SENTENCE_START.search(before)) and not _TITLE.search(before)


class Name(NamedTuple):
    word: str
    where: str
    sure: bool
    """False if the canon has it only at the start of a sentence, where any word is capitalised."""


class Canon:
    def __init__(self, texts: Mapping[str, str], allow: Iterable[str]) -> None:
        self._ordinary = {word for text in texts.values() for word in WORD.findall(text) if word.islower()}
        names: dict[str, Name] = {}
        for path, text in texts.items():
            capitals = [
                Hit(*found.span(), spelling(found[0]), "") for found in WORD.finditer(text) if found[0][0].isupper()
            ]
            for place in locate(path, text, capitals):
                word = place.hit.key
                sure = not _opens_sentence(text, place.hit.start) or bool(_NAME_FOLLOWS.match(text, place.hit.end))
                known = names.get(word.lower())
                if word.lower() not in self._ordinary and (not known or (sure and not known.sure)):
                    names[word.lower()] = Name(word, f"{path}:{place.line}", sure)
        allowed = [*(word for name in allow for word in WORD.findall(name.lower())), *_TRANSLATED]
        self._allowed = {stem for word in allowed for stem in stems(word)}
        self.stems = {stem for name in names for stem in stems(name)}
        self._right = {form for name in names for form in _right_forms(name)}
        self._by_form: dict[str, Name] = {}
        for lower, name in sorted(names.items(), key=lambda item: not item[1].sure):
            if len(lower) >= 4:
                for form in _likely_forms(lower):
                    self._by_form.setdefault(form, name)
        self._by_sound = {_sound(form): name for form, name in reversed(self._by_form.items())}
        self._forms = NearWords(self._by_form)
        self._by_rare_form = {
            form: name for lower, name in names.items() for form in forms(lower) if len(form) >= _RARE_FORM_LENGTH
        }
        self._rare_forms = NearWords(self._by_rare_form)
        self._near = cache(self._nearest)

    def scan(self, text: str) -> Iterator[Hit]:
        suspects = list(self._suspects(text))
        uses = Counter(stem for hit in suspects for stem in stems(hit.key))
        own_names: set[str] = set()
        for hit in suspects:
            repeated = {stem for stem in stems(hit.key) - self.stems if uses[stem] >= _OWN_NAME_USES}
            if repeated - own_names and self._is_told_apart(hit, text):
                own_names |= repeated
        return (hit for hit in suspects if not stems(hit.key) & own_names)

    def _is_told_apart(self, hit: Hit, text: str) -> bool:
        """Whether a repeated word has another first letter (Felcia, Helcia), or shares a sentence with the name.

        Repetition alone proves nothing, since a writer who has a name wrong has it wrong every time.
        """
        name = self._near(hit.key)
        if name is None or _sound(hit.key) in self._by_sound:
            return False
        if _sound(hit.key)[0] != _sound(name.word.lower())[0]:
            return True
        before = _SENTENCE_END.split(text[max(0, hit.start - _CONTEXT) : hit.start])[-1]
        after = _SENTENCE_END.split(text[hit.end : hit.end + _CONTEXT])[0]
        return not _likely_forms(name.word.lower()).isdisjoint(WORD.findall(f"{before} {after}".lower()))

    def _suspects(self, text: str) -> Iterator[Hit]:
        ordinary = set(WORD.findall(text))
        for found in WORD.finditer(text):
            word = found[0]
            if len(word) < 3 or not word[0].isupper():
                continue
            lower = spelling(word).lower()
            name = self._near(lower)
            if name is None:
                continue
            opens = _opens_sentence(text, found.start())
            if not (opens and lower in ordinary) and self._is_slip(lower, name, opens, _languages(text, found.start())):
                yield Hit(*found.span(), lower, f"`{word}` looks like `{name.word}` ({name.where})")

    def _nearest(self, word: str) -> Name | None:
        """The name that a word, given in lower case, sounds like or is one letter from, without being a form of it."""
        if word in self._right or word in self._ordinary or stems(word) & self._allowed:
            return None
        nearest = self._forms.one_letter_from(word)
        name = self._by_sound.get(_sound(word)) or (self._by_form[nearest] if nearest else None)
        if name:
            return name
        nearest = self._rare_forms.one_letter_from(word)
        return self._by_rare_form[nearest] if nearest and not _frequency(word, ["pl"]) else None

    def _is_slip(self, word: str, name: Name, opens_sentence: bool, languages: list[str]) -> bool:
        if opens_sentence and not name.sure and _frequency(name.word, languages) >= _COMMON:
            return False
        frequency = _frequency(word, languages)
        sounds_alike = _sound(word) in self._by_sound
        if frequency and not sounds_alike and stems(word) & self.stems:  # a real word, with a rare ending
            return False
        if not sounds_alike and self._is_form_of_another(word, languages):
            return False
        if opens_sentence:
            return frequency < (_RARE if sounds_alike else _RARE_OPENING)
        if _sound(word) == _sound(name.word):
            return frequency < _VERY_COMMON
        if sounds_alike:
            return frequency < _USUAL
        return frequency < (_COMMON if len(word) >= _LONG else _RARE)

    def _is_form_of_another(self, word: str, languages: list[str]) -> bool:
        if "pl" not in languages or stems(word) & self.stems:
            return False
        others = {first for first in nominatives(word) - {word} if len(first) >= 3}
        return any(_frequency(first, ["pl"]) >= _OTHER_NAME for first in others)


def _languages(text: str, position: int) -> list[str]:
    """The code of the language that is written there, or several if the words do not tell."""
    before = text[max(0, position - _CONTEXT) : position].rpartition("\n\n")[2]
    after = text[position : position + _CONTEXT].partition("\n\n")[0]
    written = languages_of(WORD.findall(f"{before}{after}".lower()))
    return [code for language, code in _LANGUAGE_CODES if language in written]


def _likely_forms(name: str) -> set[str]:
    found = {name} | {form for first in nominatives(name) for form in declension(first).own}
    return found | forms(name) if name.endswith(("ski", "cki", "dzki", "ska", "cka", "dzka")) else found


def _right_forms(name: str) -> set[str]:
    inflected = {form for first in nominatives(name) | family_names(name) for form in forms(first)}
    english = {name + "s", *(form + "s" for form in inflected if form.endswith("ki"))}
    related = {form for form in inflected if not form.endswith("ky")} | english | derivatives(name)
    return {name} | {form for form in related if not _BARE_STEM.search(form)}


def _frequency(word: str, languages: Iterable[str]) -> float:
    """The word list takes 0.2 s to load, so it is asked only about a word that is close to a name."""
    from wordfreq import zipf_frequency

    return max(float(zipf_frequency(word, language)) for language in languages)
