"""Where a repository's files are. Found without starting git, so that a read from the cache needs no process.

The locks here are the system's `flock`, which is freed when its holder dies. The `filelock` package (4.7) does the same
on Unix, but importing it costs 9 ms, about a tenth of a task command, and taking a lock costs 75 µs instead of 8. It
also waits by trying again every 50 ms, where `RepoPaths.locked` is woken by the system as soon as the lock is free.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2s
from pathlib import Path
from typing import IO, NamedTuple

from covey.errors import BadInput
from covey.store.local_files import LocalFiles

POKE = "poke"


def peek(path: Path | str) -> bytes:
    """The file's content, or nothing if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""


def overwrite(path: Path, data: bytes) -> None:
    """Write over a file in place: emptying or replacing it makes some file systems wait for the disk."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "wb") as file:
        file.write(data)
        file.truncate()


def lstat(path: Path | str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def identity(path: Path | str) -> tuple[int, ...]:
    """A value to compare, which changes whenever the file is written or replaced. Empty if there is no file."""
    found = lstat(path)
    return (found.st_ino, found.st_mtime_ns, found.st_size, found.st_mode) if found else ()


def try_lock(path: Path) -> IO[bytes] | None:
    """The open file, locked until it is closed or this process dies; `None` if another has it."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def digest(*parts: object) -> str:
    return blake2s(repr(parts).encode(errors="replace"), digest_size=8).hexdigest()


class RepoPaths(NamedTuple):
    """One work tree of a repository: the workspace's, or any other."""

    root: Path
    gitdir: Path
    """Holds this work tree's `HEAD` and index."""
    common: Path
    """Holds the objects and refs, which all work trees share."""

    @property
    def state(self) -> Path:
        """Local files that all work trees share. Everything in it can be deleted while covey is not running."""
        return self.common / "covey"

    @property
    def local(self) -> LocalFiles:
        return LocalFiles(self.state)

    def ref_stamp(self, ref: str) -> str:
        """Changes whenever the ref moves, however refs are stored."""
        common = self.common
        return digest(
            ref, peek(f"{common}/{ref}"), identity(f"{common}/packed-refs"), peek(f"{common}/reftable/tables.list")
        )

    @property
    def poke_file(self) -> Path:
        """It is written anew whenever a webhook says that a remote or a forge has news."""
        return self.state / "signals" / POKE

    def gitdirs(self) -> list[Path]:
        linked = self.common / "worktrees"
        return [self.common, *(sorted(linked.iterdir()) if linked.is_dir() else ())]

    def roots(self) -> list[Path]:
        """The top folders of all work trees."""
        links = (peek(gitdir / "gitdir").strip() for gitdir in self.gitdirs())
        return [self.root, self.common.parent, *(Path(os.fsdecode(link)).parent for link in links if link)]

    def has_ref_on_file(self, ref: str) -> bool:
        """Costs no process. Refs in a reftable are not found."""
        return bool(identity(self.common / ref)) or os.fsencode(f" {ref}\n") in peek(self.common / "packed-refs")

    def heads_stamp(self) -> str:
        """Changes whenever a work tree switches its branch."""
        return digest([(peek(f"{gitdir}/HEAD"), peek(f"{gitdir}/reftable/tables.list")) for gitdir in self.gitdirs()])

    @contextmanager
    def locked(self, name: str = "lock") -> Iterator[None]:
        """Wait for one of the clone's locks, by default the writer's. The system frees it if its holder dies."""
        self.state.mkdir(exist_ok=True)
        with open(self.state / name, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def repo_at(root: Path) -> RepoPaths | None:
    gitdir = root / ".git"
    link = peek(gitdir).removeprefix(b"gitdir:").strip()
    if link:
        gitdir = (root / os.fsdecode(link)).resolve()
    if not (gitdir / "HEAD").exists():
        return None
    common = os.fsdecode(peek(gitdir / "commondir").strip())
    return RepoPaths(root, gitdir, (gitdir / common).resolve() if common else gitdir)


def find_repo(start: Path) -> RepoPaths:
    start = start.resolve()
    for folder in (start, *start.parents):
        repo = repo_at(folder)
        if repo:
            return repo
    raise BadInput(
        f"{start} is not in a git repository.", "Run `covey init` to make a workspace, or name one with -C DIR."
    )
