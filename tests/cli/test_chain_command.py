import json
import signal

import pytest

from covey.engine.dispatch.keep_awake import kept_awake
from tests.support.night import stand_in_inhibitor
from tests.support.team import until


@pytest.fixture
def team(make_team, tmp_path):
    stand_in_inhibitor(tmp_path / "bin")
    return make_team({"a": "mkdir -p out; date >> out/a", "bad": "echo no ink; exit 1", "slow": "sleep 60"})


def test_the_command_says_its_caps_runs_the_chain_and_the_report_shows_it(team):
    out = team.covey("chain", "a", "Write", "--rounds", 2, "--budget", 3, "--until", "2h").stdout
    assert "Caps on the chain: 2 rounds; $3; no new step after" in out
    assert "kept from idle sleep" in out and "All its 2 rounds are done" in out
    page = team.covey("report").stdout
    assert page.index("Needs you") < page.index("All its 2 rounds") < page.index("Timeline")


def test_a_queued_chain_prints_its_id_and_a_failed_step_exits_1(team):
    id = team.covey("chain", "a,bad", "-", "--queue", stdin="Write").stdout.strip()
    assert not team.turns()
    done = team.covey("chain", "--resume", id, "--json", code=1)
    assert json.loads(done.stdout)["cause"] == "failed"
    assert "no ink" in done.stderr and f"--resume {id}" in done.stderr


def test_an_interrupt_says_that_the_chain_stays_queued(team):
    child = team.start("chain", "slow", "Write")
    until(lambda: "takes turn" in child.stdout.readline())
    child.send_signal(signal.SIGINT)
    assert "stays queued" in child.stdout.read() and child.wait() == 1


def test_a_machine_that_refuses_to_stay_awake_is_no_error(tmp_path):
    stand_in_inhibitor(tmp_path / "bin", "exit 1")
    with kept_awake() as awake:
        assert not awake
