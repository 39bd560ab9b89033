"""The author's tools. A class's docstring is what a model reads, and its fields are the tool's arguments.

The tool's name comes from the class's: `AddTaskTool` is `add_task`.
"""

import os
import re
from pathlib import Path

import msgspec
from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.mcp.calls import WAIT_SECONDS
from covey.operations import (
    author,
    blame,
    board,
    chat,
    dismissing,
    forbid,
    importing,
    log,
    report,
    save,
    stalls,
    status,
    tasks,
    undo,
    wake,
    wording,
)
from covey.operations.views import (
    blame_view,
    board_view,
    chat_view,
    forbid_view,
    import_view,
    inbox_view,
    log_view,
    report_view,
    save_view,
    status_view,
    steering_view,
    task_view,
    turn_view,
    undo_view,
)
from covey.operations.views.spans import plain
from covey.protocol.inbox.receipt import ReceiptState

_BLAME_ROWS = 100
_BOARD_CARDS = 5
_BOARD_WIDTH = 80


class AuthorTool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tool that calls an operation in the server's process."""

    def run(self, workspace: Workspace) -> str:
        raise NotImplementedError


class TurnTool(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A tool that may start turns. It runs as a `covey` process, so that the turns outlive the server."""

    def command_line(self) -> list[str]:
        raise NotImplementedError


class SayTool(AuthorTool, frozen=True):
    """Put the author's words into the inbox, as dictated. Start with @role to address one; else the lead gets them.
    `attach` lists paths of files that go with them."""

    text: str
    attach: tuple[str, ...] = ()

    def run(self, workspace: Workspace) -> str:
        receipts = author.tell(workspace, self.text, attach=[workspace.root / file for file in self.attach])
        in_triage = [receipt for receipt in receipts if receipt.state is ReceiptState.TRIAGE]
        lines = [wording.told(receipts)] if not in_triage or len(receipts) > 1 else []
        for receipt in in_triage:
            chat.reply(workspace, receipt.to)
            lines.append(plain(chat_view.replies_to(workspace, receipt, chat.read(workspace, receipt.to, fresh=False))))
        return "\n".join(lines)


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
        return plain(task_view.detail(task, stall))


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


class JaTool(TurnTool, frozen=True):
    """The author's "go": one turn of `role`, on `order` if given, or of whoever is next. A long turn goes on alone."""

    role: str = ""
    order: str = ""
    wait_seconds: int = WAIT_SECONDS

    def command_line(self) -> list[str]:
        return ["ja", "--", self.role, self.order]


class ChainTool(TurnTool, frozen=True):
    """Run roles one after another on an order. `roles` is a list such as a,b,c or a chain's name; `until` is HH:MM."""

    roles: str
    order: str
    rounds: int = 0
    until: str = ""
    project: str = ""
    queue: bool = False
    wait_seconds: int = 5

    def command_line(self) -> list[str]:
        options = []
        if self.rounds:
            options.append(f"--rounds={self.rounds}")
        if self.until:
            options.append(f"--until={self.until}")
        if self.project:
            options.append(f"--project={self.project}")
        if self.queue:
            options.append("--queue")
        return ["chain", *options, "--", self.roles, self.order]


class WakeTool(AuthorTool, frozen=True):
    """Put a role's next task ahead of other work. A dispatcher or `ja` then runs it."""

    role: str

    def run(self, workspace: Workspace) -> str:
        woken = wake.wake(workspace, self.role)
        return f"{woken.task.id}\n{wording.woken(woken)}"


class StatusTool(AuthorTool, frozen=True):
    """What waits for the author, who has the keyboard, and what is next."""

    def run(self, workspace: Workspace) -> str:
        return plain(status_view.overview(replace(status.status(workspace), now=workspace.local_now())))


class InboxTool(AuthorTool, frozen=True):
    """What became of the latest inbox entries."""

    def run(self, workspace: Workspace) -> str:
        return plain(inbox_view.listing(author.fates(workspace)))


class LogTool(AuthorTool, frozen=True):
    """The latest turns. `id` is a turn, task or commit for its report and changes, or a file for its turns."""

    id: str = ""
    role: str = ""

    def run(self, workspace: Workspace) -> str:
        if self.id:
            return plain(
                log_view.found(log.find(workspace, self.id, workspace.root, role=self.role), workspace.local_now())
            )
        return plain(turn_view.listing(log.turns(workspace, role=self.role), workspace.local_now()))


class BookTool(AuthorTool, frozen=True):
    """The chapters, and which checks, translations and builds are behind. `update` queues those checks and
    translations: only when the author has said so."""

    update: bool = False

    def run(self, workspace: Workspace) -> str:
        from covey.operations import book_state
        from covey.operations.views import book_state_view

        if self.update:
            return plain(book_state_view.updated(book_state.update(workspace)))
        return plain(book_state_view.overview(book_state.state(workspace), workspace.local_now()))


class BlameTool(AuthorTool, frozen=True):
    """Who wrote each paragraph of a file, and on which order. With a few `words`: who wrote or removed them."""

    file: str
    words: str = ""

    def run(self, workspace: Workspace) -> str:
        blamed = blame.blame(workspace, Path(self.file), self.words)
        return plain(blame_view.view(blamed, workspace.local_now(), _BLAME_ROWS))


class UndoTool(AuthorTool, frozen=True):
    """Take back a turn's work, or only its `files`. Or, with `since` (3h, 22:00, yesterday, a date), put `files` back
    as they were then. Only when the author has said so."""

    turn: str = ""
    files: tuple[str, ...] = ()
    since: str = ""

    def run(self, workspace: Workspace) -> str:
        files = [str(workspace.root / file) for file in self.files]
        return plain(undo_view.undone(undo.undo(workspace, self.turn, files, since=self.since)))


class ForbidTool(AuthorTool, frozen=True):
    """Keep a name (nominative) out of all that is written from now on. Only when the author has said so."""

    name: str

    def run(self, workspace: Workspace) -> str:
        return plain(forbid_view.forbidden(forbid.forbid(workspace, self.name)))


class ReportTool(AuthorTool, frozen=True):
    """What the team has done and spent. `since` is a time such as 22:00, or a duration such as 12h."""

    since: str = ""

    def run(self, workspace: Workspace) -> str:
        return plain(report_view.overview(report.report(workspace, self.since)))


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


class SaveTool(AuthorTool, frozen=True):
    """Commit the author's files or folders, named from the workspace's root, so that the roles can see them."""

    files: tuple[str, ...]
    message: str = ""

    def run(self, workspace: Workspace) -> str:
        if not self.files:
            raise BadInput("`files` is empty.", "Name the files or folders to save.")
        paths = save.save(workspace, [str(workspace.root / file) for file in self.files], self.message)
        return plain(save_view.saved(workspace, paths))


class ImportTool(AuthorTool, frozen=True):
    """Turn transcripts, documents, chat exports or folders into Markdown under zapisy/, and commit it.
    An export's conversations are listed until the author chooses: by `match` (title words or ids), `since` or `all`."""

    files: tuple[str, ...]
    match: tuple[str, ...] = ()
    since: str = ""
    all: bool = False
    encoding: str = ""

    def run(self, workspace: Workspace) -> str:
        files = [workspace.root / os.path.expanduser(file) for file in self.files]
        outcome = importing.import_files(
            workspace, files, match=self.match, since=self.since, every=self.all, encoding=self.encoding
        )
        return plain(import_view.imported(outcome))


class AnswerTool(AuthorTool, frozen=True):
    """Give the author's answer to a task's question, or send back work that awaits approval. It never approves."""

    id: str
    text: str

    def run(self, workspace: Workspace) -> str:
        return wording.answered(author.answer(workspace, self.id, self.text, may_approve=False))


class ApproveTool(AuthorTool, frozen=True):
    """Land the work that a turn proposed. Only when the author has said so."""

    id: str

    def run(self, workspace: Workspace) -> str:
        return wording.answered(author.approve(workspace, self.id))


class PauseTool(AuthorTool, frozen=True):
    """Hand out no more turns to a role, or to anybody. `now` stops the running turn too."""

    role: str = ""
    now: bool = False

    def run(self, workspace: Workspace) -> str:
        return wording.paused(author.pause(workspace, self.role, now=self.now))


class ResumeTool(AuthorTool, frozen=True):
    """Lift a pause, a usage limit or a stop."""

    role: str = ""

    def run(self, workspace: Workspace) -> str:
        return wording.resumed(author.resume(workspace, self.role))


class ReleaseTool(AuthorTool, frozen=True):
    """Take the keyboard back from a role, or from whoever has it. A running task then waits for `retry_task`."""

    role: str = ""

    def run(self, workspace: Workspace) -> str:
        return wording.released(author.release(workspace, self.role))


class EventTool(AuthorTool, frozen=True):
    """Record an outside event, which wakes the tasks that wait for `key`. The same `id` again has no effect."""

    key: str
    text: str = ""
    id: str = ""

    def run(self, workspace: Workspace) -> str:
        return wording.event_stored(author.event(workspace, self.key, self.text, delivery=self.id))


class BuildBookTool(AuthorTool, frozen=True):
    """Make the book's EPUB, PDF and Word files. `edition` names a translation, such as en."""

    edition: str = ""

    def run(self, workspace: Workspace) -> str:
        from covey.operations import book_build
        from covey.operations.views import book_build_view

        built = book_build.build(workspace, edition=self.edition)
        return "\n".join([*map(str, built.files), *book_build_view.remarks(built), *book_build_view.failures(built)])


def _tool_name(tool: type) -> str:
    return re.sub(r"\B([A-Z])", r"_\1", tool.__name__.removesuffix("Tool")).lower()


TOOLS: dict[str, type[msgspec.Struct]] = {
    _tool_name(tool): tool for tool in (*AuthorTool.__subclasses__(), *TurnTool.__subclasses__())
}
