"""The author's search for tasks."""

from covey.protocol.formats.text import fold, words
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import Task
from covey.protocol.turns.turn import Turn

_QUERY_CHARS = 1000
_SHORTEST_PREFIX = 4
"""Fewer letters would fit ids by chance."""


def matches(snapshot: Snapshot, text: str, limit: int, role: str | None = None) -> list[Task]:
    """Those with that id, then those with all the words, then those that have them all in one turn's report."""
    typed = fold(text[:_QUERY_CHARS]).strip()
    wanted = words(typed)
    by_id = [task for task in snapshot.starting(Task, typed) if task.id == typed or len(typed) >= _SHORTEST_PREFIX]
    found = [*by_id, *snapshot.search(Task, wanted, role=role, limit=limit)]
    if len(found) < limit:
        reported = dict.fromkeys(turn.task for turn in snapshot.search(Turn, wanted, role=role, limit=limit))
        found += filter(None, (snapshot.get(Task, id) for id in reported))
    of_role = {task.path: task for task in found if role in (None, fold(task.role))}
    return list(of_role.values())[:limit]
