"""Where a quotation was said. It is found as the quotes check finds it, and shown as the transcript has it."""

import re
from functools import lru_cache
from typing import NamedTuple

from covey.checks.book.fidelity import Sources
from covey.checks.book.quotations import Quotation, key, only_prose, pieces, quotations
from covey.checks.changes import is_binary
from covey.checks.script import readable
from covey.engine.workspace import Workspace
from covey.protocol.book.corrections import CORRECTIONS, Corrections
from covey.protocol.settings.checks import Quotes
from covey.protocol.speech.excerpts import ExcerptLine, excerpt
from covey.protocol.speech.reader import read_any
from covey.protocol.team.permissions import selects
from covey.protocol.words import searching
from covey.store.git import listing
from covey.store.git.blobs import Blob

_WORD = re.compile(r"&#?\w+;|([^\W_]+)")
"""An entity, such as `&nbsp;`, is no word."""
_LEAST_SHARED = 0.5
"""A passage is offered as the nearest only if it has this part of the quotation's words."""

_Texts = tuple[tuple[str, str], ...]


class PlacedQuotation(NamedTuple):
    quotation: Quotation
    start: int
    end: int
    """From its first word to its last, in the text."""


class TracedQuotation(NamedTuple):
    text: str
    fault: str = ""
    """What the quotes check has against it."""
    is_found: bool = False
    """If it is not, `lines` hold the passage that is most like it, or nothing."""
    path: str = ""
    lines: tuple[ExcerptLine, ...] = ()
    is_by_author: bool = False
    """The source is something that the author told the team."""


def placed(settings: Quotes, path: str, text: str) -> list[PlacedQuotation]:
    """The quotations that the check would look at in this file."""
    if not selects(settings.files, path):
        return []
    text = text.replace("\xa0", " ")
    prose = only_prose(text)
    allowed = {key(each) for each in settings.allow}
    found = []
    for quotation in quotations(text, settings.marks, settings.min_words):
        words = [word for word in _WORD.finditer(prose, quotation.start, quotation.end) if word[1]]
        if words and not (allowed and key(quotation.text) in allowed):
            found.append(PlacedQuotation(quotation, words[0].start(), words[-1].end()))
    return found


def trace(workspace: Workspace, path: str, quotation: Quotation) -> TracedQuotation:
    with workspace.read() as snapshot:
        config = snapshot.team.config
        tip = snapshot.commit
        said = searching.evidence(snapshot)
        corrections = (snapshot.read(CORRECTIONS) or b"").decode(errors="replace")
    texts = _texts(workspace, tip, config.quotes.sources) | said
    texts.pop(path, None)
    sources = _sources(tuple(texts.items()), tuple(_texts(workspace, tip, config.names.canon).items()), corrections)
    passages = sources.passages(quotation)
    traced = TracedQuotation(quotation.text, sources.fault(quotation), is_found=bool(passages))
    if not passages:
        parts = pieces(quotation.text)
        nearest = sources.transcripts.closest(parts)
        if nearest is None or not _is_like(key(quotation.text), key(nearest.text)):
            return traced
        passages = [nearest]
    source = passages[0].path
    lines = excerpt(read_any(source, texts[source]).lines, [(passage.line, passage.text) for passage in passages])
    return traced._replace(path=source, lines=tuple(lines), is_by_author=source in said)


def _is_like(quoted: str, said: str) -> bool:
    words = set(quoted.split())
    return len(words & set(said.split())) >= _LEAST_SHARED * len(words)


def _texts(workspace: Workspace, commit: str, patterns: tuple[str, ...]) -> dict[str, str]:
    objects = workspace.store.objects
    entries = listing.selected(objects, commit, patterns)
    files = {path: Blob(objects, entry.oid) for path, entry in entries.items()}
    return readable({path: blob.whole() for path, blob in files.items() if not is_binary(blob, path)})[0]


@lru_cache(maxsize=1)
def _sources(texts: _Texts, canon: _Texts, corrections: str) -> Sources:
    """Indexing the transcripts is the slow part, and a reader looks at one quotation after another."""
    return Sources(dict(texts), lambda: [text for _, text in canon], Corrections.parse(corrections))
