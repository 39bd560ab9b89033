"""What a confined process must not reach."""

from pathlib import Path
from typing import NamedTuple


class PrivateFolders(NamedTuple):
    checkout: Path
    git: Path
    """The repository's common git folder."""
    trees: Path
    """The folder of all private work trees."""
