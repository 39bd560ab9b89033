"""Why a task is not running, and what to do about it. Every door takes its answer from here."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from covey.errors import BadFile
from covey.protocol.formats import local
from covey.protocol.formats.state_words import state_word
from covey.protocol.formats.text import fold, one_line
from covey.protocol.layout import AUTHOR, DISPATCHER, INBOX, KEYBOARD, ROLES, STATE
from covey.protocol.projects import membership, opening
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import backlog, dependencies
from covey.protocol.tasks.task import APPROVAL, UNFINISHED, State, Task
from covey.protocol.team import holds
from covey.protocol.team.holds import Hold
from covey.protocol.turns import claiming, keyboard
from covey.protocol.turns.outcome_wording import restated_summary
from covey.protocol.turns.turn import Result, Turn, open_turns
from covey.translation import _, translated

SURVEYED = 25
"""How many tasks of each role and state a survey looks at, so that its cost does not grow with the backlog."""
_LINKED = 8
"""Of the tasks that have an `after`, a survey looks at this many times more."""
_NAMED = 6


class StallCause(StrEnum):
    QUESTION = "question"
    APPROVAL = "approval"
    RECHECK = "recheck"
    """It is approved, and the branch has moved since its checks ran."""
    RELEASED = "released"
    FAILED = "failed"
    NO_TURN = "no_turn"
    """Its file says `in_progress`, and no turn is open for it."""
    NO_WAIT = "no_wait"
    """Its file says `blocked`, and nothing could wake it."""
    RUNNER_DIED = "runner_died"
    CYCLE = "cycle"
    DEAD_DEPENDENCY = "dead_dependency"
    NO_ROLE = "no_role"
    PROJECT = "project"
    """It has no project that its role can work on, or no one change to start from."""
    BROKEN_ROLE = "broken_role"
    BROKEN_FILE = "broken_file"
    AUTHOR_HAS_KEYBOARD = "author_has_keyboard"
    UNKNOWN_HOLDER = "unknown_holder"
    ON_HOLD = "on_hold"
    PAUSED = "paused"
    LIMITED = "limited"
    REJECTED = "rejected"
    ABSENT = "absent"
    CAP = "cap"
    RUN_CAP = "run_cap"
    """Its last run reached the cap on one run."""
    MACHINE = "machine"
    """A key, a program or the sandbox is missing here."""
    NO_DISPATCHER = "no_dispatcher"
    ATTACHED = "attached"
    EVENT = "event"
    DEPENDENCY = "dependency"
    BEHIND = "behind"
    NEXT = "next"
    """Nothing is in its way."""


class Stall(Struct, frozen=True):
    """Tasks that stand still for the same reason have equal stalls."""

    cause: StallCause
    text: str
    remedy: str = ""
    """Empty if waiting is enough, or if the text says what to do."""
    subject: str = ""
    """What the remedy acts on, if not the task: a held role, a keyboard's holder or another task."""
    link: str = ""
    """The wait for another task that the remedy ends."""

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}".strip()


class Machine(NamedTuple):
    """What the committed files cannot say. The defaults find nothing wrong."""

    obstacle: Callable[[Role, Task | None], Stall | None] = lambda role, task: None
    """What keeps a role from running its next task here."""
    has_dispatcher: Callable[[Role], bool] = lambda role: True
    has_died: Callable[[Turn], bool] = lambda turn: False


ANY_MACHINE = Machine()


