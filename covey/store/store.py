"""Snapshots and transactions on the shared branch."""

import random
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from typing import TypeVar, cast

from covey.errors import BadInput, Busy, CoveyError, NoBranch, NotYourTurn, Offline, Pruned, Stalled
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Snapshot
from covey.store.cache.database import NAME, Cache
from covey.store.cache.snapshot import CachedSnapshot
from covey.store.cache.sync import CacheSync, transaction
from covey.store.checkout.checkout import Checkout
from covey.store.checkout.fast_forward import Follower
from covey.store.checkout.journal import BranchMove
from covey.store.checkout.locks import BranchMoved
from covey.store.git import anchors, history, worktree
from covey.store.git.command import Git, GitFailed
from covey.store.git.objects import Objects
from covey.store.git.worktree import Entries
from covey.store.patience import GLANCE, TELL_SECONDS, Limits, Patience
from covey.store.remote.network import Network
from covey.store.remote.remote import Remote
from covey.store.repo_paths import RepoPaths
from covey.store.shared_branch import bind, missing_branch
from covey.store.writer import WriterLock
from covey.translation import ENGLISH, speaking

T = TypeVar("T")
Clock = Callable[[], datetime]

FOLLOW_SECONDS = 0.5
_CACHE_LOCK = "indexing"
_HELD_COMMIT = f"{anchors.HELD}/commit"
_HELD_EDITS = f"{anchors.HELD}/edits"


def system_clock() -> datetime:
    return datetime.now(UTC)


