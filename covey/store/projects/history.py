"""A project's history, for the git in its work trees and for the words of its next commit.

The clone also holds work that the checks refused, which may have a secret in it. So a sandbox gets a copy, with only
the commits that were laid out, what they lead to, and their tags. The copy can be deleted.
"""

import fcntl
from collections.abc import Sequence
from pathlib import Path

from covey.protocol.projects.messages import PastCommit
from covey.store.git.command import Git, names
from covey.store.git.objects import Objects
from covey.store.repo_paths import overwrite, peek
from covey.store.turns import role_git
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
        if peek(shown).strip() == commit.encode() and self.objects.is_dir():
            return
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{self._folder}.lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (self.objects.is_dir() and (self._folder / "HEAD").exists()):
                remove(self._folder)
                role_git.make_empty(self._folder, commit, "bare = true\n[gc]\nautoDetach = false\npackRefs = false\n")
                overwrite(self._folder / "HEAD", b"ref: refs/heads/none\n")
            for stale in (*self._folder.glob("*.lock"), *(self._folder / "refs").rglob("*.lock")):
                stale.unlink()
            # The user's own limit on where git may fetch from is not meant for covey's two folders.
            git = self._git.configured({"protocol.version": "2", "protocol.file.allow": "always"})
            options = ("--quiet", "--force", "--no-write-fetch-head", "--update-shallow", "--no-recurse-submodules")
            git.run("fetch", *options, "--", str(self._source.repo.common), f"+{commit}:refs/trees/{tree}")
            tags = self._git.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
            (self._folder / "tags.new").write_bytes(tags)
            (self._folder / "tags.new").replace(self._folder / "tags")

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
