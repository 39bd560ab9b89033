"""The author's index and files after a move that broke off halfway."""

from covey.protocol.snapshot import FOLDER, TreeEntry
from covey.store.checkout.journal import BranchMove
from covey.store.git import worktree
from covey.store.git.command import Git
from covey.store.git.objects import Objects
from covey.store.git.worktree import same
from covey.store.repo_paths import peek


def _file(entry: TreeEntry | None) -> TreeEntry | None:
    return entry if entry and entry.mode != FOLDER else None


class InterruptedMove:
    """Tells what the move left from what the author has done since. Only the former is ever changed."""

    def __init__(self, git: Git, objects: Objects, move: BranchMove) -> None:
        self._git = git
        self._objects = objects
        self._move = move
        self._paths = {*move.changes, *move.adopted}
        self._staged = worktree.staged(git, self._paths)
        self._files = worktree.hashed(git, self._paths)
        self._roots = objects.root(move.old), objects.root(move.new)

    def _versions(self, path: str) -> tuple[TreeEntry | None, TreeEntry | None, TreeEntry | None]:
        """In the old commit, in the file before the move, and in the new commit."""
        old, new = (_file(self._objects.entry(root, path)) for root in self._roots)
        return old, self._move.adopted.get(path, old), new

    def _is_left_by_move(self, path: str) -> bool:
        _, before, new = self._versions(path)
        file = self._files[path]
        if file is None:
            return not worktree.in_the_way(self._git.folder, path, self._paths)
        if same(file, before) or same(file, new):
            return True
        if new is None or same(before, new):
            return False
        whole = self._objects.read(new.oid)
        written = peek(self._git.folder / path)
        # git writes in blocks, so a file that it did not finish ends at the end of one.
        return whole is not None and len(written) % 512 == 0 and whole.startswith(written)

    def untouched(self) -> bool:
        return all(
            self._staged.get(path) in self._versions(path) and self._is_left_by_move(path) for path in self._paths
        )

    def bring_to(self, commit: str) -> None:
        """Make the index and the files agree with a commit. An adopted edit that it lacks goes back into its file."""
        root = self._objects.root(commit)
        index = {}
        files = {}
        for path in self._paths:
            versions = self._versions(path)
            old, before, _ = versions
            wanted = _file(self._objects.entry(root, path))
            if self._staged.get(path) in (*versions, wanted):
                index[path] = wanted
                content = before if wanted == old and commit != self._move.new else wanted
                if self._is_left_by_move(path) and not same(self._files[path], content):
                    files[path] = content
        worktree.write_out(self._git, files)
        worktree.stage(self._git, index)
