"""What a turn whose work has landed does to the reviews: it may give a verdict, and it may need one."""

from msgspec.structs import replace

from covey.protocol import format_version
from covey.protocol.formats.text import new_id
from covey.protocol.reviews import filing
from covey.protocol.reviews import review as reviews
from covey.protocol.reviews.review import ROUNDS, Review, ReviewState
from covey.protocol.settings.config import NEWEST_FORMAT
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, chain_steps, delegation
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.turns.turn import Turn


def after_landing(draft: Draft, turn: Turn) -> None:
    """The turn's task has its new state, and what it delegated is filed."""
    task = draft.get(Task, turn.task)
    if task is None or turn.is_undo:
        return
    for review in reviews.of_task(draft, task):
        if review.state is ReviewState.STOPPED:
            _take_up(draft, review)
    judged = reviews.judged_by(draft, task, turn.role)
    if judged and task.state is State.DONE:
        _take_verdict(draft, judged, turn, task)
    if turn.changed or turn.commit:
        for reviewer in _reviewers(draft, turn, task):
            _require(draft, reviewer, turn, task)


def _take_up(draft: Draft, review: Review) -> None:
    task = draft.get(Task, review.task)
    if task and task.state is State.CANCELLED:
        review = replace(review, task="", awaits_verdict=False)
    draft.put(replace(review, state=ReviewState.DUE, most_rounds=max(review.most_rounds, review.rounds + 1)))


def _reviewers(snapshot: Snapshot, turn: Turn, task: Task) -> list[str]:
    """A fix goes back to the reviewer that asked for it, whichever role makes it."""
    team = snapshot.team
    role = team.find(turn.role)
    names = []
    if role and role.review:
        names.append(team.name(role.review) or role.review)
    elif role is None and team.name(turn.role) and team.config.format == NEWEST_FORMAT:
        names.append("")  # its file broke during the turn, and will name the reviewer once it can be read
    origin = reviews.behind(snapshot, task) if snapshot.last_seq(Review) else None
    if origin and origin.reviewer != turn.role and not (turn.accepts or turn.sends_back):
        names.append(origin.reviewer)
    return list(dict.fromkeys(names))


def _require(draft: Draft, reviewer: str, turn: Turn, task: Task) -> None:
    format_version.require_newest(draft)
    work = reviews.work_of(draft, task)
    review = next((each for each in reviews.of_work(draft, work) if each.reviewer == reviewer), None)
    review = review or Review(id=new_id(), work=work, reviewer=reviewer, writer=turn.role)
    if review.is_asking and review.task != task.id:  # an answer would be about work that the author has not seen
        review = replace(filing.withdraw(draft, review, "the work has changed since"), most_rounds=review.rounds + 1)
    changed = replace(review, writer=turn.role, written_in=task.id, after_turn=draft.last_seq(Turn))
    draft.put(replace(changed, state=ReviewState.DUE, sent_back_in=""))


def _take_verdict(draft: Draft, review: Review, turn: Turn, task: Task) -> None:
    """With no verdict, nothing changes here: the review's rule then finds its task done, and asks the author."""
    chain = chain_steps.chain_at(draft, task)
    fixes = _fixes(draft, review, task)
    accepts = turn.accepts or bool(chain and turn.end_chain)
    sends_back = turn.sends_back or bool(chain and chain.earlier_step(turn.next) is not None)
    if not (accepts or sends_back or fixes):
        return
    if review.task == task.id:
        review = replace(review, task="", awaits_verdict=False, is_asking=False)
    else:
        review = filing.withdraw(draft, review, f"{turn.role} has given its verdict in turn {turn.id}")
    review = replace(review, rounds=review.rounds + 1)
    if filing.needs_approval(draft, review):
        for fix in fixes:
            backlog.save(draft, fix, approval=True)
    if not accepts:
        draft.put(replace(review, sent_back_in="" if fixes else turn.id))
    elif turn.seq <= review.after_turn:  # more work landed while it was reading
        draft.put(replace(review, rounds=review.rounds - 1))
    elif fixes or turn.changed:  # the rounds go on counting, or two roles could keep each other busy for ever
        filing.let_pass(draft, review, ReviewState.ACCEPTED)
    else:
        filing.let_pass(draft, replace(review, rounds=0, most_rounds=ROUNDS), ReviewState.ACCEPTED)


def _fixes(snapshot: Snapshot, review: Review, task: Task) -> list[Task]:
    """What the reviewer has passed on inside the work."""
    passed_on = (each for each in delegation.passed_on(snapshot, task) if each.state in UNFINISHED)
    inside = (each for each in passed_on if each.change == task.change and each.project == task.project)
    return [each for each in inside if each.parent == task.id or each.role == review.writer]
