"""git's own locks on the index and on a branch, taken the way git takes them."""

import mmap
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from covey.errors import Busy
from covey.store.git.command import Git, GitFailed, Pipe
from covey.store.git.objects import Objects
from covey.store.repo_paths import RepoPaths, identity, lstat, peek

_OURS = b"covey\n"
_WAIT_SECONDS = 2.0
_MOVES = 200
"""A git that stays never frees what it has read, so it is replaced after this many moves."""


class BranchMoved(Exception):
    """The branch is no longer where the move began."""


class BranchLock:
    def __init__(self, repo: RepoPaths, objects: Objects, ref: str) -> None:
        self._repo = repo
        self._objects = objects
        self._ref = ref
        self._pipe = Pipe(objects.git, "update-ref", "-m", "covey", "--stdin")
        self._packed_refs = identity(repo.common / "packed-refs")
        self._moves = 0

    def close(self) -> None:
        self._pipe.close()

    @contextmanager
    def moving(self, old: str, new: str) -> Iterator[None]:
        """Hold the branch at `old`, and move it to `new` if the block succeeds."""
        packed_refs = identity(self._repo.common / "packed-refs")
        self._moves += 1
        # A git that stays can overlook a second rewrite of that file within one second.
        if packed_refs != self._packed_refs or self._moves % _MOVES == 0:
            self._pipe.close()
            self._packed_refs = packed_refs
        self._pipe.ask(b"start\n")
        try:
            self._pipe.ask(os.fsencode(f"update {self._ref} {new} {old}\nprepare\n"))
        except GitFailed as error:
            if "but expected" in error.message or self._objects.resolve(self._ref) != old:
                raise BranchMoved from None
            taken = "File exists" in error.message or "cannot lock references" in error.message
            raise (Busy(error.message) if taken else error) from None
        try:
            yield
        except BaseException:
            self._pipe.close()  # which aborts
            raise
        self._pipe.ask(b"commit\n")

    def clear_leftover(self, new: str) -> None:
        """Remove the locks of a git that went down with covey while it moved the branch to `new`."""
        lock = self._repo.common / f"{self._ref}.lock"
        if peek(lock).strip() == new.encode() and not _wait_until_gone(lock):
            head = self._repo.gitdir / "HEAD.lock"  # git takes it together with the checked-out branch's
            found = lstat(head)
            if found and found.st_size == 0 and abs(found.st_mtime - lock.lstat().st_mtime) < 1:
                head.unlink()
            lock.unlink()


def _wait_until_gone(lock: Path) -> bool:
    """Wait for a lock to vanish, unless it has been there for long."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while found := lstat(lock):
        if time.monotonic() > deadline or time.time() - found.st_mtime > _WAIT_SECONDS:
            return False
        time.sleep(0.002)
    return True


def clear_leftover_index_lock(repo: RepoPaths) -> None:
    """The caller holds the clone's writer lock, so a lock with covey's mark is that of a covey that died."""
    lock = repo.gitdir / "index.lock"
    if peek(lock) == _OURS:
        lock.unlink(missing_ok=True)


def _take_index_lock(repo: RepoPaths) -> None:
    lock = repo.gitdir / "index.lock"
    mark = repo.state / "index-lock"
    if peek(mark) != _OURS:
        mark.write_bytes(_OURS)
    while True:
        with suppress(FileExistsError):
            try:
                return os.link(mark, lock)  # with its content in one move, so it is never mistaken for git's
            except FileExistsError:
                raise
            except OSError:  # a file system without hard links
                with open(lock, "xb") as file:
                    file.write(_OURS)
                return None
        clear_leftover_index_lock(repo)
        if not _wait_until_gone(lock):
            raise Busy(f"Waiting for {lock}.", "If no git command is running, delete that file.")


def _names_tree(index: Path, tree: str) -> bool:
    """An index with nothing staged names the branch's tree as its own, near its end. It may have many megabytes."""
    try:
        with index.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.rfind(bytes.fromhex(tree)) >= 0
    except (OSError, ValueError):  # it is missing or empty
        return False


@contextmanager
def index_lock(repo: RepoPaths, tree: str) -> Iterator[Git]:
    """Yields git on a copy of the index, which `install` puts in its place. `tree` is the branch's at the end."""
    copy = repo.state / f"tmp-index-{os.urandom(4).hex()}"
    _take_index_lock(repo)
    try:
        if not (repo.gitdir / "index").exists():
            raise Busy(
                f"git's index is missing from {repo.gitdir}.", "`git reset` makes it again, and changes no file."
            )
        shutil.copy2(repo.gitdir / "index", copy)
        yield Git.at(repo).using(GIT_INDEX_FILE=str(copy))
        if not _names_tree(repo.gitdir / "index", tree):
            from covey.store.checkout.commit_race import outwait

            outwait(repo.root, _WAIT_SECONDS)
    finally:
        (repo.gitdir / "index.lock").unlink(missing_ok=True)
        copy.unlink(missing_ok=True)


def install(repo: RepoPaths, git: Git) -> None:
    os.replace(git.env["GIT_INDEX_FILE"], repo.gitdir / "index")
