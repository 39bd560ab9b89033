"""Closing the turn of an attached role that used nothing but git."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from covey.checks.changes import Change
from covey.checks.suite import Report
from covey.engine import signalling
from covey.engine.inspection import Inspector, failed_checks, findings_text, with_expected
from covey.engine.workspace import Workspace
from covey.protocol import backlog, closing, keyboard, returning, strays
from covey.protocol.ending import Ending
from covey.protocol.layout import AUTHOR, DISPATCHER, STATE
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, Edit
from covey.protocol.task import State, Task
from covey.protocol.team import subject_tag
from covey.protocol.text import fold
from covey.protocol.turn import Result, Turn
from covey.store import history, worktree
from covey.store.git import Git
from covey.store.view import View


class Handed(NamedTuple):
    """What a role has changed."""

    edits: list[Edit]
    bookkeeping: list[Edit]
    summaries: list[str]


def net(edits: Iterable[Edit]) -> list[Edit]:
    """What edits made one after another come to."""
    found: dict[str, Edit] = {}
    for path, before, after in edits:
        found[path] = Edit(path, found[path].before if path in found else before, after)
    return [edit for edit in found.values() if edit.before != edit.after]


def as_edits(git: Git, dirty: Sequence[worktree.Dirty]) -> list[Edit]:
    files = worktree.hashed(git, (found.path for found in dirty))
    return net(Edit(found.path, found.head, files[found.path]) for found in dirty)


def sort_out(workspace: Workspace, role: str, turn: Turn | None, edits: list[Edit], subjects: Iterable[str]) -> Handed:
    with workspace.read() as snapshot:
        own = [record.path for record in (turn, turn and snapshot.get(Task, turn.task)) if record]
    bookkeeping = [edit for edit in edits if returning.is_bookkeeping(edit, role, own)]
    summaries = [subject.partition("]")[2].strip() if subject_tag(subject) else subject for subject in subjects]
    return Handed([edit for edit in edits if edit not in bookkeeping], bookkeeping, summaries)


def committed(workspace: Workspace, turn: Turn, role: Role, tip: str) -> Handed:
    """A turn owns the commits since its claim that bear its role's tag."""
    git = workspace.store.git
    owned = [each for each in history.by_others(git, turn.base, tip) if subject_tag(each.subject) == fold(role.tag)]
    edits = net(edit for commit in reversed(owned) for edit in history.edits_of(git, commit.oid))
    return sort_out(workspace, turn.role, turn, edits, (commit.subject for commit in owned))


def inspector_for(workspace: Workspace, snapshot: View, turn: Turn) -> tuple[Role | None, Inspector]:
    """The role and the checks as they were when the turn began, so that its own commits cannot have changed them."""
    began = snapshot.rules(turn.base)
    role = began.team.find(turn.role) or snapshot.team.find(turn.role)
    return role, Inspector(workspace, began, role)


def inspect(workspace: Workspace, inspector: Inspector, handed: Handed, base: str) -> Report:
    """All checks on the work. Bookkeeping is only looked through for secrets and forbidden names."""
    read, report = workspace.store.objects.read, inspector.apart(handed.edits, base)
    changes = [Change(path, "", old and read(old.oid), new and read(new.oid)) for path, old, new in handed.bookkeeping]
    return Report(report.ran, (*report.findings, *inspector.guard.in_changes(changes)))


def verdict(inspector: Inspector, handed: Handed, report: Report, task: Task, holder: str) -> Ending:
    report = with_expected(report, task.expect, [edit.path for edit in handed.edits if edit.after])
    return Ending(
        result=Result.DONE,
        summary=inspector.guard.redact("\n".join(handed.summaries)),
        next="" if holder in (DISPATCHER, task.role) else holder,
        checks=report.ran,
        refusals=failed_checks(report),
        findings=findings_text(report),
    )


def call_back(workspace: Workspace, turn: Turn, role: Role) -> None:
    """Tell a role that the keyboard is back with it."""
    workspace.warn(f"The keyboard is back with {turn.role}; {turn.path} says why.")
    if role.signal:
        threading.Thread(target=signalling.send, args=(workspace, turn, role, workspace.warn)).start()


def _as_at(workspace: Workspace, edits: Sequence[Edit], tip: str) -> list[Edit]:
    objects = workspace.store.objects
    return net(Edit(path, before, objects.entry(objects.root(tip), path)) for path, before, _ in edits)


Publish = Callable[[Callable[[Draft], Turn | None]], Turn | None]


def close(workspace: Workspace, turn: Turn, publish: Publish | None = None) -> Turn | None:
    """For a turn whose line or task was changed. Returns it if it ended, and nothing if the keyboard went back."""
    with workspace.read() as snapshot:
        role, inspector = inspector_for(workspace, snapshot, turn)
        tip, holder, task = snapshot.commit, keyboard.holder(snapshot, turn.lane), snapshot.get(Task, turn.task)
        mover, why = snapshot.last_change(STATE), closing.fence(snapshot, turn.id)
        tag = subject_tag(mover.subject) if mover else ""
        by_role = bool(mover and snapshot.team.tagged(mover.subject))
    since = history.by_others(workspace.store.git, turn.base, tip)
    handed = committed(workspace, turn, role, tip) if role else Handed([], [], [])
    ending = Ending(result=Result.STOPPED, summary=f"Revoked: {why}.", needs_author=bool(handed.edits))
    if role and task and handed.summaries:
        ticked = task.state is State.DONE and any(edit.path == task.path for edit in handed.bookkeeping)
        moved = holder != turn.role and (by_role or AUTHOR not in (holder, tag))
        if ticked or (moved and task.state is State.IN_PROGRESS):
            report = inspect(workspace, inspector, handed, tip)
            if report.findings and (latest := _as_at(workspace, handed.edits, tip)) != handed.edits:
                # A merge or an untagged commit may have mended it.
                report = inspect(workspace, inspector, handed._replace(edits=latest), tip)
            ending = replace(verdict(inspector, handed, report, task, holder), seen=turn.shown)
    remark = "The role committed these files itself, so they are on the branch whatever the result."
    ending = replace(ending, committed=tuple(edit.path for edit in handed.edits), remark=remark * bool(handed.edits))

    def change(draft: Draft) -> Turn | None:
        now = draft.get(Turn, turn.id)
        if now is None or now != turn or not closing.fence(draft, now.id):
            return None
        if draft.commit != tip and (draft.foreign() or keyboard.holder(draft, now.lane) != holder):
            return None  # more was pushed meanwhile: the next look takes it in
        if ending.result is Result.STOPPED:
            now = closing.close(draft, now, ending)
        else:
            if (ticked := draft.get(Task, now.task)) and ticked.state is State.DONE:
                backlog.save(draft, ticked, state=State.IN_PROGRESS)  # only the checks make it done
            now = returning.conclude(draft, now, ending)
        (strays.adopt if now.ended else strays.report_waiting)(draft, since)
        return now

    after = (publish or workspace.transact)(change)
    if after and role and after.state is Result.OPEN:
        call_back(workspace, after, role)
        return None
    workspace.pickup.take_deferred()
    return after
