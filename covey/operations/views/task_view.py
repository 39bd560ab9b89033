"""A list of tasks, and one task in full."""

from typing import TYPE_CHECKING

from covey.operations.views.spans import Span, facts, message, table
from covey.protocol.snapshot import Row
from covey.protocol.tasks.task import State, Task

if TYPE_CHECKING:
    from covey.protocol.alerts.stall import Stall


def listing(rows: list[Row]) -> list[Span]:
    return table((row.id, row.state, row.role, row.title) for row in rows) or [message("No tasks.")]


def _kept_work(task: Task, *, is_here: bool) -> str:
    if not is_here:
        return "it has expired, or is in another clone"
    with_git = "" if task.change else f", or git show {task.kept}"
    return f"covey log {task.kept.rpartition('/')[2]}{with_git}"


def detail(task: Task, stall: "Stall | None", *, has_kept_work: bool) -> list[Span]:
    values = {
        "role": task.role,
        "state": task.state.value,
        "priority": str(task.priority),
        "project": task.project,
        "change": f"covey change show {task.change}" if task.change else "",
        "owner": task.owner,
        "after": ", ".join(task.after),
        "about": task.key,
        "waits for": task.wait if task.state is State.BLOCKED else "",
        "reason": task.reason,
        "not running": stall.text if stall else "",
        "remedy": stall.remedy if stall else "",
        "last turn": f"covey log {task.turn}" if task.turn else "",
        "kept work": _kept_work(task, is_here=has_kept_work) if task.kept else "",
        "attached": ", ".join(task.attachments),
        "file": task.path,
    }
    texts = [Span(f"\n{text.strip()}") for text in (task.body, task.log) if text]
    return [Span(f"{task.id}  {task.title}", "bold"), *facts(values), *texts]
