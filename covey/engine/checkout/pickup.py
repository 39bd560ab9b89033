"""Committing the author's saved edits of the protocol's files."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar, cast

from covey.engine.checkout.author_files import (
    commit_order,
    file_size,
    is_bookkeeping,
    is_candidate,
    may_be_outdated,
    most_bytes,
    replace_file,
)
from covey.errors import BadFile, Busy, Pruned
from covey.protocol import layout
from covey.protocol.layout import INBOX, STATE
from covey.protocol.snapshot import PLAIN, Draft, Snapshot, TreeEntry
from covey.protocol.tasks.task import Task
from covey.protocol.turns.turn import open_turns
from covey.store.cache.snapshot import CachedSnapshot
from covey.store.checkout import editor_versions
from covey.store.clone import clone_id
from covey.store.git import worktree
from covey.store.git.command import Git
from covey.store.repo_paths import digest, identity, peek
from covey.store.store import Store

if TYPE_CHECKING:
    from covey.protocol.author_edits import Saved

T = TypeVar("T")

QUIET_SECONDS = 0.3
"""How long a saved file must rest before a dispatcher takes it in."""
UNFINISHED_SECONDS = 5.0
"""The same for a last line of the inbox that has no line break, by whichever route it would be taken in."""
MANY_TASKS = 20_000
_MOST_PROBLEMS = 10
_MEMO = "left-alone"
EVERYTHING = (*layout.FILES, *layout.FOLDERS)


def _until_quiet(seen: tuple[int, ...], quiet: float) -> float:
    """Seconds until the file with that identity has been quiet for so long."""
    if not seen:
        return 0.0
    _inode, modified_ns, _size, _mode = seen
    age = time.time() - modified_ns / 1e9
    return max(0.0, quiet - age) if age > -1 else 0.0


class Transact(Protocol):
    """`Workspace.transact`, through which edits are committed."""

    def __call__(self, change: Callable[[Draft], T], *, adopt: worktree.Entries, patience: float) -> T: ...


class Pickup:
    def __init__(self, store: Store, transact: Transact) -> None:
        self._store = store
        self._transact = transact
        self.left_alone: dict[str, str] = {}
        """Saved edits that were not committed, each with its reason."""
        self.held: dict[str, bytes | None] = {}
        """Files with lines that cannot be committed, and that a commit may go past. Each has its shared version."""
        self.inbox_news: list[str] = []
        """Who got the entries of the last save that was committed."""
        self._refused: set[str] = set()
        """The files that are left alone because of their content."""
        self._unfinished: tuple[int, ...] = ()
        """The inbox's identity, if all of it is committed but its unfinished last line."""
        self._looked: dict[str, tuple[int, ...]] = {}
        self._deferred: dict[str, str] = {}
        """Edits that wait for the shared state to change, each with its stamp when they were put off."""

    def touched(self, paths: Collection[str]) -> set[str]:
        """Those of the paths whose files changed since they were last looked at. Costs no process."""
        repo = self._store.checkout.repo()
        if repo is None:
            return set()
        known = (self._looked, self._store.checkout.written)
        due = {path for path, stamp in list(self._deferred.items()) if stamp != self._store.stamp()}
        if self._unfinished:
            due.add(INBOX)
        if self.held:
            with self._store.read() as snapshot:
                due |= {path for path, shared in list(self.held.items()) if snapshot.read(path) != shared}
        return due | {p for p in paths if identity(f"{repo.root}/{p}") not in (seen.get(p) for seen in known)}

    def affordable(self) -> Collection[str]:
        """Where a quick command looks for edits. Only what starts turns goes through a very long history."""
        with self._store.read() as snapshot:
            is_long = snapshot.last_seq(Task) > MANY_TASKS
        return [path for path in EVERYTHING if not (is_long and path in layout.HISTORY)]

    @property
    def has_deferred(self) -> bool:
        return bool(self._deferred)

    def take_deferred(self) -> None:
        """When an attached turn has ended, and before the next one begins."""
        if self._deferred:
            with suppress(Busy):
                self.take(list(self._deferred))

    def restless(self, path: str) -> float:
        """Seconds until a file has been quiet for long enough."""
        repo = self._store.checkout.repo()
        found = identity(repo.root / path) if repo else ()
        if not found:
            return 0.0
        return _until_quiet(found, UNFINISHED_SECONDS if path == INBOX and found == self._unfinished else QUIET_SECONDS)

    def flagged(self, snapshot: Snapshot, paths: Iterable[str] = layout.FILES) -> dict[str, str]:
        """Why saved files are not committed: what any process of this clone found, and what `paths` hold right now."""
        repo = self._store.checkout.repo()
        if repo is None:
            return {}
        noted = self._store.repo.local.load(_MEMO) or {}
        found = {path: why for path, (seen, why) in noted.items() if tuple(seen) == identity(repo.root / path)}
        for path in filter(is_candidate, set(paths) - found.keys()):
            base = snapshot.read(path)
            data = peek(repo.root / path)
            if data and data != base:
                from covey.engine.checkout import held_lines
                from covey.engine.screen import guard_for

                problems = held_lines.problems(guard_for(snapshot.team, repo.root), path, base, data)
                if problems:
                    found[path] = " ".join(problems[:_MOST_PROBLEMS])
        return found

    def take(
        self,
        paths: Collection[str] = EVERYTHING,
        *,
        patient: bool = False,
        forced: bool = False,
        at_once: bool = False,
    ) -> set[str]:
        """Returns the paths to ask about again: if `patient`, those that are still being written.

        Only `at_once` takes an unfinished last line of the inbox before its quiet time is over.
        """
        with self._store.writing():
            repo = self._store.checkout.repo()
            if repo is None or self._store.checkout.unfinished():
                self._deferred.clear()  # the next scan finds them again
                self.held.clear()
                self._unfinished = ()
                return set()
            self._store.mend()
            looked = {path: identity(repo.root / path) for path in (*layout.FILES, *paths) if path in paths}
            changed = worktree.status(Git.at(repo), paths)
            dirty = [found for found in changed if is_candidate(found.path)]
            later = {found.path for found in dirty if patient and self.restless(found.path)}

            def was_examined(path: str) -> bool:
                return path not in later and (path in paths or any(layout.inside(path, folder) for folder in paths))

            for path in filter(was_examined, {*self.left_alone, *self.held}):
                self.left_alone.pop(path, None)
                self.held.pop(path, None)
                self._refused.discard(path)
                self._deferred.pop(path, None)
            if was_examined(INBOX):
                self._unfinished = ()
            for found in changed:
                if is_bookkeeping(found.path) and not (found.staged or found.deleted):
                    self._leave(found.path, f"{found.path} is covey's own record. Undo your edit with `git restore`.")
                    self._hold(found.path)
            ready = [found for found in dirty if found.path not in later]
            if ready:
                self._commit(Git.at(repo), ready, forced, at_once)
            self._note(repo.root, was_examined)
            if self._unfinished:
                later.add(INBOX)
            self._looked |= {path: seen for path, seen in looked.items() if path in layout.FILES and path not in later}
            return later

    def _note(self, root: Path, was_examined: Callable[[str], bool]) -> None:
        """Leave the reasons where `status` and `doctor` find them."""
        before = self._store.repo.local.load(_MEMO) or {}
        noted = {path: note for path, note in before.items() if not was_examined(path)}
        for path in filter(was_examined, self._refused):
            noted[path] = [list(identity(root / path)), self.left_alone[path]]
        if noted != before:
            with suppress(OSError):
                self._store.repo.local.save(_MEMO, noted or None)

    def _commit(self, git: Git, dirty: list[worktree.Dirty], forced: bool, at_once: bool) -> None:
        from covey.protocol.author_edits import Saved

        with self._store.read() as snapshot:
            wait = not forced and any(turn.attached for turn in open_turns(snapshot).values())
            local = self._store.objects.resolve(self._store.checkout.ref) or ""
            apart = not self._store.git.is_ancestor(local, snapshot.commit)
        usable = []
        for found in dirty:
            if found.staged or found.deleted:
                how = "is staged" if found.staged else "is deleted"
                self.left_alone[found.path] = (
                    f"{found.path} {how}, so covey leaves it alone. Commit it or `git restore` it."
                )
            elif found.path != INBOX and (wait or apart):
                why = "an attached role has its turn" if wait else "your branch has commits that the remote lacks"
                self.left_alone[found.path] = f"{found.path} is not picked up while {why}."
                self._deferred[found.path] = self._store.stamp()
            elif file_size(git.folder / found.path) > most_bytes(found.path):
                most = most_bytes(found.path)
                self._leave(found.path, f"{found.path} is larger than {most >> 20} MiB. Shorten it.")
                if found.head and may_be_outdated(found.path):
                    self._hold(found.path)
            else:
                usable.append(found)
        read = self._store.objects.read
        adopted = self._store.adopted()
        entries = worktree.hashed(git, (found.path for found in usable))
        saves = []
        for found in sorted(usable, key=lambda found: commit_order(found.path)):
            entry = entries[found.path]
            base = adopted.get(found.path, found.head)
            if entry and entry != base and entry.mode != worktree.LINK:
                if not layout.inside(found.path, layout.CHECKS):
                    entry = TreeEntry(found.mode or PLAIN, entry.oid)
                versions = {INBOX: editor_versions.replaced, STATE: editor_versions.last_saved}.get(found.path)
                earlier = versions(self._store, git, found.path) if versions else []
                data = read(entry.oid)
                if data is None:
                    raise Pruned(entry.oid)
                saves.append(Saved(found.path, entry, data, read(base.oid) if base else None, earlier))
        if saves:
            # Looked at after the file was read: a save in between only makes the line wait longer.
            typing = not at_once and _until_quiet(identity(git.folder / INBOX), UNFINISHED_SECONDS) > 0
            self._commit_saves(git, saves, typing=typing)

    def _commit_saves(self, git: Git, saves: "list[Saved]", *, typing: bool) -> None:
        from covey.engine.checkout import saved_files
        from covey.protocol.inbox import receipt_lines
        from covey.protocol.inbox.receipt import Receipt

        origin = f"{clone_id(self._store.repo)}{digest(str(git.folder))[:4]}"
        tracked = {saved.path for saved in saves if saved.base is not None}
        adopt: dict[str, TreeEntry | None] = {}

        news: list[str] = []

        def change(draft: Draft) -> saved_files.Taken:
            last_receipt = draft.last_seq(Receipt)
            taken = saved_files.take_all(self._store, cast(CachedSnapshot, draft), saves, origin, typing=typing)
            news[:] = receipt_lines.since(draft, last_receipt, with_flagged=True)
            adopt.clear()
            adopt.update(taken.entries)
            for path in filter(may_be_outdated, tracked & taken.refused.keys()):
                self.held[path] = draft.read(path)
            return taken

        taken = self._transact(change, adopt=adopt, patience=2)
        self.inbox_news = news
        for path in taken.entries.keys() & {INBOX, STATE}:
            editor_versions.remember(self._store, git, path, self._store.objects.read(taken.entries[path].oid) or b"")
        for path, reason in taken.refused.items():
            self._leave(path, reason)
        for path, part in taken.parts.items():
            if part.problems:
                self._leave(path, " ".join(part.problems[:_MOST_PROBLEMS]))
        self.carry({path: part.data for path, part in taken.parts.items()})
        if INBOX in taken.parts and taken.parts[INBOX].unfinished:
            self._unfinished = identity(git.folder / INBOX)

    def _leave(self, path: str, why: str) -> None:
        self.left_alone[path] = why
        self._refused.add(path)

    def _hold(self, path: str) -> None:
        with self._store.read() as snapshot:
            self.held[path] = snapshot.read(path)

    def carry(self, bases: Mapping[str, bytes | None]) -> None:
        """After a commit that went past these files: bring what it changed since `bases` into them, if that can be."""
        if not bases:
            return
        from covey.engine.checkout import held_lines

        repo = self._store.checkout.repo()
        for path, base in bases.items():
            with self._store.read() as snapshot:
                shared = self.held[path] = snapshot.read(path)
            if repo is None or shared == base or path not in held_lines.BY_LINE:
                continue
            seen = identity(repo.root / path)
            saved = peek(repo.root / path)
            with suppress(BadFile, OSError):  # then the file is like an editor's outdated buffer, which does no harm
                data = held_lines.carried(path, base or b"", saved, shared or b"", self._store.objects.merge)
                if data != saved:
                    replace_file(repo.root / path, data, seen)
        if repo:
            self._note(repo.root, lambda path: path in bases)
