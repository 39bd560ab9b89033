"""The turn of a person or session that covey did not start, taken in a checkout with covey's verbs."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from covey.checks.changes import Finding
from covey.checks.suite import CONFLICTS
from covey.engine.turns.attached import local_state, withdrawal
from covey.engine.turns.attached.pushed import as_edits, committed, held, net
from covey.engine.turns.attached.typed_holder import typed_holder
from covey.engine.turns.briefs import assembling
from covey.engine.turns.judging import Judge, Outdated, Work, checker_for, unfit
from covey.engine.turns.open_turn import OpenTurn, TurnMemo
from covey.engine.turns.verbs import table
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Busy, NotYourTurn, Obstructed, Refused
from covey.protocol.formats.text import fold
from covey.protocol.layout import DISPATCHER, INBOX, STATE, inside, is_protocol
from covey.protocol.snapshot import Draft, Edit
from covey.protocol.tasks.task import Task
from covey.protocol.team.permissions import may_write
from covey.protocol.team.team import subject_tag
from covey.protocol.turns import applying, closing, shelf
from covey.protocol.turns.closing import TakenBack, Unread
from covey.protocol.turns.outcome import TurnOutcome
from covey.protocol.turns.turn import Result, Turn
from covey.runtimes.contract import VerbReply
from covey.sandbox.private_folders import scratch_folder
from covey.store.git import anchors, history, worktree
from covey.store.git.command import Git
from covey.store.turns import kept


class _Collected(NamedTuple):
    work: Work
    uncommitted: list[Edit]
    """The role's files as they stand in the checkout."""
    rest: list[str]
    """Changed files that are not the role's."""
    obstacle: str
    """What the role has to do with git before its work can land."""


def _modified_ns(file: Path) -> int:
    try:
        return file.lstat().st_mtime_ns
    except (FileNotFoundError, NotADirectoryError):
        return 0


