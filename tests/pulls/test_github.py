"""Against a server that follows GitHub's documented API."""

import os

import pytest

from covey.errors import BadInput
from covey.operations import doctor, publishing
from covey.operations.report import report
from covey.outside.pulls.choosing import pull_host
from covey.protocol.settings.sources import Source, SourceKind
from covey.protocol.tasks.task import Task
from tests.support.desk import deliver, needs, states
from tests.support.helpdesk import SECRET, TOKEN, Hangup
from tests.support.pulls import briefs, changes, coder, pull_of
from tests.support.team import Clock, settle

heavy = pytest.mark.heavy
NOBODY = frozenset({"nobody"})


@pytest.fixture
def team(make_team, github, tmp_path):
    return github.team(make_team, {"coder": coder(tmp_path)}, label="covey")


@pytest.fixture
def change(team, github):
    """For issue 1. Its pull request is number 2."""
    github.labelled("WRITE a one")
    team.dispatch()
    return changes(team)[0]


def content(person, change, name="a"):
    person.git("fetch", "-q", "origin")
    return person.git("show", f"origin/{change.branch}:src/{name}").split()


def test_a_labelled_issue_becomes_one_pull_request_and_gets_one_comment(team, github, change):
    assert [(pull["head"], pull["base"], pull["draft"]) for pull in github.pulls.values()] == [
        (change.branch, "main", False)
    ]
    body = github.issues[2]["body"]
    assert all(part in body for part in ("Closes #1.", "> Did as asked", "No tests were run", "No role has", "1 turn"))
    assert [comment.split("\n")[0] for comment in github.comments(1)] == [
        "A pull request for this is open: https://github.example/acme/widgets/pull/2"
    ]
    assert report(team.ws).needs[0].text == "Pull request #2 in shop waits for you: A crash"


@heavy
def test_waiting_costs_no_commit_and_nothing_of_the_rate_limit(team, github, change):
    with team.dispatcher() as dispatcher:
        for _ in range(4):
            settle(dispatcher)
            team.clock.advance(seconds=61)
        idle, asked = team.head(), len(github.requests)
        github.counted.clear()
        for _ in range(3):
            settle(dispatcher)
            team.clock.advance(seconds=61)
    assert (team.head(), github.counted, len(github.requests) - asked) == (idle, [], 3 * 3)


@heavy
def test_only_people_with_write_access_steer(team, github, person, change, tmp_path):
    github.labelled("WRITE b stranger", by="triager")
    github.open("WRITE c unlabelled")
    github.comment(2, "WRITE a reader", by="triager", association="COLLABORATOR")
    github.comment(2, "WRITE a robot", by="ci[bot]")
    github.line_comment(2, "WRITE a outsider", "src/a", 1, by="outsider")
    github.review(2, "WRITE a approved")
    github.lists["pulls/2/reviews"][-1]["state"] = "APPROVED"
    team.dispatch()
    assert len(team.records(Task)) == 1
    github.line_comment(2, "WRITE a two", "src/a", 1)
    team.dispatch()
    github.comment(1, "WRITE a three")
    team.dispatch()
    team.dispatch()
    assert "octocat on src/a, line 1" in briefs(tmp_path)[1]
    assert content(person, change) == ["one", "two", "three"] and len(team.turns()) == 3
    assert (len(github.pulls), len(github.comments(1))) == (1, 2)
    assert len([comment for comment in github.comments(2) if "Did as asked" in comment]) == 2
    assert "3 turns" in github.issues[2]["body"]


@heavy
def test_a_webhook_only_shortens_the_wait(make_team, github, person, tmp_path):
    team = github.team(make_team, {"coder": coder(tmp_path)}, label="covey")
    os.environ["FORGE_SECRET"] = SECRET
    team.write(
        "covey.yaml", team.read("covey.yaml").replace('"token_env"', '"secret_env": "FORGE_SECRET", "token_env"')
    )
    team.commit("Take webhooks")
    github.labelled("WRITE a one")
    with team.dispatcher() as dispatcher:
        settle(dispatcher)
        deliver(team, github.open("WRITE b unlabelled"))
        deliver(team, github.comment(2, "WRITE a two"))
        settle(dispatcher)
    assert content(person, changes(team)[0]) == ["one", "two"] and len(team.records(Task)) == 2


