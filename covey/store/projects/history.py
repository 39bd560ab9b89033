"""A project's history, for the git in its work trees and for the words of its next commit.

The clone also holds work that the checks refused, which may have a secret in it. So a sandbox gets a copy, with only
the commits that were laid out, what they lead to, and their tags. The copy can be deleted.
"""

import fcntl
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from covey.protocol.projects.messages import PastCommit
from covey.store import housekeeping
from covey.store.git.command import STREAMED_FROM, Git, names
from covey.store.git.objects import Objects
from covey.store.repo_paths import overwrite, peek
from covey.store.turns import inventory, role_git
from covey.store.turns.removing import remove

_LOG = ("-c", "log.showSignature=false", "-c", "log.follow=false", "log", "--no-color", "--no-notes", "--no-merges")
_RECENT = 40


class ProjectHistory:
    def __init__(self, folder: Path, source: Objects) -> None:
        self._folder = folder
        self._source = source
        self._git = Git(folder, {"GIT_DIR": str(folder)})
        self.objects = folder / "objects"
        """The only part that a sandbox needs."""

    def update(self, commit: str, tree: str) -> None:
        """Copy what a commit of the clone leads to. It stays until that `tree` shows another."""
        shown = self._folder / "refs/trees" / tree
        if peek(shown).strip() == commit.encode() and inventory.is_whole(self._folder):
            return
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{self._folder}.lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not inventory.is_whole(self._folder):
                remove(self._folder)
                role_git.make_empty(self._folder, commit, "bare = true\n")
                overwrite(self._folder / "HEAD", b"ref: refs/heads/none\n")
                self._fill(commit, tree)
            for stale in (*self._folder.glob("*.lock"), *(self._folder / "refs").rglob("*.lock")):
                stale.unlink()
            # The user's own limit on where git may fetch from is not meant for covey's two folders.
            git = self._git.configured({"protocol.version": "2", "protocol.file.allow": "always"})
            git = git.configured({"fetch.unpackLimit": "1"})  # in packs, which the inventory lists
            options = ("--quiet", "--force", "--no-write-fetch-head", "--update-shallow", "--no-recurse-submodules")
            wanted = (str(self._source.repo.common), f"+{commit}:refs/trees/{tree}")
            sender = f"--upload-pack=git -c core.bigFileThreshold={STREAMED_FROM} upload-pack"  # it gets no settings
            git.run("fetch", *options, sender, "--no-auto-maintenance", "--", *wanted)  # the turn would wait for a gc
            housekeeping.join_packs_of_copy(self._git, self.objects)
            tags = self._git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
            (self._folder / "tags.new").write_bytes(tags)
            (self._folder / "tags.new").replace(self._folder / "tags")
            inventory.record(self._folder)

    def _fill(self, commit: str, tree: str) -> None:
        """A head start for the first fetch, which would unpack every object to name it and take ten times as long.

        It fails for a shallow clone, whose oldest commits lack their parents. The fetch then does it all.
        """
        borrowing = self._git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=str(self._source.folder))
        options = ("--quiet", "--revs", "--delta-base-offset")
        pack = str(self.objects / "pack/pack")
        if borrowing.attempt("pack-objects", *options, pack, stdin=f"{commit}\n".encode()).code == 0:
            self._git.run("update-ref", f"refs/trees/{tree}", commit)

    def share_refs(self, gitdir: Path) -> None:
        """Give a work tree's git the tags, which is where many builds get their version from."""
        for name, content in (
            ("packed-refs", peek(self._folder / "tags")),
            ("shallow", peek(self._folder / "shallow")),
        ):
            if content:
                overwrite(gitdir / name, content)


def recent(git: Git, tip: str, paths: Sequence[str] = ()) -> list[PastCommit]:
    """The latest commits other than merges, or the latest of those that changed one of the `paths`."""
    listed = git.run(*_LOG, "-z", f"-{_RECENT}", "--encoding=UTF-8", "--format=%an <%ae>%n%B", tip, "--", *paths)
    found = (entry.encode(errors="replace").decode().partition("\n") for entry in names(listed))
    return [PastCommit(author, message) for author, _, message in found]


def through_renames(git: Git, tip: str, path: str, limit: int, since: str = "") -> list[tuple[str, str]]:
    """The commits that changed a file, the newest first, each with the name that it gave the file."""
    commits = (tip, f"^{since}") if since else (tip,)
    asked = ("--follow", "--name-only", "-z", "--format=%H", f"--max-count={limit}", *commits, "--", path)
    fields = names(git.run(*_LOG, *asked))
    return [(commit, name.removeprefix("\n")) for commit, name in zip(fields[::2], fields[1::2], strict=True)]


class BlamedLine(NamedTuple):
    commit: str
    text: str


def blame(git: Git, tip: str, path: str) -> list[BlamedLine]:
    listed = git.run("blame", "--porcelain", "--no-textconv", "--ignore-revs-file=", tip, "--", path)
    lines = []
    commit = ""
    for row in listed.decode(errors="replace").split("\n"):
        if row.startswith("\t"):
            lines.append(BlamedLine(commit, row[1:]))
        elif re.match(r"[0-9a-f]{40,64} \d", row):
            commit = row.partition(" ")[0]
    return lines
