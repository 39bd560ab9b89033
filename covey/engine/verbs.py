"""The verbs that every role has."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from covey.engine.verb import Verb
from covey.errors import BadInput, Refused
from covey.protocol import backlog, intake, memory, waking
from covey.protocol.ending import Ending
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.task import APPROVAL, TASK_KEY, UNFINISHED, Task
from covey.protocol.text import fold, new_id, quoted, words
from covey.protocol.times import moment_after
from covey.protocol.turn import Result

if TYPE_CHECKING:
    from covey.engine.seat import Seat

_LISTED_TASKS = 30


class Inbox(Verb, frozen=True):
    """Read new inbox entries."""

    def perform(self, seat: "Seat") -> str:
        return seat.news(asked=True) or "Nothing new."


class Note(Verb, frozen=True):
    """Add a note to your task, for whoever continues it."""

    text: str

    def perform(self, seat: "Seat") -> str:
        text = seat.screened(self.text, "the note")
        seat.commit(lambda draft, task: backlog.note(draft, task, seat.role.name, text), f"note: {text}")
        return "Noted."


class Remember(Verb, frozen=True):
    """Keep a lesson or fact for your later tasks."""

    text: str

    def perform(self, seat: "Seat") -> str:
        seat.plan(memories=(seat.screened(self.text, "the memory"),))
        return "It will be committed with your turn."


class Recall(Verb, frozen=True):
    """Search your memory."""

    query: str

    def perform(self, seat: "Seat") -> str:
        with seat.workspace.read() as snapshot:
            return "\n\n".join(map(quoted, memory.recall(snapshot, seat.role.name, self.query))) or "Nothing found."


class Tasks(Verb, frozen=True):
    """List the team's unfinished tasks, or search all tasks."""

    query: str = ""

    def perform(self, seat: "Seat") -> str:
        with seat.workspace.read() as snapshot:
            if self.query:
                found = snapshot.search(Task, words(self.query), limit=_LISTED_TASKS)
            else:
                found = list(snapshot.find(Task, state=UNFINISHED, limit=_LISTED_TASKS))
        return "\n".join(f"{task.id} {task.state} {task.role}: {task.title}" for task in found) or "None."


class Check(Verb, frozen=True):
    """Run the checks on your changes now."""

    def perform(self, seat: "Seat") -> str:
        judged = seat.check()
        if judged.findings:
            raise Refused(judged.findings)
        if judged.needs_approval:
            return f"The checks pass, and the work will wait for the author's approval. {judged.needs_approval}"
        return "The checks pass."


class Delegate(Verb, frozen=True):
    """File a task for a role (you, if none). Returns its id; `block` on task:ID waits for it."""

    title: str
    role: str = ""
    body: str = ""
    after: tuple[str, ...] = ()
    priority: int = 5
    approval: bool = False

    def perform(self, seat: "Seat") -> str:
        seat.screened(f"{self.title}\n{self.body}", "the task")
        planned = seat.notes.effects.tasks
        with seat.workspace.read() as snapshot:
            ours = tuple(id for id in self.after if any(id == task.id for task in planned))
            others = tuple(id for id in self.after if id not in ours)
            task = Task(id=new_id(), title=self.title, role=self.role or seat.role.name, body=self.body)
            task = backlog.checked(
                snapshot, replace(task, after=others, priority=self.priority, approval=self.approval)
            )
            # A repair or a continuation may ask for the same task again.
            if twin := next(
                (t for t in planned if (t.title, t.role, t.body) == (task.title, task.role, task.body)), None
            ):
                return twin.id
            backlog.refuse_overreach(snapshot, seat.task, len(planned))
        seat.plan(tasks=(replace(task, after=(*task.after, *ours)),))
        return task.id


class Say(Verb, frozen=True):
    """Leave an inbox entry, starting with @role or @autor."""

    text: str

    def perform(self, seat: "Seat") -> str:
        with seat.workspace.read() as snapshot:
            text = intake.checked(snapshot, seat.screened(self.text, "the entry"))
            if text not in seat.notes.effects.entries and not fold(text).startswith(f"@{AUTHOR}"):
                backlog.refuse_overreach(snapshot, seat.task, len(seat.notes.effects.entries))
        seat.plan(entries=(text,))
        return "It will be sent with your turn."


class Done(Verb, frozen=True):
    """End your turn: the task is finished. The summary starts with one short line. `next` names who goes next."""

    summary: str = ""
    next: str = ""
    end_chain: bool = False

    def perform(self, seat: "Seat") -> str:
        name = fold(self.next.strip())
        if name and name not in (AUTHOR, DISPATCHER):
            with seat.workspace.read() as snapshot:
                name = snapshot.team.role(self.next).name
        summary = seat.screened(self.summary, "the summary", required=False)
        return seat.end(
            Ending(result=Result.DONE, summary=summary, next=name * (name != DISPATCHER), end_chain=self.end_chain)
        )


class Block(Verb, frozen=True):
    """End your turn and park the task until an event with this key comes. `until` is a deadline such as 3d."""

    key: str = ""
    summary: str = ""
    until: str = ""

    def perform(self, seat: "Seat") -> str:
        key = waking.valid_key(seat.screened(self.key or seat.task.key, "the key"))
        if key == APPROVAL:
            raise BadInput("Use `ask` to ask the author for approval.")
        other = key.removeprefix(TASK_KEY)
        if key.startswith(TASK_KEY) and all(other != task.id for task in seat.notes.effects.tasks):
            with seat.workspace.read() as snapshot:
                key = TASK_KEY + backlog.lookup(snapshot, other).id
            if key == TASK_KEY + seat.task.id:
                raise BadInput("A task cannot wait for itself.")
        summary = seat.screened(self.summary, "the summary", required=False) or f"waiting for {key}"
        until = moment_after(seat.workspace.now(), self.until) if self.until else None
        return seat.end(Ending(result=Result.BLOCKED, summary=summary, wait=key, until=until))


class Ask(Verb, frozen=True):
    """End your turn with a question that only the author can answer. With `approval`, your changes wait for a yes."""

    question: str
    approval: bool = False
    until: str = ""

    def perform(self, seat: "Seat") -> str:
        question = seat.screened(self.question, "the question")
        if self.approval:
            return seat.end(Ending(result=Result.PROPOSED, summary=question))
        return Block(AUTHOR, question, self.until).perform(seat)


class Fail(Verb, frozen=True):
    """End your turn: the task cannot be done."""

    reason: str

    def perform(self, seat: "Seat") -> str:
        return seat.end(Ending(result=Result.FAILED, summary=seat.screened(self.reason, "the reason")))


VERBS = (Inbox, Note, Remember, Recall, Tasks, Check, Delegate, Say, Done, Block, Ask, Fail)
