"""The turn of a person or session that covey did not start, taken in a checkout with covey's verbs."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.checks.suite import Report
from covey.engine import handover, services
from covey.engine.inspection import failed_checks, findings_text, with_expected
from covey.engine.seat import Notes, Seat
from covey.engine.workspace import Workspace
from covey.errors import Busy, NotYourTurn, Obstructed, Refused
from covey.protocol import brief, closing, shelf
from covey.protocol.closing import Ending, Fenced, Unread
from covey.protocol.layout import DISPATCHER, is_protocol
from covey.protocol.permissions import may_write
from covey.protocol.snapshot import Draft, Edit, Entry
from covey.protocol.task import Task
from covey.protocol.turn import Result, Turn, open_turns
from covey.runtimes.contract import Reply
from covey.store import kept, worktree
from covey.store.git import Git
from covey.store.site import digest


def _memo(workspace: Workspace, turn: Turn) -> str:
    return f"attached/{turn.id}-{digest(str(workspace.root))}"


def begun_here(workspace: Workspace, role: str = "") -> Turn | None:
    """The open turn that `covey ja` began in this checkout; `role` chooses among several."""
    with workspace.read() as snapshot:
        name = snapshot.team.role(role).name if role else ""
        turns = [turn for turn in open_turns(snapshot).values() if turn.attached and name in ("", turn.role)]
    turns = [turn for turn in turns if workspace.site.recall(_memo(workspace, turn)) is not None]
    if len(turns) > 1:
        raise NotYourTurn(
            f"{' and '.join(turn.role for turn in turns)} both have a turn here.", "Say who you are: --as ROLE."
        )
    return next(iter(turns), None)


class AttachedTurn:
    def __init__(self, workspace: Workspace, turn: Turn) -> None:
        self._workspace, self._turn, self._git = workspace, turn, Git.at(workspace.site)
        with workspace.read() as snapshot:
            role, self._inspector = handover.inspector_for(workspace, snapshot, turn)
            self._role = role or snapshot.team.role(turn.role)
            task = snapshot.get(Task, turn.task) or Task(id=turn.task, title=turn.title)
        known = workspace.site.recall(_memo(workspace, turn))
        if known is None:
            notes = Notes(dirty=tuple(found.path for found in worktree.status(self._git)))
        else:
            notes = msgspec.convert(known, Notes)
        self.seat = Seat(workspace, turn, self._role, task, self._inspector.guard, self._check_now, notes)

    def _remember(self) -> None:
        self._workspace.site.keep(_memo(self._workspace, self._turn), msgspec.to_builtins(self.seat.notes))

    def begin(self) -> str:
        """The brief. Asking for it again is harmless."""
        self._remember()
        self._renew()
        with self._workspace.read() as snapshot:
            text = brief.brief(snapshot, self._role, self._turn, self.seat.task)
        text += services.briefing(self._workspace, self._turn, self.seat.task)
        warnings = [self._workspace.store.follow(), self.seat.news()]
        if theirs := [path for path in self.seat.notes.dirty if may_write(self._role, path)]:
            warnings.append(f"Uncommitted before your turn, so `covey done` will leave them out: {', '.join(theirs)}")
        self._remember()
        return "\n".join([text, *filter(None, warnings)])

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
        notes.dirty = tuple(path for path in notes.dirty if path not in include)
        try:
            reply = self.seat.call(verb, arguments)
            if notes.verdict:
                return Reply(self._end(notes.verdict))
            if reply.code != NotYourTurn.code:
                self._renew()
            return reply
        except Refused:
            self._renew()
            raise
        finally:
            notes.verdict = None
            self._remember()

    def _work(self) -> tuple[list[Edit], list[str]]:
        """The uncommitted changes that are the role's to hand in, and the paths of the rest."""
        dirty = worktree.status(self._git)
        own = [f for f in dirty if f.path not in self.seat.notes.dirty and may_write(self._role, f.path)]
        files = worktree.hashed(self._git, (found.path for found in own))
        edits = [Edit(found.path, found.head, files[found.path]) for found in own if found.head != files[found.path]]
        return edits, [found.path for found in dirty if found not in own and not is_protocol(found.path)]

    def _check(self, edits: list[Edit], earlier: list[Edit]) -> Report:
        net = {edit.path: edit for edit in earlier}
        net |= {path: Edit(path, net[path].before if path in net else old, new) for path, old, new in edits}
        return self._inspector.apart(list(net.values()))

    def _committed(self) -> tuple[list[Edit], list[Edit]]:
        """The role's own tagged commits: those on the shared branch, and those that it has not pushed."""
        store = self._workspace.store
        shared, local = store.objects.resolve(store.ref) or "", store.objects.resolve(store.checkout.ref) or ""
        unpushed = handover.committed(self._workspace, replace(self._turn, base=shared), self._role, local or shared)
        return handover.committed(self._workspace, self._turn, self._role, shared).edits, unpushed.edits

    def _check_now(self) -> str:
        return findings_text(self._check(self._work()[0], [edit for part in self._committed() for edit in part]))

    def _end(self, verdict: Ending) -> str:
        workspace, store, turn = self._workspace, self._workspace.store, self._turn
        earlier, unpushed = self._committed()
        if unpushed and verdict.result is not Result.FAILED:
            raise Refused(f"Your own commits are not pushed yet. {store.follow()}", "Then end the turn again.")
        edits, rest = self._work()
        report, fitted = Report((), ()), list[Edit]()
        if verdict.result is not Result.FAILED:
            fitted, conflicts = kept.rebase(store.objects, edits, store.objects.resolve(store.ref) or "")
            if conflicts:
                raise Refused(
                    f"Others changed {', '.join(conflicts)} meanwhile.",
                    "Run `git pull --rebase --autostash` and resolve that.",
                )
            report = self._check(fitted, earlier)
        if verdict.result is Result.DONE:
            report = with_expected(report, self.seat.task.expect, [e.path for e in (*earlier, *fitted) if e.after])
        if report.findings:
            self.seat.notes.refusals += failed_checks(report)
            raise Refused(
                f"The checks refused the work:\n{findings_text(report)}\n", "Repair it, then end the turn again."
            )
        ending = self.seat.ending(
            verdict, work=tuple(fitted), checks=report.ran, committed=tuple(e.path for e in earlier)
        )
        # The role's files are in this checkout already, and the commit takes them in.
        here = store.checkout.site() == workspace.site and verdict.result is not Result.FAILED
        adopt: dict[str, Entry | None] = {edit.path: edit.after for edit in edits if here}
        try:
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
