"""Reading and writing git's objects through processes that stay."""

import os
import re
import threading
import time
import weakref
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from covey.errors import Pruned
from covey.protocol.snapshot import FOLDER, Edit, TreeEntry
from covey.store.git.command import Git, GitFailed, Pipe, names
from covey.store.repo_paths import identity, overwrite

GITLINK = "160000"
_CACHED = 64
_SMALL_BYTES = 16 * 1024
_BULK = 64
_LOCK_SECONDS = 60


def parse_row(row: bytes) -> tuple[bytes, TreeEntry]:
    """The name and the entry in one row of a tree."""
    head, _, oid = row.partition(b"\0")
    mode, _, name = head.partition(b" ")
    return name, TreeEntry(mode.decode().lstrip("0"), oid.hex())


class Tree(NamedTuple):
    """Entries in git's order, where a folder's name sorts with a slash after it."""

    keys: list[bytes]
    rows: list[bytes]

    def at(self, name: bytes) -> int | None:
        for key in (name, name + b"/"):
            if (index := bisect_left(self.keys, key)) < len(self.keys) and self.keys[index] == key:
                return index
        return None

    def entry(self, name: bytes) -> TreeEntry | None:
        if (index := self.at(name)) is None:
            return None
        return parse_row(self.rows[index])[1]


def parse_raw(data: bytes) -> list[Edit]:
    """The output of a git diff command with `--raw -z`."""
    fields, edits = names(data), []
    for head, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = head[1:].split(" ")
        before, after = (
            TreeEntry(mode, oid) if int(mode) else None for mode, oid in ((old_mode, old), (new_mode, new))
        )
        edits.append(Edit(path, before, after))
    return edits


class _Slate:
    """One file, written again and again, through which data reaches `hash-object`."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"tmp-{os.urandom(6).hex()}"
        weakref.finalize(self, self._path.unlink, missing_ok=True)

    def holding(self, data: bytes) -> bytes:
        """The file's name."""
        try:
            overwrite(self._path, data)
        except FileNotFoundError:
            self._path.parent.mkdir(exist_ok=True)
            overwrite(self._path, data)
        return os.fsencode(self._path)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)


