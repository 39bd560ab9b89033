"""The pages. Each names its template and gives the values for it."""

from starlette.requests import Request
from starlette.routing import Route

from covey.engine.chat.triage_now import dispatcher_is_here
from covey.operations import author, board, chat, log, report, stalls, status, tasks
from covey.operations.report_page import chain_line
from covey.protocol.alerts.stalls import StallCause
from covey.protocol.chat.message import GROUP
from covey.protocol.tasks import backlog, task_log
from covey.protocol.tasks.board import column_of, columns
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.turns.turn import Turn
from covey.web import review, timeline
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Values, page_route

_CARDS = 20
_CARDS_OF_ONE_COLUMN = 500
_LATEST_TURNS = 6
_LISTED_TURNS = 100
_DRAWN_TURNS = 500


def _is_unattended(workspace: CachedWorkspace) -> bool:
    """Whether it is certain that no dispatcher runs. With a remote, one may run on another machine."""
    return not (workspace.store.remote or dispatcher_is_here(workspace))


def today_page(workspace: CachedWorkspace, request: Request) -> Values:
    found = status.status(workspace)
    with workspace.look() as snapshot:
        need_tasks = {need.task: snapshot.get(Task, need.task) for need in found.needs if need.task}
        role_holds = {hold.role: hold for hold in holds.active(snapshot)}
    turns = log.turns(workspace, limit=_LATEST_TURNS)
    reasons = {stall.task: stall for stall in found.stalls}
    return {"status": found, "need_tasks": need_tasks, "holds": role_holds, "turns": turns, "stalls": reasons}


def board_page(workspace: CachedWorkspace, request: Request) -> Values:
    asked = {name: request.query_params.get(name, "").strip() for name in ("role", "column")}
    limit = _CARDS_OF_ONE_COLUMN if asked["column"] else _CARDS
    return asked | {"stacks": board.board(workspace, role=asked["role"], column=asked["column"], limit=limit)}


def search_page(workspace: CachedWorkspace, request: Request) -> Values:
    text = request.query_params.get("text", "").strip()
    return {"text": text, "found": tasks.search(workspace, text) if text else [], "most": tasks.SEARCH_RESULTS}


def task_page(workspace: CachedWorkspace, request: Request) -> Values:
    found, stall = stalls.of_task(workspace, request.path_params["id"])
    with workspace.look() as snapshot:
        board_columns = columns(snapshot.team.config.board)
    is_idle = found.state is not State.IN_PROGRESS or (stall is not None and stall.cause is StallCause.NO_TURN)
    return {
        "task": found,
        "stall": stall,
        "history": task_log.items(found.log),
        "turns": log.turns(workspace, task=found.id),
        "column": column_of(board_columns, found.state, found.column),
        "targets": [column for column in board_columns if board.state_in(column, found)],
        "may_cancel": backlog.may_move(found, State.CANCELLED),
        "may_retry": is_idle and backlog.may_move(found, State.OPEN),
    }


def night_page(workspace: CachedWorkspace, request: Request) -> Values:
    since = request.query_params.get("since", "")
    found = report.report(workspace, since)
    with workspace.read() as snapshot:
        listed = [snapshot.get(Turn, reported.turn) for reported in found.timeline[-_LISTED_TURNS:]]
        turns = [turn for turn in listed if turn]
        chart = timeline.chart(found.timeline[-_DRAWN_TURNS:], snapshot.team.config.local_zone)
    return {"report": found, "since": since, "turns": turns, "chart": chart, "chain_line": chain_line}


def inbox_page(workspace: CachedWorkspace, request: Request) -> Values:
    return {"receipts": author.fates(workspace)[::-1]}


def chat_page(workspace: CachedWorkspace, request: Request) -> Values:
    with workspace.read() as snapshot:
        team = snapshot.team
        id = request.path_params.get("id") or team.name(team.lead) or GROUP
    conversation = chat.read(workspace, id)
    return {
        "conversation": conversation,
        "headings": chat.conversations(workspace),
        "people": team.config.people,
        "unattended": any(task.needs_dispatcher for task in conversation.underway) and _is_unattended(workspace),
    }


def routes(workspace: CachedWorkspace) -> list[Route]:
    return [
        page_route(workspace, "/", "today", today_page),
        page_route(workspace, "/board", "board", board_page),
        page_route(workspace, "/search", "search", search_page),
        page_route(workspace, "/tasks/{id}", "task", task_page),
        *review.routes(workspace),
        page_route(workspace, "/chat", "chat", chat_page),
        page_route(workspace, "/chat/{id}", "chat", chat_page),
        page_route(workspace, "/night", "night", night_page),
        page_route(workspace, "/inbox", "inbox", inbox_page),
    ]
