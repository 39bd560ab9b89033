"""The questions that roles have asked the author, and which of them a role may close."""

import re
from datetime import datetime

from covey.errors import BadInput
from covey.protocol.formats.text import fold
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import answers
from covey.protocol.tasks.task import Task
from covey.protocol.turns.turn import Turn
from covey.protocol.words import statement as statements
from covey.protocol.words.statement import Statement

_MOST_QUESTIONS = 5


def open_questions(snapshot: Snapshot, role: str | None = None) -> list[Task]:
    """The latest tasks of the role, or of any, whose question awaits the author. The last asked comes first."""
    name = None if role is None else fold(role)
    blocked = snapshot.find(Task, key=f"wait:{AUTHOR}", role=name, newest=True, limit=_MOST_QUESTIONS)
    asked = {turn.seq: task for task in list(blocked) if (turn := snapshot.get(Turn, task.turn))}
    return [asked[seq] for seq in sorted(asked, reverse=True) if answers.question_of(snapshot, asked[seq])]


def was_asked_before(snapshot: Snapshot, task: Task, said: datetime) -> bool:
    turn = snapshot.get(Turn, task.turn)
    return bool(
        turn and turn.ended and answers.question_of(snapshot, task) and turn.ended.replace(microsecond=0) <= said
    )


def closable(snapshot: Snapshot, role: str, task: Task) -> list[Task]:
    """The questions that the role, in a turn on `task`, may close: the author has said something since.

    The lead may close any, and another role its own. Tickets stay apart from all other work.
    """
    questions = open_questions(snapshot, None if role == snapshot.team.lead else role)
    if not questions or statements.tickets_of(snapshot, task):
        return []
    last = next(snapshot.find(Statement, newest=True, limit=1), None)
    return [
        each
        for each in questions
        if last and was_asked_before(snapshot, each, last.created) and not statements.tickets_of(snapshot, each)
    ]


def cited(snapshot: Snapshot, question: Task, text: str) -> Statement | None:
    """The author's words that a role gives, by their id alone, as the answer. Refuses those that cannot be it."""
    id = fold(text).strip(" .`").removeprefix("words ")
    if not (re.fullmatch(r"[a-z]\d[a-z\d]{6}", id) and answers.question_of(snapshot, question)):
        return None
    said = snapshot.get(Statement, id)
    if said is None or said.tickets or not statements.stands(snapshot, said):
        raise BadInput(f"The author has said no words {id}.", "Give the id that your brief shows.")
    if not was_asked_before(snapshot, question, said.created):
        raise BadInput(f"Words {id} were said before task {question.id} asked.", "Leave the question open.")
    return said
