"""Nights under faults."""

import pytest

from covey.errors import RemoteRefused
from tests.faults.night import Night
from tests.support.gitea import serving
from tests.support.store import WORK

long = [pytest.mark.heavy, pytest.mark.timeout(1200)]


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("turns", "faults", "local"),
    [(10, 6, False), pytest.param(100, 30, False, marks=long), pytest.param(100, 30, True, marks=long)],
)
def test_nothing_is_lost_or_lands_twice(tmp_path, turns, faults, local):
    morning = Night(tmp_path, seed=turns, local=local).run(turns, faults)
    assert morning.wrong == [] and morning.faults.total() >= faults and morning.turns["done"]


@pytest.mark.heavy
def test_the_audit_notices_a_broken_compare_and_swap(tmp_path):
    wrong = Night(tmp_path, seed=1, broken=True).run(turns=1, faults=0).wrong
    assert any("the claim of turn" in line for line in wrong), wrong


@pytest.fixture(scope="module")
def gitea(tools):
    with serving(tools) as server:
        yield server


@pytest.mark.heavy
@pytest.mark.timeout(1200)
def test_a_night_over_http(tmp_path, gitea):
    morning = Night(tmp_path, seed=6, url=gitea.git_url(gitea.repository("night"))).run(turns=30, faults=10)
    print(morning.turns, morning.faults)
    assert morning.wrong == []


@pytest.mark.heavy
def test_giteas_refusals_are_explained(make_team, gitea):
    team, repository = make_team({"a": WORK}, remote=True), gitea.repository("guarded")
    team.git("remote", "set-url", "origin", url := gitea.git_url(repository))
    team.git("push", "-q", "origin", "main")
    team.add()
    gitea.api("POST", f"/repos/{repository}/branch_protections", rule_name="main")
    with pytest.raises(RemoteRefused, match=r"refuses pushes to main.*protected"):
        team.dispatch(until_idle=False)
    team.git("remote", "set-url", "origin", url.replace("@", "wrong@"))
    with pytest.raises(RemoteRefused, match="rejected the login"):
        team.dispatch(until_idle=False)
    assert team.turns() == []
