import pytest

from covey.operations.status import status
from covey.protocol.tasks.task import State
from covey.protocol.turns import keyboard

FREE = "Klawiatura: dyspozytor\n\n"
EN = "Klawiatura (en): dyspozytor\n\n"
ROLES = {"shared": "true", "english": {"command": "true", "lane": "en"}}
BROKEN = {
    "names nobody": (f"{FREE}Klawiatura (en):\n", "english", "STAN.md:3", "Write `dyspozytor`"),
    "stands twice": (FREE + EN + EN, "english", "STAN.md:5", "Keep one"),
    "shared lane": (f"Klawiatura:\n\n{EN}", "shared", "STAN.md:1", "Write `dyspozytor`"),
}


@pytest.mark.heavy
@pytest.mark.parametrize(("text", "stopped", "place", "remedy"), BROKEN.values(), ids=BROKEN)
def test_a_broken_line_stops_only_its_lane_until_it_is_corrected(make_team, text, stopped, place, remedy):
    team = make_team(ROLES)
    tasks = {role: team.add(role=role) for role in ROLES}
    team.write("STAN.md", text)
    team.commit("A slip")
    team.dispatch()
    assert {role for role, id in tasks.items() if team.task(id).state is not State.DONE} == {stopped}
    [need] = [need for need in status(team.ws).needs if "STAN.md" in need.text]
    assert need.text.startswith("STAN.md:") and remedy in need.action
    [fault] = keyboard.read(team.read("STAN.md")).faults.values()
    assert fault.message in need.text
    assert str(*keyboard.read(text).faults.values()).startswith(place)

    team.write("STAN.md", FREE + EN)
    team.commit("Correct the slip")
    team.dispatch()
    assert team.task(tasks[stopped]).state is State.DONE


def test_a_role_cannot_land_a_line_that_stops_another_lane(make_team):
    breaker = {"command": "printf '\\nKlawiatura (en):\\n' >> STAN.md", "writes": ["STAN.md"]}
    team = make_team(ROLES | {"shared": breaker})
    task = team.add(role="shared")
    team.dispatch()
    assert team.task(task).state is State.FAILED
    assert not keyboard.read(team.read("STAN.md")).faults
