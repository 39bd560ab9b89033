"""Finding the quotations in a chapter, and splitting each at its omissions."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from covey.checks.changes import Hit
from covey.protocol.settings.checks import Mark

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_PLAIN = str.maketrans({**dict.fromkeys("’‘ʼ`´", "'"), **dict.fromkeys("\xad\u200b\u200c\u200d\u2060\ufeff")})
_NEGATIONS = frozenset(("nie", "nigdy", "ani", "bez", "not", "never", "cannot", "nor", "without", "nicht", "kein"))

_NOT_PROSE = re.compile(
    r"\A---\n(?=\w[\w-]*:)(?s:.*?)\n(?:---|\.\.\.)$|^ {0,3}(```|~~~)(?s:.*?)^ {0,3}\1|<!--(?s:(?!<!--).)*?-->"
    r"|`[^`\n]+`(?!\w)|</?[A-Za-z][\w-]*(?:\s+[\w-]+=(?:\"[^\"\n]*\"|'[^'\n]*'))*\s*/?>"
    r"|(?<=\])\([^()\s]*(?: \"[^\"\n]*\")?\)"
    r"|\[\^[^\]\s]{1,40}\]|\{[.#][^}\n]{0,200}\}",
    re.MULTILINE,
)
_SIGN = re.compile(r"[„“”«»\"‟]|,,(?=[\w\[(…])|\n[ \t>]*(?=\n)|\Z")
_CLOSERS = {"„": '”“"', ",,": '”“"', "«": "»", "»": "«", '"': '"”', "“": '”"', "”": "”", "‟": "”"}
_KINDS = {"„": Mark.LOW, ",,": Mark.LOW, "«": Mark.ANGLE, "»": Mark.ANGLE}
_BLOCK = re.compile(r"^ {0,3}>.*\w.*(?:\n(?: {0,3}>.*\w.*|[^\W\d].*))*", re.MULTILINE)
_ATTRIBUTION = re.compile(
    r"(?:\n[ >*_]*(?:[—–―]|--?\s)|(?<=[.!?…])[*_]*\s+(?:[—–―]|--)\s?)[^\n]{0,100}\Z|\s\([^()]{0,100}\)\W*\Z"
)
_SPEAKER = re.compile(r"[ >]*\*\*(?:\w+ ?){1,3}+(?::\*\*|\*\*:)")
_DASHED = re.compile(r"[ >*_]*(?:[—–―]|--|\[!)")
_BREAK = re.compile(
    r"(?P<omission>[\[(]\s*(?:…|\.(?: ?\.){2})\s*[\])]|…|\.(?: ?\.){2})"
    r"|(?<!\w)\[(?P<insertion>[^\[\]]{1,80})\](?!\w)"
)
_MAX_INSERTED_WORDS = 5
_NARRATOR = re.compile(
    r"\s[–—]\s(?:(?:\w+ ){0,2}(?:said|says|added|adds|recall|remember|explain|told|asked)|(?:tak )?(?:mówi|powiedzia|"
    r"opowiada|wspomin|doda[jłw]|tłumacz|wyjaśni|przyzna|zapyta|pyta|odpar|odpowi|ciągn|kontynu|podkreśl|relacjon))"
    r"[^–—]{0,80}\s[–—]\s"
)
"""„Nie mieliśmy nic – mówi Marta – tylko mąkę”."""
_HESITATION = re.compile(r"y{2,}|e{2,}|h?m{3,}|hmm?|u+m{2,}|u+h+m*|erm|um")


class Piece(NamedTuple):
    """Words that must stand together in the source."""

    words: tuple[str, ...]
    after_omission: bool = False
    """Otherwise only an editor's insertion, which may stand for a few words, lies before it."""


def words(text: str) -> list[str]:
    """Words without letter case, punctuation, typography or hesitations. Accents count: they tell words apart."""
    bare = text.rstrip(",.?!")
    if bare.isalpha() and "ʼ" not in bare and unicodedata.is_normalized("NFKC", bare):
        found = [bare.lower()]
    else:
        found = _WORD.findall(unicodedata.normalize("NFKC", text.translate(_PLAIN)).lower())
    return [word for word in found if not _HESITATION.fullmatch(word)]


