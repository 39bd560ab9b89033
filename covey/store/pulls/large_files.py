"""Uploading a change's Git LFS files before the commits that point at them."""

import shutil
from collections.abc import Sequence

from covey.errors import RemoteRefused
from covey.protocol.formats.text import one_line
from covey.store.projects.clone import ProjectClone, ProjectRemote
from covey.store.remote import lfs


def upload(clone: ProjectClone, origin: ProjectRemote, branch: str, head: str, known: Sequence[str]) -> None:
    """The project has the `known` commits. Raises `RemoteRefused` unless it then has every file that `head` adds."""
    listing = ("--objects", "--no-object-names", f"--filter=blob:limit={lfs.LARGEST_POINTER}")
    new = clone.git.line("rev-list", *listing, head, "--not", *known, "--").split()
    if not any(lfs.is_pointer(clone.objects.read(oid) or b"") for oid in new):
        return
    if not shutil.which("git-lfs"):
        raise RemoteRefused(f"{branch} adds files to Git LFS, which is not installed here.", "Install Git LFS.")
    # Under the name `origin`, Git LFS passes over what the fetched branches have.
    settings = ("-c", f"remote.origin.url={origin.url}", "-c", "lfs.allowincompletepush=false")
    done = clone.network.run(
        clone.git.using(**origin.env, GIT_LFS_FORCE_PROGRESS="1"),
        *(*settings, "lfs", "pre-push", "origin", origin.url),
        stdin=f"refs/heads/{branch} {head} refs/heads/{branch} {known[0]}\n".encode(),
        doing=f"sending the LFS files of {branch}",
    )
    if done.code:
        said = f"{done.out.decode(errors='replace')} {done.errors}".replace(origin.url, origin.shown)
        raise RemoteRefused(
            f"{origin.shown} did not get the LFS files of {branch}: {one_line(said, 300).rstrip('.')}.",
            "Only the machine on which the turn ran has them, so run a dispatcher there.",
        )