class Objects:
    def __init__(self, git: Git, scratch: Path) -> None:
        """`scratch` is covey's folder in the repository's git directory."""
        self.git, self._scratch = git, scratch
        self.folder = scratch.parent / "objects"
        self._packs: set[str] = set()
        self._lock = threading.RLock()
        self._reader = Pipe(git, "cat-file", "--batch-command")
        self._writers = {
            kind: Pipe(git, "hash-object", "-w", "-t", kind, "--no-filters", "--stdin-paths")
            for kind in ("blob", "tree", "commit")
        }
        self._refs = Pipe(git.configured({"core.filesRefLockTimeout": "2000"}), "update-ref", "--stdin")
        self._trees: dict[str, Tree] = {}
        self._recent: dict[str, bytes] = {}
        self._slate = _Slate(scratch)

    def close(self) -> None:
        for pipe in (self._reader, self._refs, *self._writers.values()):
            pipe.close()
        self._slate.close()

    def _notice_repack(self) -> None:
        """A git that has a deleted pack open still finds its objects, and so would not write them again."""
        packs: set[str] = set()
        with suppress(FileNotFoundError):
            packs = {name for name in os.listdir(self.folder / "pack") if name.endswith(".pack")}
        if self._packs - packs:
            for pipe in (self._reader, self._refs, *self._writers.values()):
                pipe.close()
        self._packs = packs

    def has(self, oid: str) -> bool:
        """Whether the object is on the disk now, whatever is cached."""
        return os.path.exists(f"{self.folder}/{oid[:2]}/{oid[2:]}") or self.resolve(oid) is not None

    def size(self, oid: str) -> int:
        with self._lock:
            last = self._reader.ask(f"info {oid}\n".encode()).split()[-1]
        return int(last) if last.isdigit() else 0

    def resolve(self, name: str) -> str | None:
        with self._lock:
            self._notice_repack()
            found = self._reader.ask(os.fsencode(f"info {name}\n")).split()
        return found[0].decode() if found[-1].isdigit() else None

    def set_ref(self, ref: str, oid: str | None) -> None:
        """Move or delete one of covey's private refs."""
        with self._lock:
            self.clear_leftover(ref)
            self._refs.ask(b"start\n")
            self._refs.ask(os.fsencode(f"update {ref} {oid}\ncommit\n" if oid else f"delete {ref}\ncommit\n"))

    def clear_leftover(self, ref: str) -> None:
        """A private ref is moved in an instant: an old lock on one is from a git that was killed."""
        lock = self.folder.parent / f"{ref}.lock"
        found = identity(lock)
        if found and time.time() - found[1] / 1e9 > _LOCK_SECONDS:
            lock.unlink(missing_ok=True)

    def read(self, oid: str) -> bytes | None:
        with self._lock:
            if (data := self._recent.get(oid)) is not None:
                return data
            found = self._reader.ask(f"contents {oid}\n".encode()).split()
            return (
                self._note(found[0].decode(), self._reader.take(int(found[-1]) + 1)[:-1])
                if found[-1].isdigit()
                else None
            )

    def _note(self, oid: str, data: bytes) -> bytes:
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
        for start in range(0, len(oids), 5000):
            data, at = (
                self.git.run("cat-file", "--batch", "--buffer", stdin="\n".join(oids[start : start + 5000]).encode()),
                0,
            )
            while at < len(data):
                end = data.index(b"\n", at)
                size = data[at:end].split()[-1]
                at = end + 1 + (int(size) + 1 if size.isdigit() else 0)
                yield data[end + 1 : max(end + 1, at - 1)]

    def write(self, kind: str, data: bytes) -> str:
        with self._lock:
            self._notice_repack()
            request = self._slate.holding(data) + b"\n"
            try:
                oid = self._writers[kind].ask(request).decode()
            except GitFailed:  # `git prune` also deletes the file that git is writing, and its empty folder
                oid = self._writers[kind].ask(request).decode()
            self._note(oid, data)
        return oid

    def root(self, commit: str) -> str:
        return (self.read(commit) or b"").partition(b"\n")[0].removeprefix(b"tree ").decode()

    def _remember(self, oid: str, tree: Tree) -> Tree:
        with self._lock:
            self._trees[oid] = self._trees.pop(oid, tree)
            if len(self._trees) > _CACHED:
                del self._trees[next(iter(self._trees))]
        return tree

    def tree(self, oid: str) -> Tree:
        if tree := self._trees.get(oid):
            return self._remember(oid, tree)
        if (data := self.read(oid)) is None:
            raise Pruned(oid)
        found = re.findall(rb"(?s)((\d+) ([^\0]+)\0.{%d})" % (len(oid) // 2), data)
        keys = [name + b"/" if mode.lstrip(b"0") == b"40000" else name for _, mode, name in found]
        return self._remember(oid, Tree(keys, [row for row, _, _ in found]))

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
            (below.setdefault(name, {}) if slash else direct)[rest or name] = entry
        for name, inner in below.items():
            was = old.entry(name)
            folder = was.oid if was and was.mode == FOLDER else None
            if edited := self._edit(folder, inner):
                direct[name] = TreeEntry(FOLDER, edited)
            elif folder:
                direct.setdefault(name, None)
        tree = Tree(list(old.keys), list(old.rows))
        for name, entry in direct.items():
            if (index := tree.at(name)) is not None:
                del tree.keys[index], tree.rows[index]
            if entry:
                index = bisect_left(tree.keys, key := name + b"/" * (entry.mode == FOLDER))
                tree.keys.insert(index, key)
                tree.rows.insert(index, b"%s %s\0%s" % (entry.mode.encode(), name, bytes.fromhex(entry.oid)))
        if not tree.rows:
            return None
        self._remember(written := self.write("tree", b"".join(tree.rows)), tree)
        return written

    def diff(self, old: str, new: str, *paths: str) -> list[Edit]:
        return parse_raw(self.git.run("diff-tree", "-r", "-z", "--raw", "--no-renames", old, new, "--", *paths))

    def merge(self, base: bytes, ours: bytes, theirs: bytes, *options: str) -> tuple[bytes, bool]:
        """A three-way merge of one file, and whether it is free of conflicts."""
        import tempfile

        with tempfile.TemporaryDirectory(dir=self._scratch, prefix="tmp-") as folder:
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
        return {
            (variable := f"GIT_{who}_{what.upper()}"): re.sub(
                "[<>\n]", "", os.environ.get(variable) or self._settings.get(f"user.{what}") or default
            )
            for who in ("AUTHOR", "COMMITTER")
            for what, default in fallback.items()
        }

    def commit(self, tree: str, parent: str, message: str, now: datetime, *, signed: bool = True) -> str:
        who, when, text = (
            self.identity(),
            f"{int(now.timestamp())} {now.astimezone():%z}",
            message.encode(errors="replace"),
        )
        if signed and self._settings.get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1"):
            git = self.git.using(**who, GIT_AUTHOR_DATE=when, GIT_COMMITTER_DATE=when)
            return git.line("commit-tree", "-S", "-p", parent, tree, stdin=text)
        people = "".join(
            f"{role.lower()} {who[f'GIT_{role}_NAME']} <{who[f'GIT_{role}_EMAIL']}> {when}\n"
            for role in ("AUTHOR", "COMMITTER")
        )
        return self.write("commit", os.fsencode(f"tree {tree}\nparent {parent}\n{people}\n") + text)
