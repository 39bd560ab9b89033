"""Which branch, and which remote, hold a workspace's shared state."""

import os
import re
import shlex
import shutil
from typing import NamedTuple

from covey.errors import BadInput, NoBranch
from covey.protocol.layout import CONFIG
from covey.protocol.settings.config import parse_config
from covey.store.git import setting_up
from covey.store.git.command import Git
from covey.store.repo_paths import RepoPaths, digest, identity, peek

_USUAL = ("main", "master")


class SharedBranch(NamedTuple):
    branch: str
    remote: str


def bind(repo: RepoPaths) -> SharedBranch:
    """Worked out once for each state of `covey.yaml`, of the work trees' branches and of git itself."""
    _refuse_untrusted_owner(repo)
    data = peek(repo.root / CONFIG)
    stamp = digest(data, repo.heads_stamp(), identity(shutil.which("git") or ""))
    name = f"binding-{digest(str(repo.root))}"
    match repo.local.load(name):
        case [known, branch, remote] if known == stamp:
            return SharedBranch(branch, remote)
    found = _work_out(repo, data)
    repo.local.save(name, [stamp, *found])
    return found


def _refuse_untrusted_owner(repo: RepoPaths) -> None:
    """covey names the repository to git, which skips git's own guard against another user's hooks and settings."""
    if {path.stat().st_uid for path in repo} != {os.geteuid()} and Git(repo.root).attempt("rev-parse").code:
        raise BadInput(
            f"{repo.root} belongs to another user, and git does not trust it.",
            f"If you do, run `git config --global --add safe.directory {shlex.quote(str(repo.root))}`.",
        )


def _with_config(git: Git) -> list[str]:
    """The branches that have a covey.yaml, here or on a remote."""
    refs = git.line(
        "for-each-ref", "--sort=-committerdate", "--format=%(refname)", "refs/heads", "refs/remotes"
    ).split()
    asked = "".join(f"{ref}:{CONFIG}\n" for ref in refs)
    kinds = git.line("cat-file", "--batch-check=%(objecttype)", stdin=os.fsencode(asked)).splitlines()
    found = (ref for ref, kind in zip(refs, kinds, strict=True) if kind == "blob" and not ref.endswith("/HEAD"))
    return list(dict.fromkeys(re.sub(r"^refs/(heads|remotes/[^/]+)/", "", ref) for ref in found))


def _refuse_other_branch(git: Git, current: str) -> None:
    others = _with_config(git)
    if others:
        here = f"The branch {current}" if current else "The commit that is checked out"
        raise BadInput(
            f"{here} has no {CONFIG}; the team is on the branch {others[0]}.",
            f"Run `git switch {shlex.quote(others[0])}`.",
        )


def new_name(git: Git, branch: str) -> str:
    """What `git branch -m` made of the branch, or nothing."""
    renamed = f"renamed refs/heads/{branch} to "
    found = git.attempt("log", "-g", "-1", "-F", f"--grep-reflog={renamed}", "--format=%gD", "--branches")
    return os.fsdecode(found.out).removeprefix("refs/heads/").partition("@{")[0]


def missing_branch(git: Git, branch: str) -> NoBranch:
    name = new_name(git, branch)
    if name:
        return NoBranch(
            f"The team's branch {branch} was renamed to {name}.",
            f"Run `git branch -m {shlex.quote(name)} {shlex.quote(branch)}`, "
            f"or set `branch: {name}` in {CONFIG} and commit that.",
        )
    others = _with_config(git)
    if others:
        return NoBranch(
            f"The team's branch {branch} does not exist here.",
            f"Run `git switch {shlex.quote(branch)}`."
            if branch in others
            else f"Set `branch: {others[0]}` in {CONFIG} and commit that.",
        )
    return NoBranch(f"The branch {branch} has no commits.", "Commit the workspace's files, or run `covey init`.")


def _work_out(repo: RepoPaths, data: bytes) -> SharedBranch:
    setting_up.require_version()
    git = Git.at(repo)

    def committed(branch: str) -> bytes:
        return git.attempt("cat-file", "blob", f"refs/heads/{branch}:{CONFIG}").out

    branch = parse_config(data).branch if data else ""
    rebased = b"".join(peek(repo.gitdir / folder / "head-name") for folder in ("rebase-merge", "rebase-apply"))
    head = git.attempt("symbolic-ref", "-q", "HEAD").out or rebased
    current = head.decode(errors="replace").strip().removeprefix("refs/heads/")
    if not branch:
        candidates = sorted((*_USUAL, current), key=lambda name: (name not in _USUAL, name != current))
        branch = next(filter(committed, candidates), current if data else "")
    if branch != current or not data:
        data = committed(branch) or data  # another branch's file may be out of date
    if not data or not branch:
        _refuse_other_branch(git, current)
        raise BadInput(f"{repo.root} is no covey workspace: it has no {CONFIG} on a branch.", "Run `covey init`.")
    config = parse_config(data)
    branch = config.branch or branch
    if git.attempt("check-ref-format", f"refs/heads/{branch}").code:
        raise BadInput(f"{CONFIG}: `{branch}` is not a name that git accepts for a branch.", "Change `branch:` there.")
    return SharedBranch(branch, config.remote)
