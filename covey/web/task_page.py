"""A task's page, and what the author can do to a task."""

from typing import NamedTuple

from starlette.requests import Request

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import author, board, caps, log, stalls, tasks, wording
from covey.operations.views import inbox_view, steering_view
from covey.protocol.alerts.stall import StallCause
from covey.protocol.formats.text import one_line
from covey.protocol.reviews import deciding
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks import answers, backlog, task_log
from covey.protocol.tasks.board import column_of, columns
from covey.protocol.tasks.chain_wording import chain_reason
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns.turn import Result, Turn
from covey.translation import _
from covey.web import turn_report
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Action, Form, Values

CONTROL_WORDS = {"cap_name": steering_view.cap_name, "limits": steering_view.limits, "chain_reason": chain_reason}
"""What controls.html calls."""
_ENDED_BY = {State.DONE: (Result.DONE, Result.PROPOSED), State.FAILED: (Result.FAILED,)}


class LastWords(NamedTuple):
    """A task's question, result or failure. The task's own `reason` has only the start, on one line."""

    turn: Turn | None
    text: str
    is_review: bool
    """It is a review's question, which the author can also end."""


def last_words(snapshot: Snapshot, task: Task) -> LastWords:
    turn = snapshot.get(Turn, task.turn)
    text = answers.question_of(snapshot, task)
    if turn and (answers.awaits_approval(task) or turn.state in _ENDED_BY.get(task.state, ())):
        passages = turn_report.passages(turn, [])
        text = "\n\n".join(passage.text for passage in passages if passage.kind in ("said", "output"))
    return LastWords(turn, text or task.reason, deciding.is_question(snapshot, task))


def _neighbours(snapshot: Snapshot, task: Task) -> Values:
    ids = [row.id for row in snapshot.rows(Task, state=State.OPEN)] if task.state is State.OPEN else [task.id]
    at = ids.index(task.id)
    return {"ahead": ids[:at], "behind": ids[at + 1 :]}


def task_page(workspace: CachedWorkspace, request: Request) -> Values:
    found, stall = stalls.of_task(workspace, request.path_params["id"])
    with workspace.look() as snapshot:
        task = backlog.lookup(snapshot, found.id)
        board_columns = columns(snapshot.team.config.board)
        values = {
            "last": last_words(snapshot, task),
            "caps": caps.in_force(snapshot),
            "projects": list(snapshot.team.config.projects),
            **_neighbours(snapshot, task),
        }
    is_idle = task.state is not State.IN_PROGRESS or (stall is not None and stall.cause is StallCause.NO_TURN)
    return values | {
        "task": task,
        "seen": tasks.text_digest(task),
        "stall": stall,
        "is_editing": "edit" in request.query_params,
        "history": task_log.items(task.log),
        "turns": log.turns(workspace, task=task.id),
        "column": column_of(board_columns, task.state, task.column),
        "targets": [column for column in board_columns if board.state_in(column, task)],
        "may_cancel": backlog.may_move(task, State.CANCELLED),
        "may_retry": is_idle and backlog.may_move(task, State.OPEN) and not answers.awaits_approval(task),
        **CONTROL_WORDS,
    }


def _priority(form: Form) -> int:
    typed = form["priority"] or "5"
    if not (typed.isdecimal() and len(typed) == 1):
        problem = _("The priority is `{typed}`.").format(typed=one_line(typed, 20))
        raise BadInput(problem, _("Use 1 (first) to 9 (last)."))
    return int(typed)


def add(workspace: Workspace, form: Form) -> str:
    added = tasks.add(
        workspace,
        form["title"] or form["text"],
        role=form["role"],
        body=form["body"],
        priority=_priority(form),
        approval=bool(form["approval"]),
        project=form["project"],
        change=form["change"],
    )
    if added.is_queued:
        return _("Task {id} is not committed yet.").format(id=added.id)  # a warning follows, and says why
    return _("Task {id} is created.").format(id=added.id)


def edit(workspace: Workspace, form: Form) -> str:
    outcome = tasks.edit(
        workspace,
        form["id"],
        seen=form["seen"],
        title=form["title"],
        body=form["body"],
        role=form["role"] or None,
        priority=_priority(form),
        approval=bool(form["approval"]),
        after=tuple(form["after"].replace(",", " ").split()),
        project=form["project"] or None,
    )
    return wording.edited(outcome, on_page=True)


def assign(workspace: Workspace, form: Form) -> str:
    return wording.edited(tasks.edit(workspace, form["id"], role=form["role"] or None), on_page=True)


def unlink(workspace: Workspace, form: Form) -> str:
    tasks.stop_waiting(workspace, form["id"], form["link"])
    return _("The task no longer waits for {link}.").format(link=one_line(form["link"], 40))


def reorder(workspace: Workspace, form: Form) -> str:
    other = form["before"] or form["behind"]
    return steering_view.reordered(tasks.reorder(workspace, form["id"], other, behind=not form["before"]))


def move(workspace: Workspace, form: Form) -> str:
    return wording.moved(board.move(workspace, form["id"], form["column"]))


def cancel(workspace: Workspace, form: Form) -> str:
    return wording.cancelled(tasks.cancel(workspace, form["id"]))


def retry(workspace: Workspace, form: Form) -> str:
    return wording.retried(tasks.retry(workspace, form["id"]))


def note(workspace: Workspace, form: Form) -> str:
    return inbox_view.noted(workspace, tasks.note(workspace, form["id"], form["text"]))


def answer(workspace: Workspace, form: Form) -> str:
    """For a question that covey asks, which belongs to no turn."""
    return wording.answered(author.answer(workspace, form["id"], form["text"], may_approve=False))


ACTIONS: dict[str, Action] = {
    "/tasks": add,
    "/tasks/{id}/edit": edit,
    "/tasks/{id}/assign": assign,
    "/tasks/{id}/unlink": unlink,
    "/tasks/{id}/reorder": reorder,
    "/tasks/{id}/move": move,
    "/tasks/{id}/cancel": cancel,
    "/tasks/{id}/retry": retry,
    "/tasks/{id}/note": note,
    "/tasks/{id}/answer": answer,
}
