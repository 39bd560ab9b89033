"""A managed role's private work tree, outside the repository, reused from turn to turn."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from covey.protocol.snapshot import Edit, Entry
from covey.store.git import Git, GitFailed, names
from covey.store.objects import GITLINK, Objects, parse_raw
from covey.store.site import Site, digest, overwrite, peek, try_lock
from covey.store.worktree import hashed

_FURNITURE = {"HEAD", "config", "index", "objects", "refs"}
_NOBODY = "".join(f"{who} covey <covey@localhost> 946684800 +0000\n" for who in ("author", "committer"))


def trees_home() -> Path:
    from platformdirs import user_state_path

    return user_state_path("covey") / "trees"


def remove(path: Path) -> None:
    """Delete a folder even if a role made parts of it read-only."""
    if path.is_symlink() or path.is_file():
        return path.unlink()
    for folder, below, _ in os.walk(path):
        for name in below:
            if not os.path.islink(inner := os.path.join(folder, name)):
                os.chmod(inner, 0o700)
    return shutil.rmtree(path, ignore_errors=True)


def _listing(folder: Path) -> set[str]:
    return set(os.listdir(folder)) if folder.is_dir() and not folder.is_symlink() else set()


class PrivateTree:
    """The folders that grow with history are left out, so its cost stays flat.

    covey's git never reads the tree's own `.git`, which is there for the role's `git diff` and `git log`.
    """

    def __init__(self, site: Site, objects: Objects, name: str) -> None:
        self._site, self._objects = site, objects
        home = trees_home() / digest(str(site.common))
        self.path = home / name
        self._index, self._record = home / f"{name}.index", home / f"{name}.start"
        self._git = Git(
            self.path, objects.git.env | {"GIT_WORK_TREE": str(self.path), "GIT_INDEX_FILE": str(self._index)}
        )
        # Settings of the author's checkout that must not apply here.
        overrides = (
            "core.fsmonitor",
            "core.sparseCheckout",
            "core.splitIndex",
            "core.untrackedCache",
            "submodule.recurse",
            "core.safecrlf",
        )
        self._options = [word for name in overrides for word in ("-c", f"{name}=false")]
        self._start = ""
        self._littered = True

    def _run(self, *args: str, stdin: bytes = b"") -> bytes:
        return self._git.run(*self._options, *args, stdin=stdin)

    def reset(self, turn: str, commit: str, hidden: Iterable[str], edits: Iterable[Edit] = ()) -> None:
        """Show `commit` without the `hidden` folders, and with earlier work on top."""
        # Only a tree whose last turn was collected to the end is known to hold nothing but what its index says.
        if peek(self._record) != b"clean" or not self.path.is_dir():
            for stale in (self.path, self._index, Path(f"{self._index}.lock")):
                remove(stale)
            self.path.mkdir(parents=True, exist_ok=True)
        self.rebase(turn, commit, hidden, edits)

    def rebase(self, turn: str, commit: str, hidden: Iterable[str], edits: Iterable[Edit]) -> None:
        """The same for a tree that is in use. Its git-ignored files stay."""
        overwrite(self._record, b"busy")
        self._start = self._objects.edit(self._objects.root(commit), dict.fromkeys(hidden))
        self._show(self._start)
        self._furnish(commit)
        changes = {edit.path: edit.after for edit in edits}
        if changes and (worked := self._objects.edit(self._start, changes)) != self._start:
            self._show(worked)
        overwrite(self._record, f"{turn} {self._start} {commit}".encode())
        self._littered = True

    def _show(self, tree: str) -> None:
        self._run("read-tree", "--reset", "-u", tree)

    def _furnish(self, commit: str) -> None:
        own, common = self.path / ".git", self._site.common
        if _listing(own) != _FURNITURE or _listing(own / "refs") or _listing(own / "objects") != {"info"}:
            remove(own)
            for folder in ("objects/info", "refs"):
                os.makedirs(own / folder)
            wide = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n" * (len(commit) > 40)
            (own / "config").write_text(f"[core]\n{wide}")
            (own / "objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
        head = self._objects.write(
            "commit", f"tree {self._start}\nparent {commit}\n{_NOBODY}\nThe work tree\n".encode()
        )
        overwrite(own / "HEAD", f"{head}\n".encode())
        (own / "index").unlink(missing_ok=True)
        shutil.copy2(self._index, own / "index")
        if shallow := peek(common / "shallow"):
            overwrite(own / "shallow", shallow)

    def _add(self) -> None:
        """A file that git cannot take is passed over; a store that cannot be written is an error."""
        done = self._git.attempt(*self._options, "add", "--all", "--ignore-errors")
        if done.code not in (0, 1) or "failed to insert into database" in done.errors:
            raise GitFailed("add", done.errors)

    def collect(self) -> tuple[list[Edit], list[str]]:
        """What differs from the start, and the git-ignored paths that were made."""
        self._add()
        listing = self._git.start(*self._options, "ls-files", "-z", "--others")
        edits = parse_raw(self._run("diff-index", "--cached", "--raw", "-z", "--no-renames", self._start))
        left = names(listing.communicate()[0])
        self._littered = bool(left) or any(edit.after and edit.after.mode == GITLINK for edit in edits)
        return edits, left

    def stored(self, paths: list[str]) -> dict[str, Entry | None]:
        return hashed(self._git, (path for path in paths if os.access(self.path / path, os.R_OK)))

    def restore(self, edits: Iterable[Edit]) -> None:
        """Undo what the checks wrote, back to the collected work."""
        self._littered = True
        self._add()
        self._show(self._objects.edit(self._start, {edit.path: edit.after for edit in edits}))

    def release(self, *, untouched: bool = False) -> None:
        """The turn's work is safe elsewhere. `untouched` says that nothing has run in the tree."""
        self._littered &= not untouched
        if self._littered:
            self._littered = self._git.attempt(*self._options, "clean", "-ffdxq").code != 0
        overwrite(self._record, b"busy" if self._littered else b"clean")

    def abandoned(self) -> tuple[str, str] | None:
        """The turn and its starting commit, if a dead runner left its work here."""
        match peek(self._record).decode().split():
            case [turn, start, commit] if self.path.is_dir() and self._objects.resolve(start):
                self._start = start
                Path(f"{self._index}.lock").unlink(missing_ok=True)
                return turn, commit
        return None

    def lock(self) -> IO[bytes] | None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return try_lock(Path(f"{self.path}.lock"))

    def exists(self) -> bool:
        return Path(f"{self.path}.lock").exists()
