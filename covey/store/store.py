"""Snapshots and transactions on the shared branch."""

import random
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from covey.errors import BadInput, Busy, CoveyError, NotYourTurn, Obstructed, Offline
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Entry
from covey.store import history, worktree
from covey.store.binding import bind
from covey.store.checkout import Checkout, Entries, Moved, Step
from covey.store.git import Git
from covey.store.index import NAME, PATHS, Index, is_indexed
from covey.store.objects import GITLINK, Objects
from covey.store.remote import Remote
from covey.store.site import Site, identity
from covey.store.view import View

T = TypeVar("T")
Clock = Callable[[], datetime]

_RACE_SECONDS = 60.0
_MANY_FILES = 2000


def system_clock() -> datetime:
    return datetime.now(UTC)


class Store:
    """Safe to share between threads; they take turns."""

    def __init__(
        self, site: Site, clock: Clock = system_clock, progress: Callable[[str], None] = lambda text: None
    ) -> None:
        self.site, self.clock, self._progress = site, clock, progress
        self.binding = bind(site)
        self.git = Git.at(site)
        self.objects = Objects(self.git, site.state)
        self.checkout = Checkout(site, self.objects, self.binding.branch)
        self.remote = Remote(self.objects, self.binding.remote, self.binding.branch) if self.binding.remote else None
        self.ref = self.remote.ref if self.remote else self.checkout.ref
        self._lock = threading.RLock()
        self._depth = 0
        self._index: Index | None = None
        self._index_file = 0

    def close(self) -> None:
        with self._lock:
            self.objects.close()
            self.checkout.close()
            self._drop_index()

    def stamp(self) -> str:
        """Changes whenever the shared state, as this clone knows it, does. Costs no process."""
        return self.site.ref_stamp(self.ref)

    def _drop_index(self) -> None:
        if self._index:
            self._index.db.close()
            self._index = None

    def _open_index(self) -> Index:
        path = self.site.state / NAME
        if self._index is None or identity(path)[:1] != (self._index_file,):
            self._drop_index()
            if not self._connect(path):
                with self.writing():
                    if not self._connect(path):
                        for suffix in ("", "-wal", "-shm"):
                            Path(f"{path}{suffix}").unlink(missing_ok=True)
                        self._index = Index(self.site.state)
                        self._index.create()
            self._index_file = identity(path)[0]
        assert self._index
        return self._index

    def _connect(self, path: Path) -> bool:
        """Whether there is a sound index to use."""
        with suppress(sqlite3.DatabaseError):
            if path.exists():
                self._index = Index(self.site.state)
                self._index.head()
                return True
        self._drop_index()
        return False

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the clone's writer lock. It nests."""
        with self._lock, nullcontext() if self._depth else self.site.locked():
            self._depth += 1
            try:
                yield
            except sqlite3.DatabaseError as error:
                if type(error) is sqlite3.DatabaseError:  # damaged: the next call builds it again
                    (self.site.state / NAME).unlink(missing_ok=True)
                raise Busy(f"The index in {self.site.state} cannot be written: {error}.") from error
            finally:
                self._depth -= 1

    def _tip(self) -> str:
        if tip := self.objects.resolve(self.ref):
            return tip
        if self.remote is None:
            raise BadInput(
                f"The branch {self.binding.branch} has no commits.",
                "Commit the workspace's files, or run `covey init`.",
            )
        try:
            return self.remote.fetch()
        except Offline:
            if not (tip := self.objects.resolve(f"refs/remotes/{self.remote.name}/{self.binding.branch}")):
                raise
            self.remote.note(tip)
            return tip

    def _sync(self) -> Index:
        """Bring the index to the tip."""
        index, stamp = self._open_index(), self.stamp()
        indexed, known = index.head()
        if known == stamp:
            return index
        tip = self._tip()
        with _transaction(index, "BEGIN IMMEDIATE"):
            if tip != indexed:
                if not (indexed and self.objects.resolve(f"{indexed}^{{tree}}")):
                    index.clear()
                    indexed = self.objects.write("tree", b"")
                edits = [edit for edit in self.objects.diff(indexed, tip, *PATHS) if is_indexed(edit.path)]
                present = [(path, entry) for path, _, entry in edits if entry and entry.mode != GITLINK]
                if len(present) > _MANY_FILES:
                    self._progress(f"Indexing {len(present):,} files…")
                for path in {edit.path for edit in edits} - dict(present).keys():
                    index.apply(path, "", None)
                for (path, entry), data in zip(
                    present, self.objects.read_all([e.oid for _, e in present]), strict=True
                ):
                    index.apply(path, entry.mode, data)
            index.set_head(tip, stamp)
            index.db.execute("COMMIT")
        return index

    @contextmanager
    def read(self) -> Iterator[View]:
        """The shared state as this clone last saw it. Do nothing slow inside: other threads wait."""
        with self._lock:
            index = self._open_index()
            if index.head()[1] != self.stamp():
                with self.writing():
                    index = self._sync()
            with _transaction(index, "BEGIN"):
                yield View(index, self.objects, index.head()[0], self.clock())

    @contextmanager
    def draft(self) -> Iterator[View]:
        """A draft of the tip. What is written to it is dropped at the end."""
        with self.writing(), _transaction(index := self._sync(), "BEGIN IMMEDIATE"):
            yield View(index, self.objects, index.head()[0], self.clock())

    def refresh(self) -> bool:
        """Ask the remote, and follow it. Returns whether it had moved."""
        if self.remote is None:
            return False
        moved = self.remote.has_moved()
        with self.writing():
            if moved:
                self.remote.fetch()
            self.follow()
        return moved

    def transact(self, change: Callable[[View], T], *, adopt: Entries | None = None, fresh: bool = False) -> T:
        """Call `change` on the tip and publish what it wrote as one commit; after a lost race, call it again.

        With a remote, the first attempt is made on the tip last seen. If that writes nothing or refuses, the remote
        is asked, unless the caller says that its view is `fresh`. `adopt` names the files of the author's checkout
        whose content the change takes in.
        """
        deadline, losses = time.monotonic() + _RACE_SECONDS, 0
        while time.monotonic() < deadline:
            with self.writing():
                self.mend()
                try:
                    with self.draft() as draft:
                        result = change(draft)
                        if self._publish(draft, adopt or {}):
                            return result
                except Moved:
                    losses, fresh = losses + 1, True
                except (BadInput, NotYourTurn):
                    if fresh or not self.refresh():
                        raise
                    fresh = True
                else:
                    if fresh or not self.refresh():
                        return result
                    fresh = True
            time.sleep(random.uniform(0, min(0.2, 0.004 * losses**2)) if losses > 1 else 0)
        raise Busy(f"The branch {self.binding.branch} keeps moving.", "Try again.")

    def _publish(self, draft: View, adopt: Entries) -> bool:
        changes = draft.changes() if draft.is_written else {}
        if not changes and not adopt:
            return False
        commit = draft.commit
        if changes:
            tree = self.objects.edit(draft.root, {path: new for path, (_, new) in changes.items()})
            commit = self.objects.commit(tree, draft.commit, draft.message(), draft.now)
        step = Step(draft.commit, commit, changes, adopt)
        if self.remote is None:
            self.checkout.advance(step)
        elif changes and not self.remote.push(draft.commit, commit):
            raise Moved
        # The commit stands, whatever happens from here on.
        with suppress(sqlite3.Error, OSError, CoveyError):
            if self.remote and adopt:
                self.site.keep("adopted", {**self.adopted(), **adopt})
            assert self._index
            stamp = self.stamp()
            self._index.set_head(commit, stamp if self.objects.resolve(self.ref) == commit else "")
            self._index.db.execute("COMMIT")
            self.follow(step)
        return True

    def mend(self) -> None:
        """Finish what a crash interrupted, and restore what a commit from a stale index undid."""
        with self.writing(), suppress(Moved, *([Busy] if self.remote else [])):
            if undone := self.checkout.mend():
                tip = self.objects.resolve(self.checkout.ref) or ""
                root = self.objects.root(tip)
                message = (
                    f"[{DISPATCHER}] restore what a commit from a stale index undid\n\n{history.TRAILER} {tip[:16]}\n"
                )
                commit = self.objects.commit(self.objects.edit(root, undone), tip, message, self.clock())
                changes = {path: (self.objects.entry(root, path), entry) for path, entry in undone.items()}
                self.checkout.advance(Step(tip, commit, changes, undone))

    def adopted(self) -> Mapping[str, Entry | None]:
        """Edits that are on the remote already, while the checkout has not followed yet."""
        return {path: entry and Entry(*entry) for path, entry in (self.site.recall("adopted") or {}).items()}

    def follow(self, last: Step | None = None) -> str:
        """Fast-forward the author's branch to the remote's. Returns why it cannot, and what to run."""
        if self.remote is None:
            return ""
        with self.writing():
            name, branch = self.remote.name, self.binding.branch
            local, tip = self.objects.resolve(self.checkout.ref), self.objects.resolve(self.ref)
            adopted = self.adopted()
            if not local or not tip or (local == tip and not adopted):
                return ""
            if last and (last.old, last.new) == (local, tip):
                changes = last.changes
            elif self.git.is_ancestor(local, tip):
                changes = {path: (old, new) for path, old, new in self.objects.diff(local, tip)}
            else:
                return (
                    f"Your {branch} has commits that {name} lacks, and covey never pushes yours. "
                    f"Run `git pull --rebase --autostash {name} {branch} && git push {name} {branch}`."
                )
            try:
                self.mend()
                self.checkout.advance(Step(local, tip, changes, self._still(adopted)))
            except Moved:
                return ""
            except (Obstructed, Busy) as error:
                return f"Your checkout is behind {name}/{branch}. {error}"
            self.site.keep("adopted", None)
            return ""

    def _still(self, adopted: Entries) -> Entries:
        site = self.checkout.site()
        files = worktree.hashed(Git.at(site), adopted) if site and adopted else {}
        return {path: entry for path, entry in adopted.items() if files.get(path) == entry}

    def tidy_up(self) -> None:
        """git's housekeeping, which plumbing never starts by itself."""
        for stale in self.site.state.glob("tmp-*"):
            with suppress(OSError):
                if time.time() - stale.stat().st_ctime > 3600:
                    stale.unlink()
        # Packing refs would take the branch's lock away from under a transaction.
        self.git.attempt("-c", "gc.packRefs=false", "gc", "--auto", "--quiet")


@contextmanager
def _transaction(index: Index, begin: str) -> Iterator[None]:
    index.db.execute(begin)
    try:
        yield
    finally:
        if index.db.in_transaction:
            index.db.execute("ROLLBACK")
