"""The author's two answers that end a review."""

from msgspec.structs import replace

from covey.protocol.formats.text import fold
from covey.protocol.layout import AUTHOR
from covey.protocol.projects import changes
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.reviews import filing
from covey.protocol.reviews import review as reviews
from covey.protocol.reviews.review import ROUNDS, Review, ReviewState
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task

_ACCEPT = frozenset({"accept", "accept it", "accepted", "approve", "approved", "akceptuje", "zatwierdzam"})
_DROP = frozenset({"drop", "drop it", "cancel", "stop"})


def _asking(snapshot: Snapshot, task: Task) -> Review | None:
    review = reviews.that_filed(snapshot, task.id) if task.state is State.BLOCKED else None
    return review if review and review.is_asking and review.task == task.id else None


def is_question(snapshot: Snapshot, task: Task) -> bool:
    """Whether the task waits for the author to decide a review."""
    return _asking(snapshot, task) is not None


def _word(text: str) -> str:
    return fold(text).strip(" .!`\"'\n")


def effect_of(snapshot: Snapshot, task: Task, text: str) -> str:
    """What the answer will do, as a clause. Nothing if the task is no review's question."""
    review = _asking(snapshot, task)
    if review is None:
        return ""
    if _word(text) in _ACCEPT:
        return "the work is taken as it is"
    if _word(text) not in _DROP:
        return f"{task.role} gets it, for one more round"
    if task.change:
        return f"change {task.change} is dropped"
    return "the review has ended. The work stays in the files, and `covey undo` takes a turn back"


def ends_review(draft: Draft, task: Task, text: str) -> bool:
    """Act on the answer if it is one of the two. Any other opens the task, like an answer to a role's question."""
    review = _asking(draft, task)
    word = _word(text)
    if review is None or word not in _ACCEPT | _DROP:
        return False
    draft.describe(AUTHOR, f"answer {task.id}: {word}")
    backlog.note(draft, task, AUTHOR, text)
    if word in _ACCEPT:
        review = filing.withdraw(draft, review, "the author took the work as it is")
        filing.let_pass(draft, replace(review, rounds=0, most_rounds=ROUNDS), ReviewState.OVERRULED)
        return True
    filing.withdraw(draft, review, "the author dropped the work")
    change = draft.get(ProjectChange, review.work)
    if change:
        changes.end(draft, change, ChangeState.CANCELLED, "the author dropped it after its review")
    return True
