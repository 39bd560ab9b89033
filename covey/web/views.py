"""The pages. Each names its template and gives the values for it."""

from collections.abc import Callable
from typing import Any

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from covey.engine.chat.triage_now import dispatcher_is_here
from covey.errors import BadFile, BadInput, CoveyError
from covey.operations import author, board, chat, log, report, stalls, status, tasks
from covey.operations.report_page import chain_line
from covey.protocol.alerts.stalls import StallCause
from covey.protocol.chat.message import GROUP
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.board import column_of, columns
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.turns.turn import Turn
from covey.store import offline_queue
from covey.store.repo_paths import digest
from covey.web import diffs, task_log, timeline
from covey.web.cached_workspace import Watched
from covey.web.rendering import render

Values = dict[str, Any]
View = Callable[[Watched, Request], Values | Response]

_CARDS, _CARDS_OF_ONE_COLUMN = 20, 500
_LATEST_TURNS, _LISTED_TURNS, _DRAWN_TURNS = 6, 100, 500


def _is_unattended(workspace: Watched) -> bool:
    """With a remote, a dispatcher may be running anywhere."""
    return not (workspace.store.remote or dispatcher_is_here(workspace))


def today(workspace: Watched, request: Request) -> Values:
    found = status.status(workspace)
    with workspace.look() as snapshot:
        about = {need.task: snapshot.get(Task, need.task) for need in found.needs if need.task}
        held = {hold.role: hold for hold in holds.active(snapshot)}
    turns = log.turns(workspace, limit=_LATEST_TURNS)
    reasons = {stall.task: stall for stall in found.stalls}
    return {"status": found, "about": about, "held": held, "turns": turns, "stalls": reasons}


def the_board(workspace: Watched, request: Request) -> Values:
    asked = {name: request.query_params.get(name, "").strip() for name in ("role", "column")}
    limit = _CARDS_OF_ONE_COLUMN if asked["column"] else _CARDS
    return asked | {"stacks": board.board(workspace, role=asked["role"], column=asked["column"], limit=limit)}


def search(workspace: Watched, request: Request) -> Values:
    text = request.query_params.get("text", "").strip()
    return {"text": text, "found": tasks.search(workspace, text) if text else [], "most": tasks.SEARCH_RESULTS}


def task(workspace: Watched, request: Request) -> Values:
    found, stall = stalls.of_task(workspace, request.path_params["id"])
    with workspace.look() as snapshot:
        among = columns(snapshot.team.config.board)
    is_idle = found.state is not State.IN_PROGRESS or (stall is not None and stall.cause is StallCause.NO_TURN)
    return {
        "task": found,
        "stall": stall,
        "history": task_log.history(found),
        "turns": log.turns(workspace, task=found.id),
        "column": column_of(among, found.state, found.column),
        "targets": [column for column in among if board.state_in(column, found)],
        "may_cancel": backlog.may_move(found, State.CANCELLED),
        "may_retry": is_idle and backlog.may_move(found, State.OPEN),
    }


def turn(workspace: Watched, request: Request) -> Values | Response:
    detail = log.detail(workspace, request.path_params["id"])
    if detail.turn.id != request.path_params["id"]:
        # An address stands for one turn for good, so an update never swaps the diff above the Approve button.
        return RedirectResponse(f"/turns/{detail.turn.id}", 303)
    with workspace.look() as snapshot:
        its = snapshot.get(Task, detail.turn.task)
    return {
        "turn": detail.turn,
        "detail": detail,
        "report": task_log.report(detail.turn.report),
        "changes": diffs.changes(detail.diff),
        "awaits": bool(its and answers.awaits_approval(its) and its.turn == detail.turn.id),
    }


def night(workspace: Watched, request: Request) -> Values:
    since = request.query_params.get("since", "")
    found = report.report(workspace, since)
    with workspace.read() as snapshot:
        turns = [turn for entry in found.timeline[-_LISTED_TURNS:] if (turn := snapshot.get(Turn, entry.turn))]
        chart = timeline.chart(found.timeline[-_DRAWN_TURNS:], snapshot.team.config.local_zone)
    return {"report": found, "since": since, "turns": turns, "chart": chart, "chain_line": chain_line}


def inbox(workspace: Watched, request: Request) -> Values:
    return {"entries": author.fates(workspace)[::-1]}


def the_chat(workspace: Watched, request: Request) -> Values:
    with workspace.read() as snapshot:
        team = snapshot.team
        id = request.path_params.get("id") or team.name(team.lead) or GROUP
    talk = chat.read(workspace, id)
    return {
        "talk": talk,
        "headings": chat.conversations(workspace),
        "people": team.config.people,
        "unattended": any(task.needs_dispatcher for task in talk.underway) and _is_unattended(workspace),
    }


def _version(workspace: Watched) -> str:
    """Changes with the shared state, and each minute for what depends on the clock or on this checkout."""
    store = workspace.store
    return (
        f'"{digest(store.stamp(), len(offline_queue.waiting(store)), workspace.trouble, f"{workspace.now():%j%H%M}")}"'
    )


def routes(workspace: Watched) -> list[Route]:
    def page(path: str, template: str, view: View) -> Route:
        def endpoint(request: Request) -> Response:
            workspace.refresh()
            version = _version(workspace)
            if request.headers.get("if-none-match") == version:
                return Response(status_code=304)
            try:
                values = view(workspace, request)
                if isinstance(values, Response):
                    return values
                with workspace.read() as snapshot:
                    team, now = snapshot.team, snapshot.now
                    frame = {"roles": team.roles, "lead": team.lead, "zone": team.config.local_zone, "now": now}
            except CoveyError as error:
                unknown = isinstance(error, BadInput) and not isinstance(error, BadFile)
                return render("problem.html", 404 if unknown else 503, problem=str(error), typed=[])
            frame |= {"version": version, "name": workspace.root.name, "trouble": workspace.trouble}
            return render(f"{template}.html", **frame, **values, page=template)

        return Route(path, endpoint)

    return [
        page("/", "today", today),
        page("/board", "board", the_board),
        page("/search", "search", search),
        page("/tasks/{id}", "task", task),
        page("/turns/{id}", "turn", turn),
        page("/chat", "chat", the_chat),
        page("/chat/{id}", "chat", the_chat),
        page("/night", "night", night),
        page("/inbox", "inbox", inbox),
    ]
