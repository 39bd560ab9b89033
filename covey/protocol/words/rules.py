"""When the author's words count as dealt with, and when the lead gets a task only to record them."""

from msgspec.structs import replace

from covey.protocol.formats.text import new_id
from covey.protocol.layout import DISPATCHER
from covey.protocol.settings.projects import WORKSPACE
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import open_turns
from covey.protocol.words import recording
from covey.protocol.words import statement as statements
from covey.protocol.words.statement import WINDOW, Statement, StatementKey, StatementState

PILE = 20
"""So many new statements get the lead a task, before briefs have to leave some out."""
_TITLE = "Record what the author has said"
_ORDER = (
    "Their addressees have these words already, so file no task for what they ask. "
    "If they hold no fact or decision, change nothing."
)


def apply_rules(draft: Draft) -> None:
    _settle(draft)
    _call_lead(draft)


def _settle(draft: Draft) -> None:
    """Words are dealt with when the task that they were given to is done, so that its record has landed."""
    for statement in list(draft.find(Statement, key=StatementKey.GIVEN.value, newest=True, limit=WINDOW)):
        task = draft.get(Task, statement.given)
        if task and task.state is State.DONE:
            state = StatementState.RECORDED if statements.recorder(draft) else StatementState.READ
            running = tuple(row.id for row in draft.rows(Chain, state=ChainState.RUNNING))
            draft.put(replace(statement, state=state, chains=running))
            draft.describe(DISPATCHER, f"the author's words {statement.id} are dealt with")


def _call_lead(draft: Draft) -> None:
    """An answer is worth a turn at once. Other words wait for the lead's next turn, a chain's step or a pile."""
    new = draft.rows(Statement, key=StatementKey.NEW.value, limit=PILE)
    lead = statements.recorder(draft) if new else None
    if lead is None or lead.runtime is Runtime.ATTACHED:
        return
    steps = _open_steps(draft)
    if not (steps or len(new) == PILE or draft.count(Statement, key=StatementKey.NEW_ANSWER.value)):
        return
    if _gets_them_anyway(draft, lead, steps):
        return
    for statement in list(draft.find(Statement, key=StatementKey.NEW.value, newest=True, limit=WINDOW)):
        if not statements.stands(draft, statement):
            draft.put(replace(statement, state=StatementState.WITHDRAWN))
            draft.describe(DISPATCHER, f"the author's words {statement.id} are withdrawn")
    free = [each for each in statements.latest(draft, StatementKey.NEW) if statements.is_free(draft, each, lead.name)]
    if free and (steps or len(free) >= PILE or any(each.question for each in free)):
        task = Task(id=new_id(), title=_TITLE, body=_ORDER, role=lead.name, owner=DISPATCHER, project=WORKSPACE)
        task = backlog.add(draft, task)
        draft.put(replace(free[-1], given=task.id))  # its claim takes as many others as fit in the brief
        draft.describe(DISPATCHER, f"task {task.id}: {lead.name} records what the author has said")


def _open_steps(snapshot: Snapshot) -> list[Task]:
    steps = (snapshot.get(Task, chain.task) for chain in snapshot.find(Chain, state=ChainState.RUNNING))
    return [step for step in steps if step and step.state is State.OPEN]


def _gets_them_anyway(snapshot: Snapshot, lead: Role, steps: list[Task]) -> bool:
    """Whether a turn of the lead is running, or comes soon enough."""
    if any(turn.role == lead.name for turn in open_turns(snapshot).values()):
        return True
    if steps:
        return all(step.role == lead.name for step in steps) or bool(recording.tasks_of_lead(snapshot))
    task = backlog.next_for(snapshot, lead)
    return (task is not None and not statements.tickets_of(snapshot, task)) or bool(recording.tasks_of_lead(snapshot))
