"""The author's index and files after a step that broke off halfway."""

from covey.protocol.snapshot import FOLDER, TreeEntry
from covey.store.checkout.journal import BranchMove
from covey.store.git import worktree
from covey.store.git.command import Git
from covey.store.git.objects import Objects
from covey.store.git.worktree import same
from covey.store.repo_paths import peek


def _file(entry: TreeEntry | None) -> TreeEntry | None:
    return entry if entry and entry.mode != FOLDER else None


class Remains:
    """Tells what the step left from what the author has done since. Only the former is ever changed."""

    def __init__(self, git: Git, objects: Objects, step: BranchMove) -> None:
        self._git, self._objects, self._step = git, objects, step
        self._paths = {*step.changes, *step.adopted}
        self._staged, self._files = worktree.staged(git, self._paths), worktree.hashed(git, self._paths)
        self._roots = objects.root(step.old), objects.root(step.new)

    def _versions(self, path: str) -> tuple[TreeEntry | None, TreeEntry | None, TreeEntry | None]:
        """In the old commit, in the file before the step, and in the new commit."""
        old, new = (_file(self._objects.entry(root, path)) for root in self._roots)
        return old, self._step.adopted.get(path, old), new

    def _is_ours(self, path: str) -> bool:
        (_, before, new), file = self._versions(path), self._files[path]
        if file is None:
            return not worktree.in_the_way(self._git.folder, path, self._paths)
        if same(file, before) or same(file, new):
            return True
        whole = new and not same(before, new) and self._objects.read(new.oid)
        written = peek(self._git.folder / path)
        # git writes in blocks, so a file that it did not finish ends at the end of one.
        return isinstance(whole, bytes) and len(written) % 512 == 0 and whole.startswith(written)

    def untouched(self) -> bool:
        return all(self._staged.get(path) in self._versions(path) and self._is_ours(path) for path in self._paths)

    def settle(self, commit: str) -> None:
        """Make them agree with a commit. An adopted edit that is not in it goes back into its file."""
        root, index, files = self._objects.root(commit), {}, {}
        for path in self._paths:
            versions = old, before, _ = self._versions(path)
            wanted = _file(self._objects.entry(root, path))
            if self._staged.get(path) in (*versions, wanted):
                index[path] = wanted
                content = before if wanted == old and commit != self._step.new else wanted
                if self._is_ours(path) and not same(self._files[path], content):
                    files[path] = content
        worktree.write_out(self._git, files)
        worktree.stage(self._git, index)
