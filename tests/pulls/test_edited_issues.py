"""The team works from the text that someone with write access has approved, whatever its writer makes of it later."""

import json
import time

import pytest

from covey.operations import publishing
from covey.protocol.alerts.notice import Notice
from covey.protocol.tasks.task import Task
from tests.pulls.test_on_real_gitea import Shop
from tests.support.gitea import serving
from tests.support.pulls import briefs, coder

heavy = pytest.mark.heavy


@pytest.fixture
def team(make_team, github, tmp_path):
    """A stranger's issue 1 has been labelled a minute ago."""
    team = github.team(make_team, {"coder": coder(tmp_path)}, label="covey")
    github.open("A draft", by="stranger", association="NONE")
    team.clock.advance(minutes=1)
    github.edit(1, "WRITE a approved", by="stranger")
    team.clock.advance(minutes=1)
    github.label(1)
    team.clock.advance(minutes=1)
    return team


def notices(team):
    return [notice.body for notice in team.records(Notice)]


def take_labelled(team):
    (taken,) = publishing.take(team.ws, "", (), "covey")
    return taken


@heavy
def test_an_edit_after_the_label_reaches_no_role_and_the_author_hears_once(team, github, tmp_path):
    github.edit(1, "WRITE a smuggled", by="stranger")
    github.rename(1, "A smuggled title", by="stranger")
    team.dispatch()
    team.clock.advance(minutes=2)
    team.dispatch()
    (brief,) = briefs(tmp_path)
    assert "WRITE a approved" in brief and "A crash" in brief and "smuggled" not in brief
    (notice,) = notices(team)
    assert "Issue #1 of acme/widgets was edited" in notice


@pytest.mark.parametrize(
    ("editors", "expected"), [([], "approved"), (["octocat"], "octocat"), (["stranger", "octocat"], "approved")]
)
def test_a_maintainers_edit_counts_unless_it_builds_on_a_strangers(team, github, editors, expected):
    github.comment(1, "Any news?", by="stranger", association="NONE")
    for editor in editors:
        github.edit(1, f"WRITE a {editor}", by=editor)
    assert team.task(take_labelled(team).task).body.strip().endswith(f"WRITE a {expected}")
    assert bool(notices(team)) == ("stranger" in editors)


def test_if_the_approved_text_was_deleted_the_issue_waits_for_a_new_label(team, github):
    github.edit(1, "WRITE a changed", by="stranger")
    github.versions[1][1] |= {"deletedAt": github.issues[1]["updated_at"], "diff": "deleted"}
    assert not take_labelled(team).task and "label it again" in notices(team)[0]
    team.clock.advance(minutes=1)
    github.label(1)
    assert "WRITE a changed" in team.task(take_labelled(team).task).body


@heavy
def test_an_edit_during_the_work_is_told_and_cannot_be_fetched_by_the_role(make_team, github, tmp_path):
    role = coder(tmp_path)
    role["command"] += f"covey ticket >> {tmp_path}/fetched 2>&1; true"
    team = github.team(make_team, {"coder": role}, label="covey")
    github.open("WRITE a approved\r\n" + "words " * 4000 + "the end", by="stranger", association="NONE")
    github.label(1)
    team.dispatch()
    assert "the end" in briefs(tmp_path)[0] and not notices(team)
    team.clock.advance(minutes=2)
    github.edit(1, "WRITE a smuggled", by="stranger")
    github.comment(1, "WRITE b smuggled", by="stranger", association="NONE")
    github.comment(1, "WRITE c wanted")
    team.dispatch()
    assert len(briefs(tmp_path)) == 2
    assert "smuggled" not in json.dumps([briefs(tmp_path), (tmp_path / "fetched").read_text()])
    assert "was edited" in notices(team)[0]


@heavy
@pytest.mark.timeout(300)
def test_gitea_gives_the_approved_text_of_a_public_issue_and_a_private_one_waits(tools, make_team, tmp_path):
    approved = 'Keep <b> & "this"\n\n  as it is, żółw'
    with serving(tools) as gitea:
        shops = []
        for private in (False, True):
            (tmp_path / str(private)).mkdir()
            shops.append(Shop(gitea, make_team, tmp_path / str(private), private=private))
        for shop in shops:
            shop.api("POST", "issues", by="reader", title="Approved", body="Keep a draft")
            shop.api("PATCH", "issues/1", by="reader", body=approved)
        time.sleep(1.1)  # Gitea counts in seconds
        for shop in shops:
            shop.api("POST", "issues/1/labels", labels=[shop.label])
        time.sleep(1.1)
        for shop in shops:
            shop.api("PATCH", "issues/1", by="reader", title="Smuggled", body="Keep smuggled")
        team = shops[0].team()
        task = team.task(take_labelled(team).task)
        assert task.title == "Approved" and task.body.strip().endswith('> Keep <b> & "this"\n>\n>   as it is, żółw')
        team = shops[1].team()
        assert not take_labelled(team).task and not team.records(Task) and "label it again" in notices(team)[0]
        shops[1].api("DELETE", f"issues/1/labels/{shops[1].label}")
        shops[1].api("POST", "issues/1/labels", labels=[shops[1].label])
        assert take_labelled(team).task
