import pytest

from covey.operations import author, ja, tasks
from covey.outside.zammad_mail import is_automatic_answer
from covey.protocol.tasks.task import Task
from covey.protocol.team import budget
from tests.support.desk import DIRECT, act, answer, deliver, desk_team, later, mails, needs, stages, states
from tests.support.helpdesk import ABSENT, DESK_ADDRESS, FORWARDED

heavy = pytest.mark.heavy


@pytest.fixture
def team(make_team, zammad):
    return desk_team(make_team, zammad, DIRECT)


def test_a_late_delivery_of_a_closing_cancels_nothing(team, zammad):
    ticket = zammad.open("Help", state="closed")
    closed = zammad.delivery(ticket)
    zammad.mail(ticket, "It is back")
    deliver(team, zammad.delivery(ticket))
    deliver(team, closed)
    zammad.meddle = lambda request: (503, {}, {})
    deliver(team, closed)
    assert states(team) == ["open"]


@heavy
@pytest.mark.parametrize("away", [{"state": "closed"}, {"owner_id": 5, "owner": "emma"}, {"group": "Sales"}])
def test_a_ticket_that_comes_back_gets_a_task_each_time(make_team, zammad, away):
    team = desk_team(make_team, zammad, DIRECT, groups=["Support"])
    ticket = zammad.open("Help")
    here = {name: zammad.tickets[ticket][name] for name in away}
    for fields in (here, away, here, away, here, here):
        zammad.update(ticket, **fields)
        later(team)
    assert states(team) == ["cancelled", "cancelled", "open"]


def test_an_open_ticket_is_found_however_old_it_is(team, zammad):
    team.clock.advance(days=-30)
    zammad.open("From before the desk")
    zammad.open("Over", state="closed")
    team.clock.advance(days=30)
    later(team)
    assert [task.key for task in team.records(Task)] == ["zammad:ticket:81"]


@heavy
def test_a_customer_whom_the_team_has_left_gets_one_more_try_and_is_then_named(team, zammad):
    tickets = [zammad.open("Thanks"), zammad.open("Help")]
    later(team)
    tasks.cancel(team.ws, team.records(Task)[1].id)
    ja.go(team.ws, "support")
    act(team, "done")
    later(team, minutes=61)
    assert "The customer still waits." in ja.go(team.ws, "support").brief
    act(team, "done")
    later(team, minutes=61)
    assert states(team) == ["done", "cancelled", "done"] and "zammad:ticket:81, zammad:ticket:82" in needs(team)
    for ticket in tickets:
        zammad.update(ticket, state="closed")
    later(team, minutes=61)
    assert needs(team) == ""


@pytest.mark.parametrize(
    ("headers", "is_automatic"),
    [
        (ABSENT, True),
        ("auto-submitted: Auto-Replied (zimbra; vacation)", True),
        ("X-Auto-Response-Suppress: All\r\nX-MS-Exchange-Inbox-Rules-Loop: a@example.org", True),
        ("Auto-Submitted: auto-generated", False),
        ("X-Auto-Response-Suppress: All", False),
        (FORWARDED, False),
    ],
)
def test_only_an_answering_program_counts_as_automatic(headers, is_automatic):
    assert is_automatic_answer(f"Subject: Zażółć\n{headers}\n\n{ABSENT}".encode()) is is_automatic


def test_forwarded_mail_wakes_the_task_and_an_absence_notice_does_not(team, zammad):
    ticket = zammad.open("Help")
    later(team)
    answer(team, "Which model?", "block")
    later(team)
    zammad.mail(ticket, "I am away", ABSENT)
    deliver(team, zammad.delivery(ticket))
    assert states(team) == ["blocked"]
    zammad.mail(ticket, "The red one", FORWARDED)
    deliver(team, zammad.delivery(ticket))
    assert states(team) == ["open"]


@heavy
@pytest.mark.parametrize(("way", "replies"), [("marked", 3), ("new tickets", 3), ("unmarked", 10)])
def test_a_program_that_answers_every_reply_is_stopped(team, zammad, way, replies):
    ticket = zammad.open("We got your mail")
    for _ in range(replies + 1):
        if way != "unmarked":
            zammad.mark(zammad.articles[-1], "Auto-Submitted: auto-generated")
        later(team, minutes=6)
        answer(team, "How can we help?")
        later(team, minutes=0)
        if stages(team)[-1] == "sent":
            zammad.open("We got your mail") if way == "new tickets" else zammad.mail(ticket, "We got your mail")
    assert len(mails(zammad)) == replies and stages(team)[-1] == "held" and "covey approve" in needs(team)


@heavy
@pytest.mark.parametrize("form", [{"from": "noreply@example.net"}, {"from": DESK_ADDRESS, "sender": "Agent"}])
def test_a_web_forms_mail_is_answered_at_its_reply_to(team, zammad, form):
    zammad.email = form["from"]
    ticket = zammad.open("Help")
    zammad.articles[0] |= form | {"reply_to": "Emily <Emily@example.com>"}
    zammad.mark(zammad.articles[0], "Auto-Submitted: auto-generated")
    later(team)
    assert "A reply goes to emily@example.com" in answer(team, "Which model?", "block")
    later(team)
    zammad.mail(ticket, "The red one", cc="tom@example.com")
    zammad.mail(ticket, "Emily is away; I take over", **{"from": "tom@example.com"})
    zammad.mail(ticket, "Tell me", **{"from": "other@example.org", "reply_to": "other@example.org, tom@example.com"})
    later(team)
    answer(team, "Plug it in.")
    later(team)
    sent = [(request.body["to"], request.body["in_reply_to"]) for request in zammad.posts()]
    assert sent == [("emily@example.com", "<104@example.com>"), ("tom@example.com", "<107@example.com>")]


