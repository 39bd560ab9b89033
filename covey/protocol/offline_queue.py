"""New tasks, entries, events and messages: what can wait while the remote is away. Filing one twice changes nothing."""

from msgspec import Struct

from covey.protocol.chat import posting
from covey.protocol.chat.message import Message
from covey.protocol.inbox import intake
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog, event_waits
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import Task


class NewTask(Struct, frozen=True, tag="NewTask"):
    task: Task

    def apply(self, draft: Draft) -> bool:
        if draft.get(Task, self.task.id):
            return False
        task = backlog.add(draft, self.task)
        draft.describe(AUTHOR, f"task {task.id} for {task.role}: {task.title}")
        return True


class NewEntry(Struct, frozen=True, tag="NewEntry"):
    id: str
    text: str

    def apply(self, draft: Draft) -> bool:
        intake.say(draft, self.text, id=self.id)
        return True


class NewEvent(Struct, frozen=True, tag="NewEvent"):
    event: Event

    def apply(self, draft: Draft) -> bool:
        return event_waits.receive(draft, self.event)


class NewMessage(Struct, frozen=True, tag="NewMessage"):
    message: Message

    def apply(self, draft: Draft) -> bool:
        posting.send(draft, self.message)
        return True


Filing = NewTask | NewEntry | NewEvent | NewMessage
