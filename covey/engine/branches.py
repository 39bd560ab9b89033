"""Landing the hand-over of a role that can push only to a branch of its own."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from covey.checks.changes import Finding
from covey.checks.suite import Report
from covey.engine import handover
from covey.engine.crew import ending_line
from covey.engine.services import Plan
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Busy, CoveyError
from covey.protocol import backlog, closing, inbox, keyboard, returning, shelf
from covey.protocol.ending import Effects, Ending
from covey.protocol.layout import AUTHOR, DISPATCHER, INBOX, STATE
from covey.protocol.record import NEVER
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, Edit, Snapshot
from covey.protocol.task import State, Task
from covey.protocol.text import decode, fold, one_line
from covey.protocol.turn import Result, Turn
from covey.store import branches, kept

_OPEN_PAUSE = timedelta(seconds=5)
_LATE_PAUSE = timedelta(minutes=1)


class Found(NamedTuple):
    """A branch that holds a turn's claim and has moved its Klawiatura line."""

    name: str
    tip: str
    fork: str
    holder: str

    @property
    def label(self) -> str:
        return f"commit {self.tip[:12]} on {one_line(self.name, 80)}"


def _awaited(snapshot: Snapshot, role: Role) -> Turn | None:
    """The role's open turn, or the one that was taken back and whose task still waits."""
    turn = next(snapshot.find(Turn, role=fold(role.name), newest=True, limit=1), None)
    if turn is None or not turn.attached:
        return None
    task = snapshot.get(Task, turn.task) if turn.state is Result.ABSENT else None
    return turn if turn.state is Result.OPEN or (task and task.state is State.OPEN) else None


