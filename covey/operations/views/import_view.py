"""What an import has done, and the conversations that there are to choose from."""

from covey.engine.importing.placing import Arrival, ImportedText
from covey.operations.importing import ImportOutcome
from covey.operations.views.spans import Span, message, table
from covey.protocol.formats.text import counted, printable


def imported(outcome: ImportOutcome) -> list[Span]:
    view = [Span(printable(_line(text))) for text in outcome.texts]
    view += [message(printable(f"Left out: {sentence}")) for sentence in outcome.left_out]
    if outcome.to_choose:
        view += table(
            (chat.id, str(chat.last_day), counted(chat.words, "word"), chat.title) for chat in outcome.to_choose
        )
        view += [
            Span(f"{counted(len(outcome.to_choose), 'conversation')} to choose from; none was imported now.", "bold"),
            Span('Choose with `--match "words of a title"`, `--match ID`, `--since DATE` or `--all`.'),
        ]
    return view


def _line(text: ImportedText) -> str:
    if text.arrival is Arrival.KNOWN:
        return f"{text.source} is already in {text.path}."
    verb = "Imported" if text.arrival is Arrival.NEW else "Added what is new in"
    line = f"{verb} {text.source} to {text.path} ({counted(text.words, 'word')})."
    if text.had_secrets:
        line += " A key or password in it was replaced with [secret]."
    if text.had_names:
        line += " Forbidden names in it were replaced with [name]."
    return line
