"""How often the names check errs on real prose: `uv run --with morfeusz2 python -m benchmarks.name_errors FOLDER`.

FOLDER holds Polish novels as UTF-8 text, a paragraph a line. Each gets a canon of its 30 commonest names, in the
nominative. Morfeusz says which words those are and which are their forms, so the check's own grammar has no say.
The check reads a chapter's worth at a time, without transcripts, and each slip is made in its place in the chapter.
Every refusal in the novel as published counts as false, even that of a misprint.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from covey.checks.book.spellings import Canon

NAMES = 30
CHAPTER = re.compile(r".{1,20000}[^\n]*\n?", re.DOTALL)
SLIPS_OF_A_KIND = 20
"""For each novel."""
KINDS = ("dropped", "added", "replaced", "swapped")
LETTERS = "aąbcćdeęfghijklłmnńoóprsśtuwyzźż"
WORD = re.compile(r"[^\W\d_]+")
SUBJECT = re.compile(r"\b(?:[Pp]an|\w+[aeiyąk]ła?) ([A-ZĆŁŚŹŻ]\w+)[.,]")


class Slip(NamedTuple):
    kind: str
    word: str
    start: int
    chapter: str
    """With the slip in it."""


@cache
def _morfeusz() -> Any:
    import morfeusz2

    return morfeusz2.Morfeusz(generate=False)


@cache
def _lemmas(word: str) -> set[str]:
    """Empty for a word that the dictionary lacks."""
    return {lemma.partition(":")[0] for _, _, (_, lemma, tag, *_) in _morfeusz().analyse(word) if tag != "ign"}


def _names(text: str) -> list[str]:
    """A name has a capital inside sentences ten times as often as a small letter, so Róża is one beside a few roses.

    One that the dictionary lacks is taken for a nominative if it follows "pan" or a verb in the past.
    """
    counts = Counter(WORD.findall(text))
    subjects = set(SUBJECT.findall(text))
    inside = Counter(re.findall(r"(?<=[a-ząęółćńśźż] )\w+", text))
    return [
        word
        for word, count in counts.most_common()
        if count > 1 and len(word) >= 4 and word.istitle() and inside[word] > 10 * counts[word.lower()]
        if word in _lemmas(word) or (not _lemmas(word) and word in subjects)
    ][:NAMES]


def _slip(word: str, kind: str, chance: random.Random) -> str:
    at = chance.randrange(len(word))
    letter = chance.choice(LETTERS)
    slips = {
        "dropped": word[:at] + word[at + 1 :],
        "added": word[:at] + letter + word[at:],
        "replaced": word[:at] + letter + word[at + 1 :],
        "swapped": word[:at] + word[at + 1 : at + 2] + word[at] + word[at + 2 :],
    }
    return slips[kind].capitalize()


def _slips(chapters: list[str], names: list[str], chance: random.Random) -> Iterator[Slip]:
    """At any letter of any form, wherever it stands. One that gives another form of a canon's name is no slip."""
    uses: dict[str, list[re.Match[str]]] = {name: [] for name in names}
    for found in (found for chapter in chapters for found in WORD.finditer(chapter)):
        if found[0].istitle():
            for name in ({found[0]} | _lemmas(found[0])) & uses.keys():
                uses[name].append(found)
    for kind in KINDS:
        made = 0
        while made < SLIPS_OF_A_KIND:
            use = chance.choice(uses[chance.choice(names)])
            word = _slip(use[0], kind, chance)
            if word != use[0] and not ({word} | _lemmas(word)) & uses.keys():
                made += 1
                yield Slip(kind, word, use.start(), use.string[: use.start()] + word + use.string[use.end() :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true", help="print the errors")
    arguments = parser.parse_args()
    chance = random.Random(1)
    made: Counter[str] = Counter()
    missed: list[Slip] = []
    refused: Counter[str] = Counter()
    words = 0
    for file in sorted(arguments.folder.glob("*.txt")):
        text = file.read_text(encoding="utf-8")
        names = _names(text)
        if not names:
            continue
        canon = Canon({"kanon/osoby.md": "".join(f"- **{name}**\n" for name in names)}, ())
        words += len(WORD.findall(text))
        chapters = CHAPTER.findall(text)
        refused.update(hit.what for chapter in chapters for hit in canon.scan(chapter))
        for slip in _slips(chapters, names, chance):
            made[slip.kind] += 1
            if not any(hit.start == slip.start for hit in canon.scan(slip.chapter)):
                missed.append(slip)
    if arguments.show:
        print(*(f"{count} {what}" for what, count in refused.most_common()), sep="\n")
        print(*(slip.word for slip in missed))
    for kind in KINDS:
        print(f"Caught, a letter {kind}: {1 - sum(slip.kind == kind for slip in missed) / made[kind]:.1%}")
    print(f"Caught, of all {made.total():,}: {1 - len(missed) / made.total():.1%}")
    print(f"False refusals: {refused.total()} in {words:,} words, {refused.total() / words * 10_000:.2f} per 10,000")


if __name__ == "__main__":
    main()
