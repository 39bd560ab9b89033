"""The names check: near misses of the canon's names, and forbidden names when it is run by hand."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import product
from typing import NamedTuple

from covey.checks.book.languages import word_set
from covey.checks.changes import Hit, as_text, introduced, locate
from covey.checks.forbidden import WORD, spelling
from covey.checks.script import Job, main, readable, workspace_config
from covey.protocol.book.polish import stems
from covey.protocol.formats.text import fold
from covey.protocol.layout import CONFIG

_LONG_STEM = 7
"""From this many letters on, a capitalised word one letter away from a name is rarely a name of its own."""
_LONG_OPENING = 9
"""The same for the first word of a sentence, which may be any word."""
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


def _is_capitalised(word: str) -> bool:
    return len(word) >= 4 and word[0].isupper()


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
        self._names: dict[str, dict[str, Name]] = {}
        ordinary = {word for text in texts.values() for word in WORD.findall(text) if word.islower()}
        for path, text in texts.items():
            capitals = [
                Hit(*found.span(), spelling(found[0]), "") for found in WORD.finditer(text) if found[0][0].isupper()
            ]
            for place in locate(path, text, capitals):
                word = place.hit.key
                sure = not _opens_sentence(text, place.hit.start) or bool(_NAME_FOLLOWS.match(text, place.hit.end))
                names = self._names.setdefault(_sound(word)[:1], {})
                lower = word.lower()
                known = names.get(lower)
                if lower not in ordinary and (not known or (sure and not known.sure)):
                    names[lower] = Name(word, f"{path}:{place.line}", sure)
        self._allowed = {stem for name in allow for word in WORD.findall(name.lower()) for stem in stems(word)}
        self._stems = {stem for names in self._names.values() for name in names for stem in stems(name)} | ordinary

    def near(self, word: str, *, opens_sentence: bool) -> Name | None:
        """The canon's name that a word, given in lower case, seems to misspell."""
        names = self._names.get(_sound(word)[:1], {})
        inflected = stems(word) & self._stems and not word.endswith(("sky", "cky"))
        if inflected or word in names or stems(word) & self._allowed or (opens_sentence and len(word) < 5):
            return None
        for lower, name in names.items():
            if len(lower) >= 4 and (name.sure or not opens_sentence) and _misspells(word, lower, opens_sentence):
                return name
        return None


def _misspells(word: str, name: str, opens_sentence: bool) -> bool:
    from rapidfuzz.distance import OSA, Prefix

    if _sound(word) == _sound(name):
        return True
    if (opens_sentence and len(word) < _LONG_OPENING) or OSA.distance(word, name, score_cutoff=5) > 5:
        return False
    for ours, theirs in product(stems(word), stems(name)):
        shortest = min(len(ours), len(theirs))
        if shortest >= 4 and _sound(ours) == _sound(theirs):
            return True
        # A difference in the last letter of a stem makes another word: Marcin, Marcie.
        if shortest >= 4 and Prefix.similarity(ours, theirs) < shortest - 1 and OSA.distance(ours, theirs) == 1:
            swapped = sorted(ours) == sorted(theirs) and (word[-1] == name[-1] or shortest > 5)
            if swapped or shortest >= _LONG_STEM:
                return True
    return False


def near_misses(job: Job) -> Iterator[str]:
    settings = job.settings.names
    changes = job.changes(settings.files)
    if not changes:
        return
    texts, unreadable = readable(job.evidence(settings.canon))
    yield from unreadable
    canon = Canon(texts, (*settings.allow, *_TRANSLATED))
    near = cache(canon.near)

    def scan(text: str) -> Iterable[Hit]:
        ordinary = set(WORD.findall(text))
        for found in WORD.finditer(text):
            word = found[0]
            if not _is_capitalised(word) or word in settings.allow:
                continue
            lower = spelling(word).lower()
            opens = _opens_sentence(text, found.start())
            if opens and lower in ordinary:
                continue
            name = near(lower, opens_sentence=opens)
            if name:
                yield Hit(*found.span(), lower, f"`{word}` looks like `{name.word}` ({name.where})")

    suspects = introduced(changes, scan)
    if suspects:
        sources = [*map(as_text, job.evidence(job.settings.quotes.sources).values()), *job.settings.said.values()]
        starts = tuple({place.hit.key[:2] for place in suspects})
        spoken = {word for text in sources for word in WORD.findall(text.lower()) if word.startswith(starts)}
        spoken_stems = {stem for word in spoken for stem in stems(word)}
        misses = [place for place in suspects if not stems(place.hit.key) & spoken_stems]
        yield from (f"{place.path}:{place.line}: {place.hit.what}." for place in misses)
        if misses:
            yield f"Use the canon's spelling. Another name belongs in the canon, or under `names.allow` in {CONFIG}."


def check(job: Job) -> Iterator[str]:
    if job.before:  # covey has looked for forbidden names itself, and keeps the list out of the sandbox
        yield from near_misses(job)
        return
    from covey.checks.guard import NAMES, Guard

    guard = Guard(workspace_config(job.root), (), os.environ, job.root)
    forbidden = [finding.text for finding in guard.in_changes(job.changes(["*"])) if finding.check == NAMES]
    yield from (guard.redact(text, any_case=True) for text in (*forbidden, *near_misses(job)))


if __name__ == "__main__":
    sys.exit(main(check, sys.argv[1:]))
