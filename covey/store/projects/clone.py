"""covey's own clone of a project. It has no checkout, and nobody else works in it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from covey.errors import BadInput, Offline
from covey.protocol.formats.text import without_logins
from covey.protocol.projects.change import PROJECT_CLONES
from covey.protocol.snapshot import PLAIN, TreeEntry
from covey.store.git import blobs
from covey.store.git.command import Git, GitFailed, is_disk_full, names
from covey.store.git.objects import Objects
from covey.store.remote.network import Network
from covey.store.repo_paths import RepoPaths
from covey.store.turns.removing import remove

_HEADS = "refs/covey/changes"
_FETCHED = "refs/remotes/origin"
_IDENTITY = r"^(user\.(name|email|signingkey)|commit\.gpgsign|gpg\.format)$"


class ProjectRemote(NamedTuple):
    """Where a project is fetched from and pushed to."""

    url: str
    env: Mapping[str, str] = {}
    """What git needs to log in."""

    @property
    def shown(self) -> str:
        return without_logins(self.url)


def uses_sha256(place: str) -> BadInput:
    return BadInput(
        f"{place} uses SHA-256 object names, and a project must use SHA-1.",
        "Put the team inside that repository instead: run `covey init --team software` in a checkout of it.",
    )


def clone_folder(workspace: RepoPaths, name: str) -> Path:
    """Not in `.git/covey`, which can be deleted: a clone also holds the work that did not land."""
    return workspace.common / PROJECT_CLONES / name


class ProjectClone:
    def __init__(self, workspace: RepoPaths, name: str, network: Network) -> None:
        """Makes an empty repository if there is none yet."""
        self.name = name
        self.network = network
        folder = clone_folder(workspace, name)
        self.repo = RepoPaths(folder, folder / ".git", folder / ".git")
        if not folder.is_dir():
            with workspace.locked("projects-lock"):
                _make(folder)
        self.objects = Objects(self.repo)
        self.git = self.objects.git
        self._identity_from: RepoPaths | None = None

    def close(self) -> None:
        self.objects.close()

    def commit_as_in(self, checkout: RepoPaths) -> None:
        """Take over who the user is there, and how they sign: people often have another address at work."""
        if checkout == self._identity_from:
            return
        with self.repo.locked("fetch-lock"):
            wanted = _identity(Git.at(checkout))
            present = _identity(self.git, "--local")
            if wanted != present:
                (self.repo.common / "config.lock").unlink(missing_ok=True)
            for key in present.keys() - wanted.keys():
                self.git.run("config", "--unset", key)
            for key, value in wanted.items() - present.items():
                self.git.run("config", "--", key, value)
        self._identity_from = checkout

    def has(self, commit: str) -> bool:
        """Whether the commit is here with all that it needs. An interrupted fetch can leave a commit alone."""
        return not self.git.attempt("rev-list", "--quiet", "--objects", commit, "--not", "--all", "--").code

    def fetched(self, branch: str) -> str | None:
        """The branch's tip when it was last fetched."""
        return self.objects.resolve(f"{_FETCHED}/{branch}")

    def fetch(self, origin: ProjectRemote, branch: str) -> str | None:
        """Fetch a branch and the tags in its history. Returns its tip, or `None` if there is no such branch."""
        options = ("--quiet", "--progress", "--force", "--no-write-fetch-head", "--no-recurse-submodules")
        wanted = (origin.url, f"+refs/heads/{branch}:{_FETCHED}/{branch}")
        # A turn would wait for git's own housekeeping, and a dispatcher packs the clone anyway.
        fetch = ("fetch", *options, "--update-shallow", "--no-auto-maintenance", "--", *wanted)
        with self.repo.locked("fetch-lock"):
            self._clear_fetch_locks()
            done = self.network.run(self.git.using(**origin.env), *fetch, doing=f"fetching the project {self.name}")
        if "couldn't find remote ref" in done.errors:
            return None
        if "mismatched algorithms" in done.errors:
            raise uses_sha256(origin.shown)
        if done.code:
            failure = GitFailed("fetch", without_logins(done.errors))
            if is_disk_full(failure):
                raise failure
            said = " ".join(without_logins(done.errors).split())[:400].rstrip(".")
            raise Offline(
                f"The project {self.name} cannot be fetched from {origin.shown}: {said}.",
                f"Make `git ls-remote {origin.shown}` work without a prompt.",
            )
        return self.fetched(branch)

    def _clear_fetch_locks(self) -> None:
        """Only a fetch writes these refs, so a lock on one is from a git that was killed."""
        common = self.repo.common
        for lock in (*(common / _FETCHED).rglob("*.lock"), *(common / "refs/tags").rglob("*.lock")):
            lock.unlink(missing_ok=True)
        (common / "shallow.lock").unlink(missing_ok=True)

    def hold(self, change: str, head: str) -> None:
        """Keep a change's head from git's housekeeping. The workspace says what the head is, never this ref."""
        self.objects.set_ref(self.head_ref(change), head)

    def head_ref(self, change: str) -> str:
        return f"{_HEADS}/{change.replace('.', '%2e')}"

    def commit(self, tree: str, parents: Sequence[str], message: str, now: datetime) -> str:
        """As the user, and signed if their commits are."""
        return self.objects.commit(tree, parents[0], message, now, merged=parents[1:])

    def bundle(self, head: str, known: Sequence[str], workspace: Objects) -> TreeEntry:
        """Store what `head` has beyond the `known` commits as a thin bundle. Those must be all that it builds on."""
        revisions = "".join(f"{line}\n" for line in (head, *(f"^{commit}" for commit in known)))
        # `git bundle create` takes only refs, and a commit that may never land has none.
        needs = "".join(f"-{commit}\n" for commit in known)
        header = f"# v2 git bundle\n{needs}{head} HEAD\n\n".encode()
        options = ("--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
        pack = self.git.stream("pack-objects", *options, stdin=revisions.encode())
        return TreeEntry(PLAIN, blobs.write(workspace, chain([header], pack), is_compressed=True))

    def unbundle(self, bundle: Iterable[bytes]) -> None:
        """It takes the bundle's pieces. Raises `BadInput` if it is damaged, or builds on a commit that is not here."""
        with blobs.as_file(self.objects, bundle) as file:
            done = self.git.attempt("bundle", "unbundle", str(file))
        if done.code:
            failure = GitFailed("bundle", done.errors)
            raise failure if is_disk_full(failure) else BadInput(f"{failure.message}.")


def _identity(git: Git, *scope: str) -> dict[str, str]:
    found = git.attempt("config", *scope, "-z", "--get-regexp", _IDENTITY).out
    return {key: value if given else "true" for key, given, value in (item.partition("\n") for item in names(found))}


def _make(folder: Path) -> None:
    """It appears whole or not at all."""
    if folder.is_dir():
        return
    unfinished = folder.with_name(f".{folder.name}")
    remove(unfinished)
    unfinished.mkdir(parents=True)
    git = Git.at(RepoPaths(unfinished, unfinished / ".git", unfinished / ".git"))
    git.run("init", "--quiet", "--template=", "--object-format=sha1")
    git.attempt("config", "--unset", "core.worktree")
    git.run("config", "gc.autoDetach", "false")
    os.makedirs(unfinished / ".git/info", exist_ok=True)
    unfinished.rename(folder)
