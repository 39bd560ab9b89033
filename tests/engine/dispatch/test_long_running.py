"""A dispatcher that runs for long neither grows nor works in vain."""

import gc
import weakref
from itertools import pairwise

import pytest

from covey.engine.dispatch import housekeeper
from covey.errors import Offline
from covey.store import housekeeping
from covey.store.checkout import locks
from covey.store.git import objects
from covey.store.git.command import Git
from tests.support.store import WORK, put
from tests.support.team import settle


def test_a_remote_that_is_away_is_asked_once_a_minute_and_a_webhook_cuts_that_short(make_team, monkeypatch):
    team = make_team({"a": WORK}, remote=True)
    team.clock.start = team.clock()
    asked = []

    def refresh():
        asked.append(team.clock.added.total_seconds())
        raise Offline("It cannot be reached.")

    with team.dispatcher() as dispatcher:
        settle(dispatcher)
        monkeypatch.setattr(team.ws.store, "refresh", refresh)
        for _ in range(300):
            team.clock.advance(seconds=1)
            dispatcher.tick()
        pauses = [later - earlier for earlier, later in pairwise(asked)]
        assert pauses[0] < 5 and pauses[-3:] == [60, 60, 60]
        dispatcher.watcher.ask_remote_soon()
        dispatcher.tick()
        assert asked[-1] == 300


def test_cycles_that_turns_leave_are_collected(make_team, monkeypatch):
    class Cycle:
        def __init__(self):
            self.itself = self

    monkeypatch.setattr(housekeeper, "_LOOK_SECONDS", 0)
    keeper = housekeeper.Housekeeper(make_team({}).ws, print)
    gc.disable()
    try:
        left = [weakref.ref(Cycle()) for _ in range(6000)]
        keeper.start_if_due()
    finally:
        gc.enable()
    assert not any(cycle() for cycle in left)


def test_long_lived_git_processes_are_replaced(make_team, monkeypatch):
    team = make_team({})
    put(team, {"file": "first\n"})
    started = []
    start = Git.start
    monkeypatch.setattr(Git, "start", lambda git, *args: started.append(args[:2]) or start(git, *args))
    monkeypatch.setattr(locks, "_MOVES", 2)
    monkeypatch.setattr(objects, "_USES", 5)
    put(team, {"file": "second\n"})
    assert {("update-ref", "-m"), ("update-ref", "--stdin"), ("cat-file", "--batch-command")} <= set(started)
    assert team.read("file") == "second\n"


@pytest.mark.heavy
def test_it_packs_while_turns_run(make_team, monkeypatch):
    monkeypatch.setattr(housekeeper, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(housekeeping, "_LEAST_LOOSE_BYTES", 10_000)
    pack = housekeeping.pack
    rounds = []
    monkeypatch.setattr(housekeeping, "_COLLECT_SECONDS", 0.5)
    monkeypatch.setattr(housekeeping, "pack", lambda repo, now: rounds.append(pack(repo, now)) or True)
    team = make_team({"a": WORK})
    ids = [team.add() for _ in range(40)]
    team.dispatch()
    assert team.read("out/done.md").split() == ids and len(team.turns()) == 40 and rounds.count(True) > 3
    team.git("fsck", "--full", "--no-dangling")
