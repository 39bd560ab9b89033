"""Reading what was cut from the brief."""

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput
from covey.protocol.formats.text import counted
from covey.protocol.turns import brief_parts, terms


class More(Verb, frozen=True):
    """Read what was cut from your brief."""

    part: str
    page: int = 1

    reads_only = True

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        return bool(open_turn.memo.left_out)

    def perform(self, open_turn: OpenTurn) -> str:
        role = open_turn.role
        left_out = open_turn.memo.left_out
        if self.part not in left_out:
            calls = ", ".join(terms.more(role, name) for name in left_out)
            raise BadInput(f"Nothing was cut from `{self.part[:40]}`.", f"There is {calls}.")
        pages = brief_parts.pages(left_out[self.part])
        if not 1 <= self.page <= len(pages):
            raise BadInput(f"`{self.part}` has {counted(len(pages), 'page')}.")
        text = pages[self.page - 1]
        if self.page == len(pages):
            return text
        return f"{text}\n\n[Page {self.page} of {len(pages)}. Next: {terms.more(role, self.part, self.page + 1)}.]"


VERBS = (More,)
