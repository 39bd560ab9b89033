"""The Night page."""

from starlette.requests import Request
from starlette.routing import Route

from covey.operations import report, report_page
from covey.protocol.formats.state_words import state_word
from covey.protocol.turns.turn import Turn
from covey.web import timeline
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Values, page_route

_LISTED_TURNS = 100
_DRAWN_TURNS = 500


def night_page(workspace: CachedWorkspace, request: Request) -> Values:
    since = request.query_params.get("since", "")
    found = report.report(workspace, since)
    with workspace.read() as snapshot:
        turns = [(entry, snapshot.get(Turn, entry.turn)) for entry in found.timeline[-_LISTED_TURNS:]]
        chart = timeline.chart(found.timeline[-_DRAWN_TURNS:], snapshot.team.config.local_zone)
    return {
        "report": found,
        "since": since,
        "turns": [(entry, turn) for entry, turn in turns if turn],
        "chart": chart,
        "chain_line": report_page.chain_line,
        "after_refusal": report_page.after_refusal,
        "state_word": state_word,
    }


def routes(workspace: CachedWorkspace) -> list[Route]:
    return [page_route(workspace, "/night", "night", night_page)]
