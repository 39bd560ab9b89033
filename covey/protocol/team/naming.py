"""How a message refers to a role and to its file."""

from typing import NamedTuple

from covey.protocol.layout import AUTHOR, ROLES
from covey.protocol.settings.role import Role


class Naming(NamedTuple):
    who: str
    """Fit to start a sentence."""
    file: str


UNNAMED = Naming("The role", "its file")
"""For a message that is shown once for all the roles that it is true of."""


def naming_of(role: Role) -> Naming:
    if role.name == AUTHOR:  # the stand-in as which the author's checks run
        return Naming("This check", "the file of each model that writes")
    return Naming(role.name, f"{ROLES}/{role.name}.md")