class AttachedTurn:
    def __init__(self, workspace: Workspace, turn: Turn) -> None:
        self._workspace = workspace
        self._turn = turn
        self._git = Git.at(workspace.repo)
        with workspace.read() as snapshot:
            role, self._checker = checker_for(workspace, snapshot, turn)
            self._role = role or snapshot.team.role(turn.role)
            task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
        self._judge = Judge(workspace, turn, task, self._role, self._checker)
        self._held_ref = f"{anchors.HELD}/attached-{turn.id}"
        known = local_state.recall(workspace, turn)
        self._is_new = known is None
        self._local: local_state.Memo = known or local_state.Memo(
            self._head(), TurnMemo(dirty=tuple(f.path for f in worktree.status(self._git)))
        )
        self.open_turn = OpenTurn(
            workspace, turn, self._role, task, self._checker.guard, self._check_now, self._local.notes
        )
        self.open_turn.work_so_far = self._work_so_far

    def _head(self) -> str:
        return self._git.line("rev-parse", "HEAD")

    def _remember(self, *, ended: bool = False) -> None:
        local_state.keep(self._workspace, self._turn, None if ended else self._local)

    def begin(self) -> str:
        """The brief. Whoever asks again may be a new session, and gets the turn's entries again too."""
        self.open_turn.memo.seen = ()
        self._local.terminal = local_state.terminal()
        self._remember()
        warnings = [self._take_over(), self._unshelve()] if self._is_new else []
        self._renew()
        with self._workspace.read() as snapshot:
            told = assembling.assemble(self.open_turn, snapshot)
        self.open_turn.memo.left_out = told.left_out
        text = told.text + self.open_turn.ticket_sections()
        warnings += [self._workspace.store.follow(), self.open_turn.news()]
        warnings.append(f"Add `--as {self._role.name}` to `covey say` and `covey task add`, or they are the author's.")
        theirs = [path for path in self.open_turn.memo.dirty if may_write(self._role, path)]
        if theirs:
            warnings.append(
                f"Uncommitted before your turn, so left out unless you end with `--include PATH`: {', '.join(theirs)}"
            )
        self._remember()
        return "\n".join([text, *filter(None, warnings)])

    def _take_over(self) -> str:
        """What the role left here in a turn on this task that was taken back is its own still."""
        memo = self.open_turn.memo
        with self._workspace.read() as snapshot:
            turns = list(snapshot.find(Turn, key=f"task:{self._turn.task}", newest=True, limit=10))
        earlier = [turn for turn in turns if turn.role == self._turn.role and turn.id != self._turn.id]
        for turn in earlier:
            left = local_state.recall(self._workspace, turn)
            if left:
                own = [path for path in memo.dirty if path not in left.notes.dirty and may_write(self._role, path)]
                memo.dirty = tuple(path for path in memo.dirty if path not in own)
                if turn.state in (Result.ABSENT, Result.STOPPED):
                    memo.effects = left.notes.effects
                self._remember()
                local_state.keep(self._workspace, turn, None)
                told = f"Left by your earlier turn on this task, and handed in with this: {', '.join(own)}"
                return told if own else ""
        return ""

    def _unshelve(self) -> str:
        """Lay out the task's earlier work that has not landed, so that the role goes on from it."""
        with self._workspace.read() as snapshot:
            shelved = shelf.load(snapshot, self._turn.task)
        objects = self._workspace.store.objects
        task = self.open_turn.task
        resumed = kept.load(objects, task.kept) if task.resume else []
        earlier = [edit for edit in resumed if may_write(self._role, edit.path)] or shelved
        if not earlier:
            return ""
        fitted, _ = kept.rebase(objects, earlier, self._local.head)
        present = worktree.hashed(self._git, (edit.path for edit in fitted))
        free = {path: after for path, before, after in fitted if present[path] in (before, after)}
        with scratch_folder() as scratch:
            git = self._git.using(GIT_INDEX_FILE=str(scratch / "index"))
            worktree.stage(git, free)
            worktree.write_out(git, free)
        self.open_turn.memo.dirty = tuple(path for path in self.open_turn.memo.dirty if path not in free)
        said = f"Your earlier work on this task is back in the checkout: {', '.join(free) or 'nothing'}."
        blocked = [f"{path} (`git show {after.oid}`)" for path, _, after in earlier if after and path not in free]
        return f"{said} Other changes are in the way of: {', '.join(blocked)}." if blocked else said

    def _renew(self) -> None:
        last = self._turn.renewed
        now = self._workspace.now()
        if last and 0 <= (now - last).total_seconds() < min(60.0, self._turn.timeout / 20):
            return

        def renew(draft: Draft, task: Task) -> None:
            turn = draft.get(Turn, task.turn)
            if turn:
                draft.put(replace(turn, renewed=draft.now))

        with suppress(Busy):
            self.open_turn.commit(renew, "is at work")

    def call(self, verb: str, arguments: Mapping[str, Any], include: tuple[str, ...] = ()) -> VerbReply:
        """`include` names files to commit although they were uncommitted before the turn."""
        memo = self.open_turn.memo
        ended = False
        memo.dirty = tuple(p for p in memo.dirty if not any(p == named or inside(p, named) for named in include))
        try:
            reply = table.call(self.open_turn, verb, arguments)
            if memo.verdict:
                reply = VerbReply(self._end(memo.verdict))
                ended = True
                return reply
            if reply.code != NotYourTurn.code:
                self._renew()
            return reply
        except Refused:
            self._renew()
            raise
        finally:
            memo.verdict = None
            self._remember(ended=ended)
            anchors.release(self._workspace.store.objects, self._held_ref)

    def _uncommitted(self) -> tuple[list[Edit], list[str]]:
        """The uncommitted changes that are the role's to hand in, and the paths of the rest."""
        dirty = worktree.status(self._git)
        own = [f for f in dirty if f.path not in self.open_turn.memo.dirty and may_write(self._role, f.path)]
        rest = [found.path for found in dirty if found not in own and not is_protocol(found.path)]
        return held(self._workspace, self._held_ref, lambda: as_edits(self._git, own)), rest

    def _unpushed(self, shared: str) -> tuple[list[Edit], str]:
        """What the role's own commits did only in this checkout, and where those began."""
        store = self._workspace.store
        head = self._head()
        unpushed = list[Edit]()
        fork = head
        for commit in history.by_others(store.git, shared, head):
            edits = history.edits_of(store.git, commit.oid)
            tagged = subject_tag(commit.subject) == fold(self._role.tag)
            looks_own = not subject_tag(commit.subject) and any(may_write(self._role, edit.path) for edit in edits)
            if tagged or (looks_own and not store.git.is_ancestor(commit.oid, self._local.head)):
                unpushed = [*edits, *unpushed]
                fork = store.objects.resolve(f"{commit.oid}^") or head
        return unpushed, fork

    def _collect(self) -> _Collected:
        workspace = self._workspace
        store = self._workspace.store
        shared = store.objects.resolve(store.ref) or ""
        unpushed, fork = self._unpushed(shared)
        edits, rest = self._uncommitted()
        fitted, conflicts = kept.rebase(store.objects, edits, shared)
        problems = []
        obstacle = ""
        if conflicts:
            hint = "Run `git pull --rebase --autostash` if you have not, resolve that, and `git add` those files."
            problems.append(Finding(CONFLICTS, f"Others changed {', '.join(conflicts)} meanwhile. {hint}"))
        if unpushed:
            paths = ", ".join(edit.path for edit in unpushed[:5])
            obstacle = (
                f"Your own commits are not on the team's branch: {paths}. "
                f"Run `git reset --soft {fork[:12]}` to hand them in as uncommitted work, or start their subjects "
                f"with [{self._role.tag}] and bring them there with git."
            )
        pushed = committed(workspace, self._turn, self._role, shared)
        return _Collected(Work(shared, net([*unpushed, *fitted]), pushed, problems), edits, rest, obstacle)

    def _work_so_far(self) -> list[Edit]:
        work = self._collect().work
        return net([*work.pushed.edits, *work.pending])

    def _check_now(self) -> TurnOutcome:
        return self._judge.decide(TurnOutcome(result=Result.DONE), self._collect().work)

    def _remind_of(self, left: list[str]) -> None:
        """Once, for a turn about to end empty although files that look like its work have changed since the claim."""
        since = (self._turn.created.timestamp() + 1) * 1e9
        own = [path for path in left if may_write(self._role, path)]
        own = [path for path in own if _modified_ns(self._workspace.root / path) > since]
        if own and not self._local.reminded:
            self._local.reminded = True
            options = shlex.join(word for path in own for word in ("--include", path))
            raise Refused(
                "Nothing would be handed in: these files were uncommitted before `covey ja`.",
                f"If they are your work, end the turn with `{options}`. If not, end it again as before.",
            )

    def _note_refusal(self, refused: TurnOutcome) -> None:
        """Refused work that the role has pushed is named in `covey status`."""

        def record(draft: Draft, task: Task) -> None:
            turn = draft.get(Turn, task.turn)
            if turn:
                draft.put(replace(turn, refused=refused.refused))

        self.open_turn.memo.refusals += refused.refusals
        if refused.refused != self._turn.refused:
            with suppress(Busy):
                self.open_turn.commit(record, "has pushed work that the checks refuse")

    def _end(self, verdict: TurnOutcome) -> str:
        while True:
            with suppress(Outdated):
                return self._try_to_end(verdict)

    def _try_to_end(self, verdict: TurnOutcome) -> str:
        work, edits, rest, obstacle = self._collect()
        if verdict.result is Result.DONE and not (work.pushed.edits or work.pending or edits):
            self._remind_of(rest)
        outcome = self._judge.decide(verdict, work)
        if outcome.is_refused:
            self._note_refusal(outcome)
            raise Refused(f"The checks refused the work:\n{outcome.findings}\n\nRepair it, then end the turn again.")
        if obstacle and outcome.result is not Result.FAILED and not outcome.findings:
            raise Refused(obstacle, "Then end the turn again.")
        try:
            ended = self._close(outcome, work, edits)
        except BadFile as problem:
            if outcome.result is Result.DONE or all(edit.path != problem.path for edit in outcome.work):
                raise
            outcome = unfit(outcome, problem, self._checker.guard)
            ended = self._close(outcome, work, edits)
        told = [f"Turn {ended.id} is {ended.state}. Next: {ended.next or DISPATCHER}.", outcome.needs_approval]
        if outcome.findings:
            told.append(f"The work did not land. It is kept for the task's next turn:\n{outcome.findings}")
        if ended.unsettled:
            withdrawal.settle(self._workspace, told.append)
        if rest:
            why = "because they are outside `writes` or were changed before your turn"
            told.append(f"Not committed, {why}: {', '.join(rest)}")
        return "\n".join(filter(None, told))

    def _close(self, judged: TurnOutcome, work: Work, edits: list[Edit]) -> Turn:
        workspace = self._workspace
        turn = self._turn
        outcome = self.open_turn.outcome(self._judge.keep(judged, work))
        # The role's files are in this checkout already, and the commit takes them in.
        here = workspace.store.checkout.repo() == workspace.repo and outcome.result is not Result.FAILED
        adopt = {edit.path: edit.after for edit in edits} if here and not outcome.findings else {}

        def finish(draft: Draft) -> Turn:
            self._judge.require_current(draft, outcome)
            return closing.finish(draft, turn.id, outcome)

        try:
            with typed_holder(workspace, turn, skip=not here or STATE in adopt) as typed:
                outcome = replace(outcome, next=typed or outcome.next)
                in_the_way = {STATE, INBOX, turn.path, self.open_turn.task.path} - adopt.keys() - {""}
                if here and in_the_way:
                    workspace.pickup.take(in_the_way, forced=True)
                return workspace.transact(finish, adopt=adopt or None)
        except TakenBack as why:
            raise NotYourTurn(f"It is no longer the turn of {turn.role}: {why}.", "Your files are untouched.") from None
        except Unread:
            raise Refused(
                f"{self.open_turn.news()}\n\nThe turn is not over: act on this first, then end it again."
            ) from None
        except (applying.Conflict, Obstructed) as error:
            raise Refused(f"Files changed while the turn was ending: {error}", "End the turn again.") from None
