"""Landing the hand-over of a role that can push only to a branch of its own."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from covey.checks.changes import Finding
from covey.checks.guard import Guard
from covey.checks.suite import CONFLICTS
from covey.engine.dispatch.plan import Plan
from covey.engine.turns.attached import with_git
from covey.engine.turns.attached.pushed import committed, sort_out
from covey.engine.turns.closed_turn import outcome_line
from covey.engine.turns.judging import Judge, Outdated, Work, checker_for, screen, unfit
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Busy, CoveyError, Refused
from covey.protocol.formats.text import decode, fold, one_line
from covey.protocol.inbox import inbox_file
from covey.protocol.layout import AUTHOR, DISPATCHER, INBOX, STATE
from covey.protocol.record import NEVER
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Draft, Edit, Snapshot, TreeEntry
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns import applying, closing, git_alone, keyboard
from covey.protocol.turns.outcome import MAX_REPAIRS, Effects, TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.store.remote import role_branches
from covey.store.turns import kept

_OPEN_PAUSE = timedelta(seconds=5)
_LATE_PAUSE = timedelta(minutes=1)


class BranchHandover(NamedTuple):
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
        self._workspace = workspace
        self._store = workspace.store
        self._say = say
        self._due = NEVER
        self._examined: dict[str, set[str]] = {}
        """For each awaited turn, the tips that need no second look."""
        self._problems: tuple[str, ...] = ()
        self._awaited: set[str] = set()

    def plan(self, snapshot: Snapshot) -> Plan:
        awaited = [(turn, role) for role in snapshot.team.roles if role.branch and (turn := _awaited(snapshot, role))]
        if not awaited:
            return Plan()
        known = self._awaited
        self._awaited = {turn.id for turn, _ in awaited}
        if snapshot.now < self._due and self._awaited <= known:
            return Plan(wake_at=self._due, problems=self._problems)
        self._due = snapshot.now + min(_LATE_PAUSE if turn.ended else _OPEN_PAUSE for turn, _ in awaited)
        return Plan({"branches": partial(self._look, awaited)}, self._due, self._problems)

    def _look(self, awaited: list[tuple[Turn, Role]]) -> None:
        self._examined = {turn.id: self._examined.get(turn.id, set()) for turn, _ in awaited}
        problems = []
        for turn, role in awaited:
            try:
                self._look_for(turn, role)
            except CoveyError as error:
                problems.append(f"The hand-over of {role.name} on {role.branch} cannot land yet. {error}")
        self._problems = tuple(problems)

    def _look_for(self, turn: Turn, role: Role) -> None:
        examined = self._examined[turn.id]
        tips = {name: tip for name, tip in role_branches.tips(self._store, role.branch).items() if tip not in examined}
        if tips:
            self._store.refresh()  # a branch may have merged commits that are not here yet
        for name, tip in tips.items():
            found = self._hand_over(turn, name, role_branches.fetch(self._store, name, tip))
            if found:
                if turn.ended:
                    self._ask_about_late(turn, found)
                else:
                    self._land(turn, found)
            examined.add(tip)

    def _read(self, commit: str, path: str) -> bytes:
        objects = self._store.objects
        entry = objects.entry(objects.root(commit), path)
        if entry is None:
            return b""
        return objects.read(entry.oid) or b""

    def _line(self, commit: str, lane: str) -> keyboard.KeyboardLine | None:
        """Raises `BadFile` if this lane's line is broken, so that the author hears why the hand-over does not land."""
        keyboards = keyboard.read(decode(self._read(commit, STATE), STATE))
        if lane in keyboards.faults:
            raise keyboards.faults[lane]
        return keyboards.lines.get(lane)

    def _hand_over(self, turn: Turn, name: str, tip: str) -> BranchHandover | None:
        with self._workspace.read() as snapshot:
            shared = snapshot.commit
            team = snapshot.team
        fork = role_branches.fork(self._store, tip, shared)
        if fork in ("", tip) or not self._read(fork, turn.path):
            return None
        lines = [self._line(commit, turn.lane) for commit in (fork, tip)]
        before, after = ((team.name(line.holder) or fold(line.holder)) if line else "" for line in lines)
        return BranchHandover(name, tip, fork, after) if before == turn.role and after and after != before else None

    def _ask_about_late(self, turn: Turn, found: BranchHandover) -> None:
        """Block the task on the author, once for each commit."""
        why = f"{turn.role} handed over in {found.label} after its turn was taken back. Merge it, or have it redone?"

        def change(draft: Draft) -> None:
            now = draft.get(Turn, turn.id)
            if now is None or found.tip in now.late:
                return
            task = draft.get(Task, turn.task)
            if task and task.state is State.OPEN and task.turn == turn.id:
                draft.put(replace(now, late=(*now.late, found.tip)))
                draft.describe(DISPATCHER, why)
                backlog.save(draft, task, f"open → blocked: {why}", state=State.BLOCKED, wait=AUTHOR, reason=why)

        self._workspace.transact(change)

    def _decide(
        self, judge: Judge, guard: Guard, turn: Turn, role: Role, task: Task, found: BranchHandover
    ) -> TurnOutcome:
        workspace = self._workspace
        objects = self._store.objects
        with workspace.read() as snapshot:
            shared = snapshot.commit
        subjects = [
            commit.subject for commit in role_branches.own_commits(self._store, found.tip, turn.base, found.fork)
        ]
        handed = sort_out(workspace, turn.role, turn, objects.diff(found.fork, found.tip), subjects)
        written = [edit for edit in handed.bookkeeping if edit.path in (STATE, turn.path, task.path)]
        filed = [edit for edit in handed.bookkeeping if edit not in written and edit.path != INBOX]
        fitted, conflicts = kept.rebase(objects, [*handed.edits, *filed], shared)
        problems = [f"Others changed {path} meanwhile." for path in conflicts]
        try:
            old, new = (inbox_file.parse(decode(self._read(each, INBOX), INBOX)) for each in (found.fork, found.tip))
        except BadFile as problem:
            old = ()
            new = ()
            problems = [*problems, str(problem)]
        work = Work(
            shared,
            [edit for edit in fitted if edit.path in handed.paths],
            committed(workspace, turn, role, shared),
            [*screen(workspace, guard, handed.bookkeeping), *(Finding(CONFLICTS, text) for text in problems)],
        )
        known = Turn.parse(turn.path, self._read(found.fork, turn.path)) or turn
        verdict = replace(
            with_git.verdict(guard, [*handed.summaries, *self._added(written)], task, found.holder),
            seen=known.shown,
            effects=Effects(entries=tuple(item.text for item in inbox_file.without(new, old))),
            remark=f"Handed over in {found.label}.",
        )
        outcome = judge.decide(verdict, work)
        if outcome.is_refused:
            return judge.keep(outcome, work) if turn.repairs >= MAX_REPAIRS else outcome
        return replace(outcome, work=(*outcome.work, *(edit for edit in fitted if edit.path not in handed.paths)))

    def _text(self, entry: TreeEntry | None, path: str) -> str:
        data = self._store.objects.read(entry.oid) if entry else None
        return decode(data or b"", path)

    def _added(self, edits: list[Edit]) -> list[str]:
        """What the role wrote into files that covey keeps goes into its report."""
        found = []
        for edit in edits:
            old = self._text(edit.before, edit.path)
            new = self._text(edit.after, edit.path)
            moved = {line.number for line in keyboard.read(new).lines.values()} if edit.path == STATE else set()
            had = set(old.splitlines())
            found += [line for at, line in enumerate(new.splitlines(), 1) if line not in had and at not in moved]
        return found

    def _land(self, turn: Turn, found: BranchHandover) -> None:
        workspace = self._workspace
        shared = self._store.shared_branch.branch
        if found.tip in turn.answered:
            return
        with workspace.read() as snapshot:
            role, checker = checker_for(workspace, snapshot, turn)
            task = snapshot.get(Task, turn.task)
        if role is None or task is None:
            return
        judge = Judge(workspace, turn, task, role, checker)
        again = f"This answers commit {found.tip[:12]}. Merge {shared} into your branch, see to the above, and push."

        def change(outcome: TurnOutcome, draft: Draft) -> Turn | None:
            now = draft.get(Turn, turn.id)
            if now is None or closing.why_taken_back(draft, now.id) or found.tip in now.answered:
                return None  # another dispatcher came first
            judge.require_current(draft, outcome)
            after = git_alone.close_or_hand_back(draft, now, outcome, again)
            if after.state is Result.OPEN:
                return draft.put(replace(after, answered=(*after.answered, found.tip)))
            return after

        while True:
            outcome = self._decide(judge, checker.guard, turn, role, task, found)
            try:
                after = workspace.transact(partial(change, outcome))
                break
            except Outdated:
                continue
            except (BadFile, Refused) as error:
                after = workspace.transact(partial(change, unfit(outcome, error, checker.guard)))
                break
            except applying.Conflict as conflict:
                raise Busy(f"Others changed {conflict} while it was checked.") from None
        if after and after.state is Result.OPEN:
            with_git.call_back(self._workspace, after, role)
        elif after:
            self._say(outcome_line(after))


def look_once(workspace: Workspace, say: Callable[[str], None]) -> None:
    """For when no dispatcher may have been watching: before a turn is taken back, and in `covey ja`."""
    with workspace.read() as snapshot:
        plan = Branches(workspace, say).plan(snapshot)
    for job in plan.jobs.values():
        job()


def start(workspace: Workspace, say: Callable[[str], None]) -> Branches:
    return Branches(workspace, say)
