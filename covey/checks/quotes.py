"""The quotes check: each new quotation must stand in the transcripts, fairly cut and given to the one who said it."""

import sys
from collections.abc import Iterator, Mapping
from functools import cache

from covey.checks.book import authors_words, corrected
from covey.checks.book.fidelity import NOT_SAID, Sources
from covey.checks.book.quotations import Quotation, key, pieces, quotations
from covey.checks.book.unreadable import not_text
from covey.checks.changes import Hit, as_text, whole
from covey.checks.script import Job, main, readable
from covey.checks.searching import introduced
from covey.protocol.layout import CONFIG
from covey.protocol.settings.checks import CHAPTERS, PARATEXT
from covey.protocol.team.permissions import selects

_SHOWN_WORDS = 40
_SHOWN_AROUND = 6
_MAX_EXPLAINED = 60
_REMEDY = (
    "Copy the words exactly, keep those that negate or limit them, and mark an omission as […]. "
    "Set a title in italics and dialogue with dashes. "
    f"The author decides what counts as a quotation, under `quotes:` in {CONFIG}."
)


def check(job: Job) -> Iterator[str]:
    settings = job.settings.quotes
    allowed = {key(text) for text in settings.allow}

    @cache
    def quoted(text: str) -> dict[int, Quotation]:
        found = quotations(text, settings.marks, settings.min_words)
        return {quotation.start: quotation for quotation in found if not allowed or key(quotation.text) not in allowed}

    def in_context(text: str) -> Iterator[Hit]:
        """The narrator's words are part of the key: a change to them can make an old quotation false."""
        for quotation in quoted(text).values():
            context = (quotation.text, quotation.before[-60:], quotation.after[:60], quotation.speaker)
            yield Hit(quotation.start, quotation.end, repr(context), quotation.text)

    changes = job.changes(settings.files)
    _, unreadable = readable({change.path: whole(change.after) for change in changes})
    yield from unreadable
    new = introduced(changes, in_context)
    if not new:
        return
    checked = {change.path: as_text(change.after) for change in changes}
    texts, unreadable = readable(
        {path: data for path, data in job.evidence(settings.sources).items() if path not in checked}
    )
    if _are_plainly_true(job, texts, [quoted(checked[path])[hit.start] for path, _, hit in new]):
        return
    sources = _sources(job, texts | job.settings.said)

    @cache
    def chapters() -> Sources:
        chapter_texts, _ = readable(job.evidence([CHAPTERS]))
        return Sources(chapter_texts, lambda: (), corrected.in_force(job))

    def faulty(text: str) -> Iterator[Hit]:
        for quotation in quoted(text).values():
            why = sources.fault(quotation)
            if why:
                yield Hit(quotation.start, quotation.end, f"{why}: {key(quotation.text)}", why)

    misses = []
    for path, line, hit in introduced(changes, faulty):
        quotation = quoted(checked[path])[hit.start]
        # A blurb may quote the book itself, but not pass its words off as a speaker's.
        may_quote_book = selects([PARATEXT], path) and hit.what == NOT_SAID and not sources.names_speaker(quotation)
        if not may_quote_book or chapters().fault(quotation):
            misses.append((f"{path}:{line}", hit.what, quotation.text))
    for n, (place, why, said) in enumerate(misses):
        yield f"{place}: {why}: „{_short(said)}”"
        margin = 0 if why == NOT_SAID else _SHOWN_AROUND
        passage = sources.transcripts.closest(pieces(said), margin) if n < _MAX_EXPLAINED else None
        if passage:
            yield f"  closest, {passage.path}:{passage.line}: {passage.text}"
    if misses:
        yield from unreadable
        yield from sources.transcripts.problems
        yield from not_text(job.root, job.paths(settings.sources))
        if not texts:
            folders = ", ".join(pattern.lstrip("/") for pattern in settings.sources if not pattern.startswith("!"))
            yield f"There are no committed transcripts in {folders or 'quotes.sources'}."
        yield _REMEDY


def _sources(job: Job, texts: Mapping[str, str]) -> Sources:
    return Sources(
        texts, lambda: map(as_text, job.evidence(job.settings.names.canon).values()), corrected.in_force(job)
    )


def _are_plainly_true(job: Job, transcripts: dict[str, str], new: list[Quotation]) -> bool:
    """A first look with only a few of the author's statements. What it does not settle is judged with all of them."""
    if len(job.settings.said) < authors_words.MANY:
        return False
    sources = _sources(job, transcripts | authors_words.likely_sources(job.settings.said, (each.text for each in new)))
    return all(not sources.fault(each) and (not each.speaker or sources.names_speaker(each)) for each in new)


def _short(text: str) -> str:
    """Whole words only, so that a name or key is either left out or can still be redacted."""
    said = text.split()
    return text if len(said) <= _SHOWN_WORDS else " ".join(said[:_SHOWN_WORDS]) + " …"


if __name__ == "__main__":
    sys.exit(main(check, sys.argv[1:]))
