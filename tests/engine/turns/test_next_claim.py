"""The commit that closes a turn also claims the next."""

from contextlib import closing

import pytest

from covey.engine.dispatch.turn_pool import Options, TurnPool
from tests.support.ways import Managed, WithBranch, WithGit, writing


@pytest.mark.parametrize("way", [Managed, WithGit])
def test_the_outcome_and_the_next_claim_share_a_commit(make_team, tmp_path, way):
    role = way(make_team, tmp_path)
    role.team.add("One")
    role.team.add("Two")
    role.take(writing("Fine\n"))
    first, second = role.team.turns()
    closed_in = role.team.git("log", "-1", "--format=%H", "--", first.path)
    claimed_in = role.team.git("log", "--diff-filter=A", "--format=%H", "--", second.path)
    assert (first.state, closed_in) == ("done", claimed_in)


def test_a_claim_is_run_although_tidying_up_after_the_turn_before_fails(make_team, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError("The disk is read-only.")

    role = Managed(make_team, tmp_path)
    role.team.add("One")
    role.team.add("Two")
    monkeypatch.setattr("covey.engine.turns.landing.forget", fail)
    role.take(writing("Fine\n"))
    assert [turn.state for turn in role.team.turns()] == ["done", "done"]


def test_a_refused_commit_on_a_branch_is_answered_once_by_any_number_of_dispatchers(make_team, tmp_path):
    role = WithBranch(make_team, tmp_path)
    role.team.add()
    role.begin()
    role.hand_in(writing("TODO\n"))
    role.team.dispatch()
    (turn,) = role.team.turns()
    assert (turn.state, turn.repairs, turn.answered) == ("open", 1, (role.team.git("rev-parse", "cloud/one"),))


def test_a_turn_that_cannot_be_announced_is_not_left_active(make_team, tmp_path):
    def say(text):
        raise BrokenPipeError

    team = Managed(make_team, tmp_path).team
    team.add()
    pool = TurnPool(team.ws, Options(), say, lambda: None)
    with closing(pool.liveness), pytest.raises(BrokenPipeError):
        pool.claim(pool.choose)
    assert not pool.active
