"""Keeping a repository from filling up with what covey writes. covey's commits never start git's own housekeeping.

`git gc --auto` is not enough. It lets 6,700 loose objects gather, which can be many times the packed history. It also
leaves unreachable objects loose, and stops for a day when there are many, and every turn makes a few.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from covey.protocol.projects.change import PROJECT_CLONES
from covey.store.git import running
from covey.store.git.command import Git
from covey.store.repo_paths import RepoPaths, lstat, repo_at

_LEFTOVER_SECONDS = 3600
_MIB = 2**20
_LEAST_LOOSE_BYTES = 2 * _MIB
_MOST_LOOSE_BYTES = 16 * _MIB
_MOST_PACKS = 20
_COLLECTED = "collected"
_COLLECT_SECONDS = 7 * 86400
_TIMEOUT = 6 * 3600
_SETTINGS = {
    "gc.packRefs": "false",  # packing refs would take the branch's lock away from under a transaction
    "core.filesRefLockTimeout": "2000",  # expiring a reflog needs that lock too
    "pack.threads": "1",
}
_JOIN_PACKS = ("repack", "--quiet", "-d", "-n", "-l", running.DROPS_NOTHING, "--no-write-bitmap-index")
"""Puts the loose objects and the small packs into one pack, and leaves the large packs alone."""


def remove_leftovers(repo: RepoPaths) -> None:
    """Delete temporary files that a crash left."""
    for leftover in repo.state.glob("tmp-*"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_ctime > _LEFTOVER_SECONDS:
                leftover.unlink()


def project_clones(workspace: RepoPaths) -> list[RepoPaths]:
    return list(filter(None, map(repo_at, (workspace.common / PROJECT_CLONES).glob("[!.]*"))))


def needs_packing(repo: RepoPaths) -> bool:
    """Whether there are many packs, or the loose objects take half as much room as the packs. Starts no process."""
    objects = repo.common / "objects"
    packs = [pack for pack in objects.glob("pack/*.pack") if not pack.with_suffix(".keep").exists()]
    if len(packs) > _MOST_PACKS:
        return True
    packed = sum(map(_size_on_disk, packs))
    room = min(max(packed // 2, _LEAST_LOOSE_BYTES), _MOST_LOOSE_BYTES)
    for folder in objects.glob("[0-9a-f][0-9a-f]"):
        with suppress(FileNotFoundError):
            # A large file gains little in a pack, so it is no reason to read it again.
            room -= sum(min(_size_on_disk(f"{folder}/{name}"), _MIB // 2) for name in os.listdir(folder))
        if room < 0:
            return True
    return False


def _size_on_disk(path: Path | str) -> int:
    found = lstat(path)
    return max(found.st_size, 4096) if found else 0


def pack(repo: RepoPaths, now: float) -> bool:
    """Returns whether it did. Only the weekly `git gc` deletes objects, and by the user's own settings for that."""
    git = Git.at(repo).configured(_SETTINGS)
    if _is_switched_off(git) or running.working_in(running.commands("repack", "prune"), repo.roots()):
        return False
    if not (repo.common / "gc.pid").exists():
        command = ("gc", "--quiet", "--cruft") if _take_weekly_collection(repo, now) else _JOIN_PACKS
        if git.attempt(*command, timeout=_TIMEOUT).code == 0:
            return True
    # git knows whether that other gc still runs, and how to pack what cannot be joined, such as a partial clone.
    git.attempt("gc", "--auto", "--quiet", "--cruft", timeout=_TIMEOUT)
    return False


def pack_refs(clone: RepoPaths) -> None:
    """A project's clone has a ref for each change. No fetch may run meanwhile: it removes the locks on refs."""
    with clone.locked("fetch-lock"):
        Git.at(clone).attempt("pack-refs", "--all")


def join_packs_of_copy(git: Git, objects: Path) -> None:
    """For a copy of a history, which gets one more pack with each update."""
    if len(list(objects.glob("pack/*.pack"))) > _MOST_PACKS:
        git.run(*_JOIN_PACKS)


def _is_switched_off(git: Git) -> bool:
    limit = git.line("config", "--type=int", "--default=1", "gc.auto")
    return int(limit) <= 0 or git.line("config", "--type=bool", "--default=true", "maintenance.auto") == "false"


def _take_weekly_collection(repo: RepoPaths, now: float) -> bool:
    """Whether it is due. The first week begins with the first call."""
    last = repo.local.load(_COLLECTED)
    is_known = isinstance(last, int | float) and last <= now
    if is_known and now - last < _COLLECT_SECONDS:
        return False
    repo.local.save(_COLLECTED, now)
    return is_known
