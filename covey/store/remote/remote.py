"""The remote branch: fetching it, and pushing on the condition that it has not moved."""

import re
from contextlib import suppress

from covey.errors import BadInput, Busy, CoveyError, Offline, Pruned, RemoteRefused
from covey.protocol.formats.text import without_logins
from covey.store.git import anchors
from covey.store.git.command import GitFailed, GitResult
from covey.store.git.objects import Objects
from covey.store.remote.network import Network
from covey.store.repo_paths import RepoPaths, peek

POLL_TIMEOUT = 20.0
_INCOMING = "refs/covey/incoming"
_FIRST_DEEPENING = 32
_LOGIN = re.compile(
    r"Authentication failed|could not read (Username|Password)|Permission denied \(|Permission to \S+ denied|"
    r"error: 40[13]|Host key verification failed|[Aa]ccess denied|Invalid username|Repository not found"
)
_CONTENDED = re.compile(
    r"stale info|fetch first|cannot lock ref|failed to (update ref|lock)|incorrect old value|reference already"
)
_TEMPORARY = re.compile(
    r"unpacker error|unpack failed|No space left|File too large|Internal Server Error|unable to (create|migrate|write)"
)
_LOCAL_FAILURE = re.compile(r"cannot (lock|update) ref|No space left|File too large")
"""A fetch that failed in this clone, not on the way."""
_LFS_REFUSAL = re.compile(r"\(missing\)|\(corrupt\)|Client error|Authorization error|quota|budget|not found")


