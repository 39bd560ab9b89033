"""The author's tools for tasks, the board and changes."""

import msgspec

from covey.engine.workspace import Workspace
from covey.mcp.tool_kinds import AuthorTool
from covey.operations import (
    board,
    dismissing,
    kept_work,
    stalls,
    tasks,
    wording,
)
from covey.operations.views import (
    board_view,
    steering_view,
    task_view,
)
from covey.operations.views.spans import plain

_BOARD_CARDS = 5
_BOARD_WIDTH = 80


class AddTaskTool(AuthorTool, frozen=True):
    """File a task and get its id. `after` lists tasks to wait for; `priority` runs from 1 (first) to 9.
    `attach` lists paths of files that go with it. `change` names an open change that it adds to."""

    title: str
    role: str = ""
    body: str = ""
    after: tuple[str, ...] = ()
    priority: int = 5
    approval: bool = False
    attach: tuple[str, ...] = ()
    project: str = ""
    change: str = ""

    def run(self, workspace: Workspace) -> str:
        return tasks.add(
            workspace,
            self.title,
            role=self.role,
            body=self.body,
            after=self.after,
            priority=self.priority,
            approval=self.approval,
            attach=[workspace.root / file for file in self.attach],
            project=self.project,
            change=self.change,
        ).id


class ListTasksTool(AuthorTool, frozen=True):
    """List unfinished tasks, or those in one `state`: open, in_progress, blocked, done, failed, cancelled or all."""

    state: str = ""
    role: str = ""

    def run(self, workspace: Workspace) -> str:
        return plain(task_view.listing(tasks.listed(workspace, self.state, self.role)))


class ShowTaskTool(AuthorTool, frozen=True):
    """Show a task with its notes and history."""

    id: str

    def run(self, workspace: Workspace) -> str:
        task, stall = stalls.of_task(workspace, self.id)
        return plain(task_view.detail(task, stall, has_kept_work=kept_work.is_here(workspace, task)))


class EditTaskTool(AuthorTool, frozen=True):
    """Change what is given of a task that is not done."""

    id: str
    title: str | None = None
    role: str | None = None
    body: str | None = None
    after: tuple[str, ...] | None = None
    priority: int | None = None

    def run(self, workspace: Workspace) -> str:
        return wording.edited(tasks.edit(workspace, **msgspec.structs.asdict(self)))


class ReorderTaskTool(AuthorTool, frozen=True):
    """Put an open task just before the task `other`, or just `behind` it."""

    id: str
    other: str
    behind: bool = False

    def run(self, workspace: Workspace) -> str:
        return steering_view.reordered(tasks.reorder(workspace, self.id, self.other, behind=self.behind))


class DismissTool(AuthorTool, frozen=True):
    """Take a failed task, a stopped chain or a flagged entry off the list of what needs the author."""

    id: str

    def run(self, workspace: Workspace) -> str:
        return str(dismissing.dismiss(workspace, self.id))


class CancelTaskTool(AuthorTool, frozen=True):
    """Cancel a task and what it delegated, and stop the runs that work on them."""

    id: str

    def run(self, workspace: Workspace) -> str:
        return wording.cancelled(tasks.cancel(workspace, self.id))


class RetryTaskTool(AuthorTool, frozen=True):
    """Open a failed, cancelled or blocked task again. `fresh` leaves its kept work aside."""

    id: str
    fresh: bool = False

    def run(self, workspace: Workspace) -> str:
        return wording.retried(tasks.retry(workspace, self.id, fresh=self.fresh))


class ChangesTool(AuthorTool, frozen=True):
    """List the open changes to projects. With an `id`, show one with its tasks, commits and diff."""

    id: str = ""

    def run(self, workspace: Workspace) -> str:
        from covey.operations import changes
        from covey.operations.views import change_view

        if self.id:
            return plain(change_view.detail(changes.show(workspace, self.id)))
        return plain(change_view.listing(changes.listed(workspace)))


class DropChangeTool(AuthorTool, frozen=True):
    """Cancel a change with its tasks, and close its pull request."""

    id: str

    def run(self, workspace: Workspace) -> str:
        from covey.operations import changes
        from covey.operations.views import change_view

        return change_view.dropped(changes.drop(workspace, self.id))


class BoardTool(AuthorTool, frozen=True):
    """The tasks by column."""

    column: str = ""
    role: str = ""

    def run(self, workspace: Workspace) -> str:
        stacks = board.board(workspace, role=self.role, column=self.column, limit=_BOARD_CARDS)
        return plain(board_view.drawing(stacks, _BOARD_WIDTH))


class MoveTool(AuthorTool, frozen=True):
    """Move a task to a column of the board."""

    column: str
    task: str

    def run(self, workspace: Workspace) -> str:
        return wording.moved(board.move(workspace, self.task, self.column))
