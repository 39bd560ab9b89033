"""The first turn on the `acp` runtime raises the format, since 0.1.0 cannot read its file."""


def test_an_agents_turn_raises_the_format(make_team):
    team = make_team({"writer": {"runtime": "acp", "command": "true", "sandbox": False}})
    team.add("Write")
    assert "format: 2" not in team.git("show", "HEAD:covey.yaml")
    team.dispatch()
    assert [turn.runtime for turn in team.turns()] == ["acp"]
    assert "format: 2" in team.git("show", "HEAD:covey.yaml")
