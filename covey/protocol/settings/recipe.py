"""How a code repository's work tree is prepared and checked."""

from typing import Annotated

from covey.protocol.formats.validation import Shape, Variables
from covey.protocol.settings.checks import Patterns
from covey.protocol.settings.network import HostAccess


def _path_inside(text: str) -> str:
    path = text.strip().removeprefix("./").rstrip("/")
    if {"", ".", "..", ".git"} & set(path.split("/")) or path.startswith("~"):
        raise ValueError(f"`{text[:40]}` is not a path inside the repository, such as .env.test")
    return path


class Recipe(Shape, frozen=True, kw_only=True):
    """Each command is a shell line, which runs at the root of a work tree."""

    setup: str = ""
    format: str = ""
    test: str = ""
    copy: tuple[Annotated[str, _path_inside], ...] = ()
    """Git-ignored files and folders of the author's checkout that each work tree gets."""
    setup_inputs: Patterns = ()
    """Files whose change makes `setup` run again, beside the package managers' own."""
    setup_env: Variables = ()
    """Variables that only `setup` gets."""
    setup_network: HostAccess = False
    """Hosts that `setup` may reach beside the package registries."""

    @property
    def has_commands(self) -> bool:
        return bool(self.setup or self.format or self.test)
