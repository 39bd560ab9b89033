"""The author's words beyond those that a brief holds: for a role that searches them, and as evidence for checks."""

from covey.protocol.formats.text import fold, words
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import Task
from covey.protocol.words import showing
from covey.protocol.words import statement as statements
from covey.protocol.words.statement import Statement

_RESULTS = 12
_QUERY_WORDS = 20
_STEM = 5


def _may_see(snapshot: Snapshot, statement: Statement, tickets: tuple[str, ...]) -> bool:
    if statement.tickets:
        return any(key in tickets for key in statement.tickets)
    return statements.stands(snapshot, statement)


def recall(snapshot: Snapshot, task: Task, query: str) -> list[str]:
    """The statements that fit the query best. An id, with a number after it, gives that one from that character on."""
    tickets = statements.tickets_of(snapshot, task)
    id, _, start = query.strip(' \n"“”').partition(" ")
    named = snapshot.get(Statement, fold(id))
    if named and _may_see(snapshot, named, tickets):
        return [showing.described(named, start=int(start[:9]) if start.isdecimal() else 0)]
    stems = [word[:_STEM] for word in words(query[:1000]) if len(word) > 2 or word.isdigit()][:_QUERY_WORDS]
    found = [
        statement
        for scope in (*tickets, "")
        for statement in snapshot.search(Statement, stems, every=False, role=scope, limit=_RESULTS)
        if _may_see(snapshot, statement, tickets) and (statement.tickets or not (tickets and statement.task))
    ]
    return [showing.described(statement) for statement in showing.fitting(found, showing.WAITING_CHARS).statements]


def evidence(snapshot: Snapshot) -> dict[str, str]:
    """All that the author has said outside tickets, by its file. A question is a role's text and no evidence."""
    found = list(snapshot.find(Statement, role=""))
    return {statement.path: statement.body for statement in found if statements.stands(snapshot, statement)}