class Store:
    """Safe to share between threads; they take turns."""

    def __init__(
        self, repo: RepoPaths, clock: Clock = system_clock, progress: Callable[[str], None] = lambda text: None
    ) -> None:
        self.repo = repo
        self.clock = clock
        self.shared_branch = bind(repo)
        self.objects = Objects(repo)
        self.git = self.objects.git
        self.checkout = Checkout(repo, self.objects, self.shared_branch.branch)
        self.patience = Patience(progress)
        self.writer = WriterLock(repo, self.patience)
        self.other_objects: list[Objects] = []
        """Those of the projects' clones, which are closed with the store."""
        self.network = Network(self.writer, self.patience)
        branch, remote = self.shared_branch
        self.remote = Remote(repo, self.objects, self.network, remote, branch) if remote else None
        self.ref = self.remote.ref if self.remote else self.checkout.ref
        self._follower = Follower(repo, self.objects, self.checkout, self.remote) if self.remote else None
        self._cache_sync = CacheSync(repo.state, self.objects, progress)
        self._lock = self.writer.reading
        self._followed = 0.0
        self.is_hurried: Callable[[], bool] = lambda: False
        """While it says so, the checkout follows the remote only now and then. Whoever sets it calls `follow` later."""

    def close(self) -> None:
        with self._lock:
            self.objects.close()
            self.checkout.close()
            self._cache_sync.close()
            for objects in self.other_objects:
                objects.close()

    def close_unless_busy(self) -> None:
        """For the end of the process. A cache that is left open makes every later command read its log again."""
        if self._lock.acquire(blocking=False):
            try:
                self._cache_sync.close()
            finally:
                self._lock.release()

    def stamp(self) -> str:
        """Changes whenever the shared state, as this clone knows it, does. Costs no process."""
        return self.repo.ref_stamp(self.ref)

    def writing(self) -> AbstractContextManager[None]:
        """Hold the clone's writer lock. It nests."""
        return self.writer.held()

    def tip(self) -> str:
        """The newest commit of the shared branch, as this clone last saw it."""
        tip = self.objects.resolve(self.ref)
        if tip:
            return tip
        raise missing_branch(self.git, self.shared_branch.branch)

    def _fetch_in_new_clone(self) -> None:
        """Fetch once in a new clone. If the remote is away or slow, use what `git clone` fetched."""
        if self.remote is None or self.repo.has_ref_on_file(self.ref) or self.objects.resolve(self.ref):
            return
        cloned = self.objects.resolve(f"refs/remotes/{self.remote.name}/{self.shared_branch.branch}")
        try:
            with self.patience.limited(GLANCE if cloned else self.patience.limits), self.writer.held(paced=False):
                self.remote.fetch()
        except Offline:
            if not cloned:
                raise
            if not self.objects.resolve(self.ref):
                self.remote.note(cloned)

    def _bring_cache_to_tip(self) -> Cache:
        """Called with the cache's lock held."""
        stamp = self.stamp()  # before the tip is read: if the ref moves in between, the next call notices
        return self._cache_sync.at(stamp) or self._cache_sync.bring_to(self.tip(), stamp)

    def _cache(self) -> Cache:
        """The cache, brought up to the tip if it is behind."""
        cache = self._cache_sync.at(self.stamp())
        if cache:
            return cache
        with self.repo.locked(_CACHE_LOCK):
            return self._bring_cache_to_tip()

    @contextmanager
    def read(self) -> Iterator[CachedSnapshot]:
        """The shared state as this clone last saw it. Do nothing slow inside: other threads wait."""
        self._fetch_in_new_clone()
        with self._lock, self._cache_sync.guarded():
            cache = self._cache()
            with transaction(cache, "BEGIN"):
                yield CachedSnapshot(cache, self.objects, cache.head().commit, self.clock())

    @contextmanager
    def read_few(self) -> Iterator[Snapshot]:
        """`read` for a caller that only gets records by id. In a new clone it does not wait for the cache."""
        from covey.store.cache.bypass import CacheBypass

        self._fetch_in_new_clone()
        with ExitStack() as stack:
            if (self.repo.state / NAME).exists():
                yield stack.enter_context(self.read())
            else:
                yield cast(Snapshot, CacheBypass(self.objects, self.tip(), lambda: stack.enter_context(self.read())))

    @contextmanager
    def _drafting(self) -> Iterator[tuple[Cache, CachedSnapshot]]:
        self._fetch_in_new_clone()
        with self._lock, self.repo.locked(_CACHE_LOCK), self._cache_sync.guarded():
            cache = self._bring_cache_to_tip()
            with transaction(cache, "BEGIN IMMEDIATE"):
                yield cache, CachedSnapshot(cache, self.objects, cache.head().commit, self.clock())

    @contextmanager
    def draft(self) -> Iterator[CachedSnapshot]:
        """A draft of the tip. What is written to it is dropped at the end."""
        with self._drafting() as (_, draft):
            yield draft

    def refresh(self) -> bool:
        """Ask the remote, and follow it. Returns whether it had moved."""
        if self.remote is None:
            return False
        moved = self.remote.has_moved()
        if moved:
            with self.writer.held(paced=False):
                self.remote.fetch()
        if self.may_follow():
            self.follow(self.patience.limits)
        return moved

    def glance(self, limits: Limits) -> None:
        """`refresh` for a reader, who waits only a moment. Raises `Stalled` if that was not enough."""
        if self.remote is None:
            return
        with self.patience.limited(limits):
            if self.writer.transfer().seconds > TELL_SECONDS:
                with self.writer.held(paced=False):  # raises at once, unless that writer has died
                    pass
            self.refresh()

    def transact(
        self, change: Callable[[CachedSnapshot], T], *, adopt: Entries | None = None, fresh: bool = False
    ) -> T:
        """Call `change` on the tip and publish what it wrote as one commit; after a lost race, call it again.

        With a remote, the first attempt is made on the tip last seen. If that writes nothing or refuses, the remote
        is asked, unless the caller says that its view is `fresh`. `adopt` names the files of the author's checkout
        whose content the change takes in.
        """
        losses = 0
        prunes = 0
        lost_at = None
        while lost_at is None or time.monotonic() - lost_at < self.patience.limits.races:
            with self.writing():
                self.mend()
                try:
                    result, is_published = self._attempt(change, adopt)
                except BranchMoved:
                    losses += 1
                    fresh = True
                    if lost_at is None:
                        lost_at = time.monotonic()
                except Pruned:
                    prunes += 1
                    if prunes == anchors.ATTEMPTS:
                        raise
                    self._store_again(adopt or {})
                except NoBranch:
                    raise
                except (BadInput, NotYourTurn):
                    if fresh or not self.refresh():
                        raise
                    fresh = True
                else:
                    if is_published or fresh or not self.refresh():
                        return result
                    fresh = True
            time.sleep(random.uniform(0, min(0.2, 0.004 * losses**2)) if losses > 1 else 0)
        raise Busy(f"The branch {self.shared_branch.branch} keeps moving.", "Try again.")

    def _store_again(self, adopt: Entries) -> None:
        worktree.hashed(Git.at(self.checkout.repo() or self.repo), adopt)

    def _attempt(self, change: Callable[[CachedSnapshot], T], adopt: Entries | None) -> tuple[T, bool]:
        """The result, and whether there was anything to publish."""
        with ExitStack() as drafting:
            cache, draft = drafting.enter_context(self._drafting())
            drafting.enter_context(speaking(ENGLISH))  # nothing translated is ever committed
            result = change(draft)
            move = self._prepare_move(draft, adopt or {})
            if move is None:
                return result, False
            if self._follower:
                drafting.close()  # others use the cache during the push
            self._publish(cache, move)
        return result, True

    def _prepare_move(self, draft: CachedSnapshot, adopt: Entries) -> BranchMove | None:
        """Write the draft as a commit that `git gc` cannot harm. `None` if nothing changes."""
        changes = draft.changes() if draft.is_written else {}
        adopt = {**adopt, **{path: draft.entry(path) for path in draft.beside}}
        if not changes and not adopt:
            return None
        if adopt:  # keep the files as the author saved them: the commit may hold another version
            anchors.hold(self.objects, _HELD_EDITS, draft.commit, {**self.adopted(), **adopt})
        commit = draft.commit
        if changes:
            tree = self.objects.edit(draft.root, {path: new for path, (_, new) in changes.items()})
            commit = self.objects.commit(tree, draft.commit, draft.message(), draft.now)
            anchors.anchor(self.objects, _HELD_COMMIT, commit, draft.commit)
        return BranchMove(draft.commit, commit, changes, adopt)

    def _publish(self, cache: Cache, move: BranchMove) -> None:
        if self._follower is None:
            self.checkout.advance(move)
        elif not self._follower.push(move):
            raise BranchMoved
        # The commit stands, whatever happens from here on.
        with suppress(sqlite3.Error, OSError, CoveyError):
            if self._follower is None:
                stamp = self.stamp()
                cache.set_head(move.new, stamp if self.objects.resolve(self.ref) == move.new else "")
                cache.db.execute("COMMIT")
            elif move.adopted or self.may_follow():
                self._followed = time.monotonic()
                self._follower.follow(move)

    def mend(self) -> None:
        """Finish what a crash interrupted, and restore what a commit from a stale index undid."""
        with self.writing():
            if self._follower:
                self._mend_with(self._follower)
            else:
                self._mend_checkout()

    def _mend_with(self, follower: Follower) -> str:
        """With a remote, trouble in the checkout does not hold up the team. Returns that trouble."""
        with suppress(Busy):
            follower.mend()
        try:
            self._mend_checkout()
        except (Busy, GitFailed, OSError) as error:
            return follower.behind(error)
        return ""

    def _mend_checkout(self) -> None:
        with suppress(BranchMoved, Pruned):
            undone = self.checkout.mend()
            if undone:
                self._restore(undone)

    def _restore(self, undone: Entries) -> None:
        tip = self.checkout.tip()
        root = self.objects.root(tip)
        message = f"[{DISPATCHER}] restore what a commit from a stale index undid\n\n{history.TRAILER} {tip[:16]}\n"
        commit = self.objects.commit(self.objects.edit(root, undone), tip, message, self.clock())
        anchors.anchor(self.objects, _HELD_COMMIT, commit, tip)
        changes = {path: (self.objects.entry(root, path), entry) for path, entry in undone.items()}
        self.checkout.advance(BranchMove(tip, commit, changes, undone))

    def adopted(self) -> Entries:
        """Edits that are on the remote already, while the checkout has not followed yet."""
        return self._follower.adopted() if self._follower else {}

    def may_follow(self) -> bool:
        return not self.is_hurried() or time.monotonic() - self._followed >= FOLLOW_SECONDS

    def follow(self, limits: Limits = GLANCE) -> str:
        """Fast-forward the author's branch to the remote's. Returns why it cannot, and what to run.

        It does not wait long for another writer, since that one will do it. `limits` are for what it must fetch.
        """
        if self._follower is None:
            return ""
        with ExitStack() as stack:
            try:
                with self.patience.limited(GLANCE):
                    stack.enter_context(self.writer.held(paced=False))
            except Stalled:
                return ""
            stack.enter_context(self.patience.limited(limits))
            self._followed = time.monotonic()
            return self._mend_with(self._follower) or self._follower.follow(None)
