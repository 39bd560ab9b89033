"""What `covey task import` will do."""

from collections.abc import Iterator

from covey.protocol.formats.text import counted, listed, one_line
from covey.protocol.task_imports.planning import ImportPlan
from covey.protocol.tasks.task import State


def rows(plan: ImportPlan) -> Iterator[tuple[str, ...]]:
    for task in plan.tasks:
        waits = [f"after {listed(task.after, 3)}"] if task.after else []
        if task.state is State.BLOCKED:
            waits.append(f"held: {task.reason}")
        yield task.id, task.role or "(lead)", f"priority {task.priority}", one_line(task.title, 70), "; ".join(waits)


def summary(plan: ImportPlan) -> str:
    held = sum(task.state is State.BLOCKED for task in plan.tasks)
    parts = [counted(len(plan.tasks), "new task")]
    if held:
        parts[0] += f" ({held:,} held until `covey task retry`)"
    if plan.finished:
        parts.append(f"{plan.finished:,} finished, which start nothing")
    if plan.known:
        parts.append(f"{plan.known:,} here already")
    return "\n".join([*plan.remarks, f"From {plan.tool}: {'; '.join(parts)}."])
