from covey.protocol.tasks.task import State
from tests.support.team import settle

MODEL = {"runtime": "anthropic", "model": "claude-sonnet-5-6"}


def test_a_machine_claims_only_the_roles_that_it_is_given_and_can_run(make_team):
    team = make_team({"a": "true", "b": "true", "m": MODEL})
    ids = [team.add(role=role) for role in "mba"]
    team.dispatch(roles=frozenset("am"))
    assert [team.task(id).state for id in ids] == [State.OPEN, State.OPEN, State.DONE]
    assert any("m cannot run here" in text for text in team.said)


def test_a_standby_yields_to_the_laptop_and_takes_over_what_is_left_waiting(make_team):
    laptop = make_team({"a": "true"}, remote=True)
    cloud = laptop.clone("cloud")
    laptop.add()
    with cloud.dispatcher(standby=True) as standby:
        settle(standby)
        laptop.dispatch()
        left = laptop.add()
        cloud.clock.advance(seconds=100)
        settle(standby)
        cloud.clock.advance(seconds=100)
        settle(standby)
        assert cloud.task(left).state is State.OPEN
        cloud.clock.advance(seconds=21)
        settle(standby)
    assert [turn.runner.partition("-")[0] for turn in laptop.turns()] == [laptop.ws.clone, cloud.ws.clone]
