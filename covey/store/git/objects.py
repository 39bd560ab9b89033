"""Reading and writing git's objects through git processes that keep running."""

import os
import re
import threading
import time
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from covey.errors import Pruned
from covey.protocol.snapshot import FOLDER, Edit, TreeEntry
from covey.store.git.command import Git, GitFailed, Pipe, names
from covey.store.git.trees import Tree, parse_tree
from covey.store.repo_paths import RepoPaths, identity, lstat, overwrite

GITLINK = "160000"
_CACHED = 64
_SMALL_BYTES = 16 * 1024
_BULK = 64
_BATCH = 5000
_LOCK_SECONDS = 60
_USES = 10_000
"""A git that stays never frees what it has read, so it is replaced after this many requests."""


def parse_raw(data: bytes) -> list[Edit]:
    """The output of a git diff command with `--raw -z`."""
    fields = names(data)
    edits = []
    for head, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = head[1:].split(" ")
        before, after = (
            TreeEntry(mode, oid) if int(mode) else None for mode, oid in ((old_mode, old), (new_mode, new))
        )
        edits.append(Edit(path, before, after))
    return edits


class _Header(NamedTuple):
    oid: str
    size: int


def _parse_header(line: bytes) -> _Header | None:
    """`cat-file` answers `OID KIND SIZE`, or the name with a word such as `missing`."""
    oid, _, rest = line.partition(b" ")
    _, _, size = rest.rpartition(b" ")
    return _Header(oid.decode(), int(size)) if size.isdigit() else None


class _InputFile:
    """One file, written again and again, through which data reaches `hash-object`."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"tmp-{os.urandom(6).hex()}"
        weakref.finalize(self, self._path.unlink, missing_ok=True)

    def holding(self, data: bytes) -> bytes:
        """Write `data`, and return the file's name."""
        try:
            overwrite(self._path, data)
        except FileNotFoundError:
            self._path.parent.mkdir(exist_ok=True)
            overwrite(self._path, data)
        return os.fsencode(self._path)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)


