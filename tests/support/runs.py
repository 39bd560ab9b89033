"""A `Run` held in memory, for testing a runtime without a repository. Its channel is the real one."""

import json
import os
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from covey.protocol.settings.role import Role, parse_role
from covey.protocol.team.usage import Usage
from covey.runtimes import channel
from covey.runtimes.contract import Tool, VerbReply
from covey.runtimes.drivers import driver
from covey.runtimes.environment import scrubbed
from covey.sandbox.private_folders import PrivateFolders


def _verb(name, description, *arguments):
    return Tool(name, description, {"type": "object", "properties": {a: {"type": "string"} for a in arguments}})


VERBS = (
    _verb("inbox", "Read new inbox entries."),
    _verb("note", "Add a note to the task.", "text"),
    _verb("done", "End the turn.", "summary"),
    _verb("fail", "Give up.", "reason"),
)


def make_role(name="writer", **settings):
    """A role, read from a file with that front matter."""
    lines = "".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items())
    return parse_role(f"roles/{name}.md", f"---\n{lines}---\nYou write.\n".encode())


@dataclass
class MemoryRun:
    role: Role
    tree: Path
    scratch: Path
    env: dict
    private: PrivateFolders
    system: str = "You are the writer."
    verbs: tuple = VERBS
    writers: tuple = ()
    readable: tuple = ()
    inbox: list = field(default_factory=list)
    """Entries that the role has not seen."""
    halt_when: Callable[[], bool] = lambda: False
    calls: list = field(default_factory=list)
    spent: Usage = field(default_factory=Usage)
    touched: list = field(default_factory=list)
    transcript: list = field(default_factory=list)

    @property
    def shell_env(self):
        return self.env

    def call(self, verb, arguments):
        if verb not in [tool.name for tool in self.verbs]:
            return VerbReply(f"There is no verb `{verb}`.", 2)
        self.calls.append((verb, dict(arguments)))
        return VerbReply(f"ok\n{self.news()}".strip())

    def news(self):
        entries, self.inbox = self.inbox, []
        return "\n".join(entries)

    def has_verdict(self):
        return any(verb in ("done", "fail") for verb, _ in self.calls)

    def expect(self, usage):
        self.expected = usage

    def spend(self, usage):
        self.spent += usage

    def halted(self):
        return self.halt_when()

    def touch_outside(self, server):
        self.touched.append(server)

    def for_model(self, text):
        return text

    def log(self, kind, text):
        self.transcript.append((kind, text))

    def answer(self, verb, arguments):
        if verb == channel.LIST_VERBS:
            return VerbReply(json.dumps(self.verbs))
        return VerbReply(self.news()) if verb == "news" else self.call(verb, arguments)

    def session(self):
        return closing(driver(self.role.runtime).start(self))

    def send(self, prompt="Write."):
        """A session of one prompt."""
        with self.session() as session:
            return session.send(prompt)


@contextmanager
def open_run(folder, **settings):
    """A run of a role with those settings. Its tree is `folder/trees/one`; the author's is `folder/checkout`."""
    role, tree, checkout = make_role(**settings), folder / "trees" / "one", folder / "checkout"
    private = PrivateFolders(checkout, checkout.with_name("git"), tree.parent)
    for path in (tree, *private):
        path.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="covey-") as scratch:
        address = Path(scratch) / "channel"
        names = {"COVEY_ROLE": role.name, "COVEY_TASK": "task01", "COVEY_TURN": "turn01"}
        env = scrubbed(role, os.environ) | names | {channel.VARIABLE: str(address)}
        run = MemoryRun(role, tree, Path(scratch), env, private)
        with channel.serve(address, run.answer):
            yield run