class Branches:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace, self._store, self._say = workspace, workspace.store, say
        self._due = NEVER
        self._settled: dict[str, set[str]] = {}
        """For each awaited turn, the tips that need no second look."""
        self._problems: tuple[str, ...] = ()
        self._awaited: set[str] = set()

    def plan(self, snapshot: Snapshot) -> Plan:
        awaited = [(turn, role) for role in snapshot.team.roles if role.branch and (turn := _awaited(snapshot, role))]
        if not awaited:
            return Plan()
        known, self._awaited = self._awaited, {turn.id for turn, _ in awaited}
        if snapshot.now < self._due and self._awaited <= known:
            return Plan(wake_at=self._due, problems=self._problems)
        self._due = snapshot.now + min(_LATE_PAUSE if turn.ended else _OPEN_PAUSE for turn, _ in awaited)
        return Plan({"branches": partial(self._look, awaited)}, self._due, self._problems)

    def _look(self, awaited: list[tuple[Turn, Role]]) -> None:
        self._settled = {turn.id: self._settled.get(turn.id, set()) for turn, _ in awaited}
        problems = []
        for turn, role in awaited:
            try:
                self._look_for(turn, role)
            except CoveyError as error:
                problems.append(f"The hand-over of {role.name} on {role.branch} cannot land yet. {error}")
        self._problems = tuple(problems)

    def _look_for(self, turn: Turn, role: Role) -> None:
        settled = self._settled[turn.id]
        tips = {name: tip for name, tip in branches.tips(self._store, role.branch).items() if tip not in settled}
        if tips:
            self._store.refresh()  # a branch may have merged commits that are not here yet
        for name, tip in tips.items():
            if found := self._hand_over(turn, name, branches.fetch(self._store, name, tip)):
                (self._park if turn.ended else self._land)(turn, found)
            settled.add(tip)

    def _read(self, commit: str, path: str) -> bytes:
        objects = self._store.objects
        entry = objects.entry(objects.root(commit), path)
        return (entry and objects.read(entry.oid)) or b""

    def _hand_over(self, turn: Turn, name: str, tip: str) -> Found | None:
        with self._workspace.read() as snapshot:
            shared, team = snapshot.commit, snapshot.team
        fork = branches.fork(self._store, tip, shared)
        if fork in ("", tip) or not self._read(fork, turn.path):
            return None
        lines = [keyboard.parse(decode(self._read(commit, STATE), STATE)).get(turn.lane) for commit in (fork, tip)]
        before, after = (line and (team.name(line.holder) or fold(line.holder)) for line in lines)
        return Found(name, tip, fork, after) if before == turn.role and after and after != before else None

    def _park(self, turn: Turn, found: Found) -> None:
        why = f"{turn.role} handed over in {found.label} after its turn was taken back. Merge it, or have it redone?"

        def change(draft: Draft) -> None:
            task = draft.get(Task, turn.task)
            if task and task.state is State.OPEN and task.turn == turn.id and found.label not in task.log:
                draft.describe(DISPATCHER, why)
                backlog.save(draft, task, f"open → blocked: {why}", state=State.BLOCKED, wait=AUTHOR, reason=why)

        self._workspace.transact(change)

    def _judge(self, turn: Turn, found: Found) -> tuple[Role, Ending] | None:
        workspace = self._workspace
        with workspace.read() as snapshot:
            role, inspector = handover.inspector_for(workspace, snapshot, turn)
            shared, task = snapshot.commit, snapshot.get(Task, turn.task)
        if role is None or task is None:
            return None
        subjects = [commit.subject for commit in branches.own_commits(self._store, found.tip, turn.base, found.fork)]
        handed = handover.sort_out(
            workspace, turn.role, turn, self._store.objects.diff(found.fork, found.tip), subjects
        )
        filed = [edit for edit in handed.bookkeeping if edit.path not in (STATE, INBOX, turn.path, task.path)]
        work, conflicts = kept.rebase(self._store.objects, [*handed.edits, *filed], shared)
        paths = {edit.path for edit in handed.edits}
        report = handover.inspect(
            workspace, inspector, handed._replace(edits=[e for e in work if e.path in paths]), shared
        )
        problems = [f"Others changed {inspector.guard.redact(path)} meanwhile." for path in conflicts]
        try:
            old, new = (inbox.parse(decode(self._read(each, INBOX), INBOX)) for each in (found.fork, found.tip))
        except BadFile as problem:
            old, new, problems = (), (), [*problems, str(problem)]
        report = Report(report.ran, (*report.findings, *(Finding("conflicts", text) for text in problems)))
        known = Turn.parse(turn.path, self._read(found.fork, turn.path)) or turn
        written = [edit for edit in handed.bookkeeping if edit.path in (STATE, turn.path, task.path)]
        return role, replace(
            handover.verdict(
                inspector,
                handed._replace(summaries=handed.summaries + self._added(written)),
                report,
                task,
                found.holder,
            ),
            work=tuple(work),
            seen=known.shown,
            effects=Effects(entries=tuple(item.text for item in inbox.without(new, old))),
            remark=f"Handed over in {inspector.guard.redact(found.label)}.",
        )

    def _added(self, edits: list[Edit]) -> list[str]:
        """What the role wrote into files that covey keeps goes into its report."""
        found = []
        for edit in edits:
            old, new = (decode((e and self._store.objects.read(e.oid)) or b"", edit.path) for e in edit[1:])
            moved = {line.number for line in keyboard.parse(new).values()} if edit.path == STATE else set()
            had = set(old.splitlines())
            found += [line for at, line in enumerate(new.splitlines(), 1) if line not in had and at not in moved]
        return found

    def _land(self, turn: Turn, found: Found) -> None:
        if found.tip[:12] in turn.body or not (judged := self._judge(turn, found)):
            return
        (role, ending), shared = judged, self._store.binding.branch
        again = f"This answers commit {found.tip[:12]}. Merge {shared} into your branch, see to the above, and push."

        def change(draft: Draft) -> Turn | None:
            now = draft.get(Turn, turn.id)
            if now is None or closing.fence(draft, now.id) or again in now.body:
                return None  # another dispatcher came first
            return returning.conclude(draft, now, ending, again)

        try:
            after = self._workspace.transact(change)
        except shelf.Conflict as conflict:
            raise Busy(f"Others changed {conflict} while it was checked.") from None
        if after and after.state is Result.OPEN:
            handover.call_back(self._workspace, after, role)
        elif after:
            self._say(ending_line(after))


def look_once(workspace: Workspace, say: Callable[[str], None]) -> None:
    """For when no dispatcher may have been watching: before a turn is taken back, and in `covey ja`."""
    with workspace.read() as snapshot:
        plan = Branches(workspace, say).plan(snapshot)
    for job in plan.jobs.values():
        job()


def start(workspace: Workspace, say: Callable[[str], None]) -> Branches:
    return Branches(workspace, say)
