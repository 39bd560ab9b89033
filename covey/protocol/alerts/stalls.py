"""Why a task is not running, and what to do about it. Every door takes its answer from here."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from covey.errors import BadFile
from covey.protocol.alerts.single_stalls import (
    as_sentence,
    of_attached_role,
    of_failure,
    of_hold,
    of_keyboard,
    of_missing_dispatcher,
    of_missing_role,
    of_run_cap,
    unlinking_command,
)
from covey.protocol.alerts.stall import Stall, StallCause
from covey.protocol.formats import local
from covey.protocol.formats.state_words import state_word
from covey.protocol.layout import AUTHOR, DISPATCHER, INBOX
from covey.protocol.projects import membership, opening
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import backlog, dependencies
from covey.protocol.tasks.task import APPROVAL, UNFINISHED, State, Task
from covey.protocol.turns import claiming, keyboard
from covey.protocol.turns.outcome_wording import restated_summary
from covey.protocol.turns.turn import Result, Turn, open_turns
from covey.translation import _

SURVEYED = 25
"""How many tasks of each role and state a survey looks at, so that its cost does not grow with the backlog."""
_LINKED = 8
"""Of the tasks that have an `after`, a survey looks at this many times more."""
_NAMED = 6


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
            return of_failure(task)
        if task.state is State.IN_PROGRESS:
            return self._in_progress(task)
        if task.state is State.BLOCKED:
            return self._blocked(task)
        try:
            return of_missing_role(self._snapshot, task) or self._after(task) or self._ready(task)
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
            return of_attached_role(turn.role)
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
            return of_run_cap(self._snapshot, task)
        if task.wait == AUTHOR:
            role, question = task.role or _("A question"), task.reason or _("it waits for you")
            text = _("{role}, on “{title}”: {question}").format(role=role, title=task.title, question=question)
            remedy = _('Answer with `covey answer {task} "…"`, or write `- {task}: …` in {inbox}.').format(
                task=task.id, inbox=INBOX
            )
            return Stall(StallCause.QUESTION, as_sentence(text), remedy)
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
                as_sentence(_("{role} asks for approval: {reason}").format(role=task.role, reason=task.reason)),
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
        command = unlinking_command(task, link)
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
        command = unlinking_command(first, link)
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
            return of_attached_role(role.name)
        if not self._machine.has_dispatcher(role):
            return of_missing_dispatcher(self._snapshot)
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
