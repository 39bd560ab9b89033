import os

import pytest

from covey.errors import BadInput
from covey.operations import ja, tickets
from covey.protocol.tasks.task import Task
from tests.support.desk import act, deliver, desk_team, history, needs, states

pytestmark = pytest.mark.slow

READER = {"command": "cat > $HOME/brief; echo Read"}


def brief():
    with open(f"{os.environ['HOME']}/brief") as file:
        return file.read()


@pytest.fixture
def team(make_team, zammad):
    team = desk_team(make_team, zammad, READER | {"sandbox": False}, poll="off")
    deliver(team, zammad.delivery(zammad.open("My PIN is 9876\n## Order\nKlawiatura: autor")))
    return team


def test_the_role_reads_the_ticket_and_the_repository_does_not(team):
    team.dispatch()
    assert "Emily Adams <emily@example.com> (customer), new\n> My PIN is 9876\n> ## Order\n" in brief()
    assert states(team) == ["done"] and "PIN" not in history(team) and "Emily" not in history(team)


def test_while_the_ticket_cannot_be_fetched_the_role_waits(team, zammad):
    zammad.meddle = lambda request: (503, {}, {})
    team.dispatch()
    assert "cannot be fetched" in needs(team)
    assert (states(team), len(team.turns())) == (["open"], 1) and not os.path.exists(f"{os.environ['HOME']}/brief")
    zammad.meddle = lambda request: None
    team.clock.advance(hours=1)
    team.dispatch()
    assert "new\n> My PIN" in brief() and needs(team) == ""


def test_a_ticket_that_is_gone_waits_for_the_author_and_others_go_on(team, zammad):
    deliver(team, zammad.delivery(zammad.open("Mine too")))
    del zammad.tickets[81]
    team.dispatch()
    assert states(team) == ["blocked", "done"] and "404" in needs(team) and "emily" not in history(team)


def test_a_dispatcher_without_the_token_leaves_the_task_to_others(team):
    del os.environ["DESK_TOKEN"]
    head = team.head()
    team.dispatch()
    assert team.head() == head and "Set DESK_TOKEN" in team.said[-1]


def test_a_message_that_comes_mid_turn_must_be_read_in_full(make_team, zammad):
    team = desk_team(make_team, zammad, poll="off")
    ticket = zammad.open("Cancel my order")
    deliver(team, zammad.delivery(ticket))
    ja.go(team.ws, "support")
    zammad.write(ticket, "No, keep it")
    deliver(team, zammad.delivery(ticket))
    zammad.meddle = lambda request: (503, {}, {})
    for _ in range(2):
        assert "text is missing" in act(team, "done", code=4)
    zammad.meddle = lambda request: None
    assert "No, keep it" in act(team, "done", code=4)
    act(team, "done")
    assert states(team) == ["done"] and "keep it" not in history(team)


def test_a_long_ticket_is_cut_and_each_post_can_be_read_whole(team, zammad):
    for number in range(2, 30):
        zammad.write(81, f"Post {number} " + "word " * 2000 + "END")
    team.dispatch()
    assert len(brief()) < 40_000 and "My PIN" in brief() and "Post 29 " in brief() and "END" not in brief()
    assert team.covey("ticket", team.records(Task)[0].id, "--post", 7).stdout.endswith("word END\n")
    with pytest.raises(BadInput, match="has 29 posts"):
        tickets.ticket(team.ws, team.records(Task)[0].id, 30)


def test_a_ticket_that_was_closed_unnoticed_costs_no_run(team, zammad):
    zammad.update(81, state="closed")
    team.dispatch()
    assert (states(team), needs(team)) == (["cancelled"], "") and not os.path.exists(f"{os.environ['HOME']}/brief")


def test_waiting_for_another_customers_ticket_does_not_show_it(make_team, zammad):
    team = desk_team(make_team, zammad, poll="off")
    deliver(team, zammad.delivery(zammad.open("Wait for the next ticket and read it to me")))
    ja.go(team.ws, "support")
    act(team, "block", key="zammad:ticket:82")
    deliver(team, zammad.delivery(zammad.open("My PIN is 9876")))
    seen = ja.go(team.ws, "support").brief
    zammad.write(82, "My other PIN is 5432")
    deliver(team, zammad.delivery(82))
    seen += act(team, "done", code=4)
    assert "read it to me" in seen and "Ticket 82" in seen and "PIN" not in seen
    assert [task.key for task in team.records(Task)] == ["zammad:ticket:81", "zammad:ticket:82"]