class Stalls:
    """The stalls of one snapshot."""

    def __init__(self, snapshot: Snapshot, machine: Machine = ANY_MACHINE) -> None:
        self._snapshot = snapshot
        self._machine = machine
        self._running = open_turns(snapshot)
        self._cycles = dependencies.Cycles(snapshot)
        self._roles: dict[str, Role | Stall] = {}
        self._firsts: dict[str, Task | None] = {}

    def why(self, task: Task) -> Stall | None:
        """`None` only for a task that is running, done or cancelled."""
        if task.state in (State.DONE, State.CANCELLED):
            return None
        first = self._snapshot.get(Task, task.id)
        if first and first.path != task.path:
            text = _("{path} and {other_path} have the same id, {task}.").format(
                path=first.path, other_path=task.path, task=task.id
            )
            return Stall(StallCause.BROKEN_FILE, text, _("Remove the `id:` line of {path}.").format(path=task.path))
        if task.state is State.FAILED:
            return _failed(task)
        if task.state is State.IN_PROGRESS:
            return self._in_progress(task)
        if task.state is State.BLOCKED:
            return self._blocked(task)
        try:
            return _without_role(self._snapshot, task) or self._after(task) or self._ready(task)
        except BadFile as problem:
            return Stall(StallCause.BROKEN_FILE, problem.message, problem.hint)

    def survey(self, most: int = SURVEYED) -> list[tuple[Task, Stall]]:
        """The first tasks of each role and state that are not running; all of them if `most` is negative."""
        tasks = {task.path: task for task in self._sample(most)}
        stalls = ((task, self.why(task)) for task in tasks.values())
        return [(task, stall) for task, stall in stalls if stall]

    def _sample(self, most: int) -> Iterator[Task]:
        snapshot = self._snapshot
        for wait in (AUTHOR, APPROVAL):
            yield from snapshot.find(Task, key=f"wait:{wait}", limit=2 * most)
        yield from snapshot.find(Task, key=f"column:{State.FAILED}:", newest=True, limit=2 * most)
        for state in (State.FAILED, *UNFINISHED):
            for role in snapshot.roles_of(Task, state):
                yield from snapshot.find(Task, state=state, role=role, limit=most)
        yield from filter(None, map(self._first, snapshot.team.roles))
        yield from snapshot.find(Task, key=("after:", "after:~"), limit=_LINKED * most)

    def _first(self, role: Role) -> Task | None:
        if role.name not in self._firsts:
            self._firsts[role.name] = backlog.next_for(self._snapshot, role)
        return self._firsts[role.name]

    def _in_progress(self, task: Task) -> Stall | None:
        turn = next((turn for turn in self._running.values() if turn.task == task.id), None)
        if turn is None:
            text = _("Task {task} is marked in_progress in {path}, but no turn works on it.").format(
                task=task.id, path=task.path
            )
            return Stall(StallCause.NO_TURN, text, _("`covey task retry {task}` opens it.").format(task=task.id))
        if self._machine.has_died(turn):
            text = _("The runner of {role}'s turn has died.").format(role=turn.role)
            return Stall(StallCause.RUNNER_DIED, text, _("`covey dispatch` takes it back."))
        if turn.attached and not turn.renewed:
            return _attached(turn.role)
        return None

    def _blocked(self, task: Task) -> Stall:
        from covey.protocol.tasks import answers
        from covey.protocol.turns import shelf  # slow to import, and `task show` needs them only here

        turn = self._snapshot.get(Turn, task.turn)
        retry = f"`covey task retry {task.id}`"
        if answers.is_released(self._snapshot, task):
            text = _("Task {task} of {role}, “{title}”, waits for you. {reason}").format(
                task=task.id, role=task.role, title=task.title, reason=restated_summary(task.reason)
            )
            return Stall(
                StallCause.RELEASED,
                text,
                _("{retry} runs it again, and `covey task cancel {task}` ends it.").format(retry=retry, task=task.id),
            )
        if task.wait == AUTHOR and turn and turn.state is Result.CAPPED:
            return _run_cap(self._snapshot, task)
        if task.wait == AUTHOR:
            role, question = task.role or _("A question"), task.reason or _("it waits for you")
            text = _("{role}, on “{title}”: {question}").format(role=role, title=task.title, question=question)
            remedy = _('Answer with `covey answer {task} "…"`, or write `- {task}: …` in {inbox}.').format(
                task=task.id, inbox=INBOX
            )
            return Stall(StallCause.QUESTION, _sentence(text), remedy)
        if shelf.is_approved(self._snapshot, task):
            text = _(
                "Task {task} is approved. The branch has moved, so its work lands once the checks have run again."
            ).format(task=task.id)
            return Stall(
                StallCause.RECHECK,
                text,
                _("A dispatcher runs them, and so does `covey approve {task}`.").format(task=task.id),
            )
        if task.wait == APPROVAL and turn:
            send_back = f'`covey answer {task.id} "…" --send-back`'
            remedy = _("Read `covey log {turn}`, then `covey approve {turn}` or {send_back}.").format(
                turn=turn.id, send_back=send_back
            )
            return Stall(
                StallCause.APPROVAL,
                _sentence(_("{role} asks for approval: {reason}").format(role=task.role, reason=task.reason)),
                remedy,
            )
        if not task.wait and task.reason and not task.turn:
            text = _("Task {task}, “{title}”, is on hold. {reason}").format(
                task=task.id, title=task.title, reason=task.reason
            )
            return Stall(StallCause.ON_HOLD, text, _("{retry} opens it.").format(retry=retry))
        if task.wait in ("", APPROVAL) and not task.until:
            text = _("Task {task} is blocked, and waits for nothing that could wake it.").format(task=task.id)
            return Stall(StallCause.NO_WAIT, text, _("{retry} ends the wait.").format(retry=retry))
        awaited = dependencies.awaited(task)
        if awaited:
            return self._cycle(task) or self._waiting_for(task, awaited)
        text = _("Task {task} is blocked on {wait}.").format(task=task.id, wait=task.wait)
        if task.until:
            until = local.day_and_time(task.until, self._snapshot.team.config.local_zone)
            text = _("Task {task} is blocked on {wait}, until {until}.").format(
                task=task.id, wait=task.wait, until=until
            )
        return Stall(StallCause.EVENT, text, _("{retry} ends the wait.").format(retry=retry))

    def _after(self, task: Task) -> Stall | None:
        waits = [self._waiting_for(task, link) for link in dependencies.unmet(self._snapshot, task)]
        if not waits:
            return None
        dead = (stall for stall in waits if stall.cause is StallCause.DEAD_DEPENDENCY)
        return self._cycle(task) or next(dead, waits[0])

    def _waiting_for(self, task: Task, link: str) -> Stall:
        other = dependencies.resolve(self._snapshot, link)
        if other and other.state not in (State.FAILED, State.CANCELLED):
            return Stall(
                StallCause.DEPENDENCY,
                _("Task {task} waits for task {other}, which is {state}.").format(
                    task=task.id, other=other.id, state=state_word(other.state)
                ),
            )
        command = _unlinking(task, link)
        remedy = _("{command} lets it run without.").format(command=command)
        if other:
            text = _("Task {task} waits for {link}, which is {state}.").format(
                task=task.id, link=link, state=state_word(other.state)
            )
            remedy = _("`covey task retry {other}` runs that one again; {remedy}").format(other=other.id, remedy=remedy)
        elif self._snapshot.starting(Task, link):
            text = _("Task {task} waits for {link}, which fits several tasks.").format(task=task.id, link=link)
        else:
            text = _("Task {task} waits for {link}, which does not exist.").format(task=task.id, link=link)
        return Stall(StallCause.DEAD_DEPENDENCY, text, remedy, other.id if other else "", link)

    def _cycle(self, task: Task) -> Stall | None:
        ids = self._cycles.through(task)
        if not ids:
            return None
        first = self._snapshot.get(Task, ids[0]) or task
        second = ids[1 % len(ids)]
        link = next((link for link in first.after if second.startswith(link)), second)
        named = (
            ids
            if len(ids) <= _NAMED
            else [*ids[:_NAMED], _("{count} more").format(count=local.number(len(ids) - _NAMED))]
        )
        command = _unlinking(first, link)
        text = _("Tasks wait for each other in a cycle: {named} → {ids}.").format(named=" → ".join(named), ids=ids[0])
        return Stall(StallCause.CYCLE, text, _("{command} breaks it.").format(command=command), first.id, link)

    def _ready(self, task: Task) -> Stall:
        """The stall of an open task that waits for no other task."""
        role = self._snapshot.team.role(task.role or self._snapshot.team.lead)
        if role.name not in self._roles:
            self._roles[role.name] = self._availability(role)
        ready = self._roles[role.name]
        if isinstance(ready, Stall):
            return ready
        hindrance = opening.hindrance(self._snapshot, task)
        if hindrance:
            return Stall(StallCause.PROJECT if hindrance.remedy else StallCause.BEHIND, *hindrance)
        role = membership.in_lane(self._snapshot, role, task)
        turn = self._running.get(role.lane)
        first = self._first(role) or task
        if turn:
            return Stall(
                StallCause.BEHIND, _("{role} has the keyboard, for task {task}.").format(role=turn.role, task=turn.task)
            )
        if ready.runtime is Runtime.ATTACHED:
            return _attached(role.name)
        if not self._machine.has_dispatcher(role):
            return _no_dispatcher(self._snapshot)
        holder = keyboard.holder(self._snapshot, role.lane)
        if holder not in (DISPATCHER, role.name):
            return Stall(StallCause.BEHIND, _("{holder} has been handed the keyboard.").format(holder=holder))
        if first.id != task.id:
            return Stall(
                StallCause.BEHIND, _("Task {first} of {role} goes first.").format(first=first.id, role=role.name)
            )
        return Stall(StallCause.NEXT, _("It is the next task of {role}.").format(role=role.name))

    def _availability(self, role: Role) -> Role | Stall:
        """The role as it would run now, or what stops all its tasks."""
        snapshot = self._snapshot
        held = of_keyboard(snapshot, role.lane)
        ready = claiming.availability(snapshot, role)
        if isinstance(ready, Role):
            return held or self._obstacle(ready) or ready
        if ready.hold:
            return of_hold(snapshot, ready.hold)
        if ready.reason is claiming.UnavailableReason.RESERVED:
            return Stall(StallCause.BEHIND, ready.text)
        return Stall(StallCause.CAP, ready.text, _("Work goes on tomorrow, or when you raise it."))

    def _obstacle(self, role: Role) -> Stall | None:
        """What this machine lacks for the role. That does not matter while the role is at work on some machine."""
        is_working = any(turn.role == role.name for turn in self._running.values())
        return None if is_working else self._machine.obstacle(role, self._first(role))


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


