"""A task's file."""

import re
from datetime import datetime
from enum import StrEnum
from hashlib import blake2s
from typing import Annotated, Any, Self

from msgspec import Meta

from covey.errors import BadFile
from covey.protocol.formats import frontmatter
from covey.protocol.formats.text import append, decode, fold, newline, refuse_conflicts, slug, spell_id, tidy
from covey.protocol.formats.times import stamp
from covey.protocol.formats.validation import Addressee, Ids, Misspelt, load
from covey.protocol.formats.yaml_text import key_name
from covey.protocol.layout import AUTHOR, TASKS
from covey.protocol.record import Facets, Record
from covey.protocol.tasks import other_keys, task_log

LOG_MARK = "<!-- covey: notes and history -->"
_MARK_LINE = re.compile(rf"\n{LOG_MARK}[^\S\n]*$", re.MULTILINE)
_FIRST_LINE = re.compile(r"\s*+(?:#++[^\S\n]++|[-*] (?:\[ \] )?)?(\S[^\n]*)")
_STRAY_FIELD = re.compile(
    r"(?im)^\ufeff?(?:title: |(?:id|role|state|priority|after|approval):[^\S\n]*+\S++[^\S\n]*+(?:#.*)?$)"
)

APPROVAL = "approval"
"""What a task waits for when its work is ready for the author's yes."""
TASK_KEY = "task:"


class State(StrEnum):
    OPEN = "open"
    IN_PROGRESS = "in_progress"
    BLOCKED = "blocked"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.OPEN, State.IN_PROGRESS, State.BLOCKED)
MOVES = {
    State.OPEN: (State.IN_PROGRESS, State.CANCELLED),
    State.IN_PROGRESS: (State.BLOCKED, State.DONE, State.FAILED, State.OPEN, State.CANCELLED),
    State.BLOCKED: (State.OPEN, State.CANCELLED),
    State.FAILED: (State.OPEN, State.CANCELLED),
    State.CANCELLED: (State.OPEN,),
    State.DONE: (),
}
AUTHORED = ("title", "role", "priority", "after", "project", "approval", "column", "expect", "body")
"""The fields that are the author's to edit. The rest is covey's account of what happened."""


def _id(text: str) -> str:
    word = fold(text)
    if not re.fullmatch(r"[a-z0-9][\w.-]{0,63}", word):
        raise ValueError(f"`{text[:40]}` is not an id: use letters and digits")
    return word


def _cut(body: str) -> tuple[str, str]:
    """The text above and below the last line that is the log's mark."""
    marks = list(_MARK_LINE.finditer(f"\n{body}"))
    return (body[: marks[-1].start()], body[marks[-1].end() :]) if marks else (body, "")


