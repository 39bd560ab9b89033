"""Each role in a change reads the request once."""

import pytest

from tests.support.projects import Repository, coder, projects

pytestmark = pytest.mark.heavy

REQUEST = "The total is off by a cent."


def make(make_team, tmp_path, plan):
    roles = {
        "planner": coder(f"cat > {tmp_path}/planner; {plan} echo Round it first", writes=[]),
        "dev": coder(f"cat > {tmp_path}/dev; echo two > app.py; echo Round it", review="reviewer"),
        "reviewer": coder(f"cat > {tmp_path}/reviewer; covey done Good --accept", writes=[]),
    }
    return make_team(roles, projects(shop=Repository(tmp_path)))


def counts(tmp_path, text):
    return [(tmp_path / role).read_text().count(text) for role in ("planner", "dev", "reviewer")]


def test_in_delegated_work(make_team, tmp_path):
    team = make(make_team, tmp_path, "covey task add Build --body 'Use Decimal.' --role dev;")
    team.add("Fix the total", body=REQUEST, role="planner")
    team.dispatch()
    assert (counts(tmp_path, REQUEST), counts(tmp_path, "Use Decimal.")) == ([1, 1, 1], [0, 1, 1])


def test_in_a_chain(make_team, tmp_path):
    team = make(make_team, tmp_path, "")
    team.covey("chain", "planner,dev,reviewer", f"Fix the total\n\n{REQUEST}")
    team.dispatch()
    assert counts(tmp_path, REQUEST) == [1, 1, 1]
