"""New tasks, entries, events and messages: what can wait while the remote is away. Filing one twice changes nothing."""

from msgspec import Struct
from msgspec.structs import replace

from covey.protocol.chat.message import Message
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import attachments, backlog, entry_attachments, event_waits
from covey.protocol.tasks.attachments import Attachment
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import Task


class NewTask(Struct, frozen=True, tag="NewTask", omit_defaults=True):
    task: Task
    files: tuple[Attachment, ...] = ()

    def apply(self, draft: Draft) -> bool:
        if draft.get(Task, self.task.id):
            return False
        paths = attachments.store(draft, self.task.id, self.files)
        task = backlog.add(draft, replace(self.task, attachments=paths))
        draft.describe(AUTHOR, f"task {task.id} for {task.role}: {task.title}")
        return True


class NewEntry(Struct, frozen=True, tag="NewEntry", omit_defaults=True):
    id: str
    text: str
    files: tuple[Attachment, ...] = ()

    def apply(self, draft: Draft) -> bool:
        from covey.protocol.inbox import intake

        if draft.get(Receipt, self.id):
            return True
        intake.say(draft, self.text, id=self.id)
        if self.files:
            entry_attachments.attach(draft, self.id, self.files)
        return True


class NewEvent(Struct, frozen=True, tag="NewEvent"):
    event: Event

    def apply(self, draft: Draft) -> bool:
        return event_waits.receive(draft, self.event)


class NewMessage(Struct, frozen=True, tag="NewMessage"):
    message: Message

    def apply(self, draft: Draft) -> bool:
        from covey.protocol.chat import posting

        posting.send(draft, self.message)
        return True


Filing = NewTask | NewEntry | NewEvent | NewMessage


def without_files(filing: Filing) -> Filing:
    return replace(filing, files=()) if isinstance(filing, NewTask | NewEntry) else filing
