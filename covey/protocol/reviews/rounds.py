"""The rule that moves each review on: to the reviewer, back to the writer, and after the last round to the author."""

from msgspec.structs import replace

from covey.protocol import format_version
from covey.protocol.formats.text import counted, one_line
from covey.protocol.isolation import alone
from covey.protocol.projects.change import ProjectChange
from covey.protocol.reviews import filing
from covey.protocol.reviews import review as reviews
from covey.protocol.reviews.review import Review, ReviewState
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, chains
from covey.protocol.tasks.chains import ChainState
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.turns.turn import Turn


def apply_rules(draft: Draft) -> None:
    if any(role.review for role in draft.team.roles):
        format_version.require_newest(draft)  # an older covey would pass over `review:`
    for review in list(draft.find(Review, state=ReviewState.DUE)):
        with alone(draft, review):
            _advance(draft, review)


def _advance(draft: Draft, review: Review) -> None:
    change = draft.get(ProjectChange, review.work)
    task = draft.get(Task, review.task)
    if change and change.has_ended:
        draft.put(replace(review, state=ReviewState.LAPSED, is_asking=False))
    elif not draft.team.name(review.reviewer):
        _follow_writers_file(draft, review)
    elif task and task.state is State.CANCELLED:
        draft.put(replace(review, state=ReviewState.STOPPED, is_asking=False))
    elif task and review.is_asking:
        _look_for_answer(draft, review, task)
    elif task is None or task.state is State.DONE:
        _file_next(draft, review, has_no_verdict=bool(task and review.awaits_verdict))


def _follow_writers_file(draft: Draft, review: Review) -> None:
    """The reviewer is no role. Until the author corrects `review:` or removes it, `standing` names the cause."""
    writer = draft.team.find(review.writer)
    reviewer = draft.team.name(writer.review) if writer else None
    if writer is None or (writer.review and not reviewer):
        return
    review = filing.withdraw(draft, review, f"{review.reviewer} no longer reviews {review.writer}")
    others = [each for each in reviews.of_work(draft, review.work) if each.reviewer == reviewer]
    for other in others:
        draft.put(replace(other, state=ReviewState.DUE, after_turn=max(other.after_turn, review.after_turn)))
    if reviewer and not others:
        _advance(draft, draft.put(replace(review, reviewer=reviewer)))
    else:
        draft.put(replace(review, state=ReviewState.LAPSED))


def _look_for_answer(draft: Draft, review: Review, question: Task) -> None:
    """Whatever opens the question's task, or resumes its chain, gives the work one more round."""
    chain = filing.chain_of(draft, review)
    is_step = chain is not None and chain.task == question.id
    if question.state is State.BLOCKED:
        if not (chain and is_step and chain.state is ChainState.RUNNING):
            return
        backlog.reopen(draft, question, "its chain was resumed")
    elif chain and is_step and chain.state is ChainState.STOPPED:
        chains.resume(draft, chain)
    draft.put(replace(review, is_asking=False, most_rounds=max(review.most_rounds, review.rounds + 1)))


def _file_next(draft: Draft, review: Review, *, has_no_verdict: bool) -> None:
    chain = filing.chain_of(draft, review)
    if chain and chain.state is ChainState.RUNNING:  # it may have the step itself
        return
    verdict = draft.get(Turn, review.sent_back_in)
    has_stopped_chain = bool(verdict and filing.chain_stopped_by(draft, verdict))
    if _is_stopped(draft, review) and not has_stopped_chain:
        if draft.get(ProjectChange, review.work) is None:  # a change stays under watch until it ends
            draft.put(replace(review, state=ReviewState.STOPPED))
        return
    is_last_round = review.rounds >= review.most_rounds
    rounds = counted(review.rounds, "round")
    if verdict and (is_last_round or has_stopped_chain):
        said = f"{verdict.role} still sends the work back after {rounds}: “{one_line(verdict.summary, 150)}”."
        filing.file_fix(draft, review, verdict, _question(draft, review, said))
    elif verdict:
        filing.file_fix(draft, review, verdict)
    elif any(task.state in (*UNFINISHED, State.FAILED) for task in reviews.tasks_in(draft, review.work)):
        return
    elif has_no_verdict:
        said = f"{review.reviewer} neither accepted the work nor sent it back."
        filing.file_look(draft, review, _question(draft, review, said))
    elif is_last_round:
        said = f"After {rounds} of review, the work has a fix that {review.reviewer} has not seen."
        filing.file_look(draft, review, _question(draft, review, said))
    else:
        filing.file_look(draft, review)


def _is_stopped(snapshot: Snapshot, review: Review) -> bool:
    """Nothing is spent on work that the author has cancelled, or whose chain has met a limit or a failure."""
    chain = filing.chain_of(snapshot, review)
    if chain:
        return chain.state is ChainState.STOPPED and not filing.has_run_dry(snapshot, chain)
    first = snapshot.get(Task, review.work)
    return first is not None and first.state is State.CANCELLED


def _question(snapshot: Snapshot, review: Review, said: str) -> str:
    drop = "`drop` gives the change up" if snapshot.get(ProjectChange, review.work) else "`drop` ends the review"
    return f"{said} `accept` takes the work as it is, {drop}, and any other answer goes into one more round."
