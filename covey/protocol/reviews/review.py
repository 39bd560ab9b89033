"""The record of one reviewer's look at one piece of work, and the tasks that belong to that work."""

from enum import StrEnum

from covey.protocol.layout import LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import delegation, dependencies
from covey.protocol.tasks.task import Task

ROUNDS = 3


class ReviewState(StrEnum):
    DUE = "due"
    """The reviewer has not accepted the work as it is now."""
    STOPPED = "stopped"
    """It is due, but the author has stopped the work. The work's next turn takes it up again."""
    ACCEPTED = "accepted"
    OVERRULED = "overruled"
    """The author took the work as it was."""
    LAPSED = "lapsed"
    """Its change has ended, or the writer no longer has `review:`."""


class Review(Record, frozen=True, kw_only=True):
    work: str
    """The id of a change. In the workspace, that of a chain or of the writer's task."""
    reviewer: str
    writer: str
    state: ReviewState = ReviewState.DUE
    written_in: str = ""
    """The task that last changed the work."""
    after_turn: int = 0
    """The `seq` of the newest turn when the work last changed. Only a later one can have seen all of it."""
    rounds: int = 0
    """The verdicts since the work last passed."""
    most_rounds: int = ROUNDS
    sent_back_in: str = ""
    """The turn that sent the work back, until somebody is given the fix."""
    task: str = ""
    """The task that it waits for, if it filed that itself: a look by the reviewer, or a fix."""
    awaits_verdict: bool = False
    """That task is the reviewer's."""
    is_asking: bool = False
    """That task was filed as a question to the author."""
    filed: tuple[str, ...] = ()

    folder = f"{LEDGER}/reviews"

    @property
    def is_pending(self) -> bool:
        return self.state in (ReviewState.DUE, ReviewState.STOPPED)

    def facets(self) -> Facets:
        return Facets(self.state, keys=(f"work:{self.work}", *(f"task:{id}" for id in self.filed)))


def of_work(snapshot: Snapshot, work: str) -> list[Review]:
    """One for each reviewer."""
    return list(snapshot.find(Review, key=f"work:{work}"))


def that_filed(snapshot: Snapshot, task: str) -> Review | None:
    return next(snapshot.find(Review, key=f"task:{task}", limit=1), None)


def behind(snapshot: Snapshot, task: Task) -> Review | None:
    """The review that filed the task, or the task from which it was passed on."""
    ids = (task.id, *(parent.id for parent in dependencies.ancestors(snapshot, task)), task.started_by)
    found = next(filter(None, (that_filed(snapshot, id) for id in ids if id)), None)
    return found if found and task.change in ("", found.work) else None


def work_of(snapshot: Snapshot, task: Task) -> str:
    if task.change:
        return task.change
    review = behind(snapshot, task)
    return review.work if review else task.chain or task.id


def of_task(snapshot: Snapshot, task: Task) -> list[Review]:
    """The reviews of the work that the task belongs to."""
    return of_work(snapshot, work_of(snapshot, task)) if snapshot.last_seq(Review) else []


def tasks_in(snapshot: Snapshot, work: str) -> list[Task]:
    """The oldest first."""
    tasks = list(snapshot.find(Task, key=f"change:{work}"))
    if not tasks:
        tasks = [*filter(None, [snapshot.get(Task, work)]), *snapshot.find(Task, key=f"chain:{work}")]
        for review in of_work(snapshot, work):
            for filed in filter(None, (snapshot.get(Task, id) for id in review.filed)):
                tasks += [filed, *(task for task in delegation.passed_on(snapshot, filed) if not task.change)]
    return sorted({task.id: task for task in tasks}.values(), key=lambda task: task.seq)


def judged_by(snapshot: Snapshot, task: Task, role: str) -> Review | None:
    """The review in which the role's verdict on this task counts. The author may give a review's task to any role."""
    pending = [review for review in of_task(snapshot, task) if review.is_pending]
    own = [review for review in pending if review.awaits_verdict and review.task == task.id]
    return next(iter(own or [review for review in pending if review.reviewer == role]), None)
