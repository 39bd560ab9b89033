"""Moving the local branch together with the author's index and files.

The index's lock and the branch's lock are both held while the files change, so no `git commit` can come between.
The step is written to a journal first, and the next writer finishes one that was interrupted.
"""

import os
from contextlib import suppress
from pathlib import Path

from covey.errors import Busy, Obstructed
from covey.protocol.snapshot import FOLDER
from covey.store import locks, stale, switching, worktree
from covey.store.git import Git, GitFailed
from covey.store.interrupted import Remains
from covey.store.journal import Journal, Step
from covey.store.locks import BranchLock, Moved
from covey.store.objects import Objects
from covey.store.site import Site, identity, peek, site_at
from covey.store.worktree import Entries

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

    def __init__(self, site: Site, objects: Objects, branch: str) -> None:
        self._site, self._objects, self.branch, self.ref = site, objects, branch, f"refs/heads/{branch}"
        self._lock = BranchLock(site, objects, self.ref)
        self._found: tuple[str, Site | None] = ("", None)
        self.written: dict[str, tuple[int, ...]] = {}
        """The files of the last steps as covey left them, so that their file events can be told from edits."""

    def close(self) -> None:
        self._lock.close()

    def tip(self) -> str:
        return self._objects.resolve(self.ref) or ""

    def site(self) -> Site | None:
        """The work tree that has the branch checked out, if any."""
        if (stamp := self._site.heads_stamp()) != self._found[0]:
            if peek(self._site.gitdir / "HEAD").strip() == os.fsencode(f"ref: {self.ref}"):
                self._found = stamp, self._site
            else:
                where = self._objects.git.line("for-each-ref", "--format=%(worktreepath)", self.ref)
                self._found = stamp, site_at(Path(where)) if where else None
        return self._found[1]

    def unfinished(self) -> str:
        """Why the branch must not move now, or nothing."""
        doing = [
            "A rebase"
            for gitdir in self._site.gitdirs()
            for folder in ("rebase-merge", "rebase-apply")
            if peek(f"{gitdir}/{folder}/head-name").strip() == os.fsencode(self.ref)
        ]
        if site := self.site():
            doing += [what for name, what in _UNFINISHED.items() if self._has(site, name)]
        return f"{doing[0]} is in progress on {self.branch}; covey waits until you finish or abort it." if doing else ""

    def _has(self, site: Site, name: str) -> bool:
        if name in ("CHERRY_PICK_HEAD", "REVERT_HEAD") and os.path.exists(f"{site.common}/reftable"):
            tree = "main-worktree" if site.gitdir == site.common else f"worktrees/{site.gitdir.name}"
            return bool(self._objects.resolve(f"{tree}/{name}"))
        return os.path.exists(f"{site.gitdir}/{name}")

    def _refuse_unfinished(self, site: Site | None) -> None:
        if self.site() != site:
            raise Moved
        if reason := self.unfinished():
            raise Busy(reason)

    def advance(self, step: Step) -> None:
        """Raises `Moved`, `Busy` or `Obstructed` with nothing changed."""
        if site := self.site():
            return self._advance_in(site, step)
        return self._advance_ref(step)

    def _advance_ref(self, step: Step) -> None:
        """No work tree has the branch checked out, but one may be about to."""
        switching.outwait(switching.arriving(self._site, self.branch))
        with self._lock.moving(step.old, step.new):
            switching.refuse(switching.arriving(self._site, self.branch))
            switching.refuse_unseen(self._site)
            self._refuse_unfinished(None)
        # A switch that began in that instant may have read either commit.
        switching.outwait(switching.arriving(self._site, self.branch), _SWITCH_SECONDS)
        if site := self.site():
            with suppress(Busy, Obstructed, GitFailed, OSError):  # the commit stands
                self._bring_files_to(site, step)

    def _bring_files_to(self, site: Site, step: Step) -> None:
        """Changes nothing in a checkout that shows the new commit already."""
        with locks.index_lock(site, self._objects.root(step.new)) as git:
            self._update_files(git, step._replace(adopted={}))
            locks.install(site, git)

    def _advance_in(self, site: Site, step: Step) -> None:
        switching.outwait(switching.rewriting(site))
        self._refuse_unfinished(site)
        with locks.index_lock(site, self._objects.root(step.new)) as git:
            switching.refuse(switching.rewriting(site))
            journal = Journal.load(site)
            if journal.step or stale.in_commit(site, self._objects, journal, step.old).keys() - step.adopted.keys():
                raise Moved  # `mend` comes first
            _refuse_strangers(site, step)
            if lost := stale.in_index(site, self._objects, journal, step.old):
                worktree.stage(git, lost)
            journal._replace(step=step).save(site)
            try:
                with self._lock.moving(step.old, step.new):
                    self._refuse_unfinished(site)
                    self._update_files(git, step)
                    locks.install(site, git)
            except (Moved, Busy, Obstructed):
                journal.save(site)
                raise
            except (GitFailed, OSError):
                with suppress(GitFailed, OSError, Busy, Moved):  # otherwise the next writer does it
                    journal._replace(step=step, failed=True).save(site)
                    self._settle(site, git, step, forward=False)
                raise
            journal = journal.after(step, site)
            with suppress(OSError):  # the commit stands
                journal.save(site)
            # One that began meanwhile has read the old commit. It gives up when it finds the index locked.
            switching.outwait(switching.rewriting(site))
        earlier = {path: self.written.get(path, ()) for changes in journal.recent for path in changes}
        self.written = earlier | {path: identity(f"{site.root}/{path}") for path in earlier.keys() & step.changes}

    def _update_files(self, git: Git, step: Step) -> None:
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

    def _settle(self, site: Site, git: Git, step: Step, *, forward: bool) -> None:
        """End a step that broke off. It is finished only if the author has touched none of its files since."""
        tip, remains = self.tip(), Remains(git, self._objects, step)
        goal = step.new if forward and tip == step.old and remains.untouched() else tip
        with self._lock.moving(tip, goal):
            self._refuse_unfinished(site)
            remains.settle(goal)
            locks.install(site, git)
        Journal().save(site)

    def mend(self) -> Entries:
        """Finish an interrupted step and put a stale index right. Returns what a commit from such an index undid."""
        if (site := self.site()) is None:
            return {}
        locks.clear_leftover_index_lock(site)
        journal = Journal.load(site)
        if step := journal.step:
            self._refuse_unfinished(site)
            self._lock.clear_leftover(step.new)
            with locks.index_lock(site, self._objects.root(step.new)) as git:
                journal._replace(failed=True).save(site)  # a step that cannot be finished must not block all others
                self._settle(site, git, step, forward=not journal.failed)
            return {}
        if not journal.recent or self.unfinished():
            return {}
        tip, seen = self.tip(), identity(site.gitdir / "index")
        if lost := stale.in_commit(site, self._objects, journal, tip):
            return lost
        if stale.in_index(site, self._objects, journal, tip):
            with locks.index_lock(site, self._objects.root(tip)) as git:
                worktree.stage(git, stale.in_index(site, self._objects, journal, self.tip()))
                locks.install(site, git)
        elif seen != journal.seen:
            journal._replace(seen=seen).save(site)
        return {}


def _refuse_strangers(site: Site, step: Step) -> None:
    """git would overwrite an ignored file without a word."""
    leaving = {path for path, (old, new) in step.changes.items() if old and not new}
    arriving = (path for path, (old, new) in step.changes.items() if new and (not old or old.mode == FOLDER))
    found = (worktree.in_the_way(site.root, path, leaving) for path in arriving if path not in step.adopted)
    if strangers := sorted({name for names in found for name in names}):
        raise Obstructed(strangers)
