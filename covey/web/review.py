"""The page of a turn, where its work is read and approved."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from covey.operations import log, versions
from covey.protocol.turns.outcome import ACCEPTED
from covey.protocol.turns.turn import Result
from covey.web import change_pages, diffs, review_actions, turn_report
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Values, page_route


def turn_page(workspace: CachedWorkspace, request: Request) -> Values | Response:
    turn = log.named(workspace, request.path_params["id"])
    if turn.id != request.path_params["id"]:
        # Use the turn's full id as the address, so that an update cannot put another diff above the Approve button.
        return RedirectResponse(f"/turns/{turn.id}", 303)
    by_line = "lines" in request.query_params
    work = versions.of_turn(workspace, turn, by_line=by_line)
    edits = [file.difference.edit for file in work.files]
    paths = [path for edit in edits for path in (edit.path, edit.old_path)]
    return {
        "turn": turn,
        "work": work,
        "by_line": by_line,
        "files": diffs.shown(work.files),
        "since_previous": diffs.shown(work.since_previous or []),
        "exchange": log.exchange_of(workspace, turn),
        "report": turn_report.passages(turn, paths),
        "has_stopped": turn.state not in (*ACCEPTED, Result.OPEN),
    }


def routes(workspace: CachedWorkspace) -> list[Route]:
    page = page_route(workspace, "/turns/{id}", "turn", turn_page)
    return [page, *review_actions.routes(workspace), *change_pages.routes(workspace)]
