"""What a dispatcher and `covey change list` say about a change is true when they say it."""

import pytest

from covey.operations import changes as operations
from covey.operations.views import change_view
from tests.support.pulls import changes, coder

pytestmark = pytest.mark.heavy


@pytest.fixture(params=["no forge", "github"])
def team(request, make_team, person, tmp_path):
    """One change waits for the author, and nothing has been said yet."""
    roles = {"coder": coder(tmp_path)}
    if request.param == "github":
        team = request.getfixturevalue("github").team(make_team, roles)
    else:
        team = make_team(roles, f"projects:\n  shop: {{repo: '{tmp_path}/shop.git'}}\n")
    team.add("WRITE a one")
    team.dispatch()
    team.said.clear()
    return team


def listing(team):
    return "\n".join(span.text for span in change_view.listing(operations.listed(team.ws)))


def test_a_merged_change_is_reported_once_and_no_longer_asked_for(team, person):
    (change,) = changes(team)
    person.git("fetch", "-q", "origin")
    person.git("push", "-q", "origin", f"{change.head}:refs/heads/main")
    team.dispatch()
    team.dispatch()
    assert team.said == [f"Change {change.id} (WRITE a one) is merged: main has its work."]


def test_a_change_that_still_waits_is_named_once(team):
    team.dispatch()
    (said,) = team.said
    assert "waits for you: WRITE a one" in said
    assert "waits for you" in listing(team) and listing(team).count("WRITE a one") == 1


def test_a_change_in_trouble_is_not_offered_for_review(team, person):
    (change,) = changes(team)
    person.git("push", "-q", "origin", f":{change.branch}")
    team.dispatch()
    (said,) = team.said
    assert "was deleted" in said and "was deleted" in listing(team)
