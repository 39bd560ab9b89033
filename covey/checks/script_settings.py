"""What covey tells the shipped scripts, so that they need not trust the role's tree for it."""

from msgspec import Struct

from covey.protocol.settings.checks import Names, Quotes

BEFORE = "COVEY_BEFORE"
SETTINGS = "COVEY_CHECK_SETTINGS"


class ScriptSettings(Struct, frozen=True):
    names: Names
    quotes: Quotes
    untrusted: tuple[str, ...] = ()
    """Every path that a role changed. As evidence, only the earlier version of these counts."""
    said: dict[str, str] = {}
    """What the author has said, by the file that keeps it. It is evidence like the transcripts."""
