"""The team's chat in the terminal."""

import sys
import threading
from contextlib import suppress
from typing import Annotated

import typer
from msgspec.structs import replace

from covey.cli import options, terminal
from covey.errors import BadInput, CoveyError
from covey.operations import chat
from covey.operations.views import chat_view, spans
from covey.protocol.chat.message import GROUP, Message, TriageState
from covey.protocol.formats.text import one_line, tidy
from covey.protocol.inbox.receipt import Receipt

app = options.group()

PROMPT = "> "
_WINDOW = 200
_POLL_SECONDS = 1.0
_REMOTE_SECONDS = 5.0


def _print(messages: list[Message], lines: list[str]) -> None:
    terminal.show_view(chat_view.messages(messages, terminal.workspace().local_now()))
    sys.stdout.flush()
    for line in lines:
        terminal.tell(line)


class ChatView:
    """Shows each message of a conversation, and each change in what is under way, once."""

    def __init__(self, conversation: str, *, quiet: bool = False) -> None:
        self._workspace = terminal.workspace()
        self._quiet = quiet
        self.state = chat.read(self._workspace, conversation, _WINDOW)
        self._seen = {message.id for message in self.state.messages}
        self._told = {task.text for task in self.state.underway}
        self.shown: list[Message] = []

    def recall(self, count: int) -> None:
        """Show the last messages, and all that is under way."""
        last = self.state.messages[-count:]
        self.shown += last
        if not self._quiet:
            _print(last, chat_view.underway(self._workspace, self.state.underway))

    def send(self, text: str, person: str) -> None:
        sent = chat.send(self._workspace, self.state.id, text, person=person)
        self._seen.add(sent.id)
        self.shown.append(sent)
        if sent.remark and not self._quiet:
            terminal.tell(sent.remark)
        self.update()

    def update(self, *, fresh: bool = False, before: str = "") -> bool:
        """Get the replies that are due and show what is new, after `before`. Returns whether there was any."""
        chat.reply(self._workspace, self.state.id)
        thinking = self.state.thinking
        self.state = chat.read(self._workspace, self.state.id, _WINDOW, fresh=fresh)
        new = [
            message
            for message in self.state.messages
            if message.id not in self._seen and message.step is TriageState.OVER
        ]
        lines = chat_view.underway(
            self._workspace, [task for task in self.state.underway if task.text not in self._told]
        )
        lines += [f"{role} has not replied yet." for role in self.state.thinking if role not in thinking]
        self._seen |= {message.id for message in new}
        self._told = {task.text for task in self.state.underway}
        self.shown += new
        if (new or lines) and not self._quiet:
            sys.stdout.write(before)
            _print(new, lines)
        return bool(new or lines)


def _converse(screen: ChatView, person: str) -> None:
    """Read lines until Ctrl-D or Ctrl-C. Meanwhile what arrives is shown above the line being typed."""
    import readline

    over = threading.Event()
    drawing = threading.Lock()
    remote = terminal.workspace().store.remote is not None
    erase = "\r\x1b[K" if terminal.is_live(sys.stdout) else "\n"

    def watch() -> None:
        while not over.wait(_REMOTE_SECONDS if remote else _POLL_SECONDS):
            with drawing, suppress(CoveyError):  # the next message that is sent reports it
                if screen.update(fresh=True, before=erase):
                    typed = readline.get_line_buffer()
                    terminal.show(PROMPT + ("" if typed.endswith("\n") else typed), end="")
                    sys.stdout.flush()

    terminal.tell(f"Chat with {screen.state.title}. Ctrl-D ends it.")
    threading.Thread(target=watch, daemon=True).start()
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            text = input(PROMPT)
            if text.strip():
                with drawing:
                    try:
                        screen.send(text, person)
                    except CoveyError as error:
                        terminal.complain(f"{error} The up arrow brings your line back.")
    over.set()
    terminal.show()


def _list(as_json: bool) -> None:
    headings = chat.conversations(terminal.workspace())
    if as_json:
        terminal.show_json(headings)
        return
    now = terminal.workspace().local_now()
    rows = []
    for heading in headings:
        name = "--group" if heading.id == GROUP else heading.title
        last = heading.last
        if last:
            text = f"{chat_view.sender(last)}: {last.body or last.remark}"
            rows.append((name, spans.when(last.created, now), one_line(text, 50)))
        else:
            rows.append((name, "", one_line(heading.description, 50)))
    terminal.table(rows)


def show_reply(entry: Receipt) -> None:
    """For `covey say`: have an entry triaged now, and show the reply."""
    chat.reply(terminal.workspace(), entry.to)
    conversation = chat.read(terminal.workspace(), entry.to, fresh=False)
    terminal.show_view(chat_view.replies_to(terminal.workspace(), entry, conversation))


@app.command("chat")
def chat_command(
    role: Annotated[
        str, typer.Argument(autocompletion=options.complete_role, show_default=False, help="A role's name.")
    ] = "",
    message: Annotated[
        list[str] | None, typer.Argument(show_default=False, help="Send this and end. `-` reads standard input.")
    ] = None,
    group: Annotated[
        bool, typer.Option("--group", help="The conversation of all roles. Mention one as @role.")
    ] = False,
    person: Annotated[
        str,
        typer.Option(
            "--from", metavar="PERSON", show_default=False, help="Write as this person, one of `people` in covey.yaml."
        ),
    ] = "",
    last: Annotated[
        int, typer.Option(min=0, max=_WINDOW, metavar="N", show_default=False, help="Show the last N messages and end.")
    ] = 0,
    as_json: options.Json = False,
) -> None:
    """Talk to a role. Without a message, each line that you type is sent. Without a role, it lists the conversations.

    Example: `covey chat krytyk "Did the report on chapter 3 go out?"`
    """
    if not role and not group:
        _list(as_json)
        return
    words = [*([role] if group and role else []), *(message or ())]
    if words and last:
        raise BadInput("`--last` only reads.", "Leave it out to send the message.")
    conversation = GROUP if group else role
    interactive = sys.stdin.isatty() and not (words or last or as_json)
    texts = [terminal.text_or_stdin(" ".join(words))] if words else []
    if not (words or last or sys.stdin.isatty()):
        texts = [line for line in tidy(terminal.text_or_stdin("-")).splitlines() if line.strip()]
    if not texts:
        chat.reply(terminal.workspace(), conversation)
    screen = ChatView(conversation, quiet=as_json)
    for text in texts:
        screen.send(text, person)
    if not texts:
        screen.recall(last or 10)
    if interactive:
        _converse(screen, person)
    if as_json:
        terminal.show_json(replace(screen.state, messages=screen.shown))
