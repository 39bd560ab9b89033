"""Commits that bear a role's tag and belong to no turn: they get one if the role had the keyboard, or are flagged."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.alerts import notice
from covey.protocol.formats.text import decode
from covey.protocol.layout import AUTHOR, DISPATCHER, STATE
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Commit, Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import holds
from covey.protocol.turns import claiming, keyboard
from covey.protocol.turns.turn import Result, Turn, latest_of, open_turns


def _before(snapshot: Snapshot, commit: Commit, path: str) -> bytes:
    """A file as the commit's maker had it."""
    return (snapshot.blob(f"{commit.oid}^:{path}") if path.isprintable() else None) or b""


def _parent(snapshot: Snapshot, commit: Commit) -> str:
    _tree_line, parent_line, *_ = (snapshot.blob(commit.oid) or b"").split(b"\n")
    return parent_line.removeprefix(b"parent ").decode()


def _is_unclaimed(snapshot: Snapshot, commit: Commit, role: Role) -> bool:
    """Whether the role had been handed the keyboard for this commit, and no turn was claimed for it."""
    if role.runtime is not Runtime.ATTACHED:
        return False
    with suppress(BadFile):
        line = keyboard.read(decode(_before(snapshot, commit, STATE), STATE)).lines.get(role.lane)
        last = latest_of(snapshot, role.name)
        known = Turn.parse(last.path, _before(snapshot, commit, last.path)) if last else None
        after_last = last is None or bool(known and known.ended)
        return after_last and line is not None and snapshot.team.name(line.holder) == role.name
    return False


def _claim(draft: Draft, commit: Commit, role: Role) -> None:
    """Open the turn as of the commit's parent. The line stays as it is: the role may have moved it, or be about to."""
    state = draft.read(STATE)
    task = backlog.next_for(draft, role)
    if task and not _before(draft, commit, task.path):
        task = None  # the role cannot have seen it
    if task and keyboard.holder(draft, role.lane) != role.name:
        notice.raise_(draft, f"{role.name} handed over before it had an order. Its work is taken for task {task.id}.")
    holds.lift(draft, role.name, holds.HoldReason.ABSENT)
    turn = claiming.claim(draft, claiming.Pick(role, task), DISPATCHER)
    draft.put(replace(turn, base=_parent(draft, commit), shown=(), renewed=draft.now))
    draft.write(STATE, state)


def claim_turns(draft: Draft, commits: Sequence[Commit]) -> None:
    """Claim the turns that roles took with git alone before any was claimed. `commits` has the newest first."""
    for commit in reversed(commits):
        role = draft.team.tagged(commit.subject)
        if role and role.lane not in open_turns(draft) and _is_unclaimed(draft, commit, role):
            _claim(draft, commit, role)


def flag(draft: Draft) -> None:
    """Open turns for roles' commits since covey's last one, and tell the author of those that were made out of turn."""
    commits = draft.foreign()
    if not commits:
        return
    from covey.protocol.turns import closing

    claim_turns(draft, commits)
    running = open_turns(draft)
    for commit in reversed(commits):
        role = draft.team.tagged(commit.subject)
        if role is None or any(turn.attached and turn.role == role.name for turn in running.values()):
            continue
        before = running.get(role.lane)
        if (
            before
            and before.attached
            and closing.why_taken_back(draft, before.id)
            and _is_unclaimed(draft, commit, role)
        ):
            continue  # its turn begins when the one before it is closed
        last = latest_of(draft, role.name)
        late = last is not None and last.attached and last.state in (Result.ABSENT, Result.STOPPED)
        task = draft.get(Task, last.task) if last and late else None
        if last and late:
            draft.put(replace(last, unsettled=True, refused=()))
        if task and task.state is State.OPEN:
            why = f"Commit {commit.oid[:10]} of {role.name} came after its turn was taken back. Is the task done?"
            backlog.save(draft, task, f"open → blocked: {why}", state=State.BLOCKED, wait=AUTHOR, reason=why)
        notice.raise_(
            draft, f"Commit {commit.oid[:10]} bears the tag of {role.name}, which had no turn: it was made out of turn."
        )


def report_waiting(draft: Draft, commits: Sequence[Commit]) -> None:
    """Tell the author of commits that the next role has made while the turn before it went back for a repair."""
    roles = ((commit, draft.team.tagged(commit.subject)) for commit in commits)
    busy = {turn.role for turn in open_turns(draft).values()}
    for commit, role in roles:
        if role and role.name not in busy and _is_unclaimed(draft, commit, role):
            busy.add(role.name)
            notice.raise_(
                draft,
                f"Commit {commit.oid[:10]} of {role.name} is not checked yet: the turn before it has to be repaired.",
            )
