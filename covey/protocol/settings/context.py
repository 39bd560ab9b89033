"""A role's `context:`: the files that it is shown before it asks."""

from typing import Any

from covey.protocol.formats.validation import Shape
from covey.protocol.settings.checks import Patterns


class RoleContext(Shape, frozen=True, kw_only=True):
    files: Patterns = ()
    """Shown with their text."""
    list: Patterns = ()
    """Only named, each with its number of words."""
    originals: dict[str, str] = {}
    """For each folder or file that the role makes from another, such as a translation: that other."""

    def __post_init__(self) -> None:
        for made, original in self.original_paths().items():
            for path in (made, original):
                if set(path.split("/")) & {"", ".", ".."} or "*" in path:
                    raise ValueError(f"`{path[:40]}` in `originals` must be a folder or a file, such as /rozdzialy/")

    def original_paths(self) -> dict[str, str]:
        return {_path(made): _path(original) for made, original in self.originals.items()}

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"files": value}


def _path(text: str) -> str:
    return text.removeprefix("./").strip("/")
