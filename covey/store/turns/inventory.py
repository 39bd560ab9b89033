"""Whether a copy of a history is whole. The system deletes single files from /var/tmp when they have grown old."""

import os
from pathlib import Path

from covey.store.repo_paths import overwrite, peek

_LIST = "inventory"
_NEEDED = ("HEAD", "config", "shallow", "tags", "copied.sqlite")


def record(gitdir: Path) -> None:
    """For a bare repository that keeps all its objects in packs."""
    packs = [f"objects/pack/{pack.name}" for pack in gitdir.glob("objects/pack/pack-*")]
    present = [name for name in _NEEDED if (gitdir / name).exists()]
    listing = "\n".join(sorted([*present, *packs])).encode()
    if peek(gitdir / _LIST) != listing:
        overwrite(gitdir / _LIST, listing)


def is_whole(gitdir: Path) -> bool:
    names = peek(gitdir / _LIST).decode().split()
    return bool(names) and all(os.path.exists(f"{gitdir}/{name}") for name in ("objects", *names))
