"""The author's tools for talking to the team and running it, and the table of all their tools.

The tool's name comes from the class's: `AddTaskTool` is `add_task`.
"""

import re

import msgspec
from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.mcp import file_tools, task_tools  # noqa: F401 (defining a tool registers it)
from covey.mcp.calls import WAIT_SECONDS
from covey.mcp.tool_kinds import AuthorTool, TurnTool
from covey.operations import (
    author,
    chat,
    log,
    report,
    status,
    wake,
    wording,
)
from covey.operations.views import (
    chat_view,
    inbox_view,
    log_view,
    report_view,
    status_view,
    turn_view,
)
from covey.operations.views.spans import plain
from covey.protocol.inbox.receipt import ReceiptState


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


class ReportTool(AuthorTool, frozen=True):
    """What the team has done and spent. `since` is a time such as 22:00, or a duration such as 12h."""

    since: str = ""

    def run(self, workspace: Workspace) -> str:
        return plain(report_view.overview(report.report(workspace, self.since)))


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


def _tool_name(tool: type) -> str:
    return re.sub(r"\B([A-Z])", r"_\1", tool.__name__.removesuffix("Tool")).lower()


TOOLS: dict[str, type[msgspec.Struct]] = {
    _tool_name(tool): tool for tool in (*AuthorTool.__subclasses__(), *TurnTool.__subclasses__())
}
