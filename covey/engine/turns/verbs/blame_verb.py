"""A role's verb for who wrote what."""

from covey.engine.history.for_roles import RoleHistory, has_landed
from covey.engine.history.in_project import ProjectRoleHistory
from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.protocol.blame.orders import first_order


class Blame(Verb, frozen=True):
    """Who wrote each paragraph, or wrote or removed `words`."""

    path: str
    words: str = ""

    reads_only = True

    def perform(self, open_turn: OpenTurn) -> str:
        from covey.engine.blame import blaming, role_view

        if open_turn.site.project:
            project = ProjectRoleHistory(open_turn)
            return project.blame(project.committed_path(self.path), self.words)
        history = RoleHistory(open_turn)
        path = history.committed_path(self.path)
        with open_turn.workspace.read() as snapshot:
            own_order = first_order(snapshot, open_turn.task.id)
            zone = snapshot.team.config.local_zone
            tip = snapshot.commit
        blamed = blaming.blame(open_turn.workspace, tip, path, self.words, history.private)
        credits = [
            credit._replace(words=open_turn.guard.redact(credit.words))
            for credit in blamed.credits
            if not credit.removed or has_landed(blamed.contributions[credit.removed].origin)
        ]
        if blamed.credits and not credits:
            return "Those words were only in work that did not land."
        return role_view.text(blamed._replace(credits=credits), own_order, zone)


VERBS = (Blame,)