class Task(Record, frozen=True, kw_only=True):
    id: Annotated[str, _id]
    title: str
    role: Addressee = ""
    state: State = State.OPEN
    priority: Annotated[int, Meta(ge=1, le=9)] = 5
    queued_as: Annotated[float, Meta(ge=-1e15, le=1e15)] | None = None
    """Set by reordering. Among the tasks of its priority, it stands as if this were its `seq`."""
    after: Ids = ()
    project: str = ""
    """Without it, the task is on the team's sole project, or else on the workspace."""
    change: str = ""
    """The change that it belongs to. A task that opens one gets it with its first turn."""
    owner: str = AUTHOR
    """Who filed it."""
    rev: int = 0
    """Counts covey's writes, which shows an edit made on an outdated version."""
    urgent: bool = False
    """Goes before all priorities: it was woken, interrupted or ordered with `covey ja`."""
    reason: str = ""
    """Why it failed or is blocked."""
    parent: str = ""
    depth: int = 0
    started_by: str = ""
    """For work that roles passed on: the task, from a person or an event, that it goes back to."""
    follows: str = ""
    """An earlier task about the same thing, or the one whose last report it carries on from."""
    key: str = ""
    """What it is about in an outside system."""
    wait: str = ""
    until: datetime | None = None
    since: int = 0
    """Events up to this one came before the task."""
    seen: tuple[str, ...] = ()
    turn: str = ""
    losses: int = 0
    continuations: int = 0
    kept: str = ""
    """The local ref with work that did not land."""
    resume: bool = False
    """Whether the next run starts from `kept`."""
    approval: bool = False
    expect: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()
    """The paths of the files that came with it, or with the task that it was passed on from."""
    chain: str = ""
    """The chain that it is a step of, or whose step delegated it."""
    beat: str = ""
    conversation: str = ""
    column: str = ""
    imported: str = ""
    """The tool that it was imported from, and its id there."""
    is_brought: bool = False
    """No key: its file is spelled as another tool spells it."""
    log: str = ""

    folder = TASKS
    vital = ("approval", "after", "role")

    @property
    def rank(self) -> int:
        return 0 if self.urgent else self.priority

    @property
    def position(self) -> float:
        """Its place among the tasks of its rank."""
        return self.seq if self.queued_as is None else self.queued_as

    def facets(self) -> Facets:
        keys = [f"about:{key}" for key in {self.key, self.wait} if key]
        links = ("parent", "chain", "beat", "started_by", "change", "imported")
        keys += [f"{name}:{value}" for name in links if (value := getattr(self, name))]
        name = fold(self.path.rpartition("/")[2][: -len(".md")])
        if not name.startswith(f"{self.id}-"):  # other tools link to a task by its file's name
            keys.append(f"name:{name}")
        keys.append(f"column:{self.state}:{self.column}")
        if self.state is State.BLOCKED:
            keys.append(f"wait:{self.wait}")
            if self.until:
                keys.append(f"until:{stamp(self.until)}")
        elif self.state is State.OPEN:
            keys += [f"after:{other}" for other in self.after]
        words = f"{self.title}\n{self.body}\n{self.key}\n" + task_log.searchable(self.log)
        return Facets(self.state, fold(self.role), self.rank, self.title, tuple(keys), words, self.position)

    def wording(self) -> str:
        """A digest of the title and the text."""
        return spell_id(blake2s(f"{self.title}\n{self.body}".encode(errors="replace"), digest_size=8).digest())

    def new_path(self) -> str:
        return f"{TASKS}/{self.created:%Y-%m}/{self.id}-{slug(self.title) or 'task'}.md"

    def fields(self) -> dict[str, Any]:
        first = {"id": self.id, "title": self.title, "role": self.role or None, "state": self.state.value}
        rest = super().fields()
        return (
            first
            | {"priority": self.priority}
            | {key: rest[key] for key in rest if key not in ("log", "body", "is_brought")}
        )

    def render(self, earlier: bytes | None) -> str:
        """Only what differs from the earlier file is rewritten."""
        tail = f"\n{LOG_MARK}\n{self.log}"
        if earlier is None:
            return frontmatter.render(self.fields(), f"{self.body}\n{tail}" if self.body else tail)
        document = frontmatter.split(decode(earlier, self.path), self.path)
        was = self.parse(self.path, earlier)
        old = was.fields()
        new = self.fields()
        typed = new if was.rev else {key_name(key) for key, value in document.parse(self.path).data.items() if value}
        changed = {key: new.get(key) for key in (*new, *old) if old.get(key) != new.get(key) or key not in typed}
        if was.is_brought:
            changed = other_keys.OtherKeys(document.parse(self.path), self.path).respelled(changed, old)
        body = document.body
        if self.body != was.body or not self.log.startswith(was.log):
            body = f"{self.body}\n{tail}".replace("\n", newline(document.text()))
        elif self.log != was.log:
            added = self.log.removeprefix(was.log)
            body = append(body, added if _MARK_LINE.search(f"\n{body}") else tail, newline(document.text()))
        return document.with_fields(self.path, changed)._replace(body=body).text()

    @classmethod
    def parse(cls, path: str, data: bytes, misspelt: Misspelt | None = None) -> Self:
        text = decode(data, path)
        document = frontmatter.split(text, path)
        refuse_conflicts(document.opening + document.head, path)
        if not document.closing:
            refuse_conflicts(text, path)
            stray = _STRAY_FIELD.search(text)
            if stray:
                hint = "Put the settings between two `---` lines at the top of the file."
                raise BadFile(path, text.count("\n", 0, stray.start()) + 1, "a setting outside the front matter.", hint)
        parsed = document.parse(path)
        body, log = _cut(tidy(document.body))
        log = log.strip()
        given: dict[str, Any] = {"path": path, "body": body.strip(), "log": f"{log}\n" if log else ""}
        given["is_brought"] = False  # no key of the file
        if not other_keys.is_coveys_own(parsed.data):
            keys = other_keys.OtherKeys(parsed, path)
            parsed = keys.translated(body)
            given["is_brought"] = keys.is_brought
        named = {key.lower() for key, value in parsed.data.items() if value}
        if "id" not in named:
            given["id"] = spell_id(blake2s(tidy(path).encode(errors="replace"), digest_size=8).digest())
        if "title" not in named:
            above = tidy(document.opening).rstrip().rstrip("-")
            first = _FIRST_LINE.match(above) or _FIRST_LINE.match(body)
            if not first:
                raise BadFile(path, 1, "the task has no title.", "Write what to do in its first line.")
            given["title"] = first[1].strip()
        return load(cls, parsed, path, misspelt, **given)
