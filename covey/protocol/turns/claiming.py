"""Who goes next, and the commit that gives them the keyboard."""

import heapq
from collections.abc import Callable, Iterator
from datetime import tzinfo
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from covey.protocol import format_version
from covey.protocol.formats.text import fold, new_id, one_line, quoted
from covey.protocol.layout import DISPATCHER, GO, KEYBOARD, STATE
from covey.protocol.projects import lanes, membership, opening
from covey.protocol.settings.projects import WORKSPACE
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import budget, handover_limit, holds, reservations
from covey.protocol.team.holds import HoldReason
from covey.protocol.team.usage import Usage
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import Result, Turn, last_ended, open_turns
from covey.protocol.words import recording
from covey.protocol.words.statement import Statement, tickets_of


class Pick(NamedTuple):
    role: Role
    """With its fallback's runtime and model, if that stands in."""
    task: Task | None
    """`None` if the role was handed the keyboard with nothing to do but carry on."""


class UnavailableReason(Enum):
    HOLD = auto()
    CAP = auto()
    RESERVED = auto()
    """Running turns have reserved the rest of the day's cap."""


class RoleUnavailable(NamedTuple):
    """Why a role gets no turn now."""

    reason: UnavailableReason
    text: str
    hold: holds.Hold | None = None


def availability(snapshot: Snapshot, role: Role) -> Role | RoleUnavailable:
    """The role as it would run now, perhaps on its fallback, or why it gets no turn."""
    held = [hold for hold in holds.active(snapshot) if fold(hold.role) in (fold(role.name), holds.EVERYONE)]
    pause = next((hold for hold in held if hold.why is HoldReason.PAUSED), None)
    if pause:
        return RoleUnavailable(UnavailableReason.HOLD, f"{role.name} is paused. {holds.remedy(pause)}", pause)
    own = next((hold for hold in held if not hold.fallback), None)
    if own and role.fallback and own.why is not HoldReason.REJECTED and not any(hold.fallback for hold in held):
        role = role.on_fallback()
    elif own:
        return RoleUnavailable(UnavailableReason.HOLD, explain(own, snapshot.team.config.local_zone), own)
    if not role.runtime.is_model:
        return role
    reached = budget.first_reached(budget.shared(snapshot, role))
    if reached:
        return RoleUnavailable(UnavailableReason.CAP, reached)
    if reservations.must_wait(snapshot, role):
        return RoleUnavailable(UnavailableReason.RESERVED, reservations.ALL_RESERVED)
    return role


def explain(hold: holds.Hold, zone: tzinfo) -> str:
    return f"{holds.cause(hold, zone)} {holds.remedy(hold)}".strip()


def picks(
    snapshot: Snapshot, able: Callable[[Pick], bool] = lambda pick: True, *, only_attached: bool = False
) -> Iterator[Pick]:
    """The next turn of each lane that has none, in the order in which they should start."""
    running = open_turns(snapshot)
    holders = keyboard.holders(snapshot) | dict.fromkeys(keyboard.current(snapshot).faults, keyboard.UNREADABLE)
    busy = {turn.role for turn in running.values() if not turn.change}
    handed = []  # roles that have been handed the keyboard go first
    queues = []
    for role in snapshot.team.roles:
        holder = holders.get(role.lane, DISPATCHER)
        if only_attached and role.runtime is not Runtime.ATTACHED and not role.fallback:
            continue
        is_free = role.lane not in running and role.name not in busy and holder in (DISPATCHER, role.name)
        if is_free and holder == role.name:
            handed.append(Pick(role, backlog.next_for(snapshot, role)))
        elif holder == DISPATCHER or snapshot.team.name(holder):  # the author's hold on a lane stops changes too
            queues.append(_queue(snapshot, role, is_free))
    queued = heapq.merge(*queues, key=lambda pair: backlog.place(pair[1]))
    taken = set()
    for listed, task in chain(handed, _lead_before_chains(snapshot, queued, is_busy=snapshot.team.lead in busy)):
        role = membership.in_lane(snapshot, listed, task)
        if role.lane in taken or role.lane in running:
            continue
        ready = availability(snapshot, role)
        if isinstance(ready, Role) and able(Pick(ready, task)):
            taken.add(role.lane)
            yield Pick(ready, task)


