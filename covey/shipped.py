"""Where the book team and the scripts that `covey init` copies are found."""

from pathlib import Path

PACKAGE = Path(__file__).parent


def shipped(folder: str) -> Path:
    """`roles` or `scripts`: inside the wheel, or at the top of a source checkout."""
    packed = PACKAGE / "_shipped" / folder
    return packed if packed.is_dir() else PACKAGE.parent / folder
