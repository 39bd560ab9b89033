"""What a private work tree shows, and what stays in it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from covey.protocol.snapshot import TreeEntry
from covey.store.projects.history import ProjectHistory
from covey.store.turns.history_copy import HistoryCopy


class TreeRules(NamedTuple):
    hidden: Collection[str]
    """Folders that are left out."""
    size_limit: int
    """For a file that is written, in bytes."""
    writable: Callable[[str], bool]
    """Whether any role may write a path."""
    history: HistoryCopy | None = None
    """What the tree's own git shows. Without it, that git works only outside the sandbox."""
    attached: Mapping[str, TreeEntry] = {}
    """The task's attached files. Those of other tasks are always left out."""
    keeps_ignored: bool = False
    """What git ignores, such as installed packages, is never read or stored, and stays for the tree's next turn."""
    owner: str = ""
    """What runs in the tree. Nothing that was ignored stays for another owner."""
    also_ignored: Sequence[str] = ()
    """Patterns that count as if they stood in the user's own list of ignored files."""
    shows_tags: bool = False
    """Whether the `history` comes with them. A build may take its version from them."""
    project: ProjectHistory | None = None
    """For a project: the commit is laid out as it is, and this is what the tree's own git shows."""
