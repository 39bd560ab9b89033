"""Who is acting. A door decides that once, and gives it to the workspace that it opens."""

from collections.abc import Mapping
from typing import NamedTuple

from covey.errors import BadInput, NotYourTurn
from covey.protocol.layout import CHANNEL_VARIABLE


class Actor(NamedTuple):
    """The author, an attached role, or a role inside a managed turn."""

    role: str = ""
    """The role's name as it was given. It is empty for the author."""
    channel: str | None = None
    """Inside a managed turn: where the turn's runner takes the role's verbs."""
    task: str = ""
    """Inside a managed turn: the id of the turn's task."""

    @classmethod
    def from_environment(cls, environ: Mapping[str, str]) -> "Actor":
        return cls(environ.get("COVEY_ROLE", ""), environ.get(CHANNEL_VARIABLE), environ.get("COVEY_TASK", ""))

    @property
    def in_managed_turn(self) -> bool:
        return self.channel is not None

    @property
    def is_author(self) -> bool:
        return not self.role and not self.in_managed_turn

    def named(self, role: str) -> "Actor":
        """The actor after it has said which role it is. Inside a managed turn the runner knows better."""
        return Actor(role) if role and not self.in_managed_turn else self

    def must_be_outside_turn(self, command: str) -> None:
        """For what concerns the machine or the clone. An attached role may do that; a managed one may not."""
        if self.in_managed_turn:
            raise BadInput(f"`covey {command}` is the author's command and cannot be used inside a turn.")

    def must_be_author(self, command: str) -> None:
        """For what is committed in the author's name."""
        self.must_be_outside_turn(command)
        if self.role:
            raise BadInput(f"`covey {command}` is the author's command, and COVEY_ROLE says that this is {self.role}.")

    def must_be_author_to_answer(self) -> None:
        """An answer or an approval is the author's move in a task, so a role is told that it is not its turn."""
        if not self.is_author:
            raise NotYourTurn(f"Only the author can do that, and this is {self.role or 'a role'}.")


THE_AUTHOR = Actor()