def _queue(snapshot: Snapshot, role: Role, is_free: bool) -> Iterator[tuple[Role, Task]]:
    """The role's first task for its own lane if that `is_free`, and its tasks in changes, in their order."""
    if not snapshot.team.config.projects:
        task = backlog.next_for(snapshot, role) if is_free else None
        if task:
            yield role, task
        return
    if isinstance(availability(snapshot, role), RoleUnavailable):
        return
    for task in backlog.ready_for(snapshot, role):
        if membership.project_of(snapshot, task):
            yield role, task
        elif is_free:
            is_free = False
            yield role, task


def _lead_before_chains(
    snapshot: Snapshot, queued: Iterator[tuple[Role, Task]], *, is_busy: bool
) -> Iterator[tuple[Role, Task]]:
    """If the author's words are waiting for the lead, its task with them goes before the first step of a chain."""
    lead = None if is_busy else snapshot.team.find(snapshot.team.lead)
    for role, task in queued:
        if lead and task.chain:
            words = recording.task_of_lead(snapshot)
            may_go = keyboard.holder(snapshot, lead.lane) == DISPATCHER and backlog.next_for(snapshot, lead)
            if words and may_go and opening.hindrance(snapshot, words) is None:
                yield lead, words
            lead = None
        yield role, task


def first(
    snapshot: Snapshot, able: Callable[[Pick], bool] = lambda pick: True, *, only_attached: bool = False
) -> Pick | None:
    return next(picks(snapshot, able, only_attached=only_attached), None)


def carry_on(draft: Draft, role: Role) -> Task:
    """The task of a role that is handed the keyboard and has none."""
    giver = handover_limit.handed_by(draft, role.name)
    last = giver or last_ended(draft, f"lane:{role.lane}")
    title = f"Carry on from the last report ({last.role}: {last.summary})" if last else "Carry on with your work"
    return backlog.order(
        draft,
        role.name,
        title,
        id=handover_limit.task_id(giver) if giver else new_id(),
        owner=DISPATCHER,
        project=WORKSPACE,
        urgent=True,
        started_by=handover_limit.started_by(draft, giver.task) if giver else "",
        follows=last.task if last else "",
    )


def _ask_before_carrying_on(draft: Draft, lane: str, role: Role) -> bool:
    """If roles have handed over too often, file the role's task as a question to the author. Returns whether it did."""
    giver = handover_limit.handed_by(draft, role.name)
    if giver is None or backlog.next_for(draft, role):
        return False
    question = handover_limit.question(draft, handover_limit.started_by(draft, giver.task))
    if question:
        task = draft.put(handover_limit.asking(carry_on(draft, role), question))
        keyboard.hand(draft, lane, DISPATCHER)
        draft.describe(DISPATCHER, f"task {task.id} needs the author. {question}")
    return bool(question)


