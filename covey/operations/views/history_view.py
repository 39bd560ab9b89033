"""The history of a file, and what a turn or a commit changed."""

from collections.abc import Sequence
from datetime import datetime

from covey.operations.log import CommitDetail, FileLog
from covey.operations.views.spans import Span, local, message, table, when
from covey.protocol.formats.text import one_line, printable
from covey.protocol.history.origins import Origin
from covey.store.git.diffs import Difference

_LINE_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_WORD_STYLES = {"same": "", "added": "green", "removed": "red"}


def file_log(found: FileLog, now: datetime) -> list[Span]:
    rows = [
        (
            change.origin.id,
            when(change.origin.when, now),
            change.origin.who,
            change.size(found.path),
            _why(change.origin),
        )
        for change in found.changes
    ]
    more = [message("There are older changes; a higher limit lists them.")] if found.has_more else []
    return [*table(rows), *more] or [message(f"No work on {one_line(found.path)} has landed.")]


def _why(origin: Origin) -> str:
    """The order, and what was made of it."""
    summary = one_line(origin.summary, 70)
    order = one_line(origin.turn.title, 70) if origin.turn else ""
    text = f"{order} → {summary}" if order and order != summary else summary
    return f"{text} (approved)" if origin.is_approved else text


def commit_detail(found: CommitDetail, now: datetime) -> list[Span]:
    origin = found.origin
    heading = f"Commit {origin.id}: {origin.who}, {local(origin.when, now):%Y-%m-%d %H:%M:%S}"
    return [Span(heading, "bold"), Span(f"\n{one_line(origin.summary)}\n"), *differences(found.differences)]


def differences(found: Sequence[Difference]) -> list[Span]:
    view = []
    for difference in found:
        view.append(Span(difference.heading, "bold"))
        for passage in difference.passages:
            view.append(Span(f"{passage.line}:", "cyan", end=""))
            view += [Span(f" {printable(piece.marked)}", _WORD_STYLES[piece.kind], end="") for piece in passage.pieces]
            view.append(Span(""))
        view += [Span(line, _LINE_STYLES.get(line[:1], "")) for line in printable(difference.hunks).splitlines()]
    return view
