"""A turn's commit is on its change once, or not at all, whatever happens to the machine."""

import os
import signal

import pytest

from covey.engine.turns import landing
from covey.errors import Busy
from covey.operations import author
from covey.protocol.tasks.task import State
from covey.protocol.turns.turn import Result
from tests.support.projects import Repository, change, coder, commits, in_clone, projects
from tests.support.team import until

pytestmark = pytest.mark.heavy


def test_a_killed_turn_publishes_nothing_and_its_work_is_kept(make_team, tmp_path):
    shop = Repository(tmp_path, {"app.py": "one\n", ".gitignore": "node_modules/\n"})
    first_time = f"mkdir node_modules; echo x > node_modules/a; touch {tmp_path}/begun; sleep 60"
    work = f"echo $COVEY_TURN >> app.py; test -e {tmp_path}/begun || {{ {first_time}; }}; echo Sign it"
    team = make_team({"dev": coder(work)}, projects(shop=shop))
    id = team.add()
    dispatcher = team.start("dispatch")
    until((tmp_path / "begun").exists)
    os.kill(dispatcher.pid, signal.SIGKILL)
    dispatcher.wait()
    team.dispatch()

    lost, done = team.turns()
    assert lost.state is Result.LOST and in_clone(team, "show", "--format=", "--name-only", lost.kept) == "app.py"
    assert commits(team, id) == ["Sign it"]
    assert in_clone(team, "show", f"{change(team, id).head}:app.py") == f"one\n{done.id}"


def test_a_finished_turn_whose_commit_had_to_wait_lands_without_a_second_run(make_team, tmp_path, monkeypatch):
    team = make_team({"dev": coder("echo $COVEY_TURN >> app.py; echo Sign it")}, projects(shop=Repository(tmp_path)))
    id = team.add()
    land = landing.land
    attempts = []

    def dying(*args, **options):
        attempts.append(land(*args, **options))
        if len(attempts) == 1:
            raise Busy("The branch is locked.")
        raise SystemExit

    with monkeypatch.context() as patched, team.dispatcher() as dispatcher:
        patched.setattr(landing, "land", dying)
        patched.setattr("threading.excepthook", lambda _: None)
        dispatcher.tick()
        until(lambda: len(attempts) == 2 and not dispatcher.pool.active)
    assert not change(team, id).head
    team.dispatch()
    assert [turn.state for turn in team.turns()] == [Result.DONE] and commits(team, id) == ["Sign it"]


def test_a_turn_that_another_machine_took_back_adds_no_commit(make_team, tmp_path):
    shop = Repository(tmp_path)
    wait = (
        f"test -e {tmp_path}/begun || {{ touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.05; done; }}"
    )
    team = make_team(
        {"dev": coder(f"echo $COVEY_TURN >> app.py; {wait}; echo Sign it")}, projects(shop=shop), remote=True
    )
    id = team.add()
    with team.dispatcher() as dispatcher:
        dispatcher.tick()
        until((tmp_path / "begun").exists)
        other = team.clone("other")
        author.release(other.ws)
        other.covey("task", "retry", id)
        other.dispatch()
        (tmp_path / "go").touch()
        until(lambda: not dispatcher.pool.active)

    stopped, done = team.turns()
    assert (stopped.commit, team.task(id).state) == ("", State.DONE)
    assert shop.git("show", f"{change(team, id).branch}:app.py") == f"one\n{done.id}"
