"""A night of two dispatchers on a project, with a forge and a maintainer. Each new step kills whoever reaches it."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from random import Random

from covey.protocol.projects.change import PROJECT_CLONES
from covey.protocol.pulls.pull_request import PullRequest, PullState
from covey.protocol.tickets.outbox import DUE, Outgoing
from tests.faults import project_steps
from tests.faults.forge import NightForge
from tests.faults.maintainer import Maintainer
from tests.faults.night import STALL_SECONDS, Morning, Night
from tests.faults.project_audit import WORK, audit
from tests.faults.project_launcher import NightClock
from tests.faults.project_machine import ProjectMachine
from tests.support.pulls import Person
from tests.support.team import Team, git

AT_ONCE = 2
"""So many issues are open, so that one's merge moves the other's base."""
JUMP_SECONDS = 300
_LOSSES = ("local state is deleted", "machine vanishes")
_FAULTS = (*_LOSSES, "kill -9", "gc", "forge's reply is lost", "forge is down")
_CODER = rf"""
echo "$COVEY_TURN" >> "$LAUNCHES"
for file in $(grep -ls '^<<<<<<<' src/*); do grep -v '^[<=>]\{{7\}}' "$file" > src/new; mv src/new "$file"; done
for name in $(grep -o 'WRITE issue[0-9]*' | cut -d' ' -f2); do [ -e "src/$name" ] || echo ours > "src/$name"; done
echo "turn $COVEY_TURN" >> "{WORK}$COVEY_TASK"
echo "Work as turn $COVEY_TURN"
"""


class ProjectNight(Night):
    """`broken` is one of the launcher's `BREAKS`. `words` and `fine` choose the steps, as `StepSweep` says.

    The first machines that are killed suffer the `losses`.
    """

    def __init__(self, folder, seed, *, broken=None, words=(), fine=False, losses=()):
        super().__init__(folder, seed)
        self._settings = {"folder": str(folder), "words": words, "fine": fine, "broken": broken}
        self._losses, self._deaths, self._seen, self._look_at = list(losses), 0, "", 0

    @property
    def steps(self):
        return project_steps.taken(self._folder / "steps")

    def _set_up(self):
        folder, opened = self._folder, self._opened
        (folder / "steps").mkdir()
        git(folder, "init", "-q", "--bare", "-b", "main", "--template=", "shop.git")
        person = Person(folder / "checkout", folder / "shop.git")
        person.commit("shared", "first\n")
        person.git("push", "-q", "origin", "main")
        self._clock = opened.enter_context(closing(NightClock(folder / "clock")))
        self._forge = opened.enter_context(NightForge(folder / "shop.git"))

        def make_team(roles, config, remote):
            team = Team.create(folder / "desk", opened, roles, config, remote=remote)
            team.clock = self._clock
            return team

        coder = {"command": f"LAUNCHES='{self._launches}'{_CODER}", "writes": ["src/**"], "sandbox": False}
        desk = self._forge.team(make_team, {"coder": coder | {"timeout": "4m"}}, remote=True, label="covey")
        self._author = Maintainer(desk, person, self._forge, Random(self._random.random()))
        self._machines = []
        for number in range(2):
            team, log = self._clone(f"machine-{number}", self._url), folder / f"dispatcher-{number}.log"
            self._machines.append(ProjectMachine(team, log, self._url, self._settings))
            opened.callback(self._machines[-1].stop)

    def run(self, issues, faults, *, acts=None, exhausts=False):
        """So many issues are merged. Beside the kills at steps, up to so many faults strike, one at each advance.

        A kill turns a change off its path. With `exhausts`, more issues follow until a batch meets no new step.
        """
        with ExitStack() as self._opened:
            self._set_up()
            maintainer, self._faults_left, known = self._author, faults, []
            self._work_off(issues, acts)
            while exhausts and known != self.steps:
                known = self.steps
                self._work_off(AT_ONCE, acts)
            self._wait(self._is_quiet)
            self._stop()
            fresh, clones = self._clone("morning", self._url), [machine.team for machine in self._machines]
            wrong = audit(fresh, maintainer, self._forge, clones, self._launches.read_text().split())
            return Morning(wrong, Counter(str(turn.state) for turn in fresh.turns()), self._struck(), maintainer)

    def _work_off(self, issues, acts):
        maintainer = self._author
        while issues or maintainer.following:
            while issues and len(maintainer.following) < AT_ONCE:
                maintainer.label(acts)
                issues -= 1
            self._wait(self._has_moved_on)
            if self._faults_left:
                self._faults_left -= 1
                self._strike()

    def _struck(self):
        at_steps = len(self.steps)
        kills = Counter({"kill -9 at a step": at_steps, "kill -9": self._deaths - at_steps})
        return self._faults + self._forge.suffered + kills

    def _look(self):
        """Time passes while the team is idle. Returns whether it is worth looking at the workspace again."""
        if time.monotonic() < self._look_at:
            return False
        self._look_at = time.monotonic() + 0.25
        tip = git(self._url, "rev-parse", "main")
        if tip == self._seen:
            return any(machine.ready for machine in self._machines) and self._clock.jump(JUMP_SECONDS)
        self._seen, self._deadline = tip, time.monotonic() + STALL_SECONDS
        self._author.desk.ws.refresh()
        self._author.retry_lost()
        return True

    def _has_moved_on(self):
        return self._look() and self._author.act()

    def _is_quiet(self):
        desk = self._author.desk
        if not self._look() or self._later or not all(machine.ready for machine in self._machines):
            return False
        due = desk.records(Outgoing, state=DUE) + desk.records(PullRequest, state=PullState.OPEN)
        return not (due or self._unfinished(desk))

    def _revive(self, machine):
        """A loss waits for a kill, so that it meets a change halfway through a step."""
        self._deaths += 1
        self._deadline = time.monotonic() + STALL_SECONDS
        if self._losses:
            self._lose(machine, self._losses.pop())
        machine.start()

    def _lose(self, machine, kind):
        """Folders are moved away, since what the dead dispatcher had started may still write in them."""
        if kind == "machine vanishes":
            machine.team = self._clone(f"machine-after-{self._deaths}", self._url)
        else:
            for name in ("covey", PROJECT_CLONES):
                state = machine.team.root / ".git" / name
                if state.exists():
                    state.rename(self._folder / f"lost-{self._deaths}-{name}")
        self._faults[kind] += 1

    def _strike(self):
        """Every kind has its turn before one comes again."""
        self._deck = self._deck or self._random.sample(_FAULTS, len(_FAULTS))
        kind, machine, seconds = self._deck.pop(), self._random.choice(self._machines), self._random.uniform(0, 0.5)
        match kind:
            case "gc":
                root = machine.team.root
                for repository in (root, *root.glob(f".git/{PROJECT_CLONES}/shop")):
                    git(repository, "gc", "--quiet", "--prune=now", check=False)
                self._faults[kind] += 1
            case "forge's reply is lost":
                self._forge.loses_reply = True
            case "forge is down":
                self._forge.refusals = 2
            case _:
                if kind in _LOSSES:
                    self._losses.append(kind)
                self._after(seconds, machine.kill)
