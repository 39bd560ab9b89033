"""The remote branch: fetching it, and pushing on the condition that it has not moved."""

import os
import re
import time
from contextlib import suppress

from covey.errors import BadInput, Busy, CoveyError, Offline, RemoteRefused
from covey.store.git import Done, GitFailed
from covey.store.objects import Objects
from covey.store.site import Site, identity

POLL_TIMEOUT = 20.0
TRANSFER_TIMEOUT = 120.0
_LOCK_SECONDS = 60
_LOGIN = re.compile(
    r"Authentication failed|could not read (Username|Password)|Permission denied \(|Permission to \S+ denied|"
    r"error: 40[13]|Host key verification failed|[Aa]ccess denied|Invalid username|Repository not found"
)
_CONTENDED = re.compile(
    r"stale info|fetch first|cannot lock ref|failed to (update ref|lock)|incorrect old value|reference already"
)
_PASSING = re.compile(
    r"unpacker error|unpack failed|No space left|File too large|Internal Server Error|unable to (create|migrate|write)"
)
_HERE = re.compile(r"cannot (lock|update) ref|No space left|File too large")
"""A fetch that failed in this clone, not on the way."""
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")


class Remote:
    def __init__(self, site: Site, objects: Objects, name: str, branch: str) -> None:
        self._site, self._objects, self._git = site, objects, objects.git
        self.name, self.branch = _CREDENTIALS.sub("", name), branch
        self._where = name
        label = re.sub(r"[^\w-]+", "-", self.name).strip("-")
        self.ref = f"refs/covey/remotes/{label}/{branch}"
        """The remote's tip as covey last saw it. The author's own fetches do not touch it, so a rewind shows."""

    def _failure(self, done: Done) -> CoveyError:
        said = _CREDENTIALS.sub("", " ".join(done.errors.split()))[:400]
        if _LOGIN.search(said):
            return RemoteRefused(
                f"{self.name} rejected the login: {said}", f"Make `git push {self.name}` work without a prompt."
            )
        if re.fullmatch(r"[\w-]+", self.name) and self._git.attempt("remote", "get-url", self.name).code:
            return BadInput(
                f"covey.yaml names the remote `{self.name}`, which git does not know.",
                f"Run `git remote add {self.name} URL`.",
            )
        if "couldn't find remote ref" in said:
            return RemoteRefused(
                f"{self.name} has no branch {self.branch}.", f"Run `git push -u {self.name} {self.branch}`."
            )
        return Offline(f"{self.name} cannot be reached: {said}")

    def heads(self, *patterns: str) -> dict[str, str]:
        """Branches and their tips, without fetching anything."""
        done = self._git.attempt(
            "ls-remote", "--", self._where, *(f"refs/heads/{p}" for p in patterns), timeout=POLL_TIMEOUT
        )
        if done.code:
            raise self._failure(done)
        pairs = (line.split("\t") for line in done.out.decode(errors="replace").splitlines())
        return {name.removeprefix("refs/heads/"): oid for oid, name in pairs}

    def has_moved(self) -> bool:
        tip = self.heads(self.branch).get(self.branch)
        return tip is None or tip != self._objects.resolve(self.ref)

    def _clear_leftover(self, ref: str) -> None:
        """Only covey moves its private refs, and in an instant: an old lock on one is from a git that was killed."""
        lock = self._site.common / f"{ref}.lock"
        if (found := identity(lock)) and time.time() - found[1] / 1e9 > _LOCK_SECONDS:
            lock.unlink(missing_ok=True)

    def download(self, branch: str) -> str:
        self._clear_leftover(incoming := "refs/covey/incoming")
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules")
        done = self._git.attempt(
            "fetch", *options, "--", self._where, f"+refs/heads/{branch}:{incoming}", timeout=TRANSFER_TIMEOUT
        )
        if done.code and _HERE.search(done.errors):
            raise Busy(GitFailed("fetch", _CREDENTIALS.sub("", done.errors)).message)
        if done.code:
            raise self._failure(done)
        return self._objects.resolve(incoming) or ""

    def fetch(self) -> str:
        """The remote's tip, which must continue the last one seen."""
        known, tip = self._objects.resolve(self.ref), self.download(self.branch)
        if known and not self._git.is_ancestor(known, tip):
            raise RemoteRefused(
                f"{self.name}/{self.branch} was rewound or force-pushed: it no longer holds commit {known[:10]}.",
                f"Restore it with `git push {self.name} {known[:10]}:{self.branch}` (merge first if it has new work), "
                f"or accept the new history with `git update-ref -d {self.ref}`.",
            )
        if tip != known:
            self.note(tip)
        return tip

    def note(self, tip: str) -> None:
        self._clear_leftover(self.ref)
        self._objects.set_ref(self.ref, tip)

    def push(self, old: str, new: str) -> bool:
        """Whether `new` is on the remote. False if somebody else came first."""
        target = f"refs/heads/{self.branch}"
        options = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no", f"--force-with-lease={target}:{old}")
        done = self._git.attempt("push", *options, "--", self._where, f"{new}:{target}", timeout=TRANSFER_TIMEOUT)
        if done.code == 0:
            with suppress(GitFailed):  # it is on the remote, and the next fetch will say so
                self.note(new)
            return True
        verdict = next((line for line in done.out.decode(errors="replace").splitlines() if line.startswith("!")), "")
        tip = self.fetch()
        if tip != old:
            # The reply may have been lost. No other clone can have built this commit, thanks to its random trailer.
            return "[rejected]" not in verdict and self._git.is_ancestor(new, tip)
        said = verdict.rpartition("\t")[2] + " " + done.errors
        if _CONTENDED.search(said):
            raise Busy(f"The branch {self.branch} is locked on {self.name}.")
        if "[remote rejected]" in verdict and not _PASSING.search(said):
            raise RemoteRefused(
                f"{self.name} refuses pushes to {self.branch}: {GitFailed('push', _CREDENTIALS.sub('', said))}",
                "If the branch is protected, let this account push to it, or set another `branch:` in covey.yaml.",
            )
        if done.code == 1 and not verdict and "fatal:" not in said and self._has_push_hook():
            raise RemoteRefused(
                f"Your pre-push hook refuses covey's push: {GitFailed('push', _CREDENTIALS.sub('', said))}",
                f"Make it pass for pushes to {self.branch}.",
            )
        raise self._failure(done._replace(errors=said))

    def _has_push_hook(self) -> bool:
        return os.access(self._site.root / self._git.line("rev-parse", "--git-path", "hooks/pre-push"), os.X_OK)