class Objects:
    """The objects and private refs of one repository, which need not be a workspace."""

    def __init__(self, repo: RepoPaths) -> None:
        git = Git.at(repo)
        self.git = git
        self.repo = repo
        self.folder = repo.common / "objects"
        self._packs: set[str] = set()
        self._uses = 0
        self._packed_refs = identity(self.repo.common / "packed-refs")
        self._lock = threading.RLock()
        self._reader = Pipe(git, "cat-file", "--batch-command")
        self._writers = {
            kind: Pipe(git, "hash-object", "-w", "-t", kind, "--no-filters", "--stdin-paths")
            for kind in ("blob", "tree", "commit")
        }
        self._refs = Pipe(git.configured({"core.filesRefLockTimeout": "2000"}), "update-ref", "--stdin")
        self._trees: dict[str, Tree] = {}
        self._recent: dict[str, bytes] = {}
        self._input_file = _InputFile(repo.state)

    def close(self) -> None:
        for pipe in (self._reader, self._refs, *self._writers.values()):
            pipe.close()
        self._input_file.close()

    def _notice_repack(self) -> None:
        """A git that has a deleted pack open still finds its objects, and so would not write them again.

        It may also keep old refs: it tells one `packed-refs` from the next only by inode, size and the second.
        """
        packed_refs = identity(self.repo.common / "packed-refs")
        packs: set[str] = set()
        with suppress(FileNotFoundError):
            packs = {name for name in os.listdir(f"{self.folder}/pack") if name.endswith(".pack")}
        self._uses += 1
        if self._packs - packs or packed_refs != self._packed_refs or self._uses > _USES:
            self._uses = 0
            for pipe in (self._reader, self._refs, *self._writers.values()):
                pipe.close()
        self._packs = packs
        self._packed_refs = packed_refs

    def has(self, oid: str) -> bool:
        """Whether the object is on the disk now, whatever is cached."""
        return os.path.exists(f"{self.folder}/{oid[:2]}/{oid[2:]}") or self.resolve(oid) is not None

    def size(self, oid: str) -> int:
        with self._lock:
            header = _parse_header(self._reader.ask(f"info {oid}\n".encode()))
        return header.size if header else 0

    def resolve(self, name: str) -> str | None:
        with self._lock:
            self._notice_repack()
            header = _parse_header(self._reader.ask(os.fsencode(f"info {name}\n")))
        return header.oid if header else None

    def set_ref(self, ref: str, oid: str | None) -> None:
        """Move or delete one of covey's private refs."""
        with self._lock:
            self.clear_leftover(ref)
            self._refs.ask(b"start\n")
            self._refs.ask(os.fsencode(f"update {ref} {oid}\ncommit\n" if oid else f"delete {ref}\ncommit\n"))

    def clear_leftover(self, ref: str) -> None:
        """A private ref is moved in an instant: an old lock on one is from a git that was killed."""
        lock = self.repo.common / f"{ref}.lock"
        found = lstat(lock)
        if found and time.time() - found.st_mtime > _LOCK_SECONDS:
            lock.unlink(missing_ok=True)

    def read(self, oid: str) -> bytes | None:
        with self._lock:
            data = self._recent.get(oid)
            if data is not None:
                return data
            header = _parse_header(self._reader.ask(f"contents {oid}\n".encode()))
            if header is None:
                return None
            return self._remember_content(header.oid, self._reader.take(header.size + 1).removesuffix(b"\n"))

    def _remember_content(self, oid: str, data: bytes) -> bytes:
        """What was just written or read is mostly what is asked for next."""
        if len(data) <= _SMALL_BYTES:
            self._recent[oid] = data
            if len(self._recent) > _CACHED:
                del self._recent[next(iter(self._recent))]
        return data

    def read_all(self, oids: Sequence[str]) -> Iterator[bytes]:
        if len(oids) < _BULK:
            yield from (self.read(oid) or b"" for oid in oids)
            return
        for start in range(0, len(oids), _BATCH):
            asked = "\n".join(oids[start : start + _BATCH]).encode()
            answers = BytesIO(self.git.run("cat-file", "--batch", "--buffer", stdin=asked))
            while line := answers.readline():
                header = _parse_header(line.removesuffix(b"\n"))
                yield answers.read(header.size + 1).removesuffix(b"\n") if header else b""

    def write(self, kind: str, data: bytes) -> str:
        with self._lock:
            self._notice_repack()
            request = self._input_file.holding(data) + b"\n"
            try:
                oid = self._writers[kind].ask(request).decode()
            except GitFailed:  # `git prune` also deletes the file that git is writing, and its empty folder
                oid = self._writers[kind].ask(request).decode()
            self._remember_content(oid, data)
        return oid

    def root(self, commit: str) -> str:
        """The commit's tree."""
        first_line, _, _ = (self.read(commit) or b"").partition(b"\n")
        return first_line.removeprefix(b"tree ").decode()

    def _remember_tree(self, oid: str, tree: Tree) -> Tree:
        with self._lock:
            self._trees[oid] = self._trees.pop(oid, tree)
            if len(self._trees) > _CACHED:
                del self._trees[next(iter(self._trees))]
        return tree

    def tree(self, oid: str) -> Tree:
        tree = self._trees.get(oid)
        if tree:
            return self._remember_tree(oid, tree)
        data = self.read(oid)
        if data is None:
            raise Pruned(oid)
        return self._remember_tree(oid, parse_tree(data, oid_bytes=len(oid) // 2))

    def entry(self, root: str, path: str) -> TreeEntry | None:
        entry: TreeEntry | None = TreeEntry(FOLDER, root)
        for name in os.fsencode(path).split(b"/"):
            entry = self.tree(entry.oid).entry(name) if entry and entry.mode == FOLDER else None
        return entry

    def edit(self, root: str, changes: Mapping[str, TreeEntry | None]) -> str:
        """The tree with those paths replaced. Only the folders above them are written."""
        edited = self._edit(root, {os.fsencode(path): entry for path, entry in changes.items()})
        return edited or self.write("tree", b"")

    def _edit(self, oid: str | None, changes: dict[bytes, TreeEntry | None]) -> str | None:
        old = self.tree(oid) if oid else Tree([], [])
        direct: dict[bytes, TreeEntry | None] = {}
        below: dict[bytes, dict[bytes, TreeEntry | None]] = {}
        for path, entry in changes.items():
            name, slash, rest = path.partition(b"/")
            if slash:
                below.setdefault(name, {})[rest] = entry
            else:
                direct[name] = entry
        for name, inner in below.items():
            was = old.entry(name)
            folder = was.oid if was and was.mode == FOLDER else None
            edited = self._edit(folder, inner)
            if edited:
                direct[name] = TreeEntry(FOLDER, edited)
            elif folder:
                direct.setdefault(name, None)
        tree = old.replaced(direct)
        if not tree.rows:
            return None
        written = self.write("tree", b"".join(tree.rows))
        self._remember_tree(written, tree)
        return written

    def diff(self, old: str, new: str, *paths: str) -> list[Edit]:
        return parse_raw(self.git.run("diff-tree", "-r", "-z", "--raw", "--no-renames", old, new, "--", *paths))

    def merge(self, base: bytes, ours: bytes, theirs: bytes, *options: str) -> tuple[bytes, bool]:
        """A three-way merge of one file, and whether it is free of conflicts."""
        import tempfile

        self.repo.state.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.repo.state, prefix="tmp-") as folder:
            files = [Path(folder, name) for name in ("ours", "base", "theirs")]
            for file, data in zip(files, (ours, base, theirs), strict=True):
                file.write_bytes(data)
            labels = ("-L", "your change", "-L", "before", "-L", "changed meanwhile")
            done = self.git.attempt("merge-file", "-p", *options, *labels, *map(str, files))
        return (done.out if 0 <= done.code < 128 else theirs), done.code == 0

    @cached_property
    def _settings(self) -> dict[str, str]:
        found = self.git.attempt("config", "-z", "--get-regexp", r"^(user\.(name|email)|commit\.gpgsign)$").out
        return {
            key: value if given else "true" for key, given, value in (item.partition("\n") for item in names(found))
        }

    def identity(self) -> dict[str, str]:
        """The user's git identity as variables, with covey's own where none is set."""
        fallback = {"name": "covey", "email": "covey@localhost"}
        variables = {}
        for who in ("AUTHOR", "COMMITTER"):
            for what, default in fallback.items():
                variable = f"GIT_{who}_{what.upper()}"
                value = os.environ.get(variable) or self._settings.get(f"user.{what}") or default
                variables[variable] = re.sub("[<>\n]", "", value)
        return variables

    def commit(
        self, tree: str, parent: str, message: str, now: datetime, *, signed: bool = True, merged: Sequence[str] = ()
    ) -> str:
        """`merged` has the other parents of a merge."""
        parents = [parent, *merged]
        who = self.identity()
        when = f"{int(now.timestamp())} {now.astimezone():%z}"
        text = message.encode(errors="replace")
        if signed and self._settings.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1"):
            git = self.git.using(**who, GIT_AUTHOR_DATE=when, GIT_COMMITTER_DATE=when)
            return git.line("commit-tree", "-S", *(word for each in parents for word in ("-p", each)), tree, stdin=text)
        people = "".join(
            f"{role.lower()} {who[f'GIT_{role}_NAME']} <{who[f'GIT_{role}_EMAIL']}> {when}\n"
            for role in ("AUTHOR", "COMMITTER")
        )
        ancestry = "".join(f"parent {each}\n" for each in parents)
        return self.write("commit", os.fsencode(f"tree {tree}\n{ancestry}{people}\n") + text)
