"""The tasks that a review files, and its end."""

from msgspec.structs import replace

from covey.protocol.formats.text import new_id, one_line
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.projects.change import ProjectChange
from covey.protocol.reviews import review as reviews
from covey.protocol.reviews.review import Review, ReviewState
from covey.protocol.settings.projects import WORKSPACE
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, chains
from covey.protocol.tasks.chains import Cause, Chain, ChainState
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import Turn, last_ended

_FIX = "Deal with each point of the review, or say why it is wrong. {reviewer} then reviews the work again."


def chain_of(snapshot: Snapshot, review: Review) -> Chain | None:
    """A change that a step has split off is not that chain's work."""
    first = snapshot.get(Task, review.work)
    return snapshot.get(Chain, first.chain if first and not first.parent else review.work)


def chain_stopped_by(snapshot: Snapshot, verdict: Turn) -> Chain | None:
    """The chain that has stopped after this step sent the work back: no rounds are left, or one changed nothing."""
    chain = snapshot.get(Chain, verdict.chain)
    return chain if chain and chain.cause in (Cause.SENT_BACK, Cause.UNCHANGED) else None


def has_run_dry(snapshot: Snapshot, chain: Chain) -> bool:
    """Whether it has stopped only because its roles found nothing more to do."""
    last = last_ended(snapshot, f"chain:{chain.id}") if chain.cause is Cause.UNCHANGED else None
    return last is not None and not (last.sends_back or last.next)


def title_of(snapshot: Snapshot, review: Review) -> str:
    named = snapshot.get(ProjectChange, review.work) or snapshot.get(Task, review.work)
    chain = snapshot.get(Chain, review.work)
    if chain:
        return one_line(chain.body.strip().partition("\n")[0], 150)
    return one_line(named.title, 150) if named else review.work


def needs_approval(snapshot: Snapshot, review: Review) -> bool:
    """A fix waits for the author's yes if the work that it changes did."""
    written_in = snapshot.get(Task, review.written_in)
    return bool(written_in and written_in.approval)


def file_look(draft: Draft, review: Review, question: str = "") -> None:
    title = f"Review: {title_of(draft, review)}"
    body = f"Review the work of {review.writer}. This is round {review.rounds + 1}."
    task = _add(draft, review, Task(id=new_id(), title=title, role=review.reviewer, body=body))
    _wait_for(draft, replace(review, awaits_verdict=True), task, question)


def file_fix(draft: Draft, review: Review, verdict: Turn, question: str = "") -> None:
    """In a chain that the verdict has stopped, the fix is the first step of one more round."""
    chain = chain_stopped_by(draft, verdict)
    if chain:
        task = draft.get(Task, chain.task) or chains.file_step(draft, chain, "")
        draft.put(replace(chain, task=task.id))
    else:
        task = Task(
            id=new_id(),
            title=f"Answer the review: {title_of(draft, review)}",
            role=draft.team.name(verdict.next) or review.writer,
            body=_FIX.format(reviewer=review.reviewer),
            approval=needs_approval(draft, review),
            follows=verdict.task,
        )
        task = _add(draft, review, task)
    _wait_for(draft, replace(review, awaits_verdict=False, sent_back_in=""), task, question)


def _add(draft: Draft, review: Review, task: Task) -> Task:
    """It goes first, so that work which has begun is finished before more begins."""
    tasks = reviews.tasks_in(draft, review.work)
    done = [each.id for each in tasks if each.state is State.DONE]
    change = draft.get(ProjectChange, review.work)
    task = replace(
        task,
        project=change.project if change else WORKSPACE,
        change=change.id if change else "",
        owner=DISPATCHER,
        urgent=True,
        follows=task.follows or (done[-1] if done else ""),
        attachments=tasks[0].attachments if tasks else (),
    )
    draft.describe(DISPATCHER, f"task {task.id} for {task.role}: {task.title}")
    return backlog.add(draft, task)


def _wait_for(draft: Draft, review: Review, task: Task, question: str) -> None:
    """With a `question`, the task runs only if the author's answer says so."""
    if question:
        draft.describe(DISPATCHER, f"task {task.id} needs the author. {question}")
        backlog.save(draft, task, "it waits for the author", state=State.BLOCKED, wait=AUTHOR, reason=question)
    draft.put(replace(review, task=task.id, is_asking=bool(question), filed=(*review.filed, task.id)))


def withdraw(draft: Draft, review: Review, why: str) -> Review:
    """Cancel the task that it waits for, unless that is running. The caller saves the review."""
    task = draft.get(Task, review.task)
    if task and task.state is State.IN_PROGRESS:
        return review
    if task and backlog.may_move(task, State.CANCELLED):
        backlog.move(draft, task, State.CANCELLED, why)
    return replace(review, task="", awaits_verdict=False, is_asking=False)


def let_pass(draft: Draft, review: Review, state: ReviewState) -> None:
    """A chain that had stopped for want of this goes on after the reviewer's step."""
    draft.put(replace(review, state=state, sent_back_in=""))
    chain = chain_of(draft, review)
    if chain is None or chain.state is not ChainState.STOPPED:
        return
    if chain.task not in review.filed and not has_run_dry(draft, chain):  # such as for another reviewer's sake
        return
    own_steps = [at for at, step in enumerate(chain.steps) if step.role == review.reviewer and at > chain.step]
    following = min(own_steps, default=len(chain.steps)) + 1
    chain = replace(chain, task="", round=max(1, chain.round - 1))
    if following < len(chain.steps):
        going = replace(chain, state=ChainState.RUNNING, cause=None, reason="", ended=None)
        draft.put(replace(going, step=following, accepted=True))
    else:
        reason = f"The review of {review.reviewer} is {state}."
        draft.put(replace(chain, state=ChainState.FINISHED, cause=Cause.FULFILLED, reason=reason, ended=draft.now))
