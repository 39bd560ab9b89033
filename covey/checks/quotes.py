"""The quotes check: each new quotation must stand in the transcripts."""

import re
import sys
from collections.abc import Iterator

from covey.checks.changes import Hit, as_text, introduced
from covey.checks.quotations import is_negation, key, pieces, quotations, uninterrupted, words
from covey.checks.script import Job, main, readable
from covey.checks.transcripts import Transcripts
from covey.protocol.layout import CONFIG

_SHOWN_WORDS = 40
_MAX_EXPLAINED = 60
_REMEDY = (
    "Copy the words exactly, and mark an omission as […]. Set a title in italics and dialogue with dashes. "
    f"The author decides what counts as a quotation, under `quotes:` in {CONFIG}."
)


def check(job: Job) -> Iterator[str]:
    settings = job.settings.quotes
    allowed = {key(text) for text in settings.allow}

    def scan(text: str) -> list[Hit]:
        return [hit for hit in quotations(text, settings.marks, settings.min_words) if hit.key not in allowed]

    changes = job.changes(settings.files)
    _, unreadable = readable({change.path: change.after or b"" for change in changes})
    yield from unreadable
    if not (new := introduced(changes, scan)):
        return
    checked = {change.path: as_text(change.after) for change in changes}
    texts, unreadable = readable(
        {path: data for path, data in job.evidence(settings.sources).items() if path not in checked}
    )
    transcripts = Transcripts(texts)
    misses = [(place, why) for place in new if (why := _fault(place.hit, checked[place.path], transcripts))]
    for n, (place, why) in enumerate(misses):
        yield f"{place.path}:{place.line}: {why}: „{_short(place.hit.what)}”"
        if n < _MAX_EXPLAINED and (passage := transcripts.closest(pieces(place.hit.what))):
            yield f"  closest, {passage.path}:{passage.line}: {passage.text}"
    if misses:
        yield from unreadable
        if not texts:
            sources = ", ".join(pattern.lstrip("/") for pattern in settings.sources if not pattern.startswith("!"))
            yield f"There are no committed transcripts in {sources or 'quotes.sources'}."
        yield _REMEDY


def _fault(hit: Hit, text: str, transcripts: Transcripts) -> str:
    clause = re.split(r"[.:!?]|\n\n", text[max(0, hit.start - 60) : hit.start])[-1]
    # A fragment is part of the narrator's sentence; anything else claims to be a statement of its own.
    whole = not hit.what.lstrip("*_")[:1].islower() and not any(map(is_negation, words(clause)))
    faults = (_mismatch(said, transcripts, whole) for said in dict.fromkeys((hit.what, uninterrupted(hit.what))))
    return min(faults, key=bool)


def _mismatch(quotation: str, transcripts: Transcripts, whole: bool) -> str:
    if not (parts := pieces(quotation)):
        return "not in the transcripts"
    said = tuple(word for piece in parts for word in piece.words)
    scraps = len(parts) > 2 and len(said) < 2 * len(parts)
    if transcripts.holds([parts[0]._replace(words=said)] if scraps else parts, whole=whole):
        return ""
    if scraps:
        return "too little is left between the omissions"
    if transcripts.holds(parts):
        return "the negation just before it in the transcripts is left out"
    if len(parts) > 1 and all(transcripts.holds([piece]) for piece in parts):
        return "its parts are out of order or far apart in the transcripts, or a negation is left out"
    return "not in the transcripts"


def _short(text: str) -> str:
    """Whole words only, so that a name or key is either left out or can still be redacted."""
    said = text.split()
    return text if len(said) <= _SHOWN_WORDS else " ".join(said[:_SHOWN_WORDS]) + " …"


if __name__ == "__main__":
    sys.exit(main(check, sys.argv[1:]))
