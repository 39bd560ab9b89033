"""A run's full transcript. It stays in this clone and is never committed."""

import time
from contextlib import suppress
from pathlib import Path

from covey.store.repo_paths import RepoPaths

KEEP_DAYS = 14
KEEP_BYTES = 200 * 1024 * 1024
MAX_BYTES = 16 * 1024 * 1024


def path_of(repo: RepoPaths, turn: str) -> Path:
    return repo.state / "transcripts" / f"{turn}.txt"


def add(repo: RepoPaths, turn: str, text: str) -> None:
    path = path_of(repo, turn)
    with suppress(OSError):  # a full disk must not end the run
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with path.open("ab") as file:
            if file.tell() < MAX_BYTES:
                file.write(text.encode(errors="replace"))


def prune(repo: RepoPaths) -> None:
    """Delete the oldest transcripts, past an age and a total size."""
    room = KEEP_BYTES
    oldest = time.time() - KEEP_DAYS * 86400
    with suppress(OSError):
        found = [(path.stat(), path) for path in (repo.state / "transcripts").iterdir()]
        for stat, path in sorted(found, key=lambda pair: -pair[0].st_mtime):
            room -= stat.st_size
            if room < 0 or stat.st_mtime < oldest:
                path.unlink()
