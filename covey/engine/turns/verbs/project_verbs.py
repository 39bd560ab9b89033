"""The verb of a team that works on projects."""

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.common import Delegate
from covey.errors import BadInput
from covey.protocol.formats.text import listed
from covey.protocol.projects import membership


class Separate(Delegate, frozen=True):
    """Delegate a task that gets its own pull request."""

    project: str = ""

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        with open_turn.workspace.read() as snapshot:
            return bool(snapshot.team.config.projects)

    def perform(self, open_turn: OpenTurn) -> str:
        with open_turn.workspace.read() as snapshot:
            config = snapshot.team.config
            typed = self.project or open_turn.turn.project or membership.default_for(config, self.title)
            if not typed:
                raise BadInput("Name the `project`.", f"The team has {listed(list(config.projects))}.")
            project = membership.spelled_out(config, typed)
            membership.refuse_attached(snapshot.team.find(self.role or open_turn.role.name), project)
        return self.plan(open_turn, project)


VERBS = (Separate,)