def _sentence(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() else text


def _failed(task: Task) -> Stall:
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
    text = _sentence(_("{name} failed: {reason}").format(name=name, reason=reason))
    return Stall(StallCause.FAILED, text, remedy)


def _run_cap(snapshot: Snapshot, task: Task) -> Stall:
    role = snapshot.team.find(task.role)
    whose = f" --role {role.name}" if role and role.budget.run != Cap() else ""
    text = _("Task {task} of {role}, “{title}”, waits for you. {reason}").format(
        task=task.id, role=task.role, title=task.title, reason=task.reason
    )
    remedy = _("`covey cap run AMOUNT{whose}` raises the cap, and `covey task retry {task}` goes on from its work.")
    return Stall(StallCause.RUN_CAP, text, remedy.format(whose=whose, task=task.id))


def _without_role(snapshot: Snapshot, task: Task) -> Stall | None:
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


def _unlinking(task: Task, link: str) -> str:
    """The command that ends this one wait of the task and leaves its others."""
    if link not in task.after or link == dependencies.awaited(task):
        return f"`covey task retry {task.id}`"
    others = [other for other in task.after if other != link] or ["none"]
    return f"`covey task edit {task.id} --after {' --after '.join(others)}`"


def _attached(role: str) -> Stall:
    text = _("The turn waits for {role}, which is attached.").format(role=role)
    return Stall(StallCause.ATTACHED, text, _("It begins with `covey ja {role}`.").format(role=role))


def _no_dispatcher(snapshot: Snapshot) -> Stall:
    text = _("No dispatcher is running that takes this work.")
    if snapshot.team.config.remote:
        text = _("No dispatcher is running here that takes this work; another machine may have one.")
    return Stall(StallCause.NO_DISPATCHER, text, _("`covey ja` runs one turn, and `covey dispatch` keeps going."))
