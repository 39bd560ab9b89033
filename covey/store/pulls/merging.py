"""Merging commits of a project without a work tree, so that none of its programs runs."""

from datetime import datetime
from typing import NamedTuple

from covey.store.git.command import GitFailed, names
from covey.store.projects.clone import ProjectClone

_SEARCHED = 30


class MergedTree(NamedTuple):
    tree: str
    conflicts: tuple[str, ...]
    """These files hold conflict markers, or one side's version where there is no text to merge."""


def tree_of(clone: ProjectClone, commit: str) -> str:
    return clone.git.line("rev-parse", f"{commit}^{{tree}}")


def merge(clone: ProjectClone, ours: str, theirs: str) -> MergedTree:
    done = clone.git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    if done.code not in (0, 1) or not done.out:
        raise GitFailed("merge-tree", done.errors)
    tree, *conflicts = names(done.out)
    return MergedTree(tree, tuple(filter(None, conflicts)))


def carry_over(clone: ProjectClone, since: str, ours: str, theirs: str, now: datetime) -> MergedTree:
    """`theirs` with what `ours` changed after `since`, also if `theirs` has that history squashed or rebased."""
    if clone.git.is_ancestor(since, theirs):
        return merge(clone, ours, theirs)
    # `merge-tree` takes a merge base only from git 2.40 on.
    stand_in = clone.objects.commit(tree_of(clone, theirs), since, "Stand-in\n", now, signed=False)
    return merge(clone, ours, stand_in)


def is_merged(clone: ProjectClone, start: str, head: str, base: str, now: datetime) -> bool:
    """Whether the base has the work of `start..head`: merged, squashed or cherry-picked."""
    if clone.git.is_ancestor(head, base):
        return True
    if start == base or tree_of(clone, start) == tree_of(clone, head):
        return False
    merged = carry_over(clone, start, head, base, now)
    if not merged.conflicts:
        return merged.tree == tree_of(clone, base)
    # The base may have changed the same lines again since it took the work.
    touching = clone.git.line("rev-list", "--first-parent", "--reverse", f"{start}..{base}", "--", *merged.conflicts)
    return any(
        carry_over(clone, start, head, commit, now) == MergedTree(tree_of(clone, commit), ())
        for commit in touching.split()[:_SEARCHED]
    )


def fork_point(clone: ProjectClone, head: str, base: str) -> str:
    """The newest commit of the base that `head` contains, or nothing."""
    return clone.git.attempt("merge-base", head, base).out.decode().strip()