class Remote:
    def __init__(self, repo: RepoPaths, objects: Objects, network: Network, name: str, branch: str) -> None:
        self._repo = repo
        self._objects = objects
        self._git = objects.git
        self.name = without_logins(name)
        self.branch = branch
        self._network = network
        self._where = name
        label = re.sub(r"[^\w-]+", "-", self.name).strip("-")
        self.ref = f"refs/covey/remotes/{label}/{branch}"
        """The remote's tip as covey last saw it. The author's own fetches do not touch it, so a rewind shows."""

    def _failure(self, done: GitResult) -> CoveyError:
        said = without_logins(" ".join(done.errors.split()))[:400]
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
        return Offline(f"{self.name} cannot be reached: {said.rstrip('.')}.")

    def heads(self, *patterns: str) -> dict[str, str]:
        """Branches and their tips, without fetching anything."""
        listing = ("ls-remote", "--", self._where, *(f"refs/heads/{pattern}" for pattern in patterns))
        done = self._network.run(self._git, *listing, doing=f"asking {self.name} for news", silence=POLL_TIMEOUT)
        if done.code:
            raise self._failure(done)
        pairs = (line.split("\t") for line in done.out.decode(errors="replace").splitlines())
        return {name.removeprefix("refs/heads/"): oid for oid, name in pairs}

    def has_moved(self) -> bool:
        tip = self.heads(self.branch).get(self.branch)
        return tip is None or tip != self._objects.resolve(self.ref)

    def download(self, branch: str, *options: str) -> str:
        """Called with the clone's writer lock held."""
        objects = self._objects
        objects.clear_leftover(_INCOMING)
        # A running gc may delete the loose objects that a small fetch makes, but not a new pack.
        is_packed = anchors.is_collecting(objects)
        git = self._git.configured({"fetch.unpackLimit": "1"}) if is_packed else self._git
        plain = ("--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules")
        fetch = (
            "fetch",
            "--quiet",
            "--progress",
            *plain,
            *options,
            "--",
            self._where,
            f"+refs/heads/{branch}:{_INCOMING}",
        )
        done = self._network.run(git, *fetch, doing=f"fetching from {self.name}")
        if done.code and _LOCAL_FAILURE.search(done.errors):
            raise Busy(GitFailed("fetch", without_logins(done.errors)).message)
        if done.code:
            raise self._failure(done)
        tip = objects.resolve(_INCOMING) or ""
        if not is_packed and anchors.is_collecting(objects):
            self._pack_download(tip)
        return tip

    def _pack_download(self, tip: str) -> None:
        known = self._objects.resolve(self.ref)
        if not anchors.pack(self._objects, [tip, f"^{known}"] if known else [tip], "--revs"):
            self._objects.set_ref(_INCOMING, None)
            raise Busy(str(Pruned(tip)))

    def continues(self, older: str, tip: str) -> bool:
        """Whether the remote's `tip` descends from `older`. Commits that a shallow fetch left out are fetched."""
        depth = _FIRST_DEEPENING
        ends = None
        while not self._git.is_ancestor(older, tip):
            earlier = ends
            ends = self._shallow_ends(tip)
            if not ends or ends == earlier or self._git.attempt("merge-base", older, tip).code == 0:
                return False
            self.download(self.branch, f"--deepen={depth}")
            depth *= 2
        return True

    def _shallow_ends(self, tip: str) -> set[str]:
        """Where a shallow clone's history of that commit ends."""
        shallow = set(peek(self._repo.common / "shallow").decode().split())
        return shallow.intersection(self._git.line("rev-list", "--max-parents=0", tip).split()) if shallow else set()

    def fetch(self) -> str:
        """The remote's tip, which must continue the last one seen."""
        known = self._objects.resolve(self.ref)
        tip = self.download(self.branch)
        if known and not self.continues(known, tip):
            raise RemoteRefused(
                f"{self.name}/{self.branch} was rewound or force-pushed: it no longer holds commit {known[:10]}.",
                f"Restore it with `git push {self.name} {known[:10]}:{self.branch}` (merge first if it has new work), "
                f"or accept the new history with `git update-ref -d {self.ref}`.",
            )
        if tip != known:
            self.note(tip)
        return tip

    def note(self, tip: str) -> None:
        self._objects.set_ref(self.ref, tip)

    def send_lfs_files(self, old: str, new: str) -> None:
        """What the `pre-push` hook of Git LFS would do."""
        target = f"refs/heads/{self.branch}"
        done = self._network.run(
            self._git.using(GIT_LFS_FORCE_PROGRESS="1"),
            *("lfs", "pre-push", self._where, self._git.line("ls-remote", "--get-url", "--", self._where)),
            stdin=f"{target} {new} {target} {old}\n".encode(),
            doing=f"sending LFS files to {self.name}",
        )
        if done.code and _LFS_REFUSAL.search(done.errors + done.out.decode(errors="replace")):
            raise RemoteRefused(
                f"{self.name} did not get the LFS files: {GitFailed('lfs', without_logins(done.errors))}",
                f"Make `git lfs push {self.name} {self.branch}` work.",
            )
        if done.code:
            raise self._failure(done)

    def push(self, old: str, new: str) -> bool:
        """Whether `new` is on the remote. False if somebody else came first."""
        target = f"refs/heads/{self.branch}"
        options = ("--porcelain", "--progress", "--no-follow-tags", "--recurse-submodules=no")
        push = ("push", *options, f"--force-with-lease={target}:{old}", "--", self._where, f"{new}:{target}")
        done = self._network.run(self._git, *push, doing=f"pushing to {self.name}")
        if done.code == 0:
            with suppress(GitFailed):  # it is on the remote, and the next fetch will say so
                self.note(new)
            return True
        rejection = next((line for line in done.out.decode(errors="replace").splitlines() if line.startswith("!")), "")
        tip = self.fetch()
        if tip != old:
            # The reply may have been lost. No other clone can have built this commit, thanks to its random trailer.
            return "[rejected]" not in rejection and self._git.is_ancestor(new, tip)
        _, _, reason = rejection.rpartition("\t")
        said = f"{reason} {done.errors}"
        if _CONTENDED.search(said):
            raise Busy(f"The branch {self.branch} is locked on {self.name}.")
        if "[remote rejected]" in rejection and not _TEMPORARY.search(said):
            raise RemoteRefused(
                f"{self.name} refuses pushes to {self.branch}: {GitFailed('push', without_logins(said))}",
                "If the branch is protected, let this account push to it, or set another `branch:` in covey.yaml.",
            )
        raise self._failure(done._replace(errors=said))
