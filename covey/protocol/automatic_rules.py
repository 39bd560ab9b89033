"""The rules that follow from the files alone. Every transaction applies them."""

from datetime import datetime

from covey.errors import BadFile, BadInput
from covey.protocol.alerts import notice
from covey.protocol.inbox import rules as inbox_rules
from covey.protocol.projects import changes
from covey.protocol.reviews import rounds
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, chains, event_waits, mid_turn_edits
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import budget, holds
from covey.protocol.tickets import holding_back, outbox
from covey.protocol.turns import claiming
from covey.protocol.turns.turn import Turn, open_turns
from covey.protocol.words import rules as word_rules


def _running_tasks(draft: Draft) -> None:
    running = {turn.task: turn for turn in open_turns(draft).values()}
    for task in list(draft.find(Task, state=State.IN_PROGRESS)):
        if task.id in running:
            mid_turn_edits.tell_if_edited(draft, task, running[task.id])
        elif task.turn and draft.get(Turn, task.turn) is None:
            backlog.reopen(draft, task, "the file of its turn is gone")


_RULES = (
    inbox_rules.apply_rules,
    event_waits.apply_rules,
    outbox.apply_rules,
    holding_back.apply_rules,
    chains.apply_rules,
    rounds.apply_rules,
    changes.apply_rules,
    word_rules.apply_rules,
    claiming.apply_rules,
    _running_tasks,
)


def apply(draft: Draft) -> None:
    for rule in _RULES:
        try:
            rule(draft)
        except BadFile:
            continue  # `status` names the file; the other rules go on
        except BadInput as error:
            notice.raise_once(draft, str(error))


def moments(snapshot: Snapshot) -> list[datetime]:
    """When the clock alone will change what can run."""
    from covey.protocol.inbox import offers

    running = snapshot.find(chains.Chain, state=chains.ChainState.RUNNING)
    ends = [*(chain.until for chain in running), *(hold.until for hold in holds.active(snapshot))]
    found = [event_waits.next_deadline(snapshot), budget.day_end(snapshot), offers.next_moment(snapshot), *ends]
    return [moment for moment in found if moment and moment > snapshot.now]