@heavy
def test_failed_ci_wakes_the_change_three_times_and_then_waits_for_a_person(team, github, person, change, tmp_path):
    github.fail("main", "flaky", "It fails on main too")
    github.fail(change.branch, "flaky", "WRITE a flaky")
    team.dispatch()
    assert len(team.turns()) == 1
    for word in ("two", "three", "four", "five"):
        lines = [*["early"] * 100, f"\x1b[31mWRITE a {word}\x1b[0m", "##[error]Exit code 1", *["tidying up"] * 100]
        github.fail(change.branch, "test", "".join(f"2027-01-02T10:00:00.0000000Z {line}\n" for line in lines))
        team.dispatch()
    assert content(person, change) == ["one", "two", "three", "four"]
    assert "> WRITE a two\n> ##[error]Exit code 1" in briefs(tmp_path)[1] and "tidying" not in briefs(tmp_path)[1]
    assert "(CI fails: test)" in needs(team)


@heavy
@pytest.mark.parametrize("ending", ["merged", "closed", "issue closed", "dropped"])
def test_the_end_of_a_pull_request_ends_the_change_and_its_tasks(team, github, change, ending):
    github.comment(2, "WRITE a two")
    team.dispatch(roles=NOBODY)
    if ending == "merged":
        github.merge(2)
    elif ending == "dropped":
        team.covey("change", "drop", change.id)
    else:
        github.change(2 if ending == "closed" else 1, "closed")
    team.dispatch(roles=NOBODY)
    team.dispatch()
    assert changes(team)[0].state == ("merged" if ending == "merged" else "cancelled")
    assert (states(team), github.issues[2]["state"], needs(team)) == (["done", "cancelled"], "closed", "")
    if ending != "merged":
        github.has_drafts = ending != "closed"
        assert publishing.publish(team.ws, change.id).url.endswith("/3")
        team.dispatch()
        assert github.pulls[3]["draft"] or github.issues[3]["title"] == "Draft: A crash"
        assert (changes(team)[0].state, len(github.pulls), len(github.comments(1))) == ("open", 2, 1)


@heavy
def test_a_stacked_pull_request_says_so_until_the_one_below_is_merged(team, github, person):
    team.add("WRITE a two, fixes #9 for @all", after=[team.add("WRITE a one")])
    team.dispatch()
    below, above = changes(team)
    assert github.pulls[2]["base"] == below.branch and "Stacked on #1." in github.issues[2]["body"]
    assert not any(sign in github.issues[2][part] for sign in ("#9", "@all") for part in ("title", "body"))
    github.issues[2]["body"] += "\nMy own note"
    person.push("main", "a", "one\n")
    github.merge(1)
    team.dispatch()
    assert github.pulls[2]["base"] == "main" and len(team.turns()) == 2
    assert "Stacked" not in github.issues[2]["body"] and github.issues[2]["body"].endswith("My own note")
    assert content(person, above) == ["one", "two"]


@heavy
def test_work_on_top_of_a_rejected_change_waits_for_the_author(team, github, person):
    team.add("WRITE b two", after=[team.add("WRITE a one")])
    team.dispatch()
    below, above = changes(team)
    github.change(1, "closed")
    team.dispatch()
    assert f"builds on change {below.id}, which was cancelled" in needs(team)
    publishing.publish(team.ws, above.id)
    team.dispatch()
    person.git("fetch", "-q")
    assert person.git("diff", "--name-only", f"main...origin/{above.branch}") == "src/b"
    assert github.pulls[2]["base"] == "main" and "cancelled" not in needs(team)


@heavy
@pytest.mark.parametrize("arrives", [True, False])
def test_a_lost_answer_leaves_one_pull_request(team, github, arrives):
    def hang_up(request):
        if request.method == "POST":
            github.meddle = lambda request: None
            if arrives:
                github.answer(request)
            raise Hangup

    github.meddle = hang_up
    team.add("WRITE a one")
    team.dispatch()
    team.dispatch()
    assert len(github.posts()) == 1
    team.clock.advance(minutes=10)
    team.dispatch()
    assert (len(github.pulls), pull_of(team, changes(team)[0]).number) == (1, 1)
    assert not team.git("log", "--all", "--format=%h", f"-S{TOKEN}")


@heavy
def test_a_token_that_cannot_push_is_named_before_any_turn_runs(team, github, tmp_path):
    github.repository["permissions"]["push"] = False
    team.add("WRITE a one")
    team.dispatch()
    named = "The token in FORGE_TOKEN may not push to acme/widgets."
    assert named in team.covey("status").stdout and not (tmp_path / "briefs").exists()
    assert states(team) == ["open"]
    assert named in [finding.text for found in doctor.examine(team.root).values() for finding in found]


