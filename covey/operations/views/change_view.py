"""A list of changes, and one change in full."""

from covey.operations.changes import ChangeDetail, ChangeSummary, DroppedChange
from covey.operations.views.spans import Span, facts, message, table
from covey.protocol.formats.text import counted, one_line, printable


def listing(changes: list[ChangeSummary]) -> list[Span]:
    rows = (
        (each.id, each.project, each.state, one_line(each.title, 50), f"{each.progress}  {each.url}")
        for each in changes
    )
    return table(rows) or [message("No changes.")]


def detail(found: ChangeDetail) -> list[Span]:
    change = found.change
    branch = change.branch if change.is_pushed else f"{change.branch} (not pushed as it is now)"
    values = {
        "project": change.project,
        "state": change.state.value,
        "progress": change.progress,
        "remedy": change.action,
        "branch": branch if change.head else "",
        "builds on": f"change {change.stacked_on}" if change.stacked_on else "",
        "pull request": change.url,
    }
    view = [Span(f"{change.id}  {change.title}", "bold"), *facts(values), Span("\nTasks", "bold")]
    view += table(((task.id, task.state, task.role, task.title) for task in found.tasks), indent="  ")
    if found.commits:
        view.append(Span("\nCommits", "bold"))
        view += table(((each.commit[:10], each.turn, printable(each.subject)) for each in found.commits), indent="  ")
    if found.diff:
        view.append(Span(f"\n{printable(found.diff).rstrip()}"))
    return view


def dropped(outcome: DroppedChange) -> str:
    change = outcome.change
    tasks = f", with {counted(len(outcome.cancelled), 'unfinished task')}" if outcome.cancelled else ""
    kept = f" `covey change show {change.id}` still shows its commits." if change.head else ""
    return f"Change {change.id} is cancelled{tasks}.{kept}"
