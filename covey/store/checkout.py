"""Moving the local branch together with the author's index and files.

The index's lock and the ref's lock are both held while the files change, so no `git commit` can come between.
The step is written to a journal first, and the next writer finishes one that was interrupted.
"""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from covey.errors import Busy, Obstructed
from covey.protocol.snapshot import FOLDER, Entry
from covey.store import worktree
from covey.store.git import Git, GitFailed, Pipe
from covey.store.objects import Objects
from covey.store.site import Site, identity, peek, site_at

Changes = Mapping[str, tuple[Entry | None, Entry | None]]
Entries = Mapping[str, Entry | None]

_OUR_LOCK = b"covey\n"
_LOCK_PATIENCE = 2.0
_RECENT_STEPS = 6
_RECENT_PATHS = 200
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "rebase-apply": "`git am`",
}


class Moved(Exception):
    """The branch is no longer where the step began."""


class Step(NamedTuple):
    old: str
    new: str
    changes: Changes
    adopted: Entries
    """Files that hold an edit of the author's which the new commit has taken in."""


def _entry(value: Any) -> Entry | None:
    return Entry(*value) if value else None


def _changes(stored: Any) -> Changes:
    return {path: (_entry(old), _entry(new)) for path, (old, new) in stored.items()}


class Checkout:
    """Every method that writes is called with the clone's writer lock held."""

    def __init__(self, site: Site, objects: Objects, branch: str) -> None:
        self._site, self._objects, self.branch, self.ref = site, objects, branch, f"refs/heads/{branch}"
        self._refs = Pipe(objects.git, "update-ref", "-m", "covey", "--stdin")
        self._found: tuple[str, Site | None] = ("", None)
        self.written: dict[str, tuple[int, ...]] = {}
        """The files of the last steps as covey left them, so that their file events can be told from edits."""

    def close(self) -> None:
        self._refs.close()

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
            "rebase"
            for gitdir in self._site.gitdirs()
            for folder in ("rebase-merge", "rebase-apply")
            if peek(f"{gitdir}/{folder}/head-name").strip() == os.fsencode(self.ref)
        ]
        if site := self.site():
            doing += [what for name, what in _UNFINISHED.items() if os.path.exists(f"{site.gitdir}/{name}")]
        return (
            f"A {doing[0]} is in progress on {self.branch}; covey waits until you finish or abort it." if doing else ""
        )

    @contextmanager
    def _index_lock(self, site: Site) -> Iterator[Git]:
        """Yields git on a copy of the index, which `_install` puts in its place."""
        lock, deadline = site.gitdir / "index.lock", time.monotonic() + _LOCK_PATIENCE
        copy = self._site.state / f"tmp-index-{os.urandom(4).hex()}"
        mark = self._site.state / "index-lock"
        if peek(mark) != _OUR_LOCK:
            mark.write_bytes(_OUR_LOCK)
        while True:
            try:
                _create(mark, lock)
                break
            except FileExistsError:
                if peek(lock) == _OUR_LOCK:  # we hold the writer lock, so its covey is dead
                    break
                if time.monotonic() > deadline:
                    raise Busy(f"Waiting for {lock}.", "If no git command is running, delete that file.") from None
                time.sleep(0.005)
        try:
            with suppress(FileNotFoundError):
                shutil.copy2(site.gitdir / "index", copy)
            yield Git.at(site).using(GIT_INDEX_FILE=str(copy))
        finally:
            lock.unlink(missing_ok=True)
            copy.unlink(missing_ok=True)

    @staticmethod
    def _install(site: Site, git: Git) -> None:
        os.replace(git.env["GIT_INDEX_FILE"], site.gitdir / "index")

    @contextmanager
    def _ref_lock(self, old: str, new: str) -> Iterator[None]:
        self._refs.ask(b"start\n")
        try:
            self._refs.ask(os.fsencode(f"update {self.ref} {new} {old}\nprepare\n"))
        except GitFailed as error:
            if self._objects.resolve(self.ref) != old:
                raise Moved from None
            raise (Busy(error.message) if "File exists" in error.message else error) from None
        try:
            yield
        except BaseException:
            self._refs.close()  # which aborts
            raise
        self._refs.ask(b"commit\n")

    def advance(self, step: Step) -> None:
        """Raises `Moved`, `Busy` or `Obstructed` with nothing changed."""
        site = self.site()
        if site is None:
            with self._ref_lock(step.old, step.new):
                self._refuse_unfinished(site)
            return
        with self._index_lock(site) as git:
            with self._ref_lock(step.old, step.new):
                self._refuse_unfinished(site)
                recent = self._recent(site, git)
                self._refuse_strangers(site, step)
                self._site.keep("journal", {"step": step, "recent": recent})
                try:
                    self._update_files(git, step)
                except (Obstructed, Busy):
                    self._site.keep("journal", {"recent": recent})
                    raise
                self._install(site, git)
            recent = [*recent, step.changes][-_RECENT_STEPS:] if len(step.changes) <= _RECENT_PATHS else []
            self._site.keep("journal", {"recent": recent, "tip": step.new, "index": identity(site.gitdir / "index")})
        earlier = {path: self.written.get(path, ()) for changes in recent for path in changes}
        self.written = earlier | {path: identity(f"{site.root}/{path}") for path in earlier.keys() & step.changes}

    def _refuse_unfinished(self, site: Site | None) -> None:
        if self.site() != site:
            raise Moved
        if reason := self.unfinished():
            raise Busy(reason)

    @staticmethod
    def _refuse_strangers(site: Site, step: Step) -> None:
        """git would overwrite an ignored file without a word."""
        leaving = {path for path, (old, new) in step.changes.items() if old and not new}
        strangers = []
        for path, (old, new) in step.changes.items():
            if new is None or (old and old.mode != FOLDER) or path in step.adopted:
                continue
            full = site.root / path
            if full.is_dir() and not full.is_symlink():
                inside = (file.relative_to(site.root).as_posix() for file in full.rglob("*") if not file.is_dir())
                strangers += [name for name in inside if name not in leaving]
                continue
            for name in (path, *(path[:at] for at, char in enumerate(path) if char == "/")):
                there = f"{site.root}/{name}"
                in_the_way = os.path.lexists(there) and (os.path.islink(there) or not os.path.isdir(there))
                if in_the_way and name.casefold() not in map(str.casefold, leaving):
                    strangers.append(name)
        if strangers:
            raise Obstructed(sorted(set(strangers)))

    def _update_files(self, git: Git, step: Step) -> None:
        start = step.old
        if step.adopted:
            worktree.stage(git, step.adopted)
            start = self._objects.edit(self._objects.root(step.old), step.adopted)
        merge = ("read-tree", "-m", "-u", "--no-recurse-submodules", start, step.new)
        if git.attempt(*merge).code == 0:
            return
        git.attempt("update-index", "-q", "--refresh")  # a file that was only touched looks modified
        if (done := git.attempt(*merge)).code == 0:
            return
        if "resolve your current index" in done.errors or "needs merge" in done.errors:
            raise Busy("The checkout has unresolved conflicts; covey waits until you resolve them.")
        if "not uptodate" in done.errors or "would be overwritten" in done.errors or "would be removed" in done.errors:
            paths = {*step.changes, *step.adopted}
            raise Obstructed(sorted(paths & {change.path for change in worktree.status(git)}) or sorted(paths)[:5])
        raise GitFailed("read-tree", done.errors)

    def _recent(self, site: Site, git: Git) -> list[Changes]:
        """The last steps, after putting right an index that lost them.

        `git commit` reads the index before it locks it, so it can write back one from before a step.
        """
        journal = self._site.recall("journal") or {}
        recent = [_changes(changes) for changes in journal.get("recent", ())]
        if recent and tuple(journal.get("index", ())) != identity(site.gitdir / "index"):
            paths = {path for changes in recent for path in changes}
            head = self._objects.root(self._objects.resolve(self.ref) or "")
            lost = self._undone(site, recent, worktree.staged(git, paths))
            if lost and all(self._objects.entry(head, path) == entry for path, entry in lost.items()):
                worktree.stage(git, lost)
        return recent

    def _undone(self, site: Site, recent: list[Changes], found: Entries) -> Entries:
        """What the last steps wrote, if `found` has all of it as it was before while the files still show it."""
        net: dict[str, tuple[Entry | None, Entry | None]] = {}
        for changes in reversed(recent):
            net |= {path: (old, net[path][1] if path in net else new) for path, (old, new) in changes.items()}
            if all(found.get(path) == old for path, (old, _) in net.items()):
                files = worktree.hashed(Git.at(site), net)
                intact = all(files[path] == new for path, (_, new) in net.items())
                return {path: new for path, (old, new) in net.items() if old != new} if intact else {}
        return {}

    def mend(self) -> Entries:
        """Finish an interrupted step and put a stale index right. Returns what a commit from such an index undid."""
        journal, site = self._site.recall("journal"), self.site()
        if not journal or site is None:
            return {}
        if "step" in journal:
            old, new, changes, adopted = journal["step"]
            self._finish(site, Step(old, new, _changes(changes), {path: _entry(e) for path, e in adopted.items()}))
            self._site.keep("journal", None)
            return {}
        if peek(site.gitdir / "index.lock") == _OUR_LOCK:
            (site.gitdir / "index.lock").unlink()
        if tuple(journal.get("index", ())) == identity(site.gitdir / "index") or self.unfinished():
            return {}
        tip = self._objects.resolve(self.ref) or ""
        recent = [_changes(changes) for changes in journal["recent"]]
        paths = {path for changes in recent for path in changes}
        if lost := self._undone(site, recent, worktree.staged(Git.at(site), paths)):
            root = self._objects.root(tip)
            if tip != journal.get("tip") and all(self._objects.entry(root, path) != new for path, new in lost.items()):
                return lost if self._objects.git.is_ancestor(journal.get("tip", ""), tip) else {}
            with self._index_lock(site) as git:
                self._recent(site, git)
                self._install(site, git)
        self._site.keep("journal", journal | {"index": identity(site.gitdir / "index")})
        return {}

    def _finish(self, site: Site, step: Step) -> None:
        ref_lock = self._site.common / f"{self.ref}.lock"
        if peek(ref_lock).strip() == step.new.encode() and time.time() - ref_lock.stat().st_mtime > 5:
            ref_lock.unlink()  # the machine went down with it
        with self._index_lock(site) as git:
            tip = self._objects.resolve(self.ref) or ""
            goal = step.new if tip == step.old else tip
            with self._ref_lock(tip, goal):
                self._refuse_unfinished(site)
                root = self._objects.root(goal)
                paths = {*step.changes, *step.adopted}
                staged, files = worktree.staged(git, paths), worktree.hashed(git, paths)
                index, rewrite = {}, []
                for path in paths:
                    wanted, file = self._objects.entry(root, path), files[path]
                    versions = [*step.changes.get(path, (wanted,)), step.adopted.get(path, wanted)]
                    if staged.get(path) not in versions or (wanted and wanted.mode == FOLDER):
                        continue
                    index[path] = wanted
                    ours = file is None or file.oid in (version.oid for version in versions if version)
                    whole = self._objects.read(versions[-2].oid) if versions[-2] else None
                    torn = whole is not None and whole.startswith(peek(site.root / path))
                    # An adopted edit that did not land after all stays in its file.
                    if (ours or torn) and (goal == step.new or path not in step.adopted):
                        rewrite.append(path)
                worktree.stage(git, index)
                worktree.write_out(git, {path: index[path] for path in rewrite})
                self._install(site, git)


def _create(mark: Path, lock: Path) -> None:
    """Make the lock with its content in one step, so that it can never be mistaken for git's."""
    try:
        os.link(mark, lock)
    except FileExistsError:
        raise
    except OSError:  # a file system without hard links
        with open(lock, "xb") as file:
            file.write(_OUR_LOCK)
