"""Closing the turn of an attached role that used nothing but git."""

from typing import NamedTuple

from msgspec.structs import replace

from covey.checks.suite import Report
from covey.engine.inspection import Inspector, failed_checks, findings_text, with_expected
from covey.engine.workspace import Workspace
from covey.protocol import closing, keyboard, news
from covey.protocol.closing import MAX_REPAIRS, Ending
from covey.protocol.layout import AUTHOR, DISPATCHER, INBOX, MEMORY, STATE, inside
from covey.protocol.record import kind_of
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, Edit
from covey.protocol.task import Task
from covey.protocol.team import subject_tag
from covey.protocol.text import fold, quoted
from covey.protocol.turn import Result, Turn
from covey.store import history
from covey.store.view import View


class Committed(NamedTuple):
    """What the commits that a turn owns have done, the protocol's own bookkeeping aside."""

    edits: list[Edit]
    summaries: list[str]


def committed(workspace: Workspace, turn: Turn, role: Role, tip: str) -> Committed:
    git, net = workspace.store.git, dict[str, Edit]()
    owned = [
        commit for commit in history.by_others(git, turn.base, tip) if subject_tag(commit.subject) == fold(role.tag)
    ]
    for commit in reversed(owned):
        for path, before, after in history.edits_of(git, commit.oid):
            net[path] = Edit(path, net[path].before if path in net else before, after)
    work = [edit for edit in net.values() if edit.before != edit.after and not _is_bookkeeping(edit, turn)]
    return Committed(work, [commit.subject.partition("]")[2].strip() for commit in owned])


def _is_bookkeeping(edit: Edit, turn: Turn) -> bool:
    """What a role does through covey's verbs, and has to do by hand without them."""
    new_task = edit.before is None and kind_of(edit.path) is Task
    return new_task or edit.path in (STATE, INBOX, turn.path) or inside(edit.path, f"{MEMORY}/{turn.role}")


def inspector_for(workspace: Workspace, snapshot: View, turn: Turn) -> tuple[Role | None, Inspector]:
    """The role and the checks as they were when the turn began, so that its own commits cannot have changed them."""
    began = snapshot.rules(turn.base)
    role = began.team.find(turn.role) or snapshot.team.find(turn.role)
    return role, Inspector(workspace, began, role)


def close(workspace: Workspace, turn: Turn) -> Turn | None:
    """For a turn whose line or task was changed. Returns it if it ended, and nothing if the keyboard went back."""
    with workspace.read() as snapshot:
        role, inspector = inspector_for(workspace, snapshot, turn)
        tip, holder, task = snapshot.commit, keyboard.holder(snapshot, turn.lane), snapshot.get(Task, turn.task)
        mover, why = snapshot.last_change(STATE), closing.fence(snapshot, turn.id)
    work = committed(workspace, turn, role, tip) if role else Committed([], [])
    by_role = role and mover and subject_tag(mover.subject) == fold(role.tag)
    handed_over = holder != turn.role and work.summaries and (by_role or holder != AUTHOR)
    report = inspector.apart(work.edits, tip) if handed_over else Report((), ())
    if handed_over and task:
        report = with_expected(report, task.expect, [edit.path for edit in work.edits if edit.after])
    ending = Ending(
        result=Result.DONE if handed_over else Result.STOPPED,
        summary=inspector.guard.redact("\n".join(work.summaries)) if handed_over else f"Revoked: {why}.",
        next="" if holder == DISPATCHER or not handed_over else holder,
        committed=tuple(edit.path for edit in work.edits),
        checks=report.ran,
        needs_author=bool(work.edits) and not handed_over,
    )

    def change(draft: Draft) -> Turn | None:
        now = draft.get(Turn, turn.id)
        if (
            now is None
            or now.state is not Result.OPEN
            or now.repairs != turn.repairs
            or not closing.fence(draft, now.id)
        ):
            return None
        if draft.commit != tip and (draft.foreign() or keyboard.holder(draft, now.lane) != holder):
            return None  # more was pushed meanwhile: the next look takes it in
        return conclude(draft, now, ending, report)

    return workspace.transact(change)


def conclude(draft: Draft, turn: Turn, ending: Ending, report: Report) -> Turn | None:
    """End the turn, or give the keyboard back with the findings or with what the role has not read."""
    findings = findings_text(report)
    refusals = (*turn.refusals, *failed_checks(report))
    if findings and turn.repairs >= MAX_REPAIRS:
        summary = f"The checks refused the work after {MAX_REPAIRS} repairs."
        keyboard.hand(draft, turn.lane, turn.role)
        return closing.close(
            draft, turn, replace(ending, result=Result.FAILED, summary=summary, findings=findings, work=(), next="")
        )
    unread = news.unread(draft, turn.role, draft.get(Task, turn.task), turn.shown)
    if ending.result is not Result.DONE or not (
        findings or any(not entry.copy for entry in unread.entries) or unread.events
    ):
        return closing.close(draft, turn, ending)
    parts = [f"The checks refused your work:\n{quoted(findings)}" if findings else "", unread.text()]
    body = (
        f"{turn.body}\n## The keyboard is back with you\n\n"
        + "\n\n".join(filter(None, parts))
        + "\n\nThen hand over again.\n"
    )
    again = replace(turn, body=body, repairs=turn.repairs + bool(findings), shown=(*turn.shown, *unread.ids))
    draft.describe(
        DISPATCHER, f"back to {turn.role}: {'the checks refused the work' if findings else 'unread entries'}"
    )
    keyboard.hand(draft, turn.lane, turn.role, f"turn {turn.id}, task {turn.task}")
    draft.put(replace(again, refusals=tuple(dict.fromkeys(refusals)), renewed=draft.now))
    return None
