"""What forbidding a name has done."""

from covey.engine.book.forbidding import AddedName
from covey.operations.views.spans import Span


def forbidden(added: AddedName) -> list[Span]:
    first = f"Forbidden. The list is {added.file}, and is never committed." if added.is_new else "Forbidden already."
    spans = [Span(first, "bold")]
    if added.nominative:
        spans.append(Span(f"That seems to be a form of {added.nominative}, which is on the list too."))
    if added.was_missing:
        spans.append(Span("This machine had no copy of the list, so it holds only this name. Add the others too."))
    elif added.has_remote and added.is_new:
        spans.append(Span("Copy the list to each other machine of the team. Until then, those run no turns."))
    if not added.places:
        return [*spans, Span("None of your committed files holds the name.")]
    return [
        *spans,
        Span("It stands already in:"),
        *(Span(f"  {place}") for place in added.places),
        Span("Nothing was removed, and earlier versions stay in the history."),
        Span("Ask the team to rewrite its own files. Your sources are for you to edit."),
    ]
