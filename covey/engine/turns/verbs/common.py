"""The verbs that every role has."""

from operator import attrgetter

from msgspec.structs import replace

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput, Refused
from covey.protocol.formats.text import fold, new_id, quoted, words
from covey.protocol.formats.times import moment_after
from covey.protocol.inbox import intake
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.reviews import briefing
from covey.protocol.reviews import review as reviews
from covey.protocol.reviews.review import Review
from covey.protocol.tasks import backlog, chain_steps, event_waits
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import APPROVAL, TASK_KEY, UNFINISHED, Task
from covey.protocol.team import memory
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result
from covey.protocol.words import searching

_LISTED_TASKS = 30


class Inbox(Verb, frozen=True):
    """Read new inbox entries."""

    reads_only = True

    def perform(self, open_turn: OpenTurn) -> str:
        return open_turn.news(asked=True) or "Nothing new."


class Note(Verb, frozen=True):
    """Leave a note for whoever continues your task."""

    text: str

    def perform(self, open_turn: OpenTurn) -> str:
        text = open_turn.screened(self.text, "the note")
        open_turn.commit(lambda draft, task: backlog.note(draft, task, open_turn.role.name, text), f"note: {text}")
        return "Noted."


class Remember(Verb, frozen=True):
    """Keep a lesson or fact for later tasks."""

    text: str

    def perform(self, open_turn: OpenTurn) -> str:
        open_turn.plan(memories=(open_turn.screened(self.text, "the memory"),))
        return "It will be committed with your turn."


class Recall(Verb, frozen=True):
    """Search your memory and the author's words."""

    reads_only = True

    query: str

    def perform(self, open_turn: OpenTurn) -> str:
        with open_turn.workspace.read() as snapshot:
            remembered = map(quoted, memory.recall(snapshot, open_turn.role.name, self.query))
            said = searching.recall(snapshot, open_turn.task, self.query)
            return "\n\n".join([*remembered, *said]) or "Nothing found."


class Tasks(Verb, frozen=True):
    """List unfinished tasks, or search all."""

    reads_only = True

    query: str = ""

    def perform(self, open_turn: OpenTurn) -> str:
        with open_turn.workspace.read() as snapshot:
            if self.query:
                found = snapshot.search(Task, words(self.query), limit=_LISTED_TASKS)
            else:
                found = list(snapshot.find(Task, state=UNFINISHED, limit=_LISTED_TASKS))
        return "\n".join(f"{task.id} {task.state} {task.role}: {task.title}" for task in found) or "None."


class Check(Verb, frozen=True):
    """Check your changes now."""

    reads_only = True

    def perform(self, open_turn: OpenTurn) -> str:
        judged = open_turn.check()
        if judged.findings:
            raise Refused(judged.findings)
        if judged.needs_approval:
            return f"The checks pass, and the work will wait for the author's approval. {judged.needs_approval}"
        return f"The checks pass. {judged.tested}".strip()


class Delegate(Verb, frozen=True):
    """File a task for a role, by default you. To wait, `block` on task:ID."""

    title: str
    role: str = ""
    body: str = ""
    after: tuple[str, ...] = ()
    priority: int = 5
    approval: bool = False

    def perform(self, open_turn: OpenTurn) -> str:
        return self.plan(open_turn, project="")

    def plan(self, open_turn: OpenTurn, project: str) -> str:
        open_turn.sendable(f"{self.title}\n{self.body}", "the task")
        title, body = map(open_turn.guard.without_customer, (self.title, self.body))
        planned = open_turn.memo.effects.tasks
        with open_turn.workspace.read() as snapshot:
            ours = tuple(id for id in self.after if any(id == task.id for task in planned))
            others = tuple(id for id in self.after if id not in ours)
            task = Task(id=new_id(), title=title, role=self.role or open_turn.role.name, body=body)
            task = backlog.checked(
                snapshot, replace(task, after=others, priority=self.priority, approval=self.approval, project=project)
            )
            # A repair or a continuation may ask for the same task again.
            same = attrgetter("title", "role", "body", "project")
            twin = next((other for other in planned if same(other) == same(task)), None)
            if twin:
                return twin.id
            backlog.refuse_overreach(snapshot, open_turn.task, len(planned))
        open_turn.plan(tasks=(replace(task, after=(*task.after, *ours)),))
        return task.id


class Say(Verb, frozen=True):
    """Leave an inbox entry, starting with @role or @autor."""

    text: str

    def perform(self, open_turn: OpenTurn) -> str:
        with open_turn.workspace.read() as snapshot:
            text = intake.checked(snapshot, open_turn.screened(self.text, "the entry"))
            if text not in open_turn.memo.effects.entries and not fold(text).startswith(f"@{AUTHOR}"):
                backlog.refuse_overreach(snapshot, open_turn.task, len(open_turn.memo.effects.entries))
        open_turn.plan(entries=(text,))
        return "It will be sent with your turn."


