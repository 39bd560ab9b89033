"""git's everyday commands, given in a checkout while its dispatcher works."""

import subprocess
import time

from tests.faults.author import lay_out_uncommitted
from tests.support.team import IDENTITY, until


def succeeds(clone, *args):
    return subprocess.run(["git", *IDENTITY, *args], cwd=clone.root, capture_output=True).returncode == 0


def insist(clone, *args):
    """git refuses a command while covey holds a lock, and the author gives it again."""
    until(lambda: succeeds(clone, *args))


def gc(clone):
    return succeeds(clone, "gc", "--quiet", "--prune=now")


def switch(clone, seconds):
    if not succeeds(clone, "switch", "-C", "side"):
        return False
    time.sleep(seconds)
    insist(clone, "switch", "main")
    return True


def stash(desk, seconds):
    """A stash that git broke off is cleared up by hand."""
    stashed = succeeds(desk, "stash")
    time.sleep(seconds)
    if stashed and succeeds(desk, "stash", "pop", "--index"):
        return True
    insist(desk, "stash", "clear")
    lay_out_uncommitted(desk)
    return False


def pull_with_rebase(clone):
    pulled = succeeds(clone, "pull", "--rebase", "origin", "main")
    if (clone.root / ".git/rebase-merge").exists():
        insist(clone, "rebase", "--abort")
    return pulled