def is_negation(word: str) -> bool:
    return word in _NEGATIONS or word.endswith("n't")


def pieces(quotation: str) -> list[Piece]:
    found: list[Piece] = []
    position, omitted = 0, False
    text = re.sub(r"\\(?=[\[\]])", "", quotation)
    for gap in [*_BREAK.finditer(text), None]:
        inserted = words(gap["insertion"] or "") if gap else []
        if len(inserted) > _MAX_INSERTED_WORDS or any(map(is_negation, inserted)):
            continue
        if said := words(re.sub(r"[\[\]]", "", text[position : gap.start() if gap else None])):
            found.append(Piece(tuple(said), omitted))
            omitted = False
        if gap:
            position, omitted = gap.end(), omitted or bool(gap["omission"])
    return found


def uninterrupted(quotation: str) -> str:
    """Without the narrator's words between dashes."""
    return _NARRATOR.sub(" ", quotation)


def key(quotation: str) -> str:
    """The same for two spellings of one quotation."""
    return " … ".join(" ".join(piece.words) for piece in pieces(quotation))


def quotations(text: str, marks: Collection[Mark], min_words: int) -> Iterator[Hit]:
    """Each quotation, with its text in `what`."""
    prose = _NOT_PROSE.sub(lambda found: re.sub(".", " ", found[0]), text)
    spans = [(start, end) for start, end, kind in _marked(prose) if kind in marks]
    if Mark.BLOCK in marks:
        spans = _with_blocks(prose, spans)
    for start, end in spans:
        said = " ".join(re.sub(r"(?m)^[ >]+", "", prose[start:end]).split())
        if sum(len(piece.words) for piece in pieces(said)) >= min_words:
            yield Hit(start, end, key(said), said)


def _marked(prose: str) -> Iterator[tuple[int, int, Mark]]:
    """The insides of quotation marks, outer and inner. What is left open ends with its paragraph, or goes on."""
    opened: list[tuple[str, int]] = []
    for found in _SIGN.finditer(prose):
        sign, before, after = found[0], prose[found.start() - 1 : found.start()], prose[found.end() : found.end() + 1]
        if not sign.strip(" \t\n>"):
            goes_on = opened and _closes_later(prose, found.end(), opened[0][0])
            for mark, start in opened:
                yield start, found.start(), _KINDS.get(mark, Mark.STRAIGHT)
            opened = [(opened[0][0], found.end())] if goes_on else []
            continue
        may_open = not before.isalnum() and (sign in "„«" or bool(after.strip()))
        clearly_opens = sign in '"“' and may_open and after.isalnum() and (not before.strip() or before in "([")
        depth = next((n for n in reversed(range(len(opened))) if sign in _CLOSERS[opened[n][0]]), None)
        if depth is not None and not clearly_opens:
            mark, start = opened[depth]
            del opened[depth:]
            yield start, found.start(), _KINDS.get(mark, Mark.STRAIGHT)
        elif may_open and len(opened) < 4 and (sign not in "”»" or after.isalnum() or after in ("[", "…")):
            opened.append((sign, found.end()))


def _closes_later(prose: str, position: int, mark: str) -> bool:
    """Whether the next quotation mark, a few paragraphs on at most, closes `mark` instead of opening another."""
    found = re.compile('[„“”«»"]').search(prose, position, position + 3000)
    return bool(found and found[0] in _CLOSERS[mark] and prose[found.start() - 1].strip(" \n>"))


def _with_blocks(prose: str, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Add each paragraph of a block quote, without the line that names the speaker."""
    blocks = []
    for found in _BLOCK.finditer(prose):
        marked = found[0].lstrip(" >*_").startswith(tuple(_CLOSERS))
        first = found.start() + len(found[0]) - len(found[0].lstrip(" >*_")) + 1
        if not (marked and any(start == first for start, _ in spans)) and not _DASHED.match(found[0]):
            credit = _ATTRIBUTION.search(found[0], max(0, len(found[0]) - 120))
            label = _SPEAKER.match(found[0])
            start = found.start() + (label.end() if label else 0)
            blocks.append((start, found.start() + credit.start() if credit else found.end()))
    return spans + blocks
