"""The history that a role's shell may read: the shared branch, without bookkeeping, secrets or private files.

The workspace's own objects include kept work, stashes and other branches, so a sandbox never gets them. It gets this
copy, which holds only what its commits lead to. Each update adds the commits since the last one. It can be deleted.
"""

import fcntl
import os
import re
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from covey.protocol.layout import AUTHOR, HISTORY, INBOX, STATE
from covey.protocol.team.team import subject_tag
from covey.store import housekeeping
from covey.store.git import ignoring
from covey.store.git.command import Git, Pipe, names
from covey.store.git.history import TRAILER
from covey.store.git.objects import Objects
from covey.store.git.trees import parse_tree
from covey.store.repo_paths import digest
from covey.store.turns import inventory, role_git, screened_trees
from covey.store.turns.loose_objects import LooseObjects
from covey.store.turns.removing import remove
from covey.store.turns.screened_trees import ScreenedTrees

LEFT_OUT = (*HISTORY, STATE, INBOX)
"""A role can read the last two, but their earlier versions tell of other work."""
DEPTH = 2000
"""The commits that a new copy starts with. Every version in them has to be searched for secrets."""
_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS copied (original TEXT PRIMARY KEY, oid TEXT, files TEXT, hidden TEXT);
    CREATE TABLE IF NOT EXISTS deleted (path BLOB PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS hiding (digest TEXT);
"""


class Masking(NamedTuple):
    mask: Callable[[str], str]
    """Gives a text without its secrets."""
    fingerprint: str
    """It changes when `mask` comes to hide something else."""


class _Original(NamedTuple):
    oid: str
    root: str
    parents: list[str]


class _Copied(NamedTuple):
    oid: str
    """The commit in the copy. For a commit that was dropped, it is that of its parent."""
    files: str
    """A digest of the files that the copy shows."""
    hidden: str
    """A digest of the `HISTORY` folders, or nothing if there are none."""


class HistoryCopy:
    def __init__(self, folder: Path, objects: Objects, tags: Mapping[str, str], masking: Masking) -> None:
        """`tags` has the role for each folded tag, by which the commits that roles make themselves are known."""
        self._tags = tags
        self._masking = masking
        self._source = objects
        self._folder = folder
        self.objects = self._folder / "objects"
        """The only part that a sandbox needs."""

    def update(self, commit: str) -> str:
        """Copy the history up to a commit of the shared branch. Returns the commit that stands for it."""
        self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(f"{self._folder}.lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            head = self._extend(commit) if inventory.is_whole(self._folder) else None
            if head is None:
                self._start_afresh(commit)
                head = self._extend(commit)
            inventory.record(self._folder)
        assert head
        return head

    def tags(self) -> bytes:
        """Lines for `packed-refs`, with the tags of the commits that have been copied."""
        listed = self._source.git.line("for-each-ref", "--format=%(refname) %(objectname) %(*objectname)", "refs/tags")
        with closing(sqlite3.connect(self._folder / "copied.sqlite")) as database:
            found = [(name, _look_up(database, oids[-1])) for name, *oids in map(str.split, listed.splitlines())]
        return os.fsencode("".join(f"{copied.oid} {name}\n" for name, copied in found if copied))

    def _start_afresh(self, commit: str) -> None:
        remove(self.objects)  # first, because a copy without it is never used
        remove(self._folder)
        role_git.make_empty(self._folder, commit)
        (self.objects / "pack").mkdir()

    def _extend(self, commit: str) -> str | None:
        """Returns nothing if the copy may hold too much: the branch was rewritten, or what is hidden has changed."""
        with closing(sqlite3.connect(self._folder / "copied.sqlite")) as database:
            database.executescript(_SCHEMA + screened_trees.SCHEMA)
            known = _look_up(database, commit)
            newest = database.execute("SELECT original, oid FROM copied ORDER BY rowid DESC LIMIT 1").fetchone()
            last_original, last_head = newest or (None, None)
            originals = [] if known else self._commits(commit, since=last_original)
            if last_original and not known and not any(last_original in original.parents for original in originals):
                return None
            tip = last_original if known and last_original else commit
            private = self._private_files(database, originals, tip)
            hiding = digest(self._masking.fingerprint, sorted(private))
            if not last_original:
                database.execute("INSERT INTO hiding VALUES (?)", (hiding,))
            elif database.execute("SELECT digest FROM hiding").fetchone() != (hiding,):
                return None
            if known:
                return known.oid
            staging = self._make_staging()
            staged = LooseObjects(staging, like=commit)
            # Not the workspace's own git, which in a partial clone would fetch each old version.
            with closing(Pipe(self._git(staging), "cat-file", "--batch=%(objectsize)")) as reader:
                trees = ScreenedTrees(reader, staged, database, self._masking.mask, private)
                head = self._copy_all(originals, database, staged, trees)
            if head != last_head:
                self._pack(staging, head, since=last_head)
            database.commit()
            remove(staging)
        return head

    def _private_files(self, database: sqlite3.Connection, originals: Sequence[_Original], tip: str) -> set[str]:
        """Note what these commits deleted. Of all files deleted so far, returns those that the author keeps private."""
        if originals:
            options = ("-r", "-m", "-z", "--no-renames", "--no-commit-id", "--name-only", "--diff-filter=D")
            commits = "".join(f"{original.oid}\n" for original in originals)
            paths = names(self._source.git.run("diff-tree", "--stdin", *options, stdin=commits.encode()))
            rows = [(os.fsencode(path),) for path in paths if path.partition("/")[0] not in LEFT_OUT]
            database.executemany("INSERT OR IGNORE INTO deleted VALUES (?)", rows)
        deleted = [os.fsdecode(path) for (path,) in database.execute("SELECT path FROM deleted")]
        return ignoring.taken_out(self._source, tip, deleted)

    def _git(self, objects: Path) -> Git:
        return Git(self._folder, {"GIT_DIR": str(self._folder), "GIT_OBJECT_DIRECTORY": str(objects)})

    def _commits(self, tip: str, since: str | None) -> list[_Original]:
        """Parents come before their children, and `tip` is last."""
        options = ("--topo-order", "--reverse", "--ignore-missing", "--no-commit-header", "--format=%H %T %P")
        listed = self._source.git.line(
            "rev-list", *options, tip, f"^{since}" if since else f"--max-count={DEPTH}", "--"
        )
        return [_Original(oid, root, parents) for oid, root, *parents in map(str.split, listed.splitlines())]

    def _make_staging(self) -> Path:
        """A folder for the rewritten objects, from which git can also reach the workspace's and the copy's."""
        staging = self._folder / "staging"
        remove(staging)
        (staging / "info").mkdir(parents=True)
        (staging / "info/alternates").write_bytes(os.fsencode(f"{self._source.folder}\n{self.objects}\n"))
        return staging

    def _copy_all(
        self, originals: Sequence[_Original], database: sqlite3.Connection, staged: LooseObjects, trees: ScreenedTrees
    ) -> str:
        commits = self._source.read_all([original.oid for original in originals])
        roots = self._source.read_all([original.root for original in originals])
        for original, commit, root in zip(originals, commits, roots, strict=True):
            parents = [found for parent in original.parents if (found := _look_up(database, parent))]
            copied = self._copy(original, commit, root, parents, staged, trees)
            database.execute("INSERT OR REPLACE INTO copied VALUES (?, ?, ?, ?)", (original.oid, *copied))
        return copied.oid

    def _copy(
        self,
        original: _Original,
        commit: bytes,
        root: bytes,
        parents: Sequence[_Copied],
        staged: LooseObjects,
        trees: ScreenedTrees,
    ) -> _Copied:
        tree = parse_tree(root, oid_bytes=len(original.root) // 2)
        shown = trees.content(tree.replaced({name.encode(): None for name in LEFT_OUT}).rows)
        folders = [tree.entry(name.encode()) for name in HISTORY]
        files = digest(shown)
        hidden = digest(folders) if any(folders) else ""
        # The message of a commit that does bookkeeping can name any task.
        does_bookkeeping = hidden not in ([parent.hidden for parent in parents] or [""])
        is_coveys = f"\n{TRAILER} ".encode() in commit
        parent_oids = list(dict.fromkeys(parent.oid for parent in parents))
        masked = trees.masked(commit)
        headers, _, message = masked.partition(b"\n\n")
        role = self._tags.get(subject_tag(message.decode(errors="replace")))
        named_parents = re.findall(r"(?m)^parent (\w+)$", headers.decode("latin-1"))
        is_same = shown == root and masked == commit and parent_oids == named_parents
        if is_same and not (is_coveys or role or does_bookkeeping):
            return _Copied(original.oid, files, hidden)
        if len(parent_oids) == 1 and parents[0].files == files:
            return _Copied(parent_oids[0], files, hidden)
        people = b"".join(re.findall(rb"(?m)^(?:author|committer|encoding) .*\n", headers + b"\n"))
        if original.parents and not parents:
            people = re.sub(rb"(?m)^(author|committer) [^>]*>", rb"\1 covey <covey@localhost>", people)
            message = b"The files at this time; earlier history is left out\n"
        elif is_coveys:
            people, message = _naming_only_the_turn(people, message)
        elif role:
            message = f"Work of {role}\n".encode()
        elif does_bookkeeping:
            message = b"A commit that also changed the team's records\n"
        links = [f"tree {staged.write('tree', shown)}\n", *(f"parent {oid}\n" for oid in parent_oids)]
        return _Copied(staged.write("commit", "".join(links).encode() + people + b"\n" + message), files, hidden)

    def _pack(self, staging: Path, head: str, since: str | None) -> None:
        """Copy what `head` leads to, and nothing else. git reuses the deltas that it has, and looks for no others."""
        wanted = f"{head}\n^{since}\n" if since else f"{head}\n"
        packs = self.objects / "pack"
        options = ("--quiet", "--revs", "--window=0", "--delta-base-offset", "--missing=allow-any")  # a partial clone
        self._git(staging).run("pack-objects", *options, str(packs / "pack"), stdin=wanted.encode())
        housekeeping.join_packs_of_copy(self._git(self.objects), self.objects)


def _look_up(database: sqlite3.Connection, original: str) -> _Copied | None:
    row = database.execute("SELECT oid, files, hidden FROM copied WHERE original = ?", (original,)).fetchone()
    return _Copied(*row) if row else None


def _naming_only_the_turn(people: bytes, message: bytes) -> tuple[bytes, bytes]:
    """The people and the message for one of covey's commits. The role is its author, so that `git blame` names it."""
    trailers = dict(re.findall(rb"(?m)^Covey-(Role|Turn): ([^\s<>]+)$", message)[::-1])  # the first of each
    role = trailers.get(b"Role", AUTHOR.encode())
    people = re.sub(rb"\Aauthor [^>]*>", lambda _: b"author %s <covey@localhost>" % role, people)
    if b"Turn" in trailers:
        return people, b"Turn %s of %s\n" % (trailers[b"Turn"], role)
    return people, b"Committed with covey\n"
