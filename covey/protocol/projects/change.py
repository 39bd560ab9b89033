"""A change: the commits that one piece of work adds to a project."""

from enum import StrEnum

from msgspec import Struct

from covey.protocol.formats.text import slug
from covey.protocol.layout import LEDGER
from covey.protocol.record import Facets, Record
from covey.protocol.snapshot import TreeEntry

BRANCHES = "covey/"
"""covey writes no other branches of a project."""
BUNDLES = f"{LEDGER}/bundles"
PROJECT_CLONES = "covey-projects"
"""The folder in the workspace's `.git` that holds a clone of each project."""


class ChangeState(StrEnum):
    OPEN = "open"
    EMPTY = "empty"
    """Its tasks ended without a commit. It opens again if one of them runs."""
    MERGED = "merged"
    CANCELLED = "cancelled"


class ProjectChange(Record, frozen=True, kw_only=True):
    """Its id is that of its first task. Its first turn opens it."""

    project: str
    title: str
    branch: str
    state: ChangeState = ChangeState.OPEN
    start: str = ""
    """The newest commit of the base that `head` contains, so `start..head` is the change's own work."""
    head: str = ""
    """Like `start`, it is empty until the first commit."""
    stacked_on: str = ""
    """The unmerged change that it started from, in place of the base."""
    bundles: tuple[str, ...] = ()
    """The heads that are not pushed yet, the oldest first. Each has a bundle in the workspace."""
    pushed: str = ""
    """The head that its branch was last known to have."""
    conflicts: tuple[str, ...] = ()
    """If there are any, `head` is a merge with conflicts in these files. The next turn's commit replaces it."""
    reason: str = ""
    """Why it ended."""

    folder = f"{LEDGER}/changes"

    @property
    def has_ended(self) -> bool:
        return self.state in (ChangeState.MERGED, ChangeState.CANCELLED)

    def bundle_path(self, head: str) -> str:
        return f"{BUNDLES}/{self.id}/{head}.bundle"

    def facets(self) -> Facets:
        keys = [f"project:{self.project}"]
        if self.stacked_on:
            keys.append(f"stacked_on:{self.stacked_on}")
        if not self.head:
            keys.append("no-commit")
        return Facets(self.state, title=self.title, keys=tuple(keys))


class HeadMove(Struct, frozen=True, kw_only=True):
    """A new head for a change, which is in this machine's clone of the project and nowhere else yet."""

    old: str
    """The head that it was made for."""
    new: str
    start: str
    bundle: TreeEntry | None = None
    """Its objects, as a file in the workspace. It may be missing only if the project's repository has them."""
    conflicts: tuple[str, ...] = ()


def branch_name(change: str, title: str) -> str:
    return BRANCHES + "-".join(filter(None, [slug(change, 64), slug(title, 40)]))
