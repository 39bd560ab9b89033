"""The team's status."""

from covey.operations.status import Lane, Status, Upcoming
from covey.operations.views.spans import Span, table, when
from covey.protocol.alerts.attention import foremost
from covey.protocol.alerts.stall import StallCause
from covey.protocol.formats.text import one_line
from covey.protocol.formats.times import show_duration
from covey.protocol.layout import DISPATCHER, KEYBOARD

_MOST_NEEDS = 12
_MOST_AFTER_OTHERS = 5


def overview(status: Status) -> list[Span]:
    heartbeats = [(when(item.at, status.now), item.role, item.title) for item in status.heartbeats if item.at]
    return [
        *_needs(status),
        *(Span(_keyboard(lane, status), "bold") for lane in status.keyboards),
        *_section("Next", [(item.id, item.role, one_line(item.title, 60)) for item in status.next]),
        *(Span(f"  {reason}", "dim") for reason in _why_not_yet(status)),
        *_section("After others", _after_others(status)),
        *_section("Blocked", [(item.id, item.role, _blocked(item, status)) for item in status.parked]),
        *_section("Heartbeats", [*heartbeats]),
        *_section("Chains", [(chain,) for chain in status.chains]),
        Span(f"\n{_totals(status)}", "dim"),
    ]


def _section(title: str, rows: list[tuple[str, ...]]) -> list[Span]:
    return [Span(f"\n{title}", "cyan"), *table(rows, "  ")] if rows else []


def _needs(status: Status) -> list[Span]:
    if not status.needs:
        return []
    view = [Span("Waiting for you", "yellow")]
    for need in foremost(status.needs, _MOST_NEEDS):
        view.append(Span(f"  - {need.text}"))
        if need.action:
            view.append(Span(f"    {need.action}"))
    if len(status.needs) > _MOST_NEEDS:
        view.append(Span(f"  and {len(status.needs) - _MOST_NEEDS} more: `covey status --json`"))
    return [*view, Span("")]


def _keyboard(lane: Lane, status: Status) -> str:
    name = f"{KEYBOARD} ({lane.lane})" if lane.lane else KEYBOARD
    line = f"{name}: {lane.holder}"
    if lane.holder == DISPATCHER:
        line += " (free)"
    if lane.since:
        line += f" since {when(lane.since, status.now)} ({show_duration((status.now - lane.since).total_seconds())})"
    if lane.task:
        line += f", on task {lane.task}: {one_line(lane.title, 60)}"
    return line


def _blocked(item: Upcoming, status: Status) -> str:
    terms = [f"for {item.wait}"] if item.wait else []
    if item.at:
        terms.append(f"until {when(item.at, status.now)}")
    return f"{one_line(item.title, 40)} ({', '.join(terms) or 'for nothing'})"


def _after_others(status: Status) -> list[tuple[str, ...]]:
    """Open tasks that wait for other tasks."""
    blocked = {item.id for item in status.parked}
    stalls = [stall for stall in status.stalls if stall.cause is StallCause.DEPENDENCY and stall.task not in blocked]
    return [(stall.text,) for stall in stalls[:_MOST_AFTER_OTHERS]]


def _why_not_yet(status: Status) -> list[str]:
    """Why the next tasks are not running, unless that is already listed as waiting for the author."""
    ids = {item.id for item in status.next}
    listed = {need.text for need in foremost(status.needs, _MOST_NEEDS)}
    stalls = [stall for stall in status.stalls if stall.task in ids and stall.cause is not StallCause.NEXT]
    return list(dict.fromkeys(f"{stall.text} {stall.remedy}".strip() for stall in stalls if stall.text not in listed))


def _totals(status: Status) -> str:
    counts = ", ".join(f"{count} {state.replace('_', ' ')}" for state, count in status.tasks.items() if count)
    text = f"Tasks: {counts or 'none yet'}."
    if status.today.requests:
        text += f" Today: {status.today.tokens:,} tokens, cost {status.today.cost()}."
    return text
