"""Replies, queued chains, stuck changes and dead runners are settled with the buttons on Today."""

import pytest

from covey.operations import chains
from covey.protocol.tasks.chain_plans import ChainOrder
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.turns import claiming
from covey.protocol.turns.outcome import Effects
from tests.support.desk import DIRECT, answer, deliver, desk_team, later, mails, stages
from tests.support.helpdesk import Zammad
from tests.support.night import play
from tests.support.page import visitor
from tests.support.projects import Repository, change, coder, projects
from tests.support.pulls import GitHubProject, Person
from tests.support.team import git
from tests.web.test_steering import needs, press, shown

pytestmark = pytest.mark.heavy


@pytest.fixture
def zammad():
    with Zammad() as system:
        yield system


@pytest.fixture
def replied(make_team, zammad):
    """A team whose reply to a ticket is queued."""
    team = desk_team(make_team, zammad, DIRECT, poll="off")
    deliver(team, zammad.delivery(zammad.open("It does not print")))
    answer(team, "Plug it in.")
    return team


@pytest.mark.parametrize(
    ("label", "stage", "sent"), [("Send it again", "sent", ["Plug it in."]), ("Do not send it", "cancelled", [])]
)
def test_a_failed_reply_is_sent_again_or_given_up(replied, zammad, label, stage, sent):
    zammad.meddle = lambda request: (422, {"error": "No"}, {}) if request.method == "POST" else None
    later(replied)
    assert stages(replied) == ["failed"]
    zammad.meddle = lambda request: None
    with visitor(replied) as client:
        press(client, label)
    later(replied)
    assert (stages(replied), mails(zammad), needs(replied)) == ([stage], sent, [])


def test_a_late_reply_is_given_up(replied, zammad):
    replied.clock.advance(minutes=20)
    with visitor(replied) as client:
        assert "has not gone out yet" in shown(client) and "Send it again" not in shown(client)
        assert press(client, "Do not send it") == "The reply will not be sent."
    later(replied)
    assert (stages(replied), mails(zammad), needs(replied)) == (["cancelled"], [], [])


@pytest.mark.parametrize(
    ("label", "done"),
    [("Go on with all", ["One", "Two", "Three"]), ("Go on without the stopped one", ["Two", "Three"])],
)
def test_chains_behind_a_stopped_one_go_on(make_team, label, done):
    team = make_team({"lead": "true", "writer": "true"}, "chains: {chapter: writer}\n")
    team.add(role="lead")
    orders = tuple(ChainOrder(name="chapter", mandate=text) for text in ("One", "Two", "Three"))
    play(team, effects=Effects(chains=orders))
    chains.stop(team.ws, team.records(Chain)[0].id)
    with visitor(team) as client:
        assert "2 chains wait behind" in shown(client)
        assert "goes on" in press(client, label)
        assert "wait behind" not in shown(client)
    team.dispatch()
    assert [chain.body for chain in team.records(Chain, state=ChainState.FINISHED)] == done


def test_a_dead_runners_turn_is_released_and_its_task_retried(make_team):
    team = make_team({"a": "true"})
    id, runner = team.add(), f"{team.ws.clone}-dead"
    team.ws.transact(lambda draft: claiming.claim(draft, claiming.first(draft), runner))
    with visitor(team) as client:
        assert "The runner of a's turn has died." in shown(client)
        press(client, "Release")
        assert team.holder() == "dyspozytor" and "has died" not in shown(client)
        press(client, "Retry")
    team.dispatch()
    assert team.task(id).state == "done" and not needs(team)


@pytest.mark.parametrize(("label", "state"), [("Publish it as it is", "open"), ("Give the work up", "cancelled")])
def test_a_change_whose_branch_was_deleted_is_published_again_or_given_up(make_team, tmp_path, label, state):
    shop = Repository(tmp_path, {"app.py": "price = 1\n"})
    team = make_team({"dev": coder("echo 'price = 2' > app.py")}, projects(shop=shop))
    id = team.add("Raise the price")
    team.dispatch()
    branch = change(team, id).branch
    shop.git("branch", "-D", branch)
    later(team)
    assert [need.cause for need in needs(team)] == ["change_stuck"]
    with visitor(team) as client:
        press(client, label)
    assert change(team, id).state == state
    if state == "open":
        assert shop.git("show", f"{branch}:app.py") == "price = 2"
        assert [need.cause for need in needs(team)] == ["change_ready"]
    else:
        assert not shop.git("branch", "--list", branch) and not needs(team)


def test_a_changes_page_shows_its_reviewer_and_its_pull_request(make_team, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "-b", "main", "--template=", "shop.git")
    person = Person(tmp_path / "checkout", tmp_path / "shop.git")
    person.commit("price", "1\n")
    person.git("push", "-q", "origin", "main")
    dev = coder("echo $COVEY_TURN >> src/price", review="critic")
    with GitHubProject(tmp_path / "shop.git") as github:
        team = github.team(make_team, {"dev": dev, "critic": coder("covey done 'Not yet' --send-back")})
        id = team.add("Raise the price", role="dev")
        team.dispatch()
        path, link = f"/changes/{id}", 'href="https://github.example/acme/widgets/pull/1"'
        with visitor(team) as client:
            reviews = shown(client, path).partition('id="reviews"')[2].partition("</section>")[0]
            assert "critic" in reviews and "Has not accepted it yet." in reviews
            assert link not in shown(client, path)

            press(client, "Publish as a draft", path)
            team.dispatch()
            page = shown(client, path)
            assert github.pulls[1]["draft"] and "#1, a draft" in page and link in page
            assert "Open pull request #1" in page and "Publish as a draft" not in page

            press(client, "Take the work as it is")
            team.dispatch()
            page = shown(client, path)
            assert "Did not accept it, and you let it pass." in page and "Pull request #1 waits for you." in page
            assert link in shown(client)


@pytest.mark.parametrize("command", ["exit 1", "covey task add 'A part' --role b"])
def test_a_failure_that_stops_a_chain_is_one_card_and_is_dismissed_once(make_team, command):
    team = make_team({"a": command, "b": "exit 1"})
    id = chains.start(team.ws, "a,b", "Print it").chain.id
    team.dispatch()
    with visitor(team) as client:
        page = shown(client)
        assert "1 thing needs you" in page and "could not finish" in page
        assert f'<a href="/chains#chain-{id}">A chain has stopped: Print it</a>' in page
        press(client, "Dismiss")
        assert not needs(team)
        assert "goes on" in press(client, "Go on", "/chains")
