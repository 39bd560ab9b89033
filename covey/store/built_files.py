"""The `build/` folder in the author's checkout."""

from pathlib import Path

from covey.protocol.book.builds import RECORD, BuiltFile, parse_record


def built_files(root: Path) -> list[BuiltFile]:
    """The newest build of each edition and format, unless its file has been deleted."""
    try:
        recorded = parse_record((root / RECORD).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [file for file in recorded if (root / file.path).is_file()]
