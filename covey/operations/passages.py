"""One passage of a text: who wrote it, where its quotation was said, and an order to change it."""

import tempfile
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from covey.engine.blame import blaming
from covey.engine.blame.blaming import Contribution
from covey.engine.book import quotation_sources
from covey.engine.book.quotation_sources import PlacedQuotation, TracedQuotation
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import author, reading
from covey.operations.reading import CommittedFile
from covey.protocol.blame.credits import Credit
from covey.protocol.formats.text import one_line, quoted
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.tasks.attachments import PASSAGE_FILE
from covey.translation import _


class Authorship(NamedTuple):
    credit: Credit
    written: Contribution
    changed: Contribution | None
    """`None` if nothing has changed its words."""
    restored: Contribution | None


class PassageHistory(NamedTuple):
    paragraphs: list[Authorship]
    is_shallow: bool


_last_blame = lru_cache(maxsize=1)(blaming.blame)
"""A reader asks about one paragraph after another, and a file's past at one commit stays the same."""


def history(workspace: Workspace, file: CommittedFile, first: int, last: int) -> PassageHistory:
    """Of the paragraphs that have a part in these lines."""
    blamed = _last_blame(workspace, file.commit, file.path)
    begun = [credit for credit in blamed.credits if credit.line <= first]
    credits = [*begun[-1:], *(credit for credit in blamed.credits if first < credit.line <= last)]
    made = blamed.contributions
    paragraphs = [
        Authorship(
            credit,
            made[credit.written],
            None if credit.changed == credit.written else made[credit.changed],
            made[credit.restored] if credit.restored else None,
        )
        for credit in credits
    ]
    return PassageHistory(paragraphs, blamed.is_shallow)


def quotations(workspace: Workspace, file: CommittedFile, text: str) -> list[PlacedQuotation]:
    with workspace.read() as snapshot:
        settings = snapshot.team.config.quotes
    return quotation_sources.placed(settings, file.path, text)


def trace(workspace: Workspace, file: CommittedFile, number: int) -> tuple[int, TracedQuotation]:
    """The line of the file's quotation with this number, counted from 1, and its place in today's transcripts."""
    text = reading.require_text(workspace, file)
    found = quotations(workspace, file, text)
    if not 1 <= number <= len(found):
        raise BadInput(_("The text has no such quotation."))
    placed = found[number - 1]
    return text.count("\n", 0, placed.start) + 1, quotation_sources.trace(workspace, file.path, placed.quotation)


def order_change(workspace: Workspace, file: CommittedFile, line: int, passage: str, words: str) -> list[Receipt]:
    """An inbox entry with the passage attached.

    The passage stays out of the entry, because the author's words are evidence: there, a quotation that a role
    invented would pass the quotes check from then on.
    """
    if not words.strip():
        raise BadInput(_("Say what to change."))
    if file.is_folder or not passage.strip():
        raise BadInput(_("Select a passage first."))
    with workspace.read() as snapshot:
        guard = workspace.guard(snapshot.team)
    place = f"{one_line(guard.redact(file.path, any_case=True), 300)}, line {line}"
    with tempfile.TemporaryDirectory(prefix="covey-") as folder:
        attached = Path(folder, PASSAGE_FILE)
        # The order may be to take out a name that has been forbidden since.
        attached.write_text(f"From {place}:\n\n{quoted(guard.redact(passage.strip()))}\n", encoding="utf-8")
        return author.tell(workspace, f"{words.strip()}\n(About the attached passage of {place}.)", attach=[attached])
