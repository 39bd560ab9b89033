"""Recognising an index from before covey's last moves, and a commit made from one.

`commit_race` keeps `git commit` from writing such an index back. This is for a git that covey cannot see.
"""

from collections.abc import Callable, Collection

from covey.protocol.snapshot import TreeEntry
from covey.store.checkout.journal import Journal
from covey.store.git import worktree
from covey.store.git.command import Git
from covey.store.git.objects import Objects
from covey.store.git.worktree import Entries, same
from covey.store.repo_paths import RepoPaths, identity


def _undone(repo: RepoPaths, journal: Journal, look: Callable[[Collection[str]], Entries]) -> Entries:
    """What the last moves wrote, if `look` finds all of it as it was before them while the files still show it."""
    found = look({path for changes in journal.recent for path in changes})
    oldest: dict[str, TreeEntry | None] = {}
    newest: dict[str, TreeEntry | None] = {}
    for changes in reversed(journal.recent):
        for path, (old, new) in changes.items():
            oldest[path] = old
            newest.setdefault(path, new)
        lost = {path: new for path, new in newest.items() if oldest[path] != new}
        if lost and all(found.get(path) == old for path, old in oldest.items()):
            files = worktree.hashed(Git.at(repo), lost)
            # A `git revert` changes the files too.
            is_deliberate = any(same(files[path], oldest[path]) for path in lost)
            return lost if not is_deliberate and any(same(files[path], new) for path, new in lost.items()) else {}
    return {}


def in_commit(repo: RepoPaths, objects: Objects, journal: Journal, tip: str) -> Entries:
    if not journal.recent or tip == journal.tip:
        return {}
    root = objects.root(tip)
    lost = _undone(repo, journal, lambda paths: {path: objects.entry(root, path) for path in paths})
    return lost if lost and objects.git.is_ancestor(journal.tip, tip) else {}


def in_index(repo: RepoPaths, objects: Objects, journal: Journal, tip: str) -> Entries:
    if not journal.recent or journal.index_seen == identity(repo.gitdir / "index"):
        return {}
    lost = _undone(repo, journal, lambda paths: worktree.staged(Git.at(repo), paths))
    root = objects.root(tip)
    return lost if all(objects.entry(root, path) == entry for path, entry in lost.items()) else {}
