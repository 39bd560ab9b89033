"""What tells one clone from every other, wherever it is moved."""

from contextlib import suppress
from pathlib import Path

from covey.protocol.formats.text import new_id
from covey.store.repo_paths import RepoPaths, digest


def clone_id(repo: RepoPaths) -> str:
    """A clone keeps its id when it is moved, and a copy gets a new one. It says nothing about the machine."""
    here = str(repo.common)
    with repo.locked("clone-lock"):
        secret = repo.local.load("clone")
        if not secret:
            secret = new_id(16)
            repo.local.save("clone", secret)
            repo.local.save("place", None)
        fresh = "c" + digest(secret, here)[:7]
        place, id = repo.local.load("place") or ("", fresh)
        if place == here:
            return str(id)
        if place and repo._replace(common=Path(place)).local.load("clone") == secret:
            id = fresh  # the original is still there
        elif place:
            _move_trees(place, here)
        repo.local.save("place", [here, id])
        return str(id)


def _move_trees(old: str, new: str) -> None:
    """The private work trees are filed under the clone's path, and may hold the work of a runner that died."""
    from covey.store.turns.tree_home import trees_home

    with suppress(OSError):  # there are none
        (trees_home() / digest(old)).rename(trees_home() / digest(new))