def claim(draft: Draft, pick: Pick, runner: str) -> Turn:
    from covey.protocol.turns import news  # like `same_work` below, it is kept out of the commands that only read
    from covey.protocol.words import showing

    task = pick.task or carry_on(draft, pick.role)
    role = membership.in_lane(draft, pick.role, task)
    change = lanes.change_in(role.lane)
    if change:
        task = _enter_change(draft, role, task, change)
    unread = news.unread(draft, role.name, task, ())
    turn = Turn(
        id=new_id(),
        role=role.name,
        task=task.id,
        title=task.title,
        lane=role.lane,
        project=task.project if change else "",
        state=Result.OPEN,
        runtime=role.runtime,
        model=role.model,
        base=draft.commit,
        runner=runner,
        timeout=role.timeout,
        chain=task.chain,
        shown=unread.ids,
        reserved=reservations.share(draft, role, Usage()),
        words_until=draft.last_seq(Statement),
    )
    words = showing.text(draft, turn, task) if turn.attached else ""
    told = [unread.text(), f"{showing.TITLE}. {words}" if words else ""]
    turn = replace(turn, body=_order(draft, role, task, "\n\n".join(filter(None, told))))
    if turn.words_until and not tickets_of(draft, task):
        recording.give(draft, turn, task, showing.waiting(draft, turn, task).statements)
    stored = backlog.move(draft, task, State.IN_PROGRESS, f"turn {turn.id}", turn=turn.id, role=role.name)
    # A role that has the keyboard already may be changing the line with git, and would meet a conflict.
    if not turn.attached or keyboard.holder(draft, role.lane) != role.name:
        keyboard.hand(draft, role.lane, role.name, f"turn {turn.id}, task {task.id}")
    if role.runtime is Runtime.ACP:
        format_version.require_newest(draft)  # an older covey cannot read this turn's file
    draft.describe(DISPATCHER, f"{GO} — {role.name}: {task.title}", claim=turn.id)
    return draft.put(replace(turn, wording=stored.wording()) if role.runtime.is_model else turn)


def _enter_change(draft: Draft, role: Role, task: Task, change: str) -> Task:
    own_lane = draft.team.role(role.name).lane
    if keyboard.holder(draft, own_lane) == role.name and own_lane not in open_turns(draft):
        keyboard.hand(draft, own_lane, DISPATCHER)  # it was handed the keyboard, and this turn is its answer
    # A step's own title also says which step it is.
    of_step = draft.get(Chain, task.chain) if task.chain and not task.parent else None
    title = one_line(of_step.body.strip().partition("\n")[0], backlog.MAX_TITLE) if of_step else task.title
    return opening.enter(draft, task, change, title)


def _order(snapshot: Snapshot, role: Role, task: Task, unread: str) -> str:
    from covey.protocol.turns import same_work

    earlier = (last_ended(snapshot, f"task:{task.id}"), same_work.previous_turn(snapshot, task))
    reading = dict.fromkeys([f"roles/{role.name}.md", task.path, *task.attachments])
    reading |= dict.fromkeys(turn.path for turn in earlier if turn)
    parts = [f"{GO} — {role.name}: {task.title}", quoted(task.body) if task.body else "", unread]
    if role.runtime is Runtime.ATTACHED:
        parts.append(f"Read: {', '.join(reading)}")
    if task.expect:
        parts.append(f"Hand in: changes to {', '.join(path.lstrip('/') for path in task.expect)}, and a summary.")
    if role.runtime is Runtime.ATTACHED:
        where = f" to a branch named like {role.branch}" if role.branch else ""
        parts.append(
            f"Start with `covey ja {role.name}` and end with `covey done SUMMARY`. With git alone: "
            f"start your commits' subjects with [{role.tag}], put `{DISPATCHER}` or the next role "
            f"on the {KEYBOARD} line of {STATE}, and push{where}."
        )
        if task.chain and not task.parent:
            parts.append("On that line, an earlier role of the chain sends the work back.")
    return "\n\n".join(filter(None, parts)) + "\n"


def apply_rules(draft: Draft) -> None:
    """A role that cannot run does not keep a keyboard that it was handed: its task waits, and other work goes on."""
    running = open_turns(draft)
    for lane, holder in keyboard.holders(draft).items():
        role = draft.team.find(holder)
        if role is None or lane in running or _ask_before_carrying_on(draft, lane, role):
            continue
        if role.lane != lane or isinstance(availability(draft, role), RoleUnavailable):
            give_back(draft, lane, role)


def give_back(draft: Draft, lane: str, role: Role) -> None:
    """Free a keyboard that the role cannot use now. Its task goes first once it can."""
    task = backlog.next_for(draft, role) or carry_on(draft, role)
    if not task.urgent:
        backlog.save(draft, task, urgent=True)
    keyboard.hand(draft, lane, DISPATCHER)
    draft.describe(DISPATCHER, f"free the keyboard: {role.name} cannot take it now, and task {task.id} waits")
