"""Reading a project's branches, and writing covey's own."""

import re
from enum import Enum, auto

from covey.errors import Offline, RemoteRefused
from covey.protocol.formats.text import one_line, without_logins
from covey.protocol.projects.change import BRANCHES
from covey.store.git.command import GitResult
from covey.store.projects.clone import ProjectClone, ProjectRemote

_HEADS = "refs/heads/"
_NO_RIGHT = re.compile(
    r"(?i)error: 40[13]|authentication failed|could not read (username|password)|permission.* denied|not authorized"
    r"|read.only|access denied"
)
_QUIET_RECEIVER = (
    "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c receive.denyCurrentBranch=refuse "
    "-c receive.autogc=false receive-pack"
)
"""A repository on this disk would run its hooks on a role's work with the user's rights, and might check it out."""


class PushResult(Enum):
    PUSHED = auto()
    OVERTAKEN = auto()
    """The branch is no longer where it was seen."""


def tips(clone: ProjectClone, origin: ProjectRemote, base: str) -> dict[str, str]:
    """Where the base and covey's branches are now. Raises `Offline`."""
    wanted = (f"{_HEADS}{base}", f"{_HEADS}{BRANCHES}*")
    git = clone.git.using(**origin.env)
    done = clone.network.run(git, "ls-remote", "--heads", "--", origin.url, *wanted, doing=f"asking {origin.shown}")
    if done.code:
        raise Offline(f"The project {clone.name} cannot be reached at {origin.shown}: {_said(done)}.")
    lines = (line.partition("\t") for line in done.out.decode(errors="replace").splitlines())
    return {ref.removeprefix(_HEADS): tip for tip, _, ref in lines}


def push(clone: ProjectClone, origin: ProjectRemote, branch: str, head: str, seen: str) -> PushResult:
    """Move the branch on from `seen`, or create it if that is empty. Raises `RemoteRefused` and `Offline`."""
    if seen and not clone.git.is_ancestor(seen, head):
        return PushResult.OVERTAKEN
    # The lease forces nothing here. It keeps a branch that was deleted or set back meanwhile from being overwritten.
    done = _push(clone, origin, branch, head, f"--force-with-lease={_HEADS}{branch}:{seen}")
    if done.code == 0:
        return PushResult.PUSHED
    report = done.out.decode(errors="replace")
    if "(stale info)" in report or re.search(r"cannot lock ref .*(but expected|already exists)", done.errors):
        return PushResult.OVERTAKEN
    if "branch is currently checked out" in report:
        raise RemoteRefused(f"{branch} is checked out in {origin.shown}.", "Switch to another branch there.")
    if "[remote rejected]" in report or _NO_RIGHT.search(done.errors):
        raise _refusal(origin, branch, done)
    raise Offline(f"{branch} cannot be pushed to {origin.shown}: {_said(done)}.")


def require_access(clone: ProjectClone, origin: ProjectRemote, commit: str) -> None:
    """Raises `RemoteRefused` if a push would be turned away at the door. It writes nothing."""
    done = _push(clone, origin, f"{BRANCHES}dry-run", commit, "--dry-run")
    if done.code and _NO_RIGHT.search(done.errors):
        raise _refusal(origin, f"a branch under {BRANCHES}", done)


def _refusal(origin: ProjectRemote, what: str, done: GitResult) -> RemoteRefused:
    return RemoteRefused(
        f"{origin.shown} refuses {what}: {_said(done)}.", f"Allow covey's login to push branches under {BRANCHES}."
    )


def _push(clone: ProjectClone, origin: ProjectRemote, branch: str, commit: str, how: str) -> GitResult:
    if not branch.startswith(BRANCHES):
        raise RemoteRefused(f"The change names the branch {branch}.", f"covey writes only branches under {BRANCHES}.")
    options = ["--porcelain", "--progress", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", how]
    if origin.url.startswith(("/", "file://")):
        options.append(f"--receive-pack={_QUIET_RECEIVER}")
    git = clone.git.using(**origin.env)
    refspec = f"{commit}:{_HEADS}{branch}"
    return clone.network.run(git, "push", *options, "--", origin.url, refspec, doing=f"pushing {branch}")


def _said(done: GitResult) -> str:
    lines = [line for line in done.errors.splitlines() if not line.startswith(("hint:", "error: failed to push"))]
    lines += [line.rpartition("\t")[2] for line in done.out.decode(errors="replace").splitlines() if line[:1] == "!"]
    return one_line(without_logins(" ".join(lines)), 400).rstrip(".")
