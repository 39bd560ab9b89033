"""The board, for all tasks or for those that a search finds."""

from collections.abc import Sequence
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from covey.operations import board, stalls
from covey.protocol.alerts.stall import StallCause
from covey.protocol.formats.text import fold
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.board import Card, Stack, card, column_of, columns
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Values

_CARDS = 20
_CARDS_OF_ONE_COLUMN = 100
_NEWEST = 3
_MOST_KEPT = 10
_IN_ITS_TURN = (StallCause.NEXT, StallCause.BEHIND)


def _beyond(snapshot: Snapshot, stacks: Sequence[Stack], tasks: Sequence[Task]) -> dict[str, list[Card]]:
    """By column, those of the tasks that its first cards leave out."""
    among = columns(snapshot.team.config.board)
    shown = {each.id for stack in stacks for each in stack.tasks}
    found: dict[str, list[Card]] = {stack.name: [] for stack in stacks}
    for task in {task.id: task for task in tasks if task.id not in shown}.values():
        found.get(column_of(among, task.state, task.column).name, []).append(card(task))
    return found


def board_page(workspace: CachedWorkspace, request: Request) -> Values:
    """A long column ends with the newest tasks and with those named in `keep`, which the author has just dropped."""
    query = request.query_params
    asked = {name: query.get(name, "").strip() for name in ("role", "column", "text")}
    number = query.get("page", "")
    pages_before = max(0, int(number[:6]) - 1) if number.isdecimal() and asked["column"] else 0
    size = _CARDS_OF_ONE_COLUMN if asked["column"] else _CARDS
    skipped = pages_before * size
    stacks = board.board(workspace, limit=skipped + size, **asked)
    with workspace.look() as snapshot:
        role = fold(snapshot.team.name(asked["role"]) or "") or None
        recent = list(snapshot.find(Task, role=role, newest=True, limit=_NEWEST))[::-1]
        kept = [task for id in query.getlist("keep")[-_MOST_KEPT:] if (task := snapshot.get(Task, id))]
        beyond = _beyond(snapshot, stacks, kept if asked["text"] else [*recent, *kept])
        cards = [each for stack in stacks for each in (*stack.tasks[skipped:], *beyond[stack.name])]
        waiting = filter(None, (snapshot.get(Task, each.id) for each in cards if each.state in UNFINISHED))
        why = stalls.here(workspace, snapshot).why
        held_up = {task.id: stall for task in waiting if (stall := why(task)) and stall.cause not in _IN_ITS_TURN}
        projects = list(snapshot.team.config.projects)

    def address(**changes: object) -> str:
        return "/board?" + urlencode({name: value for name, value in (asked | changes).items() if value})

    return asked | {
        "stacks": stacks,
        "beyond": beyond,
        "held_up": held_up,
        "skipped": skipped,
        "number": pages_before + 1,
        "most_found": board.MOST_FOUND,
        "projects": projects,
        "address": address,
    }


def search_page(workspace: CachedWorkspace, request: Request) -> Response:
    return RedirectResponse("/board?" + urlencode({"text": request.query_params.get("text", "")}), 303)
