"""Finding the quotations in a chapter, and splitting each at its omissions."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from covey.checks.book.attribution import Attribution, attribution, carries_over, is_dialogue_tag, named
from covey.checks.book.languages import languages_of, qualifier
from covey.checks.book.sense import words
from covey.checks.book.single_marks import single_marked
from covey.protocol.settings.checks import Mark
from covey.protocol.speech.verbs import SPEECH_VERB

_NOT_PROSE = re.compile(
    r"\A---\n(?=\w[\w-]*:)(?s:.*?)\n(?:---|\.\.\.)$|^ {0,3}(```|~~~)(?s:.*?)^ {0,3}\1|<!--(?s:(?!<!--).)*?-->"
    r"|`[^`\n]+`(?!\w)|</?[A-Za-z][\w-]*(?:\s+[\w-]+=(?:\"[^\"\n]*\"|'[^'\n]*'))*\s*/?>"
    r"|(?<=\])\([^()\s]*(?: \"[^\"\n]*\")?\)"
    r"|\[\^[^\]\s]{1,40}\]|\{[.#][^}\n]{0,200}\}",
    re.MULTILINE,
)
_SIGN = re.compile(r"[„“”«»\"‟]|,,(?=[\w\[(…])|\n[ \t>]*(?=\n)|\Z")
_CLOSERS = {"„": '”“"', ",,": '”“"', "«": "»", "»": "«", '"': '"”', "“": '”"', "”": "”", "‟": "”"}
_OPENERS = "„“”«»\"‟'‘‚‛›‹"
_CLOSING = "“”«»\"'‘’›‹"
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
_NARRATOR = re.compile(rf"\s[–—]\s((?:\w+ ){{0,2}}(?:{SPEECH_VERB.pattern})\b[^–—]{{0,80}})\s[–—]\s")
"""„Nie mieliśmy nic – mówi Marta – tylko mąkę”."""
_EDITED = re.compile(r"\[[^\[\]]+\]|\((?:…|\.\.\.)\)")
_SPEECH_MAY_START = re.compile(r"(?:\A|[:,.!?\n])\s*\Z")
_SHORTER_IF_ATTRIBUTED = 2
"""Direct speech with a name beside it needs this many words fewer to be no scare quote."""
_CONTEXT = 200
"""How many characters of the narrator's are read on each side."""


class Piece(NamedTuple):
    """Words that must stand together in the source."""

    words: tuple[str, ...]
    after_omission: bool = False
    """False if only an editor's insertion lies before it. That may stand for a few words at most."""
    inserted_before: tuple[str, ...] = ()
    inserted_after: tuple[str, ...] = ()


class _Span(NamedTuple):
    """Where the inside of a pair of quotation marks, or a paragraph of a block quote, is in the text."""

    start: int
    end: int


class _OpenMark(NamedTuple):
    sign: str
    start: int


class Quotation(NamedTuple):
    start: int
    end: int
    text: str
    """Fragments that a dialogue tag splits are joined with an omission."""
    before: str
    after: str
    """The narrator's words on each side."""
    speaker: Attribution | None
    is_short: bool = False
    """It counts only if its speaker is a known person."""


def pieces(quotation: str) -> list[Piece]:
    """Bracketed words that would reverse or limit the sense are not the editor's: they must have been said."""
    found: list[Piece] = []
    position = 0
    omitted = False
    earlier: tuple[str, ...] = ()
    text = re.sub(r"\\(?=[\[\]])", "", quotation)
    for gap in [*_BREAK.finditer(text), None]:
        inserted = tuple(words(gap["insertion"] or "")) if gap else ()
        languages = languages_of(words(text)) if inserted else []
        if len(inserted) > _MAX_INSERTED_WORDS or any(qualifier(word, languages) for word in inserted):
            continue
        end = gap.start() if gap else len(text)
        said = words(re.sub(r"[\[\]]", "", text[position:end]))
        if said:
            found.append(Piece(tuple(said), omitted, earlier, inserted))
            omitted = False
            earlier = ()
        if gap:
            position = gap.end()
            omitted = omitted or bool(gap["omission"])
            earlier = earlier + inserted
    return found


def uninterrupted(quotation: str) -> str:
    """Without the narrator's words between dashes."""
    return _NARRATOR.sub(" ", quotation) if "–" in quotation or "—" in quotation else quotation


def key(quotation: str) -> str:
    """The same for two spellings of one quotation."""
    return " … ".join(" ".join(piece.words) for piece in pieces(quotation))


def only_prose(text: str) -> str:
    """With spaces in the place of code, comments and other markup, so that every word stays where it was."""
    return _NOT_PROSE.sub(lambda found: re.sub(".", " ", found[0]), text)


