"""Which column a task stands in. Columns only sort: the six states decide what runs."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol import backlog
from covey.protocol.settings.board import Board, Column, column_key
from covey.protocol.snapshot import Snapshot
from covey.protocol.task import UNFINISHED, State, Task
from covey.protocol.text import one_line, suggest
from covey.protocol.turn import Turn

NAMES = {
    State.OPEN: "To do",
    State.IN_PROGRESS: "In progress",
    State.BLOCKED: "Waiting",
    State.DONE: "Done",
    State.FAILED: "Failed",
    State.CANCELLED: "Cancelled",
}
_BY_NAME = {column_key(name): state for state in State for name in (state, NAMES[state])}
_KEY = "column:"
_RECENT_TURNS = 100


class Card(Struct, frozen=True):
    id: str
    title: str
    role: str
    state: State
    priority: int
    wait: str
    reason: str


class Stack(Struct, frozen=True):
    """A column with the first of its tasks."""

    name: str
    states: tuple[State, ...]
    count: int
    tasks: list[Card]


def columns(board: Board) -> list[Column]:
    """The configured columns, and one more for each state that they leave out, so that no task is hidden."""
    own = [
        replace(column, state=(state,))
        if not column.state and (state := _BY_NAME.get(column_key(column.name)))
        else column
        for column in board.columns
    ]
    taken = {column_key(column.name) for column in own}
    added = [
        Column(name=f"{name} ({state})" if column_key(name) in taken else name, state=(state,))
        for state, name in NAMES.items()
        if not any(state in column.state for column in own)
    ]
    early = [column for column in added if column.state[0] in UNFINISHED]
    return [*early, *own, *added[len(early) :]]


def named(among: Sequence[Column], typed: str) -> Column:
    """A column by its name, or the first that holds the state of that name."""
    key, names = column_key(typed), [column.name for column in among]
    found = [column for column in among if column_key(column.name) == key]
    found += [column for column in among if _BY_NAME.get(key) in column.state]
    if not found:
        hint = suggest(typed, names) or f"The columns are: {', '.join(names)}."
        raise BadInput(f"There is no column `{one_line(typed, 40)}`.", hint)
    return found[0]


def column_of(among: Sequence[Column], state: State, moved_to: str = "") -> Column:
    """Where a task was moved to, while that column exists and takes its state; else its state's first column."""
    key = column_key(moved_to)
    chosen = (column for column in among if key and column_key(column.name) == key and column.takes(state))
    return next(chosen, None) or next(column for column in among if state in column.state)


def stacks(snapshot: Snapshot, limit: int, role: str | None = None, only: str = "") -> list[Stack]:
    """Unfinished tasks come in the order in which they would run, then ended ones, the latest first."""
    among = columns(snapshot.team.config.board)
    moved = [
        (name, state, count)
        for name in _moved_to(snapshot)
        for state in State
        if (count := snapshot.count(Task, key=_KEY + name, state=state, role=role))
    ]
    turns = list(snapshot.find(Turn, role=role, newest=True, limit=_RECENT_TURNS))
    latest = {turn.task: turn.seq for turn in reversed(turns)}
    worked_on = [task for id in latest if (task := snapshot.get(Task, id)) and role in (None, task.facets().role)]

    def order(task: Task) -> tuple[int, int, int, str]:
        if task.state in UNFINISHED:
            return 0, *backlog.place(task), task.path
        return 1, -latest.get(task.id, 0), -task.seq, task.path

    def stack(column: Column) -> Stack:
        @cache
        def holds(state: State, moved_to: str = "") -> bool:
            return column_of(among, state, moved_to) is column

        def belongs(task: Task) -> bool:
            return holds(task.state, task.column)

        def first(state: State, most: int, key: str = "") -> Iterator[Task]:
            found = snapshot.find(Task, state=state, role=role, key=key, newest=state not in UNFINISHED)
            return islice(filter(belongs, found), min(most, limit))

        total, tasks = 0, list(filter(belongs, worked_on))
        for state in State:
            away = [(name, count) for name, each, count in moved if each is state]
            if holds(state):
                count = snapshot.count(Task, state=state, role=role)
                count -= sum(gone for name, gone in away if not holds(state, name))
                parts = [("", count)]
            else:
                parts = [(_KEY + name, count) for name, count in away if holds(state, name)]
            for key, count in parts:
                total += count
                tasks += first(state, count, key)
        shown = sorted({task.path: task for task in tasks}.values(), key=order)[:limit]
        return Stack(column.name, column.state, total, [_card(task) for task in shown])

    return [stack(column) for column in ([named(among, only)] if only else among)]


def _moved_to(snapshot: Snapshot) -> Iterator[str]:
    """Every column name that a task carries, as it is spelled there."""
    key = _KEY
    while found := snapshot.first_key(Task, (key + "\1", _KEY + "\U0010ffff")):
        key = found
        yield key.removeprefix(_KEY)


def _card(task: Task) -> Card:
    wait = task.wait if task.state is State.BLOCKED else ""
    return Card(task.id, task.title, task.role, task.state, task.priority, wait, task.reason)
