"""A machine of a night on a project, whose launcher outlives its dispatchers."""

import json

from tests.faults.machine import Machine
from tests.faults.project_launcher import KILLED


class ProjectMachine(Machine):
    def __init__(self, team, log, url, settings):
        """`settings` are the launcher's."""
        self._settings, self._child, self._is_dead = settings, None, False
        super().__init__(team, log, url, broken=False)

    def _launcher(self):
        return "tests.faults.project_launcher", json.dumps(self._settings)

    def start(self):
        """In the clone that `team` is now."""
        if self._child is None:
            super().start()
        self.team.git("config", "gc.autoDetach", "false")
        self.order("start", self.team.root)

    def _hear(self, line):
        super()._hear(line)
        if KILLED in line:
            self.ready, self._is_dead = False, True

    def has_died(self):
        assert not super().has_died(), "a launcher was killed"
        if not self._is_dead:
            return False
        self._is_dead = False
        return True

    def kill(self):
        self.order("kill", 0)
