"""Whether a remote would take a push from this account."""

from covey.store.git.command import Git
from covey.store.remote.remote import POLL_TIMEOUT


def may_push(git: Git, remote: str, branch: str, commit: str) -> bool:
    """A dry run, which proves the login. A branch's protection shows only when something is sent."""
    options = ("--dry-run", "--force", "--no-verify", "--no-follow-tags", "--recurse-submodules=no")
    return git.attempt("push", *options, "--", remote, f"{commit}:refs/heads/{branch}", timeout=POLL_TIMEOUT).code == 0
