"""The stalls that can be told from one task, hold, role or keyboard."""

from covey.errors import BadFile
from covey.protocol.alerts.stall import Stall, StallCause
from covey.protocol.formats.text import fold, one_line
from covey.protocol.layout import AUTHOR, DISPATCHER, KEYBOARD, ROLES, STATE
from covey.protocol.settings.budgets import Cap
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import dependencies
from covey.protocol.tasks.task import Task
from covey.protocol.team import holds
from covey.protocol.team.holds import Hold
from covey.protocol.turns import keyboard
from covey.protocol.turns.outcome_wording import restated_summary
from covey.translation import _, translated


def of_hold(snapshot: Snapshot, hold: Hold) -> Stall:
    text = holds.cause(hold, snapshot.team.config.local_zone)
    return Stall(StallCause(hold.why.value), text, holds.remedy(hold), "" if hold.is_of_team else hold.role)


def of_keyboard(snapshot: Snapshot, lane: str) -> Stall | None:
    """The lane's stall if its line cannot be read, or names the author or no working role. Raises `BadFile`."""
    keyboards = keyboard.current(snapshot)
    fault = keyboards.faults.get(lane)
    if fault:
        stopped = _("lane {lane}").format(lane=lane) if lane else _("the shared lane")
        return Stall(
            StallCause.UNKNOWN_HOLDER,
            _("{message} That stops {stopped}.").format(message=fault.message, stopped=stopped),
            fault.hint,
        )
    team = snapshot.team
    line = keyboards.lines.get(lane)
    if line is None or fold(line.holder) == DISPATCHER or team.find(line.holder):
        return None
    if fold(line.holder) == AUTHOR:
        text = _("You hold the keyboard of lane {lane}.").format(lane=lane) if lane else _("You hold the keyboard.")
        return Stall(StallCause.AUTHOR_HAS_KEYBOARD, text, _("`covey ja` goes on."), AUTHOR)
    name = team.name(line.holder)
    problem = (
        _("{roles}/{name}.md cannot be read.").format(roles=ROLES, name=name)
        if name
        else str(team.unknown(line.holder))
    )
    text = _("{state}:{number}: the {keyboard} line stops the team. {problem}").format(
        state=STATE, number=line.number, keyboard=KEYBOARD, problem=problem
    )
    remedy = _("`covey release {holder}` frees it.").format(holder=line.holder)
    return Stall(StallCause.UNKNOWN_HOLDER, text, remedy, line.holder)


def as_sentence(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() else text


def of_failure(task: Task) -> Stall:
    again = _("`covey task retry {task}` tries again").format(task=task.id)
    if task.chain:
        again = _("`covey chain --resume {chain}` tries again and goes on with its chain").format(chain=task.chain)
    remedy = _("{again}; `covey task cancel {task}` dismisses it.").format(again=again, task=task.id)
    if task.kept:
        remedy = _("`covey log {task}` shows its work. {remedy}").format(task=task.id, remedy=remedy)
    name = (
        _("Task {task} of {role}").format(task=task.id, role=task.role)
        if task.role
        else _("Task {task}").format(task=task.id)
    )
    reason = one_line(restated_summary(task.reason), 300) or _("no reason is given")
    text = as_sentence(_("{name} failed: {reason}").format(name=name, reason=reason))
    return Stall(StallCause.FAILED, text, remedy)


def of_run_cap(snapshot: Snapshot, task: Task) -> Stall:
    role = snapshot.team.find(task.role)
    whose = f" --role {role.name}" if role and role.budget.run != Cap() else ""
    text = _("Task {task} of {role}, “{title}”, waits for you. {reason}").format(
        task=task.id, role=task.role, title=task.title, reason=task.reason
    )
    remedy = _("`covey cap run AMOUNT{whose}` raises the cap, and `covey task retry {task}` goes on from its work.")
    return Stall(StallCause.RUN_CAP, text, remedy.format(whose=whose, task=task.id))


def of_missing_role(snapshot: Snapshot, task: Task) -> Stall | None:
    team = snapshot.team
    typed = task.role or team.lead
    name = team.name(typed)
    if name and task.role and fold(name) != fold(task.role):
        why = _("Its role is spelt `{name}` in {roles}/.").format(name=name, roles=ROLES)
    elif name:
        try:
            team.role(name)
        except BadFile as problem:
            return Stall(StallCause.BROKEN_ROLE, problem.message, problem.hint)
        return None
    else:
        why = translated(team.unknown(typed).sentences[0]) if typed else _("It names no role, and there is no lead.")
    other = team.find(name or team.lead) or next(iter(team.roles), None)
    remedy = _("Add {roles}/{typed}.md.").format(roles=ROLES, typed=typed or "NAME")
    if other:
        remedy = _("`covey task edit {task} --role {other}` gives it to {other}.").format(
            task=task.id, other=other.name
        )
    return Stall(StallCause.NO_ROLE, _("{path} cannot run. {why}").format(path=task.path, why=why), remedy)


def unlinking_command(task: Task, link: str) -> str:
    """The command that ends this one wait of the task and leaves its others."""
    if link not in task.after or link == dependencies.awaited(task):
        return f"`covey task retry {task.id}`"
    others = [other for other in task.after if other != link] or ["none"]
    return f"`covey task edit {task.id} --after {' --after '.join(others)}`"


def of_attached_role(role: str) -> Stall:
    text = _("The turn waits for {role}, which is attached.").format(role=role)
    return Stall(StallCause.ATTACHED, text, _("It begins with `covey ja {role}`.").format(role=role))


def of_missing_dispatcher(snapshot: Snapshot) -> Stall:
    text = _("No dispatcher is running that takes this work.")
    if snapshot.team.config.remote:
        text = _("No dispatcher is running here that takes this work; another machine may have one.")
    return Stall(StallCause.NO_DISPATCHER, text, _("`covey ja` runs one turn, and `covey dispatch` keeps going."))
