"""Keeping a repository from filling up with what covey writes."""

import time
from contextlib import suppress

from covey.store.git.command import Git
from covey.store.repo_paths import RepoPaths

_LEFTOVER_SECONDS = 3600


def tidy_up(repo: RepoPaths) -> None:
    """Delete temporary files that a crash left, and run `git gc --auto`, which covey's commits never start."""
    for leftover in repo.state.glob("tmp-*"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_ctime > _LEFTOVER_SECONDS:
                leftover.unlink()
    # Packing refs would take the branch's lock away from under a transaction.
    Git.at(repo).attempt("-c", "gc.packRefs=false", "gc", "--auto", "--quiet")
