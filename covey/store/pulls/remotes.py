"""Where a repository on this disk is fetched from."""

from pathlib import Path

from covey.store.git.command import Git, names
from covey.store.repo_paths import identity, repo_at

_read: dict[Path, tuple[tuple[int, ...], dict[str, str]]] = {}


def remotes_of(folder: Path) -> dict[str, str] | None:
    """The URL of each remote, or `None` if the folder is no checkout. git runs only if its settings have changed."""
    repo = repo_at(folder)
    if repo is None:
        return None
    stamp = identity(repo.common / "config")
    if folder not in _read or _read[folder][0] != stamp:
        listed = Git.at(repo).attempt("config", "--local", "-z", "--get-regexp", r"^remote\..*\.url$").out
        pairs = (entry.partition("\n") for entry in names(listed))
        _read[folder] = stamp, {key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in pairs}
    return _read[folder][1]
