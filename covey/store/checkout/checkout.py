"""Moving the local branch together with the author's index and files.

The index's lock and the branch's lock are both held while the files change, so no `git commit` can come between.
The move is written to a journal first, and the next writer finishes one that was interrupted.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from covey.errors import Busy, Obstructed
from covey.protocol.snapshot import FOLDER
from covey.store.checkout import locks, stale_index, switching
from covey.store.checkout.journal import BranchMove, Journal
from covey.store.checkout.locks import BranchLock, BranchMoved
from covey.store.checkout.recovery import InterruptedMove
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
        self._repo = repo
        self._objects = objects
        self.branch = branch
        self.ref = f"refs/heads/{branch}"
        self._lock = BranchLock(repo, objects, self.ref)
        self._found: tuple[str, RepoPaths | None] = ("", None)
        self.written: dict[str, tuple[int, ...]] = {}
        """The files of the last moves as covey left them, so that their file events can be told from edits."""

    def close(self) -> None:
        self._lock.close()

    def tip(self) -> str:
        return self._objects.resolve(self.ref) or ""

    def repo(self) -> RepoPaths | None:
        """The work tree that has the branch checked out, if any."""
        stamp = self._repo.heads_stamp()
        known_stamp, repo = self._found
        if stamp != known_stamp:
            if peek(self._repo.gitdir / "HEAD").strip() == os.fsencode(f"ref: {self.ref}"):
                repo = self._repo
            else:
                where = self._objects.git.line("for-each-ref", "--format=%(worktreepath)", self.ref)
                repo = repo_at(Path(where)) if where else None
            self._found = stamp, repo
        return repo

    def unfinished(self) -> str:
        """Why the branch must not move now, or nothing."""
        doing = [
            "A rebase"
            for gitdir in self._repo.gitdirs()
            for folder in ("rebase-merge", "rebase-apply")
            if peek(f"{gitdir}/{folder}/head-name").strip() == os.fsencode(self.ref)
        ]
        repo = self.repo()
        if repo:
            doing += [what for name, what in _UNFINISHED.items() if self._has(repo, name)]
        return f"{doing[0]} is in progress on {self.branch}; covey waits until you finish or abort it." if doing else ""

    def _has(self, repo: RepoPaths, name: str) -> bool:
        if name in ("CHERRY_PICK_HEAD", "REVERT_HEAD") and os.path.exists(f"{repo.common}/reftable"):
            tree = "main-worktree" if repo.gitdir == repo.common else f"worktrees/{repo.gitdir.name}"
            return bool(self._objects.resolve(f"{tree}/{name}"))
        return os.path.exists(f"{repo.gitdir}/{name}")

    def _refuse_unfinished(self, repo: RepoPaths | None) -> None:
        if self.repo() != repo:
            raise BranchMoved
        reason = self.unfinished()
        if reason:
            raise Busy(reason)

    def advance(self, move: BranchMove) -> None:
        """Raises `BranchMoved`, `Busy` or `Obstructed` with nothing changed."""
        repo = self.repo()
        if repo:
            return self._advance_in(repo, move)
        return self._advance_ref(move)

    def _advance_ref(self, move: BranchMove) -> None:
        """No work tree has the branch checked out, but one may be about to."""
        switching.outwait(switching.arriving(self._repo, self.branch))
        with self._lock.moving(move.old, move.new):
            switching.refuse(switching.arriving(self._repo, self.branch))
            switching.refuse_unseen(self._repo)
            self._refuse_unfinished(None)
        # A switch that began in that instant may have read either commit.
        switching.outwait(switching.arriving(self._repo, self.branch), _SWITCH_SECONDS)
        repo = self.repo()
        if repo:
            with suppress(Busy, Obstructed, GitFailed, OSError):  # the commit stands
                self._bring_files_to(repo, move)

    def _bring_files_to(self, repo: RepoPaths, move: BranchMove) -> None:
        """Changes nothing in a checkout that shows the new commit already."""
        with locks.index_lock(repo, self._objects.root(move.new)) as git:
            self._update_files(git, move._replace(adopted={}))
            locks.install(repo, git)

    def _advance_in(self, repo: RepoPaths, move: BranchMove) -> None:
        switching.outwait(switching.rewriting(repo))
        self._refuse_unfinished(repo)
        with locks.index_lock(repo, self._objects.root(move.new)) as git:
            switching.refuse(switching.rewriting(repo))
            journal = Journal.load(repo)
            if (
                journal.move
                or stale_index.in_commit(repo, self._objects, journal, move.old).keys() - move.adopted.keys()
            ):
                raise BranchMoved  # `mend` comes first
            _refuse_overwriting(repo, move)
            lost = stale_index.in_index(repo, self._objects, journal, move.old)
            if lost:
                worktree.stage(git, lost)
            journal._replace(move=move).save(repo)
            try:
                with self._lock.moving(move.old, move.new):
                    self._refuse_unfinished(repo)
                    self._update_files(git, move)
                    locks.install(repo, git)
            except (BranchMoved, Busy, Obstructed):
                journal.save(repo)
                raise
            except (GitFailed, OSError):
                with suppress(GitFailed, OSError, Busy, BranchMoved):  # otherwise the next writer does it
                    journal._replace(move=move, failed=True).save(repo)
                    self._recover(repo, git, move, forward=False)
                raise
            journal = journal.after(move, repo)
            with suppress(OSError):  # the commit stands
                journal.save(repo)
            # A command that began meanwhile has read the old commit. It gives up when it finds the index locked.
            switching.outwait(switching.rewriting(repo))
            if self.repo() != repo:
                with suppress(GitFailed, OSError):  # the commit stands
                    _follow_away(repo, git, move)
        earlier = {path: self.written.get(path, ()) for changes in journal.recent for path in changes}
        self.written = earlier | {path: identity(f"{repo.root}/{path}") for path in earlier.keys() & move.changes}

    def _update_files(self, git: Git, move: BranchMove) -> None:
        start = move.old
        if move.adopted:
            worktree.stage(git, move.adopted)
            start = self._objects.edit(self._objects.root(move.old), move.adopted)
        merge = ("read-tree", "-m", "-u", "--no-recurse-submodules", start, move.new)
        done = git.attempt(*merge)
        if "not uptodate" in done.errors:  # a file that was only touched looks modified
            git.run("update-index", "-q", "--unmerged", "--refresh")
            done = git.attempt(*merge)
        if done.code == 0:
            return
        if "resolve your current index" in done.errors or "needs merge" in done.errors:
            raise Busy("The checkout has unresolved conflicts; covey waits until you resolve them.")
        if any(words in done.errors for words in ("not uptodate", "would be overwritten", "would be removed")):
            paths = {*move.changes, *move.adopted}
            dirty = paths & {change.path for change in worktree.status(git)}
            raise Obstructed(sorted(dirty) or [path for path in paths if f"'{path}'" in done.errors] or [min(paths)])
        raise GitFailed("read-tree", done.errors)

    def _recover(self, repo: RepoPaths, git: Git, move: BranchMove, *, forward: bool) -> None:
        """End a move that broke off. It is finished only if the author has touched none of its files since."""
        tip = self.tip()
        interrupted = InterruptedMove(git, self._objects, move)
        goal = move.new if forward and tip == move.old and interrupted.untouched() else tip
        with self._lock.moving(tip, goal):
            self._refuse_unfinished(repo)
            interrupted.bring_to(goal)
            locks.install(repo, git)
        Journal().save(repo)

    def mend(self) -> Entries:
        """Finish an interrupted move and put a stale index right. Returns what a commit from such an index undid."""
        repo = self.repo()
        if repo is None:
            return {}
        locks.clear_leftover_index_lock(repo)
        journal = Journal.load(repo)
        move = journal.move
        if move:
            self._refuse_unfinished(repo)
            self._lock.clear_leftover(move.new)
            with locks.index_lock(repo, self._objects.root(move.new)) as git:
                journal._replace(failed=True).save(repo)  # a move that cannot be finished must not block all others
                self._recover(repo, git, move, forward=not journal.failed)
            return {}
        if not journal.recent or self.unfinished():
            return {}
        tip = self.tip()
        seen = identity(repo.gitdir / "index")
        lost = stale_index.in_commit(repo, self._objects, journal, tip)
        if lost:
            return lost
        if stale_index.in_index(repo, self._objects, journal, tip):
            with locks.index_lock(repo, self._objects.root(tip)) as git:
                worktree.stage(git, stale_index.in_index(repo, self._objects, journal, self.tip()))
                locks.install(repo, git)
        elif seen != journal.index_seen:
            journal._replace(index_seen=seen).save(repo)
        return {}


def _follow_away(repo: RepoPaths, git: Git, move: BranchMove) -> None:
    """`git switch -c` does not give up, since it needs no index. Its branch has the old commit's files."""
    if git.line("rev-parse", "HEAD") == move.old:
        shutil.copy2(repo.gitdir / "index", git.env["GIT_INDEX_FILE"])
        git.run("read-tree", "-m", "-u", "--no-recurse-submodules", move.new, move.old)
        locks.install(repo, git)


def _refuse_overwriting(repo: RepoPaths, move: BranchMove) -> None:
    """git would overwrite an ignored file without a word."""
    leaving = {path for path, (old, new) in move.changes.items() if old and not new}
    arriving = (path for path, (old, new) in move.changes.items() if new and (not old or old.mode == FOLDER))
    found = (worktree.in_the_way(repo.root, path, leaving) for path in arriving if path not in move.adopted)
    obstacles = sorted({name for names in found for name in names})
    if obstacles:
        raise Obstructed(obstacles)
