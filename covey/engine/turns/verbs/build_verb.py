"""The typesetter's verb."""

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.protocol.book.builds import FORMATS
from covey.protocol.settings.typesetting import FOLDER, LOOK
from covey.protocol.team.permissions import may_write

_MOST_WARNINGS = 40


class Build(Verb, frozen=True):
    """Try building the book."""

    edition: str = ""

    reads_only = True

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        """A role that may write everywhere is not thereby a typesetter."""
        role = open_turn.role
        return any(FOLDER in pattern for pattern in role.writes) and may_write(role, LOOK)

    def perform(self, open_turn: OpenTurn) -> str:
        from io import BytesIO

        from pypdf import PdfReader

        from covey.engine.typesetting.building import typeset

        book = typeset(open_turn.workspace, FORMATS, self.edition, open_turn.work_so_far())
        lines = [f"Built: {', '.join(book.files) or 'nothing'}. The author gets the files with `covey book build`."]
        if "pdf" in book.files:
            lines.append(f"The PDF has {len(PdfReader(BytesIO(book.files['pdf'])).pages)} pages.")
        lines.append(f"In order: {', '.join(book.paths)}")
        lines += [f"No {format}: {error}" for format, error in book.failures.items()]
        lines += book.warnings[:_MOST_WARNINGS] or ["No warnings."]
        if len(book.warnings) > _MOST_WARNINGS:
            lines.append(f"And {len(book.warnings) - _MOST_WARNINGS} more.")
        return open_turn.guard.redact("\n".join(lines))


VERBS = (Build,)
