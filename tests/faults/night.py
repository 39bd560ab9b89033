"""A night of three dispatchers and an author, with faults drawn from a seed."""

import math
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from random import Random

from covey.errors import Busy
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.protocol.turns.turn import Turn
from covey.store import offline_queue
from tests.faults import habits, oddities
from tests.faults.audit import audit, silent_stalls
from tests.faults.author import ANSWER, FILES, QUESTION, Author
from tests.faults.machine import CAN_FILL_DISK, Machine
from tests.faults.mistakes import STUCK
from tests.support.team import Team, git

LANES = {"anna": "", "bruno": "", "celina": "en", "darek": "de"}
BACKLOG = 6
STALL_SECONDS = 90
MOST_STEPS = 14


@dataclass(frozen=True)
class Morning:
    wrong: list[str]
    turns: Counter
    faults: Counter
    author: Author


class Night:
    """With `local` the dispatchers share one clone and there is no remote. `url` is an empty remote to use."""

    def __init__(self, folder, seed, *, local=False, url="", broken=False):
        self._folder, self._random, self._local, self._broken = folder, Random(seed), local, broken
        self._url = url or str(folder / "remote.git")
        self._launches = folder / "launches"
        self._later, self._faults, self._deck, self._wrong = [], Counter(), [], []
        self._timers = []

    def _role(self, lane):
        # It outlasts a full disk, since a role that fails is not what is being tested.
        insist = 'put() { until echo "$1" >> "$2"; do sleep 0.05; done; }'
        ask = f'grep -q "{ANSWER} $COVEY_TASK" || {{ until covey ask "{QUESTION}"; do sleep 0.05; done; exit; }}'
        # Work that waits for approval has a file of its own, or the role's later turns would always overtake it.
        choose = f"file=$COVEY_ROLE; case $COVEY_TASK in question*) {ask};; approval*) file=$COVEY_TASK;; esac"
        work = 'mkdir -p out; put "$COVEY_TASK $COVEY_TURN" "out/$file"; sleep 0.02'
        command = f'{insist}; put "$COVEY_TURN" "{self._launches}"; {choose}; {work}'
        return {"command": command, "timeout": "20s"} | ({"lane": lane} if lane else {})

    def _clone(self, name, source):
        git(self._folder, "clone", "-q", "--template=", *oddities.CLONE_OPTIONS, source, name)
        return Team(self._folder / name, self._opened)

    def _set_up(self):
        roles = {name: self._role(lane) for name, lane in LANES.items()}
        desk = Team.create(self._folder / "desk", self._opened, roles, "grace: 1s\n", FILES, remote=not self._local)
        oddities.add(desk, self._folder)
        self._clones = [desk]
        if not self._local:
            desk.git("remote", "set-url", "origin", self._url)
            desk.git("push", "-q", "origin", "main")
            self._clones += [self._clone(name, self._url) for name in ("laptop", "cloud")]
        teams = self._clones * 3 if self._local else self._clones
        self._author = Author(desk, teams[1], list(LANES), Random(self._random.random()))
        while not self._author.tasks:
            self._author.act()
        for clone in self._clones:  # all three wake up to the same work
            clone.ws.refresh()
        self._machines = []
        for number, team in enumerate(teams):
            self._machines.append(Machine(team, self._folder / f"dispatcher-{number}.log", self._url, self._broken))
            self._opened.callback(self._machines[-1].stop)

    def run(self, turns, faults):
        """Goes on until that much work was filed and that many faults have struck."""
        with ExitStack() as self._opened:
            self._set_up()
            self._wait(lambda: all(machine.ready for machine in self._machines))
            while self._author.filed < turns or self._struck().total() < faults:
                self._wait(self._has_room)
                self._author.act()
                for _ in range(min(2, math.ceil(faults * min(1, self._author.filed / turns)) - self._struck().total())):
                    self._strike()
            for machine in self._machines:
                machine.order("die", 0)
            self._author.close_editor()
            self._wait(self._is_quiet)
            self._stop()
            fresh = self._clone("morning", self._author.desk.root if self._local else self._url)
            wrong = [*self._wrong, *audit(fresh, self._author, self._clones, self._launches.read_text().split())]
            return Morning(wrong, Counter(str(turn.state) for turn in fresh.turns()), self._struck(), self._author)

    def _stop(self):
        for machine in self._machines:
            machine.stop()
        for machine in self._machines:
            machine.outwait_housekeeping()

    def _struck(self):
        return sum((machine.suffered for machine in self._machines), self._faults)

    def _after(self, seconds, action):
        self._later.append((time.monotonic() + seconds, action))

    def _for(self, seconds, switch):
        """A fault that ends by itself, also while the author's command waits for it."""
        switch(True)
        self._timers.append(timer := threading.Timer(seconds, switch, [False]))
        timer.start()

    def _has_room(self):
        self._author.catch_up()
        return self._unfinished(self._author.desk) < BACKLOG

    def _wait(self, condition):
        """Meanwhile faults pass, and killed dispatchers are started again as a service manager would."""
        self._deadline = time.monotonic() + STALL_SECONDS
        while True:
            for machine in self._machines:
                if machine.has_died():
                    self._revive(machine)
            for due in [due for due in self._later if due[0] <= time.monotonic()]:
                self._later.remove(due)
                due[1]()
            with suppress(Busy):
                if condition():
                    return
            assert time.monotonic() < self._deadline, f"the team has stalled; see {self._folder}"
            time.sleep(0.03)

    def _revive(self, machine):
        self._after(self._random.uniform(0, 0.5), machine.start)

    @staticmethod
    def _unfinished(team):
        with team.ws.read() as snapshot:
            waiting = len(offline_queue.waiting(team.ws.store))
            tasks = [row for row in snapshot.rows(Task, state=UNFINISHED) if not row.id.startswith(STUCK)]
            return len(tasks) + snapshot.count(Turn, state="open") + waiting

    def _is_quiet(self):
        desk = self._author.desk
        if self._later or any(timer.is_alive() for timer in self._timers):
            return False
        if not self._author.catch_up() or not all(machine.ready for machine in self._machines):
            return False
        head = desk.head()
        if self._unfinished(desk) or (not self._broken and desk.git("diff", "--name-only", "--", "SKRZYNKA.md")):
            return False
        tips = {clone.head() for clone in self._clones}
        return tips == {head} and (self._local or git(self._folder, "ls-remote", self._url, "main").startswith(head))

    def _strike(self):
        """Every kind has its turn before one comes again."""
        if not self._deck:
            self._deck = ["kill", "step", "step", "dropped signals", "clock jump", *["full disk"] * CAN_FILL_DISK]
            self._deck += ["SIGSTOP", "gc", "switch", "stash", "stale inbox", "bad entry", "bad task"]
            self._deck += [] if self._local else ["unreachable remote", "lose", "pull --rebase"]
            self._deck += (
                ["slow remote", "hanging remote"] if self._url.endswith("remote.git") and not self._local else []
            )
            self._random.shuffle(self._deck)
        if not (able := [machine for machine in self._machines if machine.ready]):
            return
        kind, machine, seconds = self._deck.pop(), self._random.choice(able), self._random.uniform(0.1, 1.5)
        match kind:
            case "kill":
                self._after(seconds / 10, lambda: machine.ready and machine.kill())
            case "step":
                machine.order("die", self._random.randint(1, MOST_STEPS))
            case "lose":
                machine.order("lose", 1)
            case "clock jump":
                machine.set_clock(self._random.choice((-1, 1)) * self._random.choice((5, 90, 3600, 86400)))
            case "dropped signals":
                machine.order("deaf", 1)
                self._after(seconds * 2, lambda: machine.order("deaf", 0))
            case "unreachable remote":
                machine.set_online(False)
                self._after(seconds, lambda: machine.set_online(True))
            case "slow remote" | "hanging remote":
                self._for(seconds * 2, lambda on: machine.set_line(kind[:4], on))
            case "full disk":
                self._for(seconds, machine.set_disk_full)
            case "SIGSTOP":
                self._for(seconds * 2, lambda on: machine.freeze() if on else machine.thaw())
            case _:
                if not self._author_does(kind, machine.team, seconds / 5):
                    return
        if kind not in ("kill", "step", "lose"):  # the machine counts those once they have happened
            self._faults[kind] += 1
        with suppress(Busy):
            self._wrong += silent_stalls(self._author.desk)

    def _author_does(self, kind, clone, seconds):
        """Returns whether it happened."""
        author = self._author
        match kind:
            case "gc":
                return habits.gc(clone)
            case "switch":
                return author.has_saved_all and habits.switch(clone, seconds)
            case "stash":
                return author.has_saved_all and habits.stash(author.desk, seconds)
            case "pull --rebase":
                return habits.pull_with_rebase(self._random.choice(self._clones[1:]))
            case "stale inbox":
                return author.clear_inbox()
            case "bad entry":
                return author.type_bad_entry()
        return author.commit_bad_tasks()
