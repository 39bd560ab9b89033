"""Telling single quotation marks from apostrophes."""

import re
from collections.abc import Iterator

_PARAGRAPH = re.compile(r"(?:[^\n]|\n(?![ \t>]*\n))+")
_SIGN = re.compile(r"(?<![^\W_])['‘’]|['‘’](?![^\W_])|[‚‛›‹]")
"""Between two letters, a sign is always an apostrophe."""
_CLOSERS = {"'": "'’", "‘": "’'", "‛": "’", "‚": "‘’'", "›": "‹", "‹": "›"}
_ELISION = re.compile(
    r"(?:t(?:is|was|were|will|would|ain)|em|n|ne|nen|nem|ner|s|cause|cos|till?|bout|im|er|ere|ave|ad"
    r"|rum|raus|rein|rauf|runter|rüber|naus|nauf|\d\ds?)\b",
    re.IGNORECASE,
)
_CLIPPED = re.compile(r"(?:[sxzß]|in|\b(?:o|an|n|th|ol|wi|hab|ich|is))\Z", re.IGNORECASE)
"""Word endings that take an apostrophe: the boys' boat, goin' home, Hans' Haus."""


def single_marked(prose: str) -> Iterator[tuple[int, int]]:
    """The insides of single quotation marks."""
    if not _SIGN.search(prose):
        return
    for paragraph in _PARAGRAPH.finditer(prose):
        signs = [found.start() for found in _SIGN.finditer(prose, *paragraph.span())]
        done = -1
        for n, position in enumerate(signs):
            if position > done and _opens(prose, position):
                end = _end(prose, position, signs[n + 1 : n + 200], paragraph.end())
                if end:
                    yield position + 1, end
                    done = end


def _opens(prose: str, position: int) -> bool:
    sign = prose[position]
    before = prose[position - 1 : position]
    after = prose[position + 1 : position + 2]
    if sign not in _CLOSERS or before.isalnum() or (before and before in ".,!?…)]" and not after.isalnum()):
        return False
    if sign not in "'‘":  # never an apostrophe
        return bool(after.strip()) or sign == "‹"
    if not (after.isalnum() or (after and after in '[(….*_"“„–—')):
        return False
    elision = _ELISION.match(prose, position + 1)
    # After a colon it is speech that begins with such a word: ‘Er kam nie’, ‘20 of us went’.
    return not elision or prose[max(0, position - 2) : position] == ": " or elision[0] == "Er"


def _end(prose: str, start: int, signs: list[int], paragraph_end: int) -> int | None:
    """Where the quotation ends. A sign that may be an apostrophe ends it only if no surer one does."""
    sign = prose[start]
    is_sentence = prose[start + 1 : start + 2].isupper() or prose[max(0, start - 2) : start] == ": "
    may_run_on = sign != "'" or is_sentence
    doubtful = []
    for position in signs:
        before = prose[position - 1]
        after = prose[position + 1 : position + 3]
        if prose[position] in _CLOSERS[sign] and not after[:1].isalnum() and (before.strip() or sign == "‹"):
            in_running_text = after[:1].isspace() and after[1:].isalnum()
            clipped = _CLIPPED.search(prose[max(0, position - 4) : position])
            if prose[position] not in "'’" or not (clipped and in_running_text):
                return position
            if not is_sentence and len(prose[start:position].split()) <= 2 and sign != "'":  # a scare quote
                return position
            doubtful.append(position)
        elif prose[position] == sign and (doubtful or not may_run_on) and _opens(prose, position):
            break
    if doubtful and is_sentence:
        return doubtful[-1]
    if doubtful and (sign != "'" or prose[doubtful[0] - 1] == "s"):
        return doubtful[0]
    goes_on = prose[paragraph_end : paragraph_end + 10].lstrip(" \n>").startswith(sign)
    introduced = prose[max(0, start - 2) : start] == ": "
    return paragraph_end if is_sentence and (sign != "'" or goes_on or introduced) else None
