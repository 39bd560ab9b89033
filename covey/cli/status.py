"""`covey status`."""

from covey.cli import options, terminal
from covey.cli.options import Json
from covey.cli.terminal import show, table, when
from covey.operations.status import Lane, Status, Upcoming, status
from covey.protocol.alerts.attention import foremost
from covey.protocol.alerts.stalls import StallCause
from covey.protocol.formats.text import one_line
from covey.protocol.formats.times import show_duration
from covey.protocol.layout import DISPATCHER, KEYBOARD

app = options.group()

_NEEDS = 12
_QUEUED = 5


def _keyboard(lane: Lane, found: Status) -> str:
    line = f"{KEYBOARD} ({lane.lane}): {lane.holder}" if lane.lane else f"{KEYBOARD}: {lane.holder}"
    if lane.holder == DISPATCHER:
        line += " (free)"
    if lane.since:
        line += f" since {when(lane.since, found.now)} ({show_duration((found.now - lane.since).total_seconds())})"
    if lane.task:
        line += f", on task {lane.task}: {one_line(lane.title, 60)}"
    return line


def _blocked(item: Upcoming, found: Status) -> str:
    terms = [f"for {item.wait}"] if item.wait else []
    if item.at:
        terms.append(f"until {when(item.at, found.now)}")
    return f"{one_line(item.title, 40)} ({', '.join(terms) or 'for nothing'})"


def _queued(found: Status) -> list[tuple[str, ...]]:
    """Open tasks that come after others."""
    blocked = {item.id for item in found.parked}
    waiting = [each for each in found.stalls if each.cause is StallCause.DEPENDENCY and each.task not in blocked]
    return [(each.text,) for each in waiting[:_QUEUED]]


def _why_not_yet(found: Status) -> list[str]:
    """Why the next tasks have not started, leaving out what is shown under "Waiting for you"."""
    ids = {item.id for item in found.next}
    told = {need.text for need in foremost(found.needs, _NEEDS)}
    stalls = [each for each in found.stalls if each.task in ids and each.cause is not StallCause.NEXT]
    return list(dict.fromkeys(f"{each.text} {each.remedy}".strip() for each in stalls if each.text not in told))


@app.command("status")
def status_command(json: Json = False) -> None:
    """What waits for you, who has the keyboard and since when, and what is next.

    Example: `covey status --json`
    """
    found = status(terminal.workspace())
    if json:
        terminal.show_json(found)
        return
    if found.needs:
        show("Waiting for you", "yellow")
        for need in foremost(found.needs, _NEEDS):
            show(f"  - {need.text}")
            if need.action:
                show(f"    {need.action}")
        if len(found.needs) > _NEEDS:
            show(f"  and {len(found.needs) - _NEEDS} more: `covey status --json`")
        show()
    for lane in found.keyboards:
        show(_keyboard(lane, found), "bold")
    sections: dict[str, list[tuple[str, ...]]] = {
        "Next": [(item.id, item.role, one_line(item.title, 60)) for item in found.next],
        "After others": _queued(found),
        "Parked": [(item.id, item.role, _blocked(item, found)) for item in found.parked],
        "Heartbeats": [(when(item.at, found.now), item.role, item.title) for item in found.heartbeats if item.at],
        "Chains": [(chain,) for chain in found.chains],
    }
    for title, rows in sections.items():
        if rows:
            show(f"\n{title}", "cyan")
            table(rows, "  ")
        if title == "Next":
            for line in _why_not_yet(found):
                show(f"  {line}", "dim")
    counts = ", ".join(f"{count} {state.replace('_', ' ')}" for state, count in found.tasks.items() if count)
    spent = f" Today: {found.today.tokens:,} tokens, cost {found.today.cost()}." if found.today.requests else ""
    show(f"\nTasks: {counts or 'none yet'}.{spent}", "dim")
