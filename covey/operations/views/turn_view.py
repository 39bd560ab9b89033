"""A list of turns, and one turn with its diff."""

from datetime import datetime

from covey.operations.log import Detail
from covey.operations.views import history_view, reply_view
from covey.operations.views.spans import Span, facts, local, message, table, when
from covey.protocol.formats.text import counted, one_line
from covey.protocol.formats.times import show_duration
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result, Turn


def listing(turns: list[Turn], now: datetime) -> list[Span]:
    rows = [(turn.id, when(turn.created, now), turn.role, turn.standing, _summary(turn)) for turn in turns]
    return table(rows) or [message("There has been no turn yet.")]


def _summary(turn: Turn) -> str:
    text = one_line(turn.summary or turn.title, 70)
    return f"{text} ({turn.usage.cost()})" if turn.usage else text


def detail(found: Detail, now: datetime) -> list[Span]:
    turn = found.turn
    took = f", {show_duration((turn.ended - turn.created).total_seconds())}" if turn.ended else ""
    values = {
        "task": turn.task,
        "began": f"{local(turn.created, now):%Y-%m-%d %H:%M:%S}{took}",
        "runtime": f"{turn.runtime} {turn.model}",
        "tokens": _tokens(turn.usage) if turn.usage else "",
        "cost": turn.usage.cost() if turn.usage else "",
        "checks": ", ".join(turn.checks),
        "refused by": ", ".join(turn.refusals),
        "your comment": one_line(turn.comment),
        "commit": found.commit[:10],
        "file": turn.path,
    }
    view = [Span(f"Turn {turn.id}: {turn.role}, {turn.standing}", "bold"), *facts(values)]
    view.append(Span(f"\n{turn.body.strip()}\n"))
    if found.exchange:
        view += reply_view.exchange(found.exchange)
    if not found.landed:
        view.append(Span("This work has not landed:", "yellow"))
    elif turn.kept and turn.state is not Result.DONE and not found.differences:
        view.append(Span("Its kept work has expired, or is in another clone.", "yellow"))
    return view + history_view.differences(found.differences)


def _tokens(usage: Usage) -> str:
    requests = counted(usage.requests, "request")
    return f"{usage.input:,} in ({usage.cache_read:,} cached), {usage.output:,} out, {requests}"
