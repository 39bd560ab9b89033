"""The names check: near misses of the canon's names, corrected names, and forbidden names when it is run by hand."""

import os
import sys
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from covey.checks.book import corrected
from covey.checks.book.spellings import Canon
from covey.checks.book.transcripts import said
from covey.checks.changes import Change, Hit, as_text
from covey.checks.forbidden import WORD
from covey.checks.script import Job, main, readable, workspace_config
from covey.checks.searching import introduced
from covey.protocol.book.corrections import CORRECTIONS, Corrections
from covey.protocol.book.polish import stems
from covey.protocol.layout import CONFIG


def _old_forms(job: Job, changes: Sequence[Change], corrections: Corrections) -> Iterator[str]:
    """A role that changes a file brings all of it up to date. The author is held only to what is new."""

    def scan(text: str) -> Iterator[Hit]:
        for form in corrections.old_forms(text):
            old = " ".join(text[form.start : form.end].split())
            if old not in job.settings.names.allow:
                what = f"`{old}` is now `{' '.join(form.right.split())}` ({CORRECTIONS}:{form.correction.line})"
                yield Hit(form.start, form.end, old, what)

    if job.settings.untrusted:
        changes = [replace(change, before=None) for change in changes]
    yield from (f"{place.path}:{place.line}: {place.hit.what}." for place in introduced(changes, scan))


def _near_misses(job: Job, changes: Sequence[Change], corrections: Corrections) -> Iterator[str]:
    settings = job.settings.names
    texts, unreadable = readable(job.evidence(settings.canon))
    yield from unreadable
    canon = Canon({path: corrections.apply(text) for path, text in texts.items()}, settings.allow)
    suspects = introduced(changes, lambda text: canon.scan(corrections.apply(text)))
    if not suspects:
        return
    transcripts = [said(path, as_text(data)) for path, data in job.evidence(job.settings.quotes.sources).items()]
    sources = [corrections.apply(text).lower() for text in (*transcripts, *job.settings.said.values())]
    starts = tuple({place.hit.key[:2] for place in suspects})
    runs = {run for text in sources for run in text.split()}  # each once, so the pattern has little to read
    spoken = {word for word in WORD.findall(" ".join(runs)) if word.startswith(starts)}
    spoken_stems = {stem for word in spoken for stem in stems(word)}
    # A slip in a name's ending has the name's stem, so only that very word in a transcript excuses it.
    misses = [
        place
        for place in suspects
        if place.hit.key not in spoken and not (stems(place.hit.key) & spoken_stems) - canon.stems
    ]
    yield from (f"{place.path}:{place.line}: {place.hit.what}." for place in misses)
    if misses:
        yield f"Use the canon's spelling. Another name belongs in the canon, or under `names.allow` in {CONFIG}."


def wrong_names(job: Job) -> Iterator[str]:
    yield from corrected.faults(job)
    changes = job.changes(job.settings.names.files)
    if changes:
        corrections = corrected.in_force(job)
        yield from _old_forms(job, changes, corrections)
        yield from _near_misses(job, changes, corrections)


def check(job: Job) -> Iterator[str]:
    if job.before:  # covey has looked for forbidden names itself, and keeps the list out of the sandbox
        yield from wrong_names(job)
        return
    from covey.checks.guard import NAMES, Guard

    guard = Guard(workspace_config(job.root), (), os.environ, job.root)
    forbidden = [finding.text for finding in guard.in_changes(job.changes(["*"])) if finding.check == NAMES]
    yield from (guard.redact(text, any_case=True) for text in (*forbidden, *wrong_names(job)))


if __name__ == "__main__":
    sys.exit(main(check, sys.argv[1:]))
