"""How the author's saved edit of a protocol file joins the shared state."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from covey.errors import BadFile, BadInput
from covey.protocol.alerts import notice
from covey.protocol.formats.text import (
    decode,
    decode_leniently,
    encode_leniently,
    fold,
    is_utf8,
    misnamed,
    new_id,
    one_line,
    refuse_conflicts,
)
from covey.protocol.inbox import edited_entries, inbox_file, intake
from covey.protocol.inbox.entries import InboxEntry
from covey.protocol.inbox.receipt import fingerprint
from covey.protocol.layout import (
    AUTHOR,
    CHAT,
    CHECKS,
    CONFIG,
    DISPATCHER,
    EVENTS,
    HEARTBEAT,
    INBOX,
    KEYBOARD,
    STATE,
    inside,
)
from covey.protocol.record import kind_of
from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import Runtime, parse_role, role_name
from covey.protocol.snapshot import Draft, TreeEntry
from covey.protocol.tasks import backlog, earlier_files, mid_turn_edits, task_log
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import AUTHORED, State, Task
from covey.protocol.turns import keyboard
from covey.protocol.words import statement

Merge = Callable[[bytes, bytes, bytes], bytes | None]
"""A three-way merge of base, ours and theirs; `None` on a conflict."""


class Saved(NamedTuple):
    path: str
    entry: TreeEntry
    data: bytes
    base: bytes | None
    """The version that this checkout had before the edit."""
    earlier: Sequence[bytes] = ()
    """Versions from before `base`, which the editor may still hold."""
    history: Callable[[], Iterable[bytes]] = list
    """Gives older versions too, and those that the author replaced in this checkout. It is slow."""
    partial: bool = False
    """Whether the file has more lines than `data`, which wait."""


def take(draft: Draft, saved: Saved, origin: str, merge: Merge) -> None:
    """Raises `BadInput`, with nothing written, if the edit must be left alone."""
    if not is_utf8(saved.path):
        raise misnamed(saved.path)
    path = saved.path
    shared = draft.read(saved.path)
    kind = None if earlier_files.holds(draft.read(earlier_files.LIST), path) else kind_of(path)
    if not inside(path, CHECKS) and (kind or path.lower().endswith((".md", ".yaml"))):
        decoder = decode_leniently if path in (INBOX, STATE, HEARTBEAT) else decode
        refuse_conflicts(decoder(saved.data, path), path)
    if path == INBOX:
        return _inbox(draft, saved, origin)
    if path == STATE:
        return _state(draft, saved, merge)
    if kind is Task:
        return _task(draft, saved, shared)
    data = _merged(saved, saved.base, saved.data, shared, merge)
    if path == CONFIG:
        parse_config(data)
    elif role_name(path):
        parse_role(path, data)
    elif kind:
        record = kind.parse(path, data)
        was = kind.parse(path, shared) if shared else None
        if was and path.startswith((CHAT, EVENTS)) and (record is None or record.fields() != was.fields()):
            raise BadFile(path, 1, "this front matter is covey's own record.", f"Run `git restore {path}`.")
    if data == saved.data:
        return draft.place(path, saved.entry)
    return draft.write(path, data)


def _merged(saved: Saved, base: bytes | None, ours: bytes, shared: bytes | None, merge: Merge) -> bytes:
    merged = ours if shared in (base, ours) else merge(base or b"", ours, shared or b"")
    if merged is None:
        raise BadFile(saved.path, 1, "somebody else changed the same lines.", "Commit your version and run `git pull`.")
    return merged


def _versions(files: Iterable[bytes]) -> Iterator[Sequence[InboxEntry]]:
    for data in files:
        with suppress(BadFile):
            yield inbox_file.parse(decode_leniently(data, INBOX))


def _common(entries: Sequence[InboxEntry], others: Sequence[InboxEntry]) -> list[InboxEntry]:
    return inbox_file.without(entries, inbox_file.without(entries, others))


def _revived(draft: Draft, saved: Saved, entries: Sequence[InboxEntry], base: Sequence[InboxEntry]) -> list[InboxEntry]:
    """Entries that were cleared from the file and come back with an old buffer.

    Entries that others cleared count if the buffer has two of them, or every entry of the version that held them.
    The author may want to repeat an order that they cleared themselves, so those need more evidence: three entries,
    or every entry of that version and something else.
    """
    new = inbox_file.without(entries, base)
    cleared: list[InboxEntry] = []
    known = set((saved.base or b"").splitlines())
    for version in _versions(data for data in saved.earlier if not known.issuperset(data.splitlines())):
        back = _common(inbox_file.without(version, base), new)
        if len(back) > 1 or not inbox_file.without(version, entries):
            cleared = max(cleared, back, key=len)
    delivered = [entry for entry in new if edited_entries.was_delivered(draft, fingerprint(entry.same))]
    if len(delivered) > len(cleared) and (len(new) > 1 or saved.partial):
        for version in _versions(saved.history()):
            back = _common(inbox_file.without(version, base), delivered)
            if len(back) > 2 or not inbox_file.without(version, entries):
                cleared = max(cleared, back, key=len)
    return sorted(set(entries) - set(inbox_file.without(entries, cleared)), key=lambda entry: entry.first)


def _inbox(draft: Draft, saved: Saved, origin: str) -> None:
    text = decode_leniently(saved.data, INBOX)
    entries = inbox_file.parse(text)
    try:
        base = decode_leniently(saved.base or b"", INBOX)
        revived = _revived(draft, saved, entries, inbox_file.parse(base))
        intake.take_in(draft)
    except BadFile:  # the edit mends a broken file
        if draft.read(INBOX) != saved.base:
            raise
    else:
        text = inbox_file.merge(base, inbox_file.dropping(text, revived), intake.text_of(draft))
        if revived:
            notice.raise_once(
                draft,
                f"{INBOX} was saved with entries that had been cleared, such as “{one_line(revived[-1].text, 60)}”. "
                "They were not taken again; `covey say` repeats one.",
            )
    draft.write(INBOX, encode_leniently(text))
    intake.take_in(draft, by=AUTHOR, origin=origin)


def _state(draft: Draft, saved: Saved, merge: Merge) -> None:
    text = decode_leniently(saved.data, STATE)
    typed = keyboard.parse(text)
    try:
        base = decode_leniently(saved.base or b"", STATE)
        shared = keyboard.state_text(draft)
        current = keyboard.read(shared).lines
        before = keyboard.read(base).lines
    except BadFile:
        return draft.place(STATE, saved.entry)  # the edit mends a broken file
    for lane, line in current.items():
        text, base = (keyboard.with_holder(each, lane, line.holder, line.mark) for each in (text, base))
    merged = _merged(saved, encode_leniently(base), encode_leniently(text), encode_leniently(shared), merge)
    text = decode_leniently(merged, STATE)
    for lane in current.keys() & typed.keys():
        new = typed[lane]
        now = current[lane]
        if new.holder == now.holder or (lane in before and new.is_same_move(before[lane])):
            continue
        # A line with no mark was either typed afresh, or comes from a buffer older than covey's first move.
        earlier = (keyboard.read(decode_leniently(data, STATE)).lines.get(lane) for data in saved.earlier)
        old = fold(new.holder) == DISPATCHER or any(line and line.is_same_move(new) for line in earlier)
        if new.mark == now.mark or not (new.mark or old):
            text = keyboard.with_holder(text, lane, new.holder, now.mark)
        elif fold(new.holder) != DISPATCHER or fold(now.holder) == AUTHOR:
            notice.raise_once(
                draft,
                f"{STATE} was saved from an outdated version, so its {KEYBOARD} line ({new.holder}) was not followed.",
            )
    return draft.write(STATE, encode_leniently(text))


def _task(draft: Draft, saved: Saved, shared: bytes | None) -> None:
    typed = Task.parse(saved.path, saved.data)
    try:
        current = Task.parse(saved.path, shared) if shared is not None else None
    except BadFile:
        current = None
    if current is None:
        twin = draft.get(Task, typed.id)
        if twin and saved.base is None:
            if twin.title == typed.title and twin.body == typed.body:
                raise BadFile(saved.path, 1, f"this is a copy of {twin.path}.", "Change its title, or use `git mv`.")
            typed = Task(id=new_id(), path=typed.path, **{name: getattr(typed, name) for name in AUTHORED})
        task = _checked(draft, typed)
        draft.place(saved.path, saved.entry)
        state = State.OPEN if task.state is State.IN_PROGRESS and not task.turn else task.state
        fields = {"seq": draft.last_seq(Task) + 1, "created": draft.now, "since": draft.last_seq(Event), "state": state}
        backlog.save(draft, task, f"filed by {AUTHOR}", **fields)
        return
    base = Task.parse(saved.path, saved.base) if saved.base else current
    is_closed_elsewhere = typed.is_brought and typed.state in (State.DONE, State.CANCELLED)
    if is_closed_elsewhere and base.state is current.state and current.state in (State.OPEN, State.BLOCKED):
        draft.place(saved.path, saved.entry)  # the other tool may have dropped covey's keys
        backlog.save(draft, typed, f"{current.state} → {typed.state}: edited by the author", reason="")
        return
    edited = {name: getattr(typed, name) for name in AUTHORED if getattr(typed, name) != getattr(base, name)}
    if typed.rev != current.rev:
        edited = {name: value for name, value in edited.items() if value and name != "column"}
    task = _checked(draft, replace(current, **edited))
    if current.state is State.IN_PROGRESS and task.role != current.role:
        raise BadFile(saved.path, 1, f"{current.role} is working on this task.", "Run `covey release` first.")
    if typed.rev != current.rev:  # an outdated buffer: only the author's own fields count
        added = [line for line in backlog.notes(typed) if line not in current.log]
        task = replace(task, log=task.log + "".join(f"{line}\n" for line in added))
        if typed.state in (State.DONE, State.CANCELLED) and typed.state is not current.state:
            notice.raise_once(
                draft, f"{saved.path} was saved from an outdated version, so it was not made {typed.state}."
            )
    else:
        task = replace(task, log=typed.log)
    moved = typed.rev == current.rev and typed.state not in (current.state, base.state)
    if moved and (typed.state is State.IN_PROGRESS or not backlog.may_move(current, typed.state)):
        raise BadFile(
            saved.path,
            1,
            f"a task that is {current.state} cannot be made {typed.state} by hand.",
            f"Write `state: {current.state}` again.",
        )
    draft.place(saved.path, saved.entry)
    if moved:
        backlog.move(draft, task, typed.state, "edited by the author", losses=0, continuations=0)
    elif task != typed:
        backlog.save(draft, task)
    _pass_on_notes(draft, task, earlier=current.log + base.log)


def _pass_on_notes(draft: Draft, task: Task, earlier: str) -> None:
    """Notes typed into the task's file count like those of `covey note`, unless its role may have typed them."""
    role = draft.team.find(task.role)
    if role and role.runtime is Runtime.ATTACHED:
        return
    known = set(task_log.items(earlier))
    for item in task_log.items(task.log):
        if item not in known and item.text.strip() and (item.at is None or item.by == AUTHOR):
            mid_turn_edits.tell(draft, task, f"A note on your task: {item.text}")
            statement.keep_on_task(draft, task, item.text)


def _checked(draft: Draft, task: Task) -> Task:
    """Hand-written tasks may name each other in any order, so `after` is left as typed."""
    if task.is_brought:  # its assignee may be a person; `status` names such a task if it is open
        return task
    try:
        return replace(backlog.checked(draft, replace(task, after=())), after=task.after, body=task.body)
    except BadInput as error:
        raise BadFile(task.path, 1, error.message, error.hint) from None
