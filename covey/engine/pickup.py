"""Committing the author's saved edits of the protocol's files."""

import os
import re
import time
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from covey.engine.typist import QUIET_SECONDS, Typist
from covey.errors import BadFile, BadInput, Busy
from covey.protocol import layout
from covey.protocol.layout import AUTHOR, CONFIG, INBOX, ROLES, STATE
from covey.protocol.snapshot import PLAIN, Draft, Entry
from covey.protocol.task import Task
from covey.protocol.text import MAX_FILE_BYTES
from covey.protocol.turn import open_turns
from covey.store import buffers, worktree
from covey.store.git import Git
from covey.store.site import digest, identity

if TYPE_CHECKING:
    from covey.engine.workspace import Workspace
    from covey.protocol.edits import Saved

MANY_TASKS = 20_000
EVERYTHING = (*layout.FILES, *layout.FOLDERS)
_LITTER = re.compile(r"(?:^|/)(?:[.#][^/]*|\d+|[^/]*(?:~|\.(?:tmp|swp|bak|orig|rej|pyc)))$")


def _is_candidate(path: str) -> bool:
    if not layout.is_protocol(path) or _LITTER.search(path) or layout.inside(path, layout.LEDGER):
        return False
    return path == CONFIG or path.lower().endswith(".md") or layout.inside(path, layout.CHECKS)


def _order(path: str) -> tuple[int, str]:
    """Settings first, since the others are read by them; the inbox last."""
    return {CONFIG: 0, ROLES: 1, STATE: 3, INBOX: 4}.get(path.partition("/")[0], 2), path


class Pickup:
    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._store = workspace, workspace.store
        self._typist = Typist(workspace.site)
        self.left_alone: dict[str, str] = {}
        """Saved edits that were not committed, each with its reason."""
        self._looked: dict[str, tuple[int, ...]] = {}
        self._deferred: dict[str, str] = {}
        """Edits that wait for the shared state to change, each with its stamp when they were put off."""

    def touched(self, paths: Collection[str]) -> set[str]:
        """Those of the paths whose files changed since they were last looked at. Costs no process."""
        if (site := self._store.checkout.site()) is None:
            return set()
        known = (self._looked, self._store.checkout.written)
        due = {path for path, stamp in list(self._deferred.items()) if stamp != self._store.stamp()}
        return due | {p for p in paths if identity(f"{site.root}/{p}") not in (seen.get(p) for seen in known)}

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
        site = self._store.checkout.site()
        if not site or not (found := identity(site.root / path)):
            return 0.0
        pause = self._typist.pause(site.root / path) if path == INBOX else QUIET_SECONDS
        age = time.time() - found[1] / 1e9
        return max(0.0, pause - age) if age > -1 else 0.0

    def take(self, paths: Collection[str] = EVERYTHING, *, patient: bool = False, forced: bool = False) -> set[str]:
        """Returns the paths to ask about again: if `patient`, those that are still being written."""
        with self._store.writing():
            site = self._store.checkout.site()
            if site is None or self._store.checkout.unfinished():
                self._deferred.clear()  # the next scan finds them again
                return set()
            self._store.mend()
            looked = {path: identity(site.root / path) for path in (*layout.FILES, *paths) if path in paths}
            dirty = [found for found in worktree.status(Git.at(site), paths) if _is_candidate(found.path)]
            for path in list(self.left_alone):
                if path in paths or any(layout.inside(path, folder) for folder in paths):
                    del self.left_alone[path]
                    self._deferred.pop(path, None)
            later = {found.path for found in dirty if patient and self.restless(found.path)}
            if ready := [found for found in dirty if found.path not in later]:
                self._commit(Git.at(site), ready, forced)
            self._looked |= {path: seen for path, seen in looked.items() if path in layout.FILES and path not in later}
            return later

    def _commit(self, git: Git, dirty: list[worktree.Dirty], forced: bool) -> None:
        from covey.protocol.edits import Saved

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
            elif (identity(git.folder / found.path) or (0, 0, 0))[2] > MAX_FILE_BYTES:
                self.left_alone[found.path] = f"{found.path} is larger than {MAX_FILE_BYTES >> 20} MiB. Shorten it."
            else:
                usable.append(found)
        read, adopted = self._store.objects.read, self._store.adopted()
        entries = worktree.hashed(git, (found.path for found in usable))
        saves = []
        for found in sorted(usable, key=lambda found: _order(found.path)):
            entry, base = entries[found.path], adopted.get(found.path, found.head)
            if entry and entry != base and entry.mode != worktree.LINK:
                if not layout.inside(found.path, layout.CHECKS):
                    entry = Entry(found.mode or PLAIN, entry.oid)
                held = {INBOX: buffers.replaced, STATE: buffers.last_saved}.get(found.path)
                earlier = held(self._store, git, found.path) if held else []
                saves.append(Saved(found.path, entry, read(entry.oid) or b"", base and read(base.oid), earlier))
        adopt: dict[str, Entry | None] = {}
        if saves:
            self._workspace.transact(lambda draft: self._take_all(draft, saves, adopt, git), adopt=adopt, patience=2)
        for path in (INBOX, STATE):
            if entry := adopt.get(path):
                buffers.remember(self._store, git, path, entry.oid)

    def _take_all(self, draft: Draft, saves: "list[Saved]", adopt: dict[str, Entry | None], git: Git) -> None:
        from covey.checks.changes import Change
        from covey.checks.guard import SECRETS, Guard
        from covey.protocol import edits
        from covey.protocol.settings.config import FORMAT, Config

        def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
            merged, clean = self._store.objects.merge(base, ours, theirs)
            return merged if clean else None

        try:
            guard = self._workspace.guard(draft.team)
        except BadInput:
            guard = Guard(Config(format=FORMAT), (), os.environ, git.folder)
        adopt.clear()
        origin = f"{self._workspace.clone}{digest(str(git.folder))[:4]}"
        for saved in saves:
            try:
                for finding in guard.in_changes([Change(saved.path, saved.entry.mode, saved.base, saved.data)]):
                    if finding.check == SECRETS:
                        raise BadInput(finding.text)
                edits.take(draft, saved, origin, merge)
                adopt[saved.path] = saved.entry
            except BadInput as error:
                named = (
                    str(error) if isinstance(error, BadFile) or saved.path in str(error) else f"{saved.path}: {error}"
                )
                self.left_alone[saved.path] = f"Not committed: {guard.redact(named)}"
        draft.set_aside()
        if adopt:
            draft.describe(AUTHOR, ", ".join(adopt))
