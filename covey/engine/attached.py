"""The turn of a person or session that covey did not start, taken in a checkout with covey's verbs."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from msgspec.structs import replace

from covey.checks.suite import Report
from covey.engine import begun, handover, services
from covey.engine.inspection import failed_checks, findings_text, scratch_folder, with_expected
from covey.engine.seat import Notes, Seat
from covey.engine.workspace import Workspace
from covey.errors import BadFile, Busy, NotYourTurn, Obstructed, Refused
from covey.protocol import brief, closing, keyboard, shelf
from covey.protocol.closing import Fenced, Unread
from covey.protocol.ending import Ending
from covey.protocol.layout import DISPATCHER, INBOX, STATE, inside, is_protocol
from covey.protocol.permissions import may_write
from covey.protocol.snapshot import Draft, Edit, Entry
from covey.protocol.task import Task
from covey.protocol.team import subject_tag
from covey.protocol.text import decode, fold
from covey.protocol.turn import Result, Turn
from covey.runtimes.contract import Reply
from covey.store import history, kept, worktree
from covey.store.git import Git
from covey.store.site import identity, peek


class AttachedTurn:
    def __init__(self, workspace: Workspace, turn: Turn) -> None:
        self._workspace, self._turn, self._git = workspace, turn, Git.at(workspace.site)
        with workspace.read() as snapshot:
            role, self._inspector = handover.inspector_for(workspace, snapshot, turn)
            self._role = role or snapshot.team.role(turn.role)
            task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
        known = begun.recall(workspace, turn)
        self._is_new = known is None
        self._kept: begun.Memo = known or begun.Memo(
            self._head(), Notes(dirty=tuple(f.path for f in worktree.status(self._git)))
        )
        self.seat = Seat(workspace, turn, self._role, task, self._inspector.guard, self._check_now, self._kept.notes)

    def _head(self) -> str:
        return self._git.line("rev-parse", "HEAD")

    def _remember(self, *, ended: bool = False) -> None:
        begun.keep(self._workspace, self._turn, None if ended else self._kept)

    def begin(self) -> str:
        """The brief. Whoever asks again may be a new session, and gets the turn's entries again too."""
        self.seat.notes.seen, self._kept.terminal = (), begun.terminal()
        self._remember()
        warnings = [self._take_over(), self._unshelve()] if self._is_new else []
        self._renew()
        with self._workspace.read() as snapshot:
            text = brief.brief(snapshot, self._role, self._turn, self.seat.task)
        text += services.briefing(self._workspace, self._turn, self.seat.task)
        warnings += [self._workspace.store.follow(), self.seat.news()]
        warnings.append(f"Add `--as {self._role.name}` to `covey say` and `covey task add`, or they are the author's.")
        if theirs := [path for path in self.seat.notes.dirty if may_write(self._role, path)]:
            warnings.append(
                f"Uncommitted before your turn, so left out unless you end with `--include PATH`: {', '.join(theirs)}"
            )
        self._remember()
        return "\n".join([text, *filter(None, warnings)])

    def _take_over(self) -> str:
        """What the role left here in a turn on this task that was taken back is its own still."""
        notes = self.seat.notes
        with self._workspace.read() as snapshot:
            turns = list(snapshot.find(Turn, key=f"task:{self._turn.task}", newest=True, limit=10))
        earlier = [turn for turn in turns if turn.role == self._turn.role and turn.id != self._turn.id]
        for turn in earlier:
            if left := begun.recall(self._workspace, turn):
                own = [path for path in notes.dirty if path not in left.notes.dirty and may_write(self._role, path)]
                notes.dirty = tuple(path for path in notes.dirty if path not in own)
                if turn.state in (Result.ABSENT, Result.STOPPED):
                    notes.effects = left.notes.effects
                self._remember()
                begun.keep(self._workspace, turn, None)
                return f"Left by your earlier turn on this task, and handed in with this: {', '.join(own)}" * bool(own)
        return ""

    def _unshelve(self) -> str:
        """Lay out the task's earlier work that has not landed, so that the role goes on from it."""
        with self._workspace.read() as snapshot:
            shelved = shelf.load(snapshot, self._turn.task)
        if not shelved:
            return ""
        fitted, _ = kept.rebase(self._workspace.store.objects, shelved, self._kept.head)
        present = worktree.hashed(self._git, (edit.path for edit in fitted))
        free = {path: after for path, before, after in fitted if present[path] in (before, after)}
        with scratch_folder() as scratch:
            git = self._git.using(GIT_INDEX_FILE=str(scratch / "index"))
            worktree.stage(git, free)
            worktree.write_out(git, free)
        self.seat.notes.dirty = tuple(path for path in self.seat.notes.dirty if path not in free)
        said = f"Your earlier work on this task is back in the checkout: {', '.join(free) or 'nothing'}."
        blocked = [f"{path} (`git show {after.oid}`)" for path, _, after in shelved if after and path not in free]
        return said + f" Other changes are in the way of: {', '.join(blocked)}." * bool(blocked)

    def _renew(self) -> None:
        last, now = self._turn.renewed, self._workspace.now()
        if last and 0 <= (now - last).total_seconds() < min(60.0, self._turn.timeout / 20):
            return

        def renew(draft: Draft, task: Task) -> None:
            if turn := draft.get(Turn, task.turn):
                draft.put(replace(turn, renewed=draft.now))

        with suppress(Busy):
            self.seat.commit(renew, "is at work")

    def call(self, verb: str, arguments: Mapping[str, Any], include: tuple[str, ...] = ()) -> Reply:
        """`include` names files to commit although they were uncommitted before the turn."""
        notes = self.seat.notes
        ended = False
        notes.dirty = tuple(p for p in notes.dirty if not any(p == named or inside(p, named) for named in include))
        try:
            reply = self.seat.call(verb, arguments)
            if notes.verdict:
                reply, ended = Reply(self._end(notes.verdict)), True
                return reply
            if reply.code != NotYourTurn.code:
                self._renew()
            return reply
        except Refused:
            self._renew()
            raise
        finally:
            notes.verdict = None
            self._remember(ended=ended)

    def _work(self) -> tuple[list[Edit], list[str]]:
        """The uncommitted changes that are the role's to hand in, and the paths of the rest."""
        dirty = worktree.status(self._git)
        own = [f for f in dirty if f.path not in self.seat.notes.dirty and may_write(self._role, f.path)]
        rest = [found.path for found in dirty if found not in own and not is_protocol(found.path)]
        return handover.as_edits(self._git, own), rest

    def _check(self, edits: list[Edit]) -> Report:
        return self._inspector.apart(handover.net(edits))

    def _committed(self) -> tuple[list[Edit], list[Edit], str]:
        """What the role's own commits did on the shared branch, what they did only here, and where those began."""
        store, head = self._workspace.store, self._head()
        shared = store.objects.resolve(store.ref) or ""
        unpushed, fork = list[Edit](), head
        for commit in history.by_others(store.git, shared, head):
            edits = history.edits_of(store.git, commit.oid)
            tagged = subject_tag(commit.subject) == fold(self._role.tag)
            looks_own = not subject_tag(commit.subject) and any(may_write(self._role, edit.path) for edit in edits)
            if tagged or (looks_own and not store.git.is_ancestor(commit.oid, self._kept.head)):
                unpushed, fork = [*edits, *unpushed], store.objects.resolve(f"{commit.oid}^") or head
        return handover.committed(self._workspace, self._turn, self._role, shared).edits, unpushed, fork

    def _check_now(self) -> str:
        earlier, unpushed, _ = self._committed()
        return findings_text(self._check([*earlier, *unpushed, *self._work()[0]]))

    def _remind_of(self, left: list[str]) -> None:
        """Once, for a turn about to end empty although files that look like its work have changed since the claim."""
        since = (self._turn.created.timestamp() + 1) * 1e9
        own = [path for path in left if may_write(self._role, path)]
        own = [path for path in own if (identity(self._workspace.root / path) or (0, 0))[1] > since]
        if own and not self._kept.reminded:
            self._kept.reminded = True
            options = shlex.join(word for path in own for word in ("--include", path))
            raise Refused(
                "Nothing would be handed in: these files were uncommitted before `covey ja`.",
                f"If they are your work, end the turn with `{options}`. If not, end it again as before.",
            )

    def _end(self, verdict: Ending) -> str:
        workspace, store, turn = self._workspace, self._workspace.store, self._turn
        earlier, unpushed, fork = self._committed()
        edits, rest = self._work()
        report, fitted = Report((), ()), list[Edit]()
        if verdict.result is not Result.FAILED:
            fitted, conflicts = kept.rebase(store.objects, edits, store.objects.resolve(store.ref) or "")
            if conflicts:
                raise Refused(
                    f"Others changed {', '.join(conflicts)} meanwhile.",
                    "Run `git pull --rebase --autostash` if you have not, resolve that, and `git add` those files.",
                )
            report = self._check([*earlier, *unpushed, *fitted])
        if verdict.result is Result.DONE:
            if not (earlier or unpushed or edits):
                self._remind_of(rest)
            report = with_expected(
                report, self.seat.task.expect, [e.path for e in (*earlier, *unpushed, *fitted) if e.after]
            )
        if report.findings:
            self.seat.notes.refusals += failed_checks(report)
            raise Refused(
                f"The checks refused the work:\n{findings_text(report)}\n\nRepair it, then end the turn again."
            )
        if unpushed and verdict.result is not Result.FAILED:
            raise Refused(
                f"Your own commits are not on the team's branch: {', '.join(edit.path for edit in unpushed[:5])}.",
                f"Run `git reset --soft {fork[:12]}` to hand them in as uncommitted work, or start their subjects "
                f"with [{self._role.tag}] and bring them there with git. Then end the turn again.",
            )
        ending = self.seat.ending(
            verdict, work=tuple(fitted), checks=report.ran, committed=tuple(e.path for e in earlier)
        )
        # The role's files are in this checkout already, and the commit takes them in.
        here = store.checkout.site() == workspace.site and verdict.result is not Result.FAILED
        adopt: dict[str, Entry | None] = {edit.path: edit.after for edit in edits if here}
        try:
            with self._line_put_back(skip=not here or STATE in adopt) as typed:
                ending = replace(ending, next=typed or ending.next)
                if here and (in_the_way := {STATE, INBOX, turn.path, self.seat.task.path} - adopt.keys() - {""}):
                    workspace.pickup.take(in_the_way, forced=True)
                ended = workspace.transact(lambda draft: closing.finish(draft, turn.id, ending), adopt=adopt or None)
        except Fenced as why:
            raise NotYourTurn(f"It is no longer the turn of {turn.role}: {why}.", "Your files are untouched.") from None
        except Unread:
            raise Refused(
                f"{self.seat.news()}\n\nThe turn is not over: act on this first, then end it again."
            ) from None
        except (shelf.Conflict, Obstructed) as error:
            raise Refused(f"Files changed while the turn was ending: {error}", "End the turn again.") from None
        left = f"\nNot committed, because they are outside `writes` or were changed before your turn: {', '.join(rest)}"
        return f"Turn {ended.id} is {ended.state}. Next: {ended.next or DISPATCHER}." + left * bool(rest)

    @contextmanager
    def _line_put_back(self, *, skip: bool) -> Iterator[str]:
        """An uncommitted change of the Klawiatura line names who goes next, instead of revoking the ending turn."""
        file, turn = self._workspace.root / STATE, self._turn
        data, line = peek(file), None
        with suppress(BadFile):
            line = None if skip else keyboard.parse(text := decode(data, STATE)).get(turn.lane)
        with self._workspace.read() as snapshot:
            shared = keyboard.parse(keyboard.state_text(snapshot)).get(turn.lane)
            current = line and shared and line.mark == shared.mark
            typed = line and current and (snapshot.team.name(line.holder) or fold(line.holder))
        if not line or not typed or typed == turn.role:
            yield ""
            return
        file.write_bytes(keyboard.with_holder(text, turn.lane, turn.role, line.mark).encode())
        try:
            yield "" if typed == DISPATCHER else typed
        except BaseException:
            file.write_bytes(data)
            raise
