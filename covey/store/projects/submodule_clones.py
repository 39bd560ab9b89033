"""Fetching a project's submodules into its clone, where a work tree finds them."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from covey.errors import Stalled
from covey.protocol.team.permissions import is_plain
from covey.store.git.command import Git, names
from covey.store.git.objects import GITLINK
from covey.store.projects.clone import ProjectClone, ProjectRemote
from covey.store.projects.discovering import remote_of
from covey.store.repo_paths import repo_at


def fetch(clone: ProjectClone, origin: ProjectRemote, commit: str, checkout: Path) -> list[str]:
    """Returns the paths of those that cannot be had. The author's `checkout` is asked before any server.

    No role may have written `commit`, because its addresses are followed.
    """
    if not clone.objects.entry(clone.objects.root(commit), ".gitmodules"):
        return []
    with clone.repo.locked("submodules-lock"):
        url = (remote_of(Path(origin.url)) if os.path.isabs(origin.url) else "") or origin.url
        return list(_fetch_all(clone, clone.repo.common, commit, origin._replace(url=url), checkout))


def _at(gitdir: Path) -> Git:
    return Git(gitdir, {"GIT_DIR": str(gitdir)})


def _listed(git: Git, commit: str) -> Iterator[tuple[str, str, str, str]]:
    """The name, path, address and commit of each."""
    rows = names(git.attempt("config", "-z", "--list", "--blob", f"{commit}:.gitmodules").out)
    settings = {key: value for key, _, value in (row.partition("\n") for row in rows)}
    for key, path in settings.items():
        name = key.removeprefix("submodule.").removesuffix(".path")
        if key.endswith(".path") and is_plain(name) and is_plain(path):
            entry = os.fsdecode(git.attempt("ls-tree", commit, "--", path).out).split()
            if entry and entry[0] == GITLINK:
                yield name, path, settings.get(f"submodule.{name}.url", ""), entry[2]


def _fetch_all(
    clone: ProjectClone, gitdir: Path, commit: str, origin: ProjectRemote, checkout: Path | None
) -> Iterator[str]:
    for name, path, address, wanted in _listed(_at(gitdir), commit):
        own = gitdir / "modules" / name
        is_relative = address.startswith(("./", "../"))
        url = _beside(origin.url, address) if is_relative else address
        beneath = checkout / path if checkout and repo_at(checkout / path) else None
        places = [ProjectRemote(str(beneath))] if beneath else []
        if url:
            # As git does for a submodule, follow no address into this machine's files.
            places.append(ProjectRemote(url, {**origin.env, "GIT_PROTOCOL_FROM_USER": str(int(is_relative))}))
        if _has(own, wanted) or any(_bring(clone, own, place, wanted) for place in places):
            inner = _fetch_all(clone, own, wanted, origin._replace(url=url), beneath)
            yield from (f"{path}/{missing}" for missing in inner)
        else:
            yield path


def _beside(url: str, relative: str) -> str:
    start, colon, path = url.rpartition("://") if "://" in url else url.rpartition(":")
    return start + colon + posixpath.normpath(f"{path}/{relative}")


def _has(gitdir: Path, commit: str) -> bool:
    return gitdir.is_dir() and not _at(gitdir).attempt("rev-parse", "--quiet", "--verify", f"refs/covey/{commit}").code


def _bring(clone: ProjectClone, gitdir: Path, place: ProjectRemote, commit: str) -> bool:
    gitdir.mkdir(parents=True, exist_ok=True)
    git = _at(gitdir)
    git.run("init", "--quiet", "--bare", "--template=")
    git.run("config", "core.bare", "false")
    # Not every server gives out a commit by its id.
    for wanted in (commit, "+refs/heads/*:refs/remotes/origin/*"):
        fetching = ("fetch", "--quiet", "--progress", "--no-recurse-submodules", "--update-shallow", "--", place.url)
        try:
            done = clone.network.run(git.using(**place.env), *fetching, wanted, doing="fetching a submodule")
        except Stalled:
            return False
        if not done.code and not git.attempt("update-ref", f"refs/covey/{commit}", commit).code:
            return True
    return False