@heavy
def test_a_merge_brings_what_is_unanswered_and_repeats_nothing(team, zammad):
    first, target = zammad.open("One"), zammad.open("Two")
    zammad.articles.pop()
    unanswered = zammad.open("Three")
    zammad.write(target, "Two")
    zammad.update(unanswered, owner_id=5, owner="emma")
    later(team)
    answer(team, "To one")
    answer(team, "To two")
    later(team)
    zammad.merge(first, target)
    later(team)
    assert states(team) == ["done", "done"]
    zammad.merge(unanswered, target)
    later(team)
    brief = answer(team, "To three")
    assert brief.count(", new\n") == 1 and ", new\n> Three" in brief


@heavy
def test_a_task_that_waits_for_a_customer_whom_it_never_asked_is_woken_once(team, zammad):
    zammad.open("Help")
    later(team)
    for state in ("open", "blocked"):
        ja.go(team.ws, "support")
        act(team, "block")
        later(team, minutes=61)
        assert states(team) == [state]
    assert "zammad:ticket:81, but the customer has the last word" in needs(team)


def test_a_busy_day_does_not_stop_at_a_hundred_turns(team):
    with team.ws.read() as snapshot:
        assert "$20 and 1000 turns a day" in budget.describe(snapshot.team.config).replace(",", "")


def merge_two_customers(team, zammad):
    target, other = zammad.open("Mine is red"), zammad.open("Mine is blue", customer_id=9)
    zammad.articles[-1]["from"] = "Omar <omar@example.org>"
    zammad.users[9] = {"email": "omar@example.org"}
    zammad.merge(other, target)
    later(team)
    return target


@heavy
def test_each_customer_of_a_merge_gets_a_reply_of_their_own(team, zammad):
    target = merge_two_customers(team, zammad)
    for text in ("About red", "About blue"):
        assert ("Mine is blue" in ja.go(team.ws, "support").brief) == (text == "About blue")
        act(team, "reply", text=text)
        act(team, "file_ticket", state="closed")
        act(team, "done")
        later(team)
    sent = [each["to"] for each in zammad.from_team() if each["type"] == "email"]
    assert (sent, mails(zammad)) == (["emily@example.com", "omar@example.org"], ["About red", "About blue"])
    assert zammad.tickets[target]["state"] == "closed" and states(team) == ["done", "done"]


@heavy
def test_answered_mail_that_a_merge_brings_does_not_hold_back_a_filing(team, zammad):
    other, target = zammad.open("One"), zammad.open("Two")
    later(team)
    answer(team, "To one")
    later(team)
    ja.go(team.ws, "support")
    act(team, "reply", text="To two")
    act(team, "file_ticket", state="closed")
    act(team, "done")

    def merge_as_the_reply_is_stored(request):
        if request.method == "POST" and zammad.tickets[other]["state"] != "merged":
            zammad.merge(other, target)

    zammad.meddle = merge_as_the_reply_is_stored
    later(team)
    assert states(team) == ["done", "done"] and set(stages(team)) == {"sent"}


@heavy
def test_filing_alone_does_not_bury_the_second_customer_of_a_merge(team, zammad):
    target = merge_two_customers(team, zammad)
    ja.go(team.ws, "support")
    act(team, "file_ticket", state="closed")
    act(team, "done")
    later(team)
    assert zammad.tickets[target]["state"] == "new" and "merged ticket still waits" in needs(team)


@heavy
def test_a_post_that_was_read_before_its_delivery_is_not_answered_again(team, zammad):
    ticket = zammad.open("Help")
    later(team)
    zammad.mail(ticket, "It is the red one")
    assert "red one" in answer(team, "Which cable?", "block")
    deliver(team, zammad.delivery(ticket))
    later(team)
    assert (states(team), mails(zammad)) == (["blocked"], ["Which cable?"])


@heavy
@pytest.mark.parametrize("when", ["before the turn", "before sending"])
def test_what_a_person_answers_meanwhile_gets_no_second_answer(make_team, zammad, when):
    team = desk_team(make_team, zammad, {"command": "covey reply Mine", "sandbox": False, "send": "approval"})
    ticket = zammad.open("Help")
    later(team) if when == "before the turn" else team.dispatch()
    zammad.write(ticket, "Try this", sender="Agent")
    if when == "before sending":
        author.approve(team.ws, team.turns()[0].id)
    team.dispatch()
    assert zammad.posts() == [] and needs(team) == "" and "blocked" not in states(team)


@heavy
def test_an_answered_question_is_not_shown_as_new_when_the_next_customers_turn_comes(team, zammad):
    older, target = zammad.open("Mine is red"), zammad.open("Mine is blue", customer_id=9)
    zammad.articles[-1]["from"] = "Omar <omar@example.org>"
    zammad.users[9] = {"email": "omar@example.org"}
    later(team)
    zammad.merge(older, target)
    later(team)
    for colour in ("red", "blue"):
        brief = ja.go(team.ws, "support").brief
        assert brief.count("(customer), new\n") == 1 and f", new\n> Mine is {colour}" in brief
        act(team, "reply", text=f"About {colour}")
        act(team, "file_ticket", state="closed")
        act(team, "done")
        later(team)
    assert mails(zammad) == ["About red", "About blue"]