class Done(Verb, frozen=True):
    """End your turn, finished. The summary starts with one short line. `next` is a role."""

    summary: str = ""
    next: str = ""
    end_chain: bool = False
    accept: bool = False
    send_back: bool = False

    def perform(self, open_turn: OpenTurn) -> str:
        name = fold(self.next.strip())
        if name and name not in (AUTHOR, DISPATCHER):
            with open_turn.workspace.read() as snapshot:
                name = snapshot.team.role(self.next).name
        if name == DISPATCHER:
            name = ""
        summary = open_turn.screened(self.summary, "the summary", required=False)
        verdict = TurnOutcome(result=Result.DONE, summary=summary, next=name, end_chain=self.end_chain)
        verdict = replace(verdict, accepts=self.accept, sends_back=self.send_back)
        with open_turn.workspace.read() as snapshot:
            chain = chain_steps.chain_at(snapshot, open_turn.task)
            review = reviews.judged_by(snapshot, open_turn.task, open_turn.role.name)
        if chain:
            _require_clear_verdict(open_turn, chain, verdict)
        elif review:
            verdict = _verdict_in_review(open_turn, review, verdict)
        elif self.send_back:
            raise BadInput(
                "This task is no review and no step of a chain, so nothing can be sent back.", "Delegate the changes."
            )
        return open_turn.end(verdict)


def _require_clear_verdict(open_turn: OpenTurn, chain: Chain, verdict: TurnOutcome) -> None:
    """A reviewing model that gives none is asked once, since another round would be paid for."""
    if verdict.accepts and chain_steps.sends_back(chain, verdict):
        raise BadInput("Accept the work or send it back, not both.", "Naming an earlier role as next sends it back.")
    if verdict.sends_back and verdict.end_chain:
        raise BadInput("End the chain or send the work back, not both.")
    if verdict.sends_back and verdict.next and chain.earlier_step(verdict.next, even_if_next=True) is None:
        raise BadInput(f"{verdict.next} has no earlier step in the chain {chain.route}.")
    if (
        open_turn.role.runtime.is_model
        and chain_steps.lacks_review(chain, verdict)
        and not open_turn.memo.asked_to_review
    ):
        open_turn.memo.asked_to_review = True
        raise Refused(f"The turn is not over. {chain_steps.choices(chain, open_turn.role)}")


def _verdict_in_review(open_turn: OpenTurn, review: Review, verdict: TurnOutcome) -> TurnOutcome:
    """Naming the writer as next, or delegating without accepting, sends the work back too."""
    passes_on = verdict.next == review.writer or bool(open_turn.memo.effects.tasks)
    if verdict.accepts and (verdict.sends_back or verdict.next == review.writer):
        raise BadInput("Accept the work or send it back, not both.", "Naming its writer as next sends it back.")
    verdict = replace(verdict, sends_back=verdict.sends_back or (passes_on and not verdict.accepts))
    is_unclear = review.task == open_turn.task.id and not (verdict.accepts or verdict.sends_back)
    if is_unclear and open_turn.role.runtime.is_model and not open_turn.memo.asked_to_review:
        open_turn.memo.asked_to_review = True
        raise Refused(f"The turn is not over. {briefing.choices(review, open_turn.role)}")
    return verdict


class Block(Verb, frozen=True):
    """End your turn and wait for an event with this key. `until` is a deadline such as 3d."""

    key: str = ""
    summary: str = ""
    until: str = ""

    def perform(self, open_turn: OpenTurn) -> str:
        key = event_waits.valid_key(open_turn.sendable(self.key or open_turn.task.key, "the key"))
        customer = open_turn.guard.customer
        if customer and key not in (open_turn.task.key, AUTHOR) and any(customer.of_ticket(key)):
            raise BadInput("The key holds a customer's detail, and would be committed.", "Block with no key, or `ask`.")
        if key == APPROVAL:
            raise BadInput("Use `ask` to ask the author for approval.")
        other = key.removeprefix(TASK_KEY)
        if key.startswith(TASK_KEY) and all(other != task.id for task in open_turn.memo.effects.tasks):
            with open_turn.workspace.read() as snapshot:
                key = TASK_KEY + backlog.lookup(snapshot, other).id
            if key == TASK_KEY + open_turn.task.id:
                raise BadInput("A task cannot wait for itself.")
        summary = open_turn.screened(self.summary, "the summary", required=False) or f"waiting for {key}"
        until = moment_after(open_turn.workspace.now(), self.until) if self.until else None
        return open_turn.end(TurnOutcome(result=Result.BLOCKED, summary=summary, wait=key, until=until))


class Ask(Verb, frozen=True):
    """End your turn with a question only the author can answer. `approval` holds your changes for a yes."""

    question: str
    approval: bool = False
    until: str = ""

    def perform(self, open_turn: OpenTurn) -> str:
        question = open_turn.screened(self.question, "the question")
        if self.approval:
            return open_turn.end(TurnOutcome(result=Result.PROPOSED, summary=question))
        return Block(AUTHOR, question, self.until).perform(open_turn)


class Fail(Verb, frozen=True):
    """End your turn: the task cannot be done."""

    reason: str

    def perform(self, open_turn: OpenTurn) -> str:
        return open_turn.end(TurnOutcome(result=Result.FAILED, summary=open_turn.screened(self.reason, "the reason")))


VERBS = (Inbox, Note, Remember, Recall, Tasks, Check, Delegate, Say, Done, Block, Ask, Fail)
