"""The lead's verb for a ban on a name that the author dictates."""

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.protocol.formats.text import one_line
from covey.protocol.snapshot import Draft
from covey.protocol.tasks.task import Task

_WORDS_AROUND = 6
_LONGEST = 160


class Forbid(Verb, frozen=True):
    """Propose banning a name."""

    banned: str

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        with open_turn.workspace.read() as snapshot:
            return snapshot.team.lead == open_turn.role.name

    def perform(self, open_turn: OpenTurn) -> str:
        from covey.engine.book import forbidding
        from covey.protocol.book import bans

        name = forbidding.one_name(self.banned)
        with open_turn.workspace.read() as snapshot:
            ban, said = bans.locate(snapshot, name)
        open_turn.guard.withhold([name])
        before = open_turn.guard.redact(said.body[: ban.words[0].start], any_case=True).split()
        after = open_turn.guard.redact(said.body[ban.words[0].start :], any_case=True).split()
        shown = " ".join([*before[-_WORDS_AROUND:], *after[:_WORDS_AROUND]])
        title = f"Forbid the name in “{one_line(shown, _LONGEST)}”"

        def propose(draft: Draft, task: Task) -> None:
            bans.propose(draft, ban, title, task, open_turn.role.name)

        open_turn.commit(propose, "proposes to forbid a name")
        return "Proposed. The author is asked: do not ask again or wait. Write the name nowhere, not even in a summary."


VERBS = (Forbid,)