@heavy
def test_a_pull_request_that_a_person_points_elsewhere_gets_no_merge_of_the_base(team, github, person, change):
    github.pulls[2]["base"] = "release"
    person.push("main", "other", "not for the release\n")
    github.comment(2, "WRITE a two")
    team.dispatch()
    assert content(person, change) == ["one", "two"] and github.pulls[2]["base"] == "release"
    assert person.git("ls-tree", "--name-only", f"origin/{change.branch}:src").split() == ["a", "shared"]


@heavy
def test_what_the_forge_keeps_declining_is_named_once(team, github, change):
    github.meddle = lambda request: (403, {"message": "No"}, {}) if request.method == "PATCH" else None
    github.comment(2, "WRITE a two")
    team.dispatch()
    named = team.head()
    team.dispatch()
    assert "403 to PATCH" in needs(team) and team.head() == named
    github.meddle = lambda request: None
    team.dispatch()
    assert "403" not in needs(team) and "2 turns" in github.issues[2]["body"]


@heavy
def test_work_that_no_machine_can_publish_is_named(team, github):
    del os.environ["FORGE_TOKEN"]
    team.add("WRITE a one")
    team.dispatch()
    team.clock.advance(minutes=6)
    assert "is not published: no dispatcher has pushed" in needs(team)
    assert any("set FORGE_TOKEN" in line for line in team.said)


@heavy
def test_a_program_that_comments_on_every_answer_is_not_answered_for_ever(team, github, change, monkeypatch):
    monkeypatch.setattr("covey.protocol.pulls.waking._MOST_IN_A_DAY", 1)
    for _ in range(2):
        github.comment(2, "Coverage went down")
        team.dispatch()
    team.dispatch()
    assert states(team) == ["done", "done", "blocked"] and "Shall it go on?" in needs(team)


@heavy
def test_issues_that_cannot_be_taken_stop_no_change(make_team, github, tmp_path):
    team = github.team(make_team, {"coder": coder(tmp_path)}, label="covey", role="absent")
    github.labelled("WRITE b one")
    team.add("WRITE a one")
    team.dispatch()
    assert len(github.pulls) == 1 and "are not taken in" in needs(team) and "absent" in needs(team)


@heavy
def test_a_revision_is_reviewed_again_and_a_clean_merge_of_the_base_is_not(make_team, github, person, tmp_path):
    critic = {"command": "covey done --accept 'Nothing to add'", "sandbox": False, "writes": []}
    team = github.team(make_team, {"coder": coder(tmp_path) | {"review": "critic"}, "critic": critic})
    team.add("WRITE a one")
    team.dispatch()
    assert "**critic** accepted it:\n> Nothing to add" in github.issues[1]["body"]
    person.push("main", "other", "new\n")
    github.comment(1, "WRITE a two")
    team.dispatch()
    person.push("main", "other", "newer\n")
    team.dispatch()
    (change,) = changes(team)
    assert [turn.role for turn in team.turns()] == ["coder", "critic"] * 2
    assert (content(person, change), content(person, change, "other")) == (["one", "two"], ["newer"])
    assert needs(team).startswith("Pull request #1") and len(github.comments(1)) == 2


def test_a_rejected_token_is_named_until_it_works(team):
    os.environ["FORGE_TOKEN"] = "an-expired-token"
    team.dispatch()
    assert "does not accept the token in FORGE_TOKEN" in needs(team)
    os.environ["FORGE_TOKEN"] = TOKEN
    team.dispatch()
    assert needs(team) == ""


def test_one_command_takes_issues(team, github):
    github.open("By a member")
    github.open("By a stranger", by="stranger")
    github.open("A pull request", pull=True)
    assert [bool(issue.task) for issue in publishing.take(team.ws, "", ())] == [True, False]
    with pytest.raises(BadInput, match="#3 of acme/widgets is a pull request"):
        publishing.take(team.ws, "", [2, 3])
    assert [bool(issue.task) for issue in publishing.take(team.ws, "shop", [1, 2])] == [False, True]
    assert [(task.key, task.project) for task in team.records(Task)] == [
        (f"github:issue:acme/widgets#{number}", "shop") for number in (1, 2)
    ]


def test_a_full_last_page_is_asked_for_anew(github):
    os.environ["FORGE_TOKEN"] = TOKEN
    source = Source(name="github", kind=SourceKind.GITHUB, url=github.url, token_env="FORGE_TOKEN")
    api = pull_host(source, "acme/widgets", Clock()).api
    github.open()
    for count in (1, 2, 3):
        github.comment(1, "More")
        assert len(list(api.pages("/repos/acme/widgets/issues/1/comments", list[dict], {"per_page": 2}))) == count
