"""What an undo has done."""

from covey.operations.undo import Undone
from covey.operations.views.spans import Span, table


def undone(outcome: Undone) -> list[Span]:
    id = outcome.turn.id
    return [
        Span(outcome.turn.summary, "bold"),
        *table([(file.edit.path, file.remarks) for file in outcome.files], "  "),
        Span(f"Done. `covey log {id}` shows the diff, and `covey undo {id}` takes it back."),
    ]
