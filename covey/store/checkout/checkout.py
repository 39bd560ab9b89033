"""Moving the local branch together with the author's index and files.

The index's lock and the branch's lock are both held while the files change, so no `git commit` can come between.
The step is written to a journal first, and the next writer finishes one that was interrupted.
"""

import os
from contextlib import suppress
from pathlib import Path

from covey.errors import Busy, Obstructed
from covey.protocol.snapshot import FOLDER
from covey.store.checkout import locks, stale_index, switching
from covey.store.checkout.journal import BranchMove, Journal
from covey.store.checkout.locks import BranchLock, Moved
from covey.store.checkout.recovery import Remains
from covey.store.git import worktree
from covey.store.git.command import Git, GitFailed
from covey.store.git.objects import Objects
from covey.store.git.worktree import Entries
from covey.store.repo_paths import RepoPaths, identity, peek, repo_at

_SWITCH_SECONDS = 60
_UNFINISHED = {
    "MERGE_HEAD": "A merge",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
    "sequencer": "A cherry-pick",
    "rebase-apply": "A `git am`",
}


class Checkout:
    """Every method that writes is called with the clone's writer lock held."""

    def __init__(self, repo: RepoPaths, objects: Objects, branch: str) -> None:
        self._repo, self._objects, self.branch, self.ref = repo, objects, branch, f"refs/heads/{branch}"
        self._lock = BranchLock(repo, objects, self.ref)
        self._found: tuple[str, RepoPaths | None] = ("", None)
        self.written: dict[str, tuple[int, ...]] = {}
        """The files of the last steps as covey left them, so that their file events can be told from edits."""

    def close(self) -> None:
        self._lock.close()

    def tip(self) -> str:
        return self._objects.resolve(self.ref) or ""

    def repo(self) -> RepoPaths | None:
        """The work tree that has the branch checked out, if any."""
        if (stamp := self._repo.heads_stamp()) != self._found[0]:
            if peek(self._repo.gitdir / "HEAD").strip() == os.fsencode(f"ref: {self.ref}"):
                self._found = stamp, self._repo
            else:
                where = self._objects.git.line("for-each-ref", "--format=%(worktreepath)", self.ref)
                self._found = stamp, repo_at(Path(where)) if where else None
        return self._found[1]

    def unfinished(self) -> str:
        """Why the branch must not move now, or nothing."""
        doing = [
            "A rebase"
            for gitdir in self._repo.gitdirs()
            for folder in ("rebase-merge", "rebase-apply")
            if peek(f"{gitdir}/{folder}/head-name").strip() == os.fsencode(self.ref)
        ]
        if repo := self.repo():
            doing += [what for name, what in _UNFINISHED.items() if self._has(repo, name)]
        return f"{doing[0]} is in progress on {self.branch}; covey waits until you finish or abort it." if doing else ""

    def _has(self, repo: RepoPaths, name: str) -> bool:
        if name in ("CHERRY_PICK_HEAD", "REVERT_HEAD") and os.path.exists(f"{repo.common}/reftable"):
            tree = "main-worktree" if repo.gitdir == repo.common else f"worktrees/{repo.gitdir.name}"
            return bool(self._objects.resolve(f"{tree}/{name}"))
        return os.path.exists(f"{repo.gitdir}/{name}")

    def _refuse_unfinished(self, repo: RepoPaths | None) -> None:
        if self.repo() != repo:
            raise Moved
        if reason := self.unfinished():
            raise Busy(reason)

    def advance(self, step: BranchMove) -> None:
        """Raises `Moved`, `Busy` or `Obstructed` with nothing changed."""
        if repo := self.repo():
            return self._advance_in(repo, step)
        return self._advance_ref(step)

    def _advance_ref(self, step: BranchMove) -> None:
        """No work tree has the branch checked out, but one may be about to."""
        switching.outwait(switching.arriving(self._repo, self.branch))
        with self._lock.moving(step.old, step.new):
            switching.refuse(switching.arriving(self._repo, self.branch))
            switching.refuse_unseen(self._repo)
            self._refuse_unfinished(None)
        # A switch that began in that instant may have read either commit.
        switching.outwait(switching.arriving(self._repo, self.branch), _SWITCH_SECONDS)
        if repo := self.repo():
            with suppress(Busy, Obstructed, GitFailed, OSError):  # the commit stands
                self._bring_files_to(repo, step)

    def _bring_files_to(self, repo: RepoPaths, step: BranchMove) -> None:
        """Changes nothing in a checkout that shows the new commit already."""
        with locks.index_lock(repo, self._objects.root(step.new)) as git:
            self._update_files(git, step._replace(adopted={}))
            locks.install(repo, git)

    def _advance_in(self, repo: RepoPaths, step: BranchMove) -> None:
        switching.outwait(switching.rewriting(repo))
        self._refuse_unfinished(repo)
        with locks.index_lock(repo, self._objects.root(step.new)) as git:
            switching.refuse(switching.rewriting(repo))
            journal = Journal.load(repo)
            if (
                journal.step
                or stale_index.in_commit(repo, self._objects, journal, step.old).keys() - step.adopted.keys()
            ):
                raise Moved  # `mend` comes first
            _refuse_strangers(repo, step)
            if lost := stale_index.in_index(repo, self._objects, journal, step.old):
                worktree.stage(git, lost)
            journal._replace(step=step).save(repo)
            try:
                with self._lock.moving(step.old, step.new):
                    self._refuse_unfinished(repo)
                    self._update_files(git, step)
                    locks.install(repo, git)
            except (Moved, Busy, Obstructed):
                journal.save(repo)
                raise
            except (GitFailed, OSError):
                with suppress(GitFailed, OSError, Busy, Moved):  # otherwise the next writer does it
                    journal._replace(step=step, failed=True).save(repo)
                    self._settle(repo, git, step, forward=False)
                raise
            journal = journal.after(step, repo)
            with suppress(OSError):  # the commit stands
                journal.save(repo)
            # One that began meanwhile has read the old commit. It gives up when it finds the index locked.
            switching.outwait(switching.rewriting(repo))
        earlier = {path: self.written.get(path, ()) for changes in journal.recent for path in changes}
        self.written = earlier | {path: identity(f"{repo.root}/{path}") for path in earlier.keys() & step.changes}

    def _update_files(self, git: Git, step: BranchMove) -> None:
        start = step.old
        if step.adopted:
            worktree.stage(git, step.adopted)
            start = self._objects.edit(self._objects.root(step.old), step.adopted)
        merge = ("read-tree", "-m", "-u", "--no-recurse-submodules", start, step.new)
        done = git.attempt(*merge)
        if "not uptodate" in done.errors:  # a file that was only touched looks modified
            git.run("update-index", "-q", "--unmerged", "--refresh")
            done = git.attempt(*merge)
        if done.code == 0:
            return
        if "resolve your current index" in done.errors or "needs merge" in done.errors:
            raise Busy("The checkout has unresolved conflicts; covey waits until you resolve them.")
        if any(words in done.errors for words in ("not uptodate", "would be overwritten", "would be removed")):
            paths = {*step.changes, *step.adopted}
            dirty = paths & {change.path for change in worktree.status(git)}
            raise Obstructed(sorted(dirty) or [path for path in paths if f"'{path}'" in done.errors] or [min(paths)])
        raise GitFailed("read-tree", done.errors)

    def _settle(self, repo: RepoPaths, git: Git, step: BranchMove, *, forward: bool) -> None:
        """End a step that broke off. It is finished only if the author has touched none of its files since."""
        tip, remains = self.tip(), Remains(git, self._objects, step)
        goal = step.new if forward and tip == step.old and remains.untouched() else tip
        with self._lock.moving(tip, goal):
            self._refuse_unfinished(repo)
            remains.settle(goal)
            locks.install(repo, git)
        Journal().save(repo)

    def mend(self) -> Entries:
        """Finish an interrupted step and put a stale index right. Returns what a commit from such an index undid."""
        if (repo := self.repo()) is None:
            return {}
        locks.clear_leftover_index_lock(repo)
        journal = Journal.load(repo)
        if step := journal.step:
            self._refuse_unfinished(repo)
            self._lock.clear_leftover(step.new)
            with locks.index_lock(repo, self._objects.root(step.new)) as git:
                journal._replace(failed=True).save(repo)  # a step that cannot be finished must not block all others
                self._settle(repo, git, step, forward=not journal.failed)
            return {}
        if not journal.recent or self.unfinished():
            return {}
        tip, seen = self.tip(), identity(repo.gitdir / "index")
        if lost := stale_index.in_commit(repo, self._objects, journal, tip):
            return lost
        if stale_index.in_index(repo, self._objects, journal, tip):
            with locks.index_lock(repo, self._objects.root(tip)) as git:
                worktree.stage(git, stale_index.in_index(repo, self._objects, journal, self.tip()))
                locks.install(repo, git)
        elif seen != journal.seen:
            journal._replace(seen=seen).save(repo)
        return {}


def _refuse_strangers(repo: RepoPaths, step: BranchMove) -> None:
    """git would overwrite an ignored file without a word."""
    leaving = {path for path, (old, new) in step.changes.items() if old and not new}
    arriving = (path for path, (old, new) in step.changes.items() if new and (not old or old.mode == FOLDER))
    found = (worktree.in_the_way(repo.root, path, leaving) for path in arriving if path not in step.adopted)
    if strangers := sorted({name for names in found for name in names}):
        raise Obstructed(strangers)
