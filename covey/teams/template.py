"""The teams that `covey init` can set up. Each folder here mirrors a workspace."""

from enum import StrEnum


class Template(StrEnum):
    BOOK = "book"
    SOFTWARE = "software"
    SUPPORT = "support"
    BLANK = "blank"
