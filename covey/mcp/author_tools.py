"""The author's tools. Each stands for one command: the docstring is what a model reads, the fields its arguments."""

from typing import ClassVar

import msgspec

from covey.mcp.calls import WAIT_SECONDS


class Command(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    words: ClassVar[str]
    positional: ClassVar[tuple[str, ...]] = ()
    """The other fields are options of the same name."""
    runs_turns: ClassVar[bool] = False

    def line(self) -> list[str]:
        options, operands = [], [getattr(self, name) for name in self.positional]
        for field in msgspec.structs.fields(self):
            value, option = getattr(self, field.name), "--" + field.name.replace("_", "-")
            if field.name not in (*self.positional, "wait_seconds") and value != field.default:
                options += [option] if value is True else [f"{option}={each}" for each in _listed(value)]
        return [*self.words.split(), *options, "--", *(each for value in operands for each in _listed(value))]


def _listed(value: object) -> tuple[str, ...]:
    return value if isinstance(value, tuple) else (str(value),)


class Say(Command, frozen=True):
    """Put the author's words into the inbox, as dictated. Start with @role to address one; else the lead gets them."""

    text: str
    words = "say"
    positional = ("text",)


class AddTask(Command, frozen=True):
    """File a task and get its id. `after` lists tasks to wait for; `priority` runs from 1 (first) to 9."""

    title: str
    role: str = ""
    body: str = ""
    after: tuple[str, ...] = ()
    priority: int = 5
    approval: bool = False
    words = "task add"
    positional = ("title",)


class ListTasks(Command, frozen=True):
    """List unfinished tasks, or those in one `state`: open, in_progress, blocked, done, failed, cancelled or all."""

    state: str = ""
    role: str = ""
    words = "task list"


class ShowTask(Command, frozen=True):
    """Show a task with its notes and history."""

    id: str
    words = "task show"
    positional = ("id",)


class CancelTask(Command, frozen=True):
    """Cancel a task and what it delegated, and stop the runs that work on them."""

    id: str
    words = "task cancel"
    positional = ("id",)


class RetryTask(Command, frozen=True):
    """Open a failed, cancelled or blocked task again. `fresh` leaves its kept work aside."""

    id: str
    fresh: bool = False
    words = "task retry"
    positional = ("id",)


class Ja(Command, frozen=True):
    """The author's "go": one turn of `role`, on `order` if given, or of whoever is next. A long turn goes on alone."""

    role: str = ""
    order: str = ""
    wait_seconds: int = WAIT_SECONDS
    words = "ja"
    runs_turns = True
    positional = ("role", "order")


class Chain(Command, frozen=True):
    """Run roles one after another on an order. `roles` is a list such as a,b,c or a chain's name; `until` is HH:MM."""

    roles: str
    order: str
    rounds: int = 0
    until: str = ""
    queue: bool = False
    wait_seconds: int = 5
    words = "chain"
    runs_turns = True
    positional = ("roles", "order")


class Wake(Command, frozen=True):
    """Put a role's next task ahead of other work. A dispatcher or `ja` then runs it."""

    role: str
    words = "wake"
    positional = ("role",)


class Status(Command, frozen=True):
    """What waits for the author, who has the keyboard, and what is next."""

    words = "status"


class Inbox(Command, frozen=True):
    """What became of the latest inbox entries."""

    words = "inbox --fates"


class Log(Command, frozen=True):
    """The latest turns; with the `id` of a turn or task, its report and changes."""

    id: str = ""
    role: str = ""
    words = "log"
    positional = ("id",)


class Report(Command, frozen=True):
    """What the team has done and spent. `since` is a time such as 22:00, or a duration such as 12h."""

    since: str = ""
    words = "report"


class Board(Command, frozen=True):
    """The tasks by column."""

    column: str = ""
    role: str = ""
    words = "board"
    positional = ("column",)


class Move(Command, frozen=True):
    """Move a task to a column of the board."""

    column: str
    task: str
    words = "move"
    positional = ("column",)


class Save(Command, frozen=True):
    """Commit the author's files or folders, named from the workspace's root, so that the roles can see them."""

    files: tuple[str, ...]
    message: str = ""
    words = "save"
    positional = ("files",)


class Answer(Command, frozen=True):
    """Give the author's answer to a task's question, or send back work that awaits approval. It never approves."""

    id: str
    text: str
    words = "answer --send-back"
    positional = ("id", "text")


class Approve(Command, frozen=True):
    """Land the work that a turn proposed. Only when the author has said so."""

    id: str
    words = "approve"
    positional = ("id",)


class Pause(Command, frozen=True):
    """Hand out no more turns to a role, or to anybody. `now` stops the running turn too."""

    role: str = ""
    now: bool = False
    words = "pause"
    positional = ("role",)


class Resume(Command, frozen=True):
    """Lift a pause, a usage limit or a stop."""

    role: str = ""
    words = "resume"
    positional = ("role",)


class Release(Command, frozen=True):
    """Take the keyboard back from a role, or from whoever has it. A running task then waits for `retry_task`."""

    role: str = ""
    words = "release"
    positional = ("role",)


class Event(Command, frozen=True):
    """Record an outside event, which wakes the tasks that wait for `key`. The same `id` again has no effect."""

    key: str
    text: str = ""
    id: str = ""
    words = "event"
    positional = ("key", "text")
