"""A turn's work as the author reviews it, beside the other versions that its task has proposed."""

from typing import NamedTuple

from covey.engine.workspace import Workspace
from covey.operations import comparing, log
from covey.operations.comparing import ComparedFile
from covey.protocol.snapshot import Edit
from covey.protocol.tasks import answers
from covey.protocol.tasks.task import Task
from covey.protocol.turns import shelf
from covey.protocol.turns.turn import Result, Turn, WorkDecision

_MOST_VERSIONS = 100


class ReviewedWork(NamedTuple):
    files: list[ComparedFile]
    commit: str
    landed: bool
    awaits_approval: bool
    awaits_checks: bool
    """It is approved, and lands once its checks have run again."""
    awaits_answer: bool
    versions: list[Turn]
    """The task's proposals, the oldest first."""
    previous: Turn | None
    """The version that this one replaces."""
    since_previous: list[ComparedFile] | None
    """Nothing if there are no files of that version to compare with."""


def of_turn(workspace: Workspace, turn: Turn, *, by_line: bool = False) -> ReviewedWork:
    with workspace.read() as snapshot:
        task = snapshot.get(Task, turn.task)
        task = task if task and task.turn == turn.id else None
        awaits_checks = bool(task and shelf.is_approved(snapshot, task))
        awaits_answer = bool(task and answers.question_of(snapshot, task))
        found = snapshot.find(Turn, key=f"task:{turn.task}", state=Result.PROPOSED, newest=True, limit=_MOST_VERSIONS)
        versions = list(found)[::-1] if turn.task else []
    work = log.work_of(workspace, turn)
    earlier = [each for each in versions if each.seq < turn.seq]
    replaces = earlier and turn.state is Result.PROPOSED and earlier[-1].decision is not WorkDecision.APPROVED
    previous = earlier[-1] if replaces else None
    since_previous = None
    if previous:
        replaced = log.work_of(workspace, previous)
        if not replaced.landed and replaced.objects is work.objects:
            since_previous = comparing.files(work.objects, _between(replaced.edits, work.edits), by_line=by_line)
    return ReviewedWork(
        files=comparing.files(work.objects, work.edits, by_line=by_line),
        commit=work.commit,
        landed=work.landed,
        awaits_approval=bool(task and answers.awaits_approval(task)) and not awaits_checks,
        awaits_checks=awaits_checks,
        awaits_answer=awaits_answer,
        versions=versions,
        previous=previous,
        since_previous=since_previous,
    )


def _between(earlier: list[Edit], later: list[Edit]) -> list[Edit]:
    """A file that only one version touches stands in the other as it was before."""
    old = {edit.path: edit.before for edit in later} | {edit.path: edit.after for edit in earlier}
    new = {edit.path: edit.before for edit in earlier} | {edit.path: edit.after for edit in later}
    return [Edit(path, old[path], new[path]) for path in sorted(old) if old[path] != new[path]]
