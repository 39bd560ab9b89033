"""What is asked of git once for a workspace: its version, and a new repository.

These go through GitPython. Loading it takes a fifth of a task command's time, so the everyday paths do not use it.
"""

import os
from pathlib import Path

from covey.errors import BadInput
from covey.store.git.command import INSTALL_GIT, OLDEST, GitFailed, drop_relative_search_paths, not_installed
from covey.store.repo_paths import RepoPaths


def _prepare_for_gitpython() -> None:
    """Importing it runs `git version` in the current folder, and by default fails if there is no git."""
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    drop_relative_search_paths()


def require_version() -> None:
    _prepare_for_gitpython()
    import git

    try:
        version = git.Git("/").version_info
    except git.GitCommandNotFound:
        raise not_installed() from None
    except git.GitCommandError as error:
        raise GitFailed("version", error.stderr) from None
    if version < OLDEST:
        raise BadInput(f"This git is too old (git version {'.'.join(map(str, version))}).", INSTALL_GIT)


def make_repository(root: Path, branch: str) -> RepoPaths:
    _prepare_for_gitpython()
    import git

    repo = RepoPaths(root, root / ".git", root / ".git")
    # Explicit, because covey may run inside a hook, where git sets these to something else.
    places = {"GIT_DIR": str(repo.gitdir), "GIT_WORK_TREE": str(root)}
    code, _, errors = git.Git(root).init(
        quiet=True, initial_branch=branch, env=places, with_extended_output=True, with_exceptions=False
    )
    if code:
        raise GitFailed("init", errors)
    return repo