def quotations(text: str, marks: Collection[Mark], min_words: int) -> Iterator[Quotation]:
    """Each quotation that is long enough, or that brackets or a speaker show to be no scare quote."""
    prose = only_prose(text)
    spans = [_Span(start, end) for start, end, kind in _marked(prose) if kind in marks]
    if Mark.SINGLE in marks:
        spans += [_Span(start, end) for start, end in single_marked(prose)]
    if Mark.BLOCK in marks:
        spans = _with_blocks(prose, spans)
    groups = _joined(prose, _outermost(spans))
    speaker = None
    for n, fragments in enumerate(groups):
        start = fragments[0].start
        end = fragments[-1].end
        previous_end = groups[n - 1][-1].end + 1 if n else 0
        next_start = groups[n + 1][0].start if n + 1 < len(groups) else len(prose)
        before = prose[max(previous_end, start - _CONTEXT) : start].rstrip(_OPENERS)
        after = prose[end : min(next_start, end + _CONTEXT)].lstrip(_CLOSING).rstrip(_OPENERS)
        texts = [" ".join(re.sub(r"(?m)^[ >]+", "", prose[first:last]).split()) for first, last in fragments]
        said = " […] ".join(texts)
        tag = prose[fragments[0].end + 1 : fragments[1].start - 1] if len(fragments) > 1 else after
        carried = speaker if n and carries_over(before) else None
        speaker = _speaker(before, texts[0], tag) or carried
        length = sum(len(piece.words) for piece in pieces(said))
        if length >= min_words or (length and any(map(_EDITED.search, texts))):
            yield Quotation(start, end, said, before, after, speaker)
        elif speaker and length >= max(1, min_words - _SHORTER_IF_ATTRIBUTED) and _is_direct_speech(before, said):
            yield Quotation(start, end, said, before, after, speaker, is_short=True)


def _is_direct_speech(before: str, said: str) -> bool:
    return said[0].isupper() and bool(_SPEECH_MAY_START.search(before))


def _speaker(before: str, said: str, after: str) -> Attribution | None:
    narrator = _NARRATOR.search(said) if uninterrupted(said) != said else None
    if narrator:
        return attribution(before, "", f", {narrator[1]}")
    credit = named(after.lstrip(" \n>")) if re.match(r"[\s>]*\n[ >*_]*(?:[—–―]|--?\s)", after) else None
    in_block = re.search(r"(?m)^ {0,3}>[^\n]*\Z", before) or not before.rpartition("\n")[2]
    return attribution(before, said, after) or (credit if in_block else None)


def _outermost(spans: list[_Span]) -> list[_Span]:
    """A quotation inside another is checked as part of it."""
    found: list[_Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not found or span.end > found[-1].end:
            found.append(span)
    return found


def _joined(prose: str, spans: list[_Span]) -> list[list[_Span]]:
    """The fragments of each quotation: “I was,” she said, “happy there.”"""
    groups: list[list[_Span]] = []
    for span in spans:
        previous = groups[-1][-1] if groups else None
        between = prose[previous.end + 1 : span.start].rstrip(_OPENERS) if previous else ""
        if prose[span.start : span.start + 1].islower():  # the sentence goes on, however the tag ends
            between = re.sub(r"[.:](?=[\s–—]*\Z)", ",", between[:_CONTEXT])
        elif previous and prose[previous.end - 1] == ".":
            between = ""
        if 0 < len(between) < _CONTEXT and is_dialogue_tag(between):
            groups[-1].append(span)
        else:
            groups.append([span])
    return groups


def _marked(prose: str) -> Iterator[tuple[int, int, Mark]]:
    """The insides of quotation marks, outer and inner. What is left open ends with its paragraph, or goes on."""
    opened: list[_OpenMark] = []
    for found in _SIGN.finditer(prose):
        sign = found[0]
        before = prose[found.start() - 1 : found.start()]
        after = prose[found.end() : found.end() + 1]
        if not sign.strip(" \t\n>"):
            goes_on = bool(opened) and _closes_later(prose, found.end(), opened[0].sign)
            for mark, start in opened:
                yield start, found.start(), _KINDS.get(mark, Mark.STRAIGHT)
            opened = [_OpenMark(opened[0].sign, found.end())] if goes_on else []
            continue
        may_open = not before.isalnum() and (sign in "„«" or bool(after.strip()))
        clearly_opens = sign in '"“' and may_open and after.isalnum() and (not before.strip() or before in "([")
        depth = next((n for n in reversed(range(len(opened))) if sign in _CLOSERS[opened[n].sign]), None)
        if depth is not None and not clearly_opens:
            mark, start = opened[depth]
            del opened[depth:]
            yield start, found.start(), _KINDS.get(mark, Mark.STRAIGHT)
        elif may_open and len(opened) < 4 and (sign not in "”»" or after.isalnum() or after in ("[", "…")):
            opened.append(_OpenMark(sign, found.end()))


def _closes_later(prose: str, position: int, mark: str) -> bool:
    """Whether the next quotation mark, a few paragraphs on at most, closes `mark` instead of opening another."""
    found = re.compile('[„“”«»"]').search(prose, position, position + 3000)
    return bool(found and found[0] in _CLOSERS[mark] and prose[found.start() - 1].strip(" \n>"))


def _with_blocks(prose: str, spans: list[_Span]) -> list[_Span]:
    """Add each paragraph of a block quote, without the line that names the speaker."""
    blocks = []
    for found in _BLOCK.finditer(prose):
        marked = found[0].lstrip(" >*_").startswith((*_CLOSERS, *_OPENERS))
        first = found.start() + len(found[0]) - len(found[0].lstrip(" >*_")) + 1
        if not (marked and any(start == first for start, _ in spans)) and not _DASHED.match(found[0]):
            credit = _ATTRIBUTION.search(found[0], max(0, len(found[0]) - 120))
            label = _SPEAKER.match(found[0])
            start = found.start() + (label.end() if label else 0)
            blocks.append(_Span(start, found.start() + credit.start() if credit else found.end()))
    return spans + blocks
