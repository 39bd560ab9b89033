"""The state of the book, and what was queued to bring it up to date."""

import shlex
from datetime import datetime

from covey.operations.book_state import BookUpdate
from covey.operations.views.spans import Span, table, when
from covey.protocol.book import state_text, updating
from covey.protocol.book.state import BookState
from covey.protocol.formats.text import counted, one_line


def overview(book: BookState, now: datetime) -> list[Span]:
    save = f"Your latest changes are not counted. Run `covey save {shlex.join(book.unsaved)}` first."
    unsaved = [Span(save)] if book.unsaved else []
    if not book.chapters:
        return unsaved or [Span('There are no chapters yet. `covey say "Write chapter 1"` orders one.')]
    rows = [["Chapter", "Words", "Changed", *state_text.header(book)]]
    for chapter in book.chapters:
        name = one_line(chapter.path.partition("/")[2], 60)
        rows.append([name, f"{chapter.words:,}", when(chapter.changed, now), *state_text.cells(chapter)])
    words = sum(chapter.words for chapter in book.chapters)
    view = [*table(rows), Span(f"\n{counted(len(book.chapters), 'chapter')}, {counted(words, 'word')}.", "dim")]
    view += [Span(remark) for remark in state_text.remarks(book)]
    view += unsaved
    if updating.is_due(book):
        view.append(Span("`covey book update` has the facts checked and the translations brought up to date."))
    if not book.builds or any(build.changed for build in book.builds):
        view.append(Span("`covey book build` makes the EPUB, the PDF and the Word file."))
    return view


def updated(outcome: BookUpdate) -> list[Span]:
    view = table((chain.id, chain.route, one_line(chain.body.partition("\n")[0], 80)) for chain in outcome.queued)
    if outcome.queued:
        view.append(Span(f"Queued {counted(len(outcome.queued), 'chain')}. `covey dispatch` runs the queue."))
    if outcome.queued_already:
        view.append(Span(f"Queued already: {counted(outcome.queued_already, 'chain')}."))
    if outcome.left_out:
        view.append(Span(f"The queue has no room for {outcome.left_out} more. Run this again when it is through."))
    return view or [Span("Every fact check and translation is up to date.")]
