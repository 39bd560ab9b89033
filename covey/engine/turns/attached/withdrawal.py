"""Taking what a role pushed with git off the shared branch, when its turn is over and the work fails the checks."""

import shlex
from collections.abc import Callable
from functools import partial

from covey.engine.turns.attached.pushed import committed, net, undoing
from covey.engine.turns.checking import findings_text
from covey.engine.turns.judging import Judge, Work, checker_for, screen
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Obstructed, Refused
from covey.protocol.formats.text import fold
from covey.protocol.layout import INBOX, STATE
from covey.protocol.snapshot import Edit, Snapshot
from covey.protocol.tasks.task import Task
from covey.protocol.turns import applying, git_alone
from covey.protocol.turns.git_alone import Withdrawal
from covey.protocol.turns.turn import Turn
from covey.store.git import anchors
from covey.store.turns import kept

_NAMED_FILES = 30
_LATER_TURNS = 50


def settle(workspace: Workspace, say: Callable[[str], None]) -> None:
    """Deal with each ended turn that left pushed work behind. One that cannot be settled now is tried again later."""
    with workspace.read() as snapshot:
        turns = list(snapshot.find(Turn, key="unsettled"))
    for turn in turns:
        withdrawal = _plan(workspace, turn)
        try:
            settled = workspace.transact(partial(git_alone.settle, turn=turn, withdrawal=withdrawal))
        except applying.Conflict:
            continue  # the branch has moved, which brings the next look
        except (Obstructed, BadFile, Refused) as error:
            if withdrawal and workspace.transact(partial(git_alone.postpone, turn=turn, withdrawal=withdrawal)):
                say(f"What {turn.role} pushed in turn {turn.id} cannot be taken off the branch yet. {error}")
        else:
            if settled and withdrawal:
                say(withdrawal.told)


def _end_of(snapshot: Snapshot, turn: Turn) -> str:
    """The role's commits are the turn's until its next turn begins."""
    turns = snapshot.find(Turn, role=fold(turn.role), newest=True, limit=_LATER_TURNS)
    later = [other.base for other in turns if other.seq > turn.seq]
    return later[-1] if later else snapshot.commit


def _plan(workspace: Workspace, turn: Turn) -> Withdrawal | None:
    """Nothing, if the work may stay."""
    with workspace.read() as snapshot:
        role, checker = checker_for(workspace, snapshot, turn)
        tip = snapshot.commit
        end = _end_of(snapshot, turn)
        task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
    if role is None:
        return None
    judge = Judge(workspace, turn, task, role, checker)
    pushed = committed(workspace, turn, role, end)
    work = Work(tip, pushed=pushed)
    findings = ""
    if not turn.refused or judge.has_changed_since(work):
        report = judge.check(work)
        findings = findings_text(report) or report.needs_approval
        if not findings:
            return None
    filed = [edit for edit in pushed.bookkeeping if edit.path not in (STATE, INBOX, turn.path, task.path)]
    off = judge.reverted(pushed, tip, [edit for edit in filed if screen(workspace, checker.guard, [edit])])
    if not (off.edits or off.entangled):
        return None
    paths = judge.safe([edit.path for edit in off.edits])
    named = shlex.join(paths[:_NAMED_FILES]) + (" …" if len(paths) > _NAMED_FILES else "")
    told = f"What {role.name} pushed in turn {turn.id} did not pass the checks."
    if paths:
        told += f" It is taken off the branch. To go on from it: `git restore --source={tip[:12]} -- {named}`."
    return Withdrawal(
        edits=tuple(off.edits),
        told=told,
        findings=findings,
        entangled=judge.safe(off.entangled),
        kept=_keep(workspace, turn, tip, off.edits),
    )


def _keep(workspace: Workspace, turn: Turn, tip: str, off: list[Edit]) -> str:
    """A ref with what is taken off, and on top of that whatever the role had not pushed."""
    objects = workspace.store.objects
    now = workspace.now()
    unpushed, _ = kept.rebase(objects, kept.load(objects, turn.kept), tip)
    held = f"{anchors.HELD}/without-{turn.id}"
    files = {edit.path: edit.after for edit in off}
    without = anchors.hold(objects, held, tip, files, f"The branch without turn {turn.id}\n")
    work = {edit.path: edit.after for edit in net([*undoing(off), *unpushed])}
    ref = kept.keep(objects, turn.id, without, work, now)
    anchors.release(objects, held)
    return ref
