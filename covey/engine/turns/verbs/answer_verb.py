"""The verb for a question that the author has answered without naming its task."""

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput
from covey.protocol.inbox import offers, questions
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import Task


class Answer(Verb, frozen=True):
    """Close a task's open question with the id of the author's words that answer it."""

    task: str
    words: str

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        with open_turn.workspace.read() as snapshot:
            return bool(questions.closable(snapshot, open_turn.role.name, open_turn.task))

    def perform(self, open_turn: OpenTurn) -> str:
        role = open_turn.role.name

        def close(draft: Draft, task: Task) -> None:
            question = backlog.lookup(draft, self.task)
            if question not in questions.closable(draft, role, task):
                raise BadInput(f"Task {question.id} has no open question that {role} can close.")
            offers.close(draft, question, self.words, role)

        open_turn.commit(close, "closes a question with the author's words")
        return "That task has the answer and goes on."


VERBS = (Answer,)
