"""What a role is told."""

from collections.abc import Iterator

from covey.protocol.formats.text import one_line, quoted, words
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import backlog, dependencies
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import TASK_KEY, Task
from covey.protocol.team import memory
from covey.protocol.turns import shelf
from covey.protocol.turns.turn import Turn, last_ended

NOTES_CHARS = 6000
REPORT_CHARS = 4000
_PLANS = 30
_TOPIC_CHARS = 4000

REMINDER = "You stopped without a verdict. End your turn now with `done`, `block`, `ask` or `fail`."
_IN_CONVERSATION = (
    "This task came from a conversation, and your summary will be read there: make it the answer "
    "itself, not a note about it."
)


def standing_orders(snapshot: Snapshot, role: Role) -> str:
    """The role's instructions and covey's rules. Nothing in it changes from turn to turn."""
    others = ", ".join(other.name for other in snapshot.team.roles if other.name != role.name)
    rules = [
        f"You are {role.name}, taking one turn in a team that works on a git repository.",
        f"The other roles: {others}." if others else "",
        f"You may change: {', '.join(role.writes)}." if role.writes else "You may change no files.",
        "covey checks and commits your work.",
        "Nobody reads along: end the turn with `done`, `block`, `ask` or `fail`."
        if role.runtime.is_model
        else "Run `covey inbox` after every stage. End with `covey done SUMMARY [--next ROLE]`, `covey block KEY`, "
        "`covey ask QUESTION` or `covey fail REASON`. Also: `covey note`, `remember`, `recall`, `check`, `task add`.",
    ]
    return f"{role.instructions}\n\n{' '.join(filter(None, rules))}".strip()


def _latest(items: list[str], size: int) -> str:
    text = "\n".join(items)
    return text if len(text) <= size else "[earlier notes are left out]\n…" + text[-size:]


def _report(turn: Turn | None) -> str:
    return f"{turn.role}, {turn.state}: {turn.title}\n{turn.report[:REPORT_CHARS]}" if turn else ""


def _plans(snapshot: Snapshot, task: Task) -> str:
    plans = shelf.plans(snapshot, task.id)
    lines = [f"Task {child.id} for {child.role}: {child.title}" for child in plans.tasks]
    lines += [*(f"Say: {text}" for text in plans.entries), *(f"Remember: {text}" for text in plans.memories)]
    return "\n".join(f"- {one_line(line, 120)}" for line in lines[:_PLANS])


def previous_turn(snapshot: Snapshot, task: Task) -> Turn | None:
    """The turn that the task goes on from: the last in its chain, or of the task that it follows. Never any other."""
    if task.chain:
        return last_ended(snapshot, f"chain:{task.chain}")
    earlier = snapshot.get(Task, task.follows)
    if earlier is None or dependencies.are_separate_matters(snapshot, task, earlier):
        return None
    return last_ended(snapshot, f"task:{earlier.id}")


def _related(snapshot: Snapshot, task: Task, previous: Turn | None) -> Iterator[str]:
    """A passage for each linked task. One about another ticket shows only its state, unless the author linked it."""
    ids = (task.follows, task.parent, task.wait.removeprefix(TASK_KEY), *task.after[:3])
    for other in filter(None, (snapshot.get(Task, id) for id in dict.fromkeys(ids) if id)):
        heading = f"Task {other.id} ({other.state})"
        is_linked_by_author = other.id in task.after and not task.parent
        if not is_linked_by_author and dependencies.are_separate_matters(snapshot, task, other):
            yield heading
            continue
        last = last_ended(snapshot, f"task:{other.id}")
        told = [
            quoted(other.body[:1000]) if other.body else "",
            _latest(backlog.notes(other), 1500),
            _report(last if last != previous else None),
        ]
        yield "\n".join(filter(None, [f"{heading}: {other.title}", *told]))


def _topic(snapshot: Snapshot, turn: Turn, task: Task) -> str:
    """The words to search the role's memory for, without those that all tickets share, such as the source's name."""
    texts = [task.title, task.body, task.key]
    for id in turn.shown:
        event = snapshot.get(Event, id)
        entry = snapshot.get(Receipt, id)
        texts += [event.title, event.body] if event else []
        texts += [entry.body] if entry else []
    shared = set(words(task.key.rpartition(":")[0]))
    return " ".join(word for word in words("\n".join(texts)[:_TOPIC_CHARS]) if word not in shared)


def brief(snapshot: Snapshot, role: Role, turn: Turn, task: Task) -> str:
    """All that is particular to this turn, and nothing of unrelated work. Its size does not grow with history."""
    previous = previous_turn(snapshot, task)
    own = last_ended(snapshot, f"task:{task.id}")
    recalled = memory.recall(snapshot, role.name, _topic(snapshot, turn, task))
    sections = {
        f"Order (task {task.id})": turn.order,
        "Your answer": _IN_CONVERSATION if task.conversation else "",
        "Notes on the task": _latest(backlog.notes(task), NOTES_CHARS),
        "Asked for already; it happens when your turn ends": _plans(snapshot, task),
        "This task's last turn": _report(own if own != previous else None),
        "Previous report": _report(previous),
        "Related tasks": "\n\n".join(_related(snapshot, task, previous)),
        "From your memory": "\n\n".join(map(quoted, recalled)),
    }
    text = "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items() if body) + "\n"
    in_prompt = role.runtime in (Runtime.COMMAND, Runtime.ATTACHED)
    return f"{standing_orders(snapshot, role)}\n\n{text}" if in_prompt else text
