"""A project's Git LFS files. Its clone knows no remote and runs no hooks, so covey fetches and sends them itself."""

import shutil
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from covey.errors import BadInput, RemoteRefused
from covey.protocol.formats.text import one_line
from covey.store.projects.clone import ProjectClone, ProjectRemote
from covey.store.remote import lfs

_downloaded: WeakKeyDictionary[ProjectClone, set[str]] = WeakKeyDictionary()
"""The commits whose files each clone is known to have."""


def download(clone: ProjectClone, origin: ProjectRemote, commit: str) -> None:
    """Without this, no tree can be laid out where Git LFS is set up. Raises `BadInput`."""
    downloaded = _downloaded.setdefault(clone, set())
    if commit in downloaded or not shutil.which("git-lfs"):
        return
    git = clone.git.using(GIT_LITERAL_PATHSPECS="0")
    if git.attempt("grep", "-qF", "filter=lfs", commit, "--", ":(glob)**/.gitattributes").code == 0:
        failure = _transfer(clone, origin, "fetch", "origin", commit)
        if failure:
            raise BadInput(
                f"The LFS files of the project {clone.name} cannot be fetched from {origin.shown}: {failure}.",
                "Make `git lfs fetch` work in a clone of it.",
            )
    downloaded.add(commit)


def upload(clone: ProjectClone, origin: ProjectRemote, branch: str, head: str, known: Sequence[str]) -> None:
    """The project has the `known` commits. Raises `RemoteRefused` unless it then has every file that `head` adds."""
    listing = ("--objects", "--no-object-names", f"--filter=blob:limit={lfs.LARGEST_POINTER}")
    new = clone.git.line("rev-list", *listing, head, "--not", *known, "--").split()
    if not any(lfs.is_pointer(clone.objects.read(oid) or b"") for oid in new):
        return
    if not shutil.which("git-lfs"):
        raise RemoteRefused(f"{branch} adds files to Git LFS, which is not installed here.", "Install Git LFS.")
    update = f"refs/heads/{branch} {head} refs/heads/{branch} {known[0]}\n"
    failure = _transfer(clone, origin, "pre-push", "origin", origin.url, stdin=update.encode())
    if failure:
        raise RemoteRefused(
            f"{origin.shown} did not get the LFS files of {branch}: {failure}.",
            "Only the machine on which the turn ran has them.",
        )


def _transfer(clone: ProjectClone, origin: ProjectRemote, *args: str, stdin: bytes = b"") -> str:
    """Returns what went wrong, if anything. Under the name `origin`, a push leaves out what fetched branches have."""
    settings = ("-c", f"remote.origin.url={origin.url}", "-c", "lfs.allowincompletepush=false")
    git = clone.git.using(**origin.env, GIT_LFS_FORCE_PROGRESS="1")
    done = clone.network.run(git, *settings, "lfs", *args, stdin=stdin, doing=f"moving LFS files of {clone.name}")
    said = f"{done.errors} {done.out.decode(errors='replace')}".replace(origin.url, origin.shown)
    return (one_line(said, 300).rstrip(".") or f"exit code {done.code}") if done.code else ""
