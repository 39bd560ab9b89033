"""What a confined process must not reach, and the folder in which covey hands it things."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_SOCKET_FOLDER_CHARS = 60


class PrivateFolders(NamedTuple):
    checkout: Path
    git: Path
    """The repository's common git folder."""
    trees: Path
    """The folder of all private work trees."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Short enough for a socket's address."""
    from tempfile import TemporaryDirectory  # `status` loads this module, and has to start fast

    short = len(os.environ.get("TMPDIR", "")) < _SOCKET_FOLDER_CHARS
    with TemporaryDirectory(prefix="covey-", dir=None if short else "/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
