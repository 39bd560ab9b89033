"""In a team where a model may write files, a command could execute them."""

import pytest

from covey.protocol.team.team import Team
from tests.support.team import role_file

MODEL = {"runtime": "anthropic", "model": "m"}
COMMAND = {"runtime": "command", "command": "sh out/build"}
BUILD = {"out/build": "rm -f ~/canary; echo built > out/book; covey done Built"}


def team_of(**roles):
    return Team(b"format: 1", {f"roles/{name}.md": role_file(role).encode() for name, role in roles.items()})


@pytest.mark.parametrize(
    ("other", "confined"),
    [
        (MODEL, True),
        (MODEL | {"sandbox": False}, True),
        (MODEL | {"max_turns": "broken"}, True),
        (COMMAND | {"fallback": MODEL}, True),
        (MODEL | {"writes": []}, None),
        ({"runtime": "attached"}, None),
        ({"runtime": "attached", "branch": "cloud/*"}, True),
        (COMMAND, None),
    ],
    ids=str,
)
def test_who_makes_a_command_confined(other, confined):
    assert team_of(maker=COMMAND, other=other).role("maker").sandbox is confined


def test_a_command_fallback_is_confined_and_its_model_needs_no_sandbox():
    role = team_of(writer=MODEL | {"fallback": COMMAND}).role("writer")
    assert (role.sandbox, role.on_fallback().sandbox) == (None, True)


def test_a_model_fallback_needs_no_more_than_any_model():
    role = team_of(critic={"runtime": "attached", "fallback": MODEL}).role("critic")
    assert (role.sandbox, role.on_fallback().sandbox) == (True, None)


def test_without_a_sandbox_it_does_not_start(make_team, canary):
    team = make_team({"maker": COMMAND, "writer": MODEL}, files=BUILD)
    team.add()
    team.dispatch()
    assert canary.exists() and not team.turns()
    assert any("needs a sandbox" in text and "`sandbox: false` in roles/maker.md" in text for text in team.said)


@pytest.mark.heavy
@pytest.mark.parametrize("sandbox", [{}, {"sandbox": False}], ids=str)
def test_it_works_in_the_sandbox_unless_its_file_says_otherwise(make_team, canary, sandbox):
    team = make_team({"maker": COMMAND | sandbox, "writer": MODEL}, files=BUILD)
    team.add()
    team.dispatch()
    assert [(turn.state, turn.summary) for turn in team.turns()] == [("done", "Built")]
    assert (team.read("out/book"), canary.exists()) == ("built\n", not sandbox)
