"""Keeping a change's branch: taking people's commits, merging the base in, and pushing."""

from collections.abc import Sequence

from msgspec.structs import replace

from covey.engine.projects import clones
from covey.engine.pulls.retesting import retest
from covey.engine.pulls.tended import TendedChange, update
from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.protocol.layout import CONFIG
from covey.protocol.projects import changes
from covey.protocol.projects.change import ChangeState, HeadMove, ProjectChange
from covey.protocol.projects.changes import HeadMoved
from covey.protocol.pulls import pull_request, waking
from covey.protocol.pulls.pull_request import BranchTrouble
from covey.protocol.settings.config import Config
from covey.protocol.snapshot import Draft
from covey.store.projects import large_files
from covey.store.projects.clone import ProjectRemote
from covey.store.pulls import merging, pushing
from covey.store.pulls.merging import MergedTree

_ABOUT_THE_BASE = (BranchTrouble.ORPHANED, BranchTrouble.BASE_REWRITTEN)


class BranchKeeper:
    """Each new head is committed to the workspace before it is pushed, so only one machine's reaches the branch."""

    def __init__(
        self, workspace: Workspace, config: Config, origin: ProjectRemote, tips: dict[str, str], tended: TendedChange
    ) -> None:
        self._workspace = workspace
        self._config = config
        self._project = config.projects[tended.change.project]
        self._origin = origin
        self._tips = tips
        self._tended = tended
        self._clone = clones.clone_of(workspace, tended.change.project)
        self.has_run_tests = False

    @property
    def _change(self) -> ProjectChange:
        return self._tended.change

    @property
    def remote(self) -> str:
        """Where the branch is, or nothing."""
        return self._tips.get(self._change.branch, "")

    @property
    def target(self) -> str:
        """The branch that the change is to be merged into."""
        below = self._tended.below
        return below.branch if below and below.state is ChangeState.OPEN and below.pushed else self._project.base

    @property
    def has_moved(self) -> bool:
        """Whether its branch or its target is somewhere else than the change has it."""
        return self.remote != self._change.pushed or self._tips.get(self.target) != self._change.start

    def keep(self, *, merges_target: bool = True) -> bool:
        """Returns whether the branch now has the change's head. Raises `HeadMoved`."""
        tended = self._tended
        clones.bring(self._workspace, self._config, self._change)
        if self._is_merged():
            tended.end(ChangeState.MERGED, f"{self._project.base} has its work")
            return False
        if not (self._follow_branch() and self._check_base()):
            return False
        is_decided = tended.pull.requested and tended.pull.trouble in _ABOUT_THE_BASE
        is_free = not (tended.is_running or self._change.conflicts)
        if merges_target and (tended.is_ready or (is_decided and is_free)) and not self._waits_for_below():
            self._merge_target()
        wanted = tended.pull.requested or (tended.is_ready and not self._waits_for_below())
        if wanted and not self._change.conflicts and self.remote != self._change.head and self._passes_tests():
            self._push()
        self._clear_trouble()
        return self.remote == self._change.head

    def _clear_trouble(self) -> None:
        if self._tended.pull.needs_decision:
            self._tended.note("its branch is in order again", trouble=None, reason="")

    def _tip(self, branch: str) -> str:
        """Where the branch was seen. That commit is in the clone afterwards."""
        tip = self._tips.get(branch)
        if not tip:
            hint = f"Restore it, or correct `projects.{self._change.project}.base` in {CONFIG}."
            raise BadInput(f"{self._origin.shown} has no branch `{branch}`.", hint)
        if self._clone.fetched(branch) != tip:
            self._clone.fetch(self._origin, branch)
            if not self._clone.has(tip):
                raise HeadMoved
        return tip

    def _is_merged(self) -> bool:
        """A forge says itself when it has squashed a pull request."""
        change = self._change
        if not change.pushed or self._tips.get(self._project.base) == change.start:
            return False
        base = self._tip(self._project.base)
        if self._project.source:
            return self._clone.git.is_ancestor(change.head, base)
        return merging.is_merged(self._clone, change.start, change.head, base, self._workspace.now())

    def _follow_branch(self) -> bool:
        """Take in what has happened to the branch. Returns whether covey may go on from there."""
        change = self._change
        tended = self._tended
        if self.remote == change.pushed:
            return True
        if not self.remote:
            if not tended.pull.requested:
                tended.flag(BranchTrouble.DELETED, f"its branch {change.branch} was deleted.")
            return tended.pull.requested
        remote = self._tip(change.branch)
        is_ancestor = self._clone.git.is_ancestor
        is_rewritten = bool(change.pushed) and not is_ancestor(change.pushed, remote)
        if is_rewritten and not tended.pull.requested:
            tended.flag(BranchTrouble.REWRITTEN, f"someone force-pushed its branch {change.branch}.")
            return False
        if not is_rewritten and is_ancestor(remote, change.head):  # covey's push, which nobody has recorded yet
            self._record_push(remote)
            return True
        if is_rewritten:
            if not tended.is_running:
                self._restart_from(remote)
            return not tended.is_running
        if tended.is_running or change.conflicts or not (tended.is_ready or tended.pull.requested):
            self._clear_trouble()
            return False
        if is_ancestor(change.head, remote):
            self._move("takes a person's commits", HeadMove(old=change.head, new=remote, start=change.start), remote)
        else:
            merged = merging.merge(self._clone, change.head, remote)
            move = self._commit(merged, [change.head, remote], f"Merge the commits on {change.branch}", change.start)
            self._move("merges a person's commits", move, remote, other="a person's commits")
        return True

    def _restart_from(self, remote: str) -> None:
        """Only what was never pushed goes on top. What the person has taken off the branch stays off it."""
        change = self._change
        self._clone.objects.set_ref(f"refs/covey/rewritten/{change.head}", change.head)
        start = merging.fork_point(self._clone, remote, self._tip(self.target)) or change.start
        move = HeadMove(old=change.head, new=remote, start=start)
        # A merge that is still to be resolved is dropped, and made anew afterwards.
        ours = self._clone.git.line("rev-parse", f"{change.head}^") if change.conflicts else change.head
        if ours != change.pushed:
            merged = merging.carry_over(self._clone, change.pushed, ours, remote, self._workspace.now())
            move = self._commit(merged, [remote], self._clone.git.line("log", "-1", "--format=%B", ours), start)

        def step(draft: Draft, current: ProjectChange) -> None:
            waking.cancel_resolving(draft, current)
            current = changes.mark_pushed(draft, current, current.head)  # its bundles build on what is gone
            _apply(draft, current, move, remote, "the rewritten branch")

        self._tended.commit("goes on from its rewritten branch", step)

    def _waits_for_below(self) -> bool:
        """The change that it is stacked on goes out first, or this pull request would show that one's commits."""
        below = self._tended.below
        if below is None or below.state is not ChangeState.OPEN:
            return False
        if not (below.pushed and below.branch in self._tips):
            return True
        if below.pushed == below.head:
            return False
        return not self._clone.git.is_ancestor(self._change.start, self._tip(below.branch))

    def _check_base(self) -> bool:
        """Work that someone has rejected, or taken out of the base, must not come back unasked with this change."""
        change = self._change
        tended = self._tended
        below = tended.below
        if tended.pull.requested:
            return True
        if below and below.state is ChangeState.CANCELLED:
            tended.flag(BranchTrouble.ORPHANED, f"it builds on change {below.id}, which was cancelled.")
            return False
        if change.stacked_on or self._tips.get(self.target) == change.start:
            return True
        if not self._clone.git.is_ancestor(change.start, self._tip(self.target)):
            tended.flag(BranchTrouble.BASE_REWRITTEN, f"{self.target} no longer has the commit that it started from.")
            return False
        return True

    def _merge_target(self) -> None:
        change = self._change
        below = self._tended.below
        stacked_on = below.id if below and below.state is ChangeState.OPEN else ""
        if (self._tips.get(self.target), stacked_on) == (change.start, change.stacked_on):
            return
        tip = self._tip(self.target)
        is_ancestor = self._clone.git.is_ancestor
        if is_ancestor(tip, change.head) and is_ancestor(change.start, tip):  # a person has merged it in
            move = HeadMove(old=change.head, new=change.head, start=tip)
        else:
            merged = merging.carry_over(self._clone, change.start, change.head, tip, self._workspace.now())
            move = self._commit(merged, [change.head, tip], f"Merge branch '{self.target}' into {change.branch}", tip)

        def step(draft: Draft, current: ProjectChange) -> None:
            _apply(draft, replace(current, stacked_on=stacked_on), move, "", self.target)

        self._tended.commit(f"up to date with {self.target}", step)

    def _commit(self, merged: MergedTree, parents: Sequence[str], message: str, start: str) -> HeadMove:
        head = self._clone.commit(merged.tree, parents, f"{message}\n", self._workspace.now())
        bundle = self._clone.bundle(head, parents, self._workspace.store.objects)
        return HeadMove(old=self._change.head, new=head, start=start, bundle=bundle, conflicts=merged.conflicts)

    def _move(self, what: str, move: HeadMove, remote: str, other: str = "") -> None:
        def step(draft: Draft, current: ProjectChange) -> None:
            _apply(draft, current, move, remote, other)
            update(draft, current, ci_rounds=0)

        self._tended.commit(what, step)

    def _passes_tests(self) -> bool:
        """A turn that resolves conflicts is compared with the files that have the markers, so it proves too little."""
        tended = self._tended
        pull = tended.pull
        if pull.requested or not (pull.has_untested_merge and self._project.test):
            return True
        self.has_run_tests = True
        result = retest(self._workspace, self._change)

        def step(draft: Draft, current: ProjectChange) -> None:
            if pull_request.of_change(draft, current).repairs != pull.repairs:  # another machine was quicker
                raise HeadMoved
            if result.failure:
                waking.for_failed_tests(draft, current, result.failure)
            else:
                update(draft, current, has_untested_merge=False, repairs=0, tested=current.head, remark=result.remark)

        tended.commit(f"the tests {'fail' if result.failure else 'pass'} after a merge", step)
        return tended.is_ready

    def _push(self) -> None:
        change = self._change
        clones.bring(self._workspace, self._config, change)
        known = [commit for commit in (self.remote, change.start) if commit]
        large_files.upload(self._clone, self._origin, change.branch, change.head, known)
        result = pushing.push(self._clone, self._origin, change.branch, change.head, self.remote)
        if result is pushing.PushResult.OVERTAKEN:
            raise HeadMoved
        self._tips[change.branch] = change.head
        self._record_push(change.head)

    def _record_push(self, head: str) -> None:
        self._tended.commit(f"pushed {head[:12]}", lambda draft, current: changes.mark_pushed(draft, current, head))


def _apply(draft: Draft, change: ProjectChange, move: HeadMove, remote: str, other: str) -> None:
    """`remote` is the branch's tip, if the move takes that in. `other` names what was merged."""
    if changes.is_running(draft, change):
        raise HeadMoved
    change = changes.move_head(draft, change, move)
    if remote:
        change = changes.mark_pushed(draft, change, remote)
    update(draft, change, failing=())
    if move.bundle:
        update(draft, change, has_untested_merge=True)
    if change.conflicts:
        waking.for_conflicts(draft, change, other)
