"""Lending out private work trees, and rescuing what a dead dispatcher left in one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count, takewhile

from covey import stragglers
from covey.engine.cleaning.protecting import kept_from_cleaning
from covey.engine.projects.sites import Site, of_workspace
from covey.engine.workspace import Workspace
from covey.protocol.layout import HISTORY
from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import may_write
from covey.protocol.team.team import Team
from covey.store.git import anchors
from covey.store.turns import kept
from covey.store.turns.collecting import Collected
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.tree_home import keep_for_author, role_home
from covey.store.turns.tree_rules import TreeRules


def rules_for(role: Role | None, team: Team, site: Site | None = None) -> TreeRules:
    if site and site.project:
        # No filter may run a file of the project, whoever may write it: none of them is the author's own.
        limit = team.config.max_file_size
        return TreeRules((), limit, writable=lambda path: True, keeps_ignored=True, project=site.history)
    named = {pattern.lstrip("/").partition("/")[0] for pattern in (role.writes if role else ())}
    return TreeRules(
        hidden=[folder for folder in HISTORY if folder not in named],
        size_limit=team.config.max_file_size if role else sys.maxsize,
        writable=lambda path: any(may_write(member, path) for member in team.roles),
    )


def _all(workspace: Workspace, site: Site | None, role: str) -> Iterator[PrivateTree]:
    """A role's trees keep what git ignores, so no role gets another's, or one that the checks run in."""
    site = site or of_workspace(workspace)
    home = site.home / "checks" if site.home else None
    if role:
        home = role_home(workspace.repo.common, site.home, role)
    return (PrivateTree(site.repo, site.objects, str(number), home) for number in count())


@contextmanager
def borrow(workspace: Workspace, site: Site | None = None, role: str = "") -> Iterator[PrivateTree]:
    """A tree of the site, by default the workspace. Without a `role` it is one for checks."""
    with kept_from_cleaning(workspace, site):
        for tree in _all(workspace, site, role):
            lock = tree.lock()
            if lock:
                with lock:
                    _rescue(workspace, tree)
                    yield tree
                return


def keep(workspace: Workspace, tree: PrivateTree, name: str, base: str, collected: Collected) -> str:
    """The ref with the edits, and with the files that cannot be committed but that git can keep."""
    left = sorted(collected.refused.keys() - collected.unfit_for_git)

    def attempt() -> str:
        files = {edit.path: edit.after for edit in collected.edits}
        files |= {path: entry for path, entry in tree.stored(left).items() if entry}
        return kept.keep(tree.objects, name, base, files, workspace.now())

    return anchors.persist(attempt)


def release(
    workspace: Workspace, tree: PrivateTree, turn: str, collected: Collected, *, is_as_collected: bool = False
) -> None:
    """Hand the tree back. The files that no ref can keep are moved to a folder."""
    if collected.unfit_for_git:
        folder = keep_for_author(tree.move_aside(turn, collected.unfit_for_git))
        workspace.warn(
            f"Some files of turn {turn} are too large for git, or cannot be converted. They are in {folder}."
        )
    tree.release(is_as_collected=is_as_collected)


def _rescue(workspace: Workspace, tree: PrivateTree) -> None:
    left = tree.abandoned()
    if left:
        turn, base = left
        stragglers.end_turn(turn)
        collected = tree.collect()
        keep(workspace, tree, turn, base, collected)
        release(workspace, tree, turn, collected)


def rescue(workspace: Workspace, turn: str, site: Site | None = None, role: str = "") -> str:
    """End what is left of a dead dispatcher's turn, and return the ref with its work, if it made any."""
    stragglers.end_turn(turn)
    # covey 0.1.0 ran every role in the trees that are now the checks'.
    with kept_from_cleaning(workspace, site):
        for tree in chain(*(takewhile(PrivateTree.exists, _all(workspace, site, name)) for name in {role, ""})):
            lock = tree.lock()
            if lock:
                with lock:
                    _rescue(workspace, tree)
    ref = f"{kept.KEPT}/{turn}"
    objects = site.objects if site else workspace.store.objects
    return ref if objects.resolve(ref) else ""
