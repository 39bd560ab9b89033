from datetime import UTC, datetime, timedelta

import pytest

from covey.errors import BadInput
from covey.operations import author, ja, report, report_page, tickets
from covey.protocol.settings.role import parse_role
from covey.protocol.tasks.task import Task
from covey.protocol.tickets import filing_requests
from covey.protocol.tickets.content import TicketFiling
from covey.protocol.tickets.outbox import Outgoing
from tests.support.desk import DIRECT, act, deliver, desk_team, history, later, mails, needs, stages, states
from tests.support.helpdesk import Hangup
from tests.support.model_server import ModelServer, call, together, using
from tests.support.night import api_role

heavy = pytest.mark.heavy


@pytest.fixture
def in_turn(make_team, zammad):
    def make(**role):
        team = desk_team(make_team, zammad, DIRECT | role, groups=["Support"])
        deliver(team, zammad.delivery(zammad.open("It does not print")))
        ja.go(team.ws, "support")
        return team

    return make


def notes(zammad):
    return [each["body"].rpartition("\n\n[ref ")[0] for each in zammad.from_team() if each["internal"]]


def test_a_ticket_is_filed_after_its_reply(in_turn, zammad):
    team = in_turn()
    assert "needs `until`" in act(team, "file_ticket", code=2, state="pending close")
    assert "new, open, pending reminder, closed, pending close" in act(team, "file_ticket", code=2, state="merged")
    act(team, "file_ticket", state="Pending Close", until="7d", tags=["printer"])
    act(team, "file_ticket", priority="low", tags=["cable"])
    act(team, "reply", text="Plug it in.")
    act(team, "done")
    later(team)
    ticket = zammad.tickets[81]
    assert (ticket["state"], ticket["priority"], zammad.tags) == ("pending close", "1 low", {81: {"printer", "cable"}})
    assert round((datetime.fromisoformat(ticket["pending_time"]) - team.clock()) / timedelta(days=1)) == 7
    assert [each["internal"] for each in zammad.from_team()] == [False, True]


@heavy
@pytest.mark.parametrize("send", ["direct", "approval", "draft"])
def test_send_governs_filing(in_turn, zammad, send):
    team = in_turn(send=send)
    act(team, "file_ticket", state="closed", tags=["spam"])
    act(team, "done")
    later(team)
    if send == "approval":
        assert zammad.from_team() == []
        author.approve(team.ws, team.turns()[0].id)
    later(team, minutes=61)
    heading, state = ("Suggested filing (not applied)", "new") if send == "draft" else ("Filed", "closed")
    assert notes(zammad) == [f"{heading}: state: closed; tags: spam"]
    assert (zammad.tickets[81]["state"], states(team), needs(team)) == (state, ["done"], "")


@heavy
def test_a_ticket_is_handed_to_a_person_with_a_summary_and_can_come_back(in_turn, zammad):
    team = in_turn()
    assert "needs a summary" in act(team, "file_ticket", code=2, owner="emma")
    act(team, "file_ticket", owner="emma", hand_over="Emily wants a refund.")
    act(team, "delegate", title="Look into refunds")
    act(team, "done")
    later(team)
    later(team)
    assert notes(zammad) == ["Handed over to a person:\n\nEmily wants a refund.\n\nFiled: owner: emma"]
    assert (zammad.tickets[81]["owner"], states(team)) == ("emma", ["done", "open"]) and "Emily" not in history(team)
    zammad.update(81, owner="-", owner_id=1)
    later(team)
    assert [task.state for task in team.records(Task) if task.key] == ["done", "open"]


@heavy
@pytest.mark.parametrize("filing", [{"state": "closed"}, {"group": "Sales"}])
def test_a_lost_answer_files_nothing_twice(in_turn, zammad, filing):
    def lose_the_answer(request):
        if request.method == "PUT":
            zammad.answer(request)
            zammad.update(81, state="open")  # a person disagrees at once
            raise Hangup

    team = in_turn()
    zammad.meddle = lose_the_answer
    act(team, "file_ticket", **filing)
    act(team, "done")
    for _ in range(3):
        later(team)
    assert (len(notes(zammad)), zammad.tickets[81]["state"], stages(team)) == (1, "open", ["sent"])


@heavy
def test_a_ticket_is_not_closed_on_a_reply_that_failed(in_turn, zammad):
    team = in_turn()
    zammad.meddle = lambda request: (422, {}, {}) if request.method == "POST" else None
    act(team, "reply", text="Plug it in.")
    act(team, "file_ticket", state="closed")
    act(team, "done")
    later(team)
    assert stages(team) == ["failed", "queued"]
    tickets.cancel(team.ws, team.records(Outgoing)[0].id)
    later(team)
    assert (stages(team), zammad.tickets[81]["state"]) == (["cancelled"] * 2, "new")


@heavy
def test_a_message_that_crosses_the_closing_is_not_buried(in_turn, zammad):
    def cross(request):
        if request.method == "PUT" and request.body["state"] == "closed":
            zammad.mail(81, "One more thing")

    team = in_turn()
    zammad.meddle = cross
    act(team, "reply", text="Plug it in.")
    act(team, "file_ticket", state="closed")
    act(team, "done")
    later(team)
    later(team)
    assert (zammad.tickets[81]["state"], states(team), mails(zammad)) == ("open", ["done", "open"], ["Plug it in."])


def limits(text):
    return parse_role("roles/a.md", f"---\nruntime: attached\nfiling: {text}\n---\n".encode()).filing


def test_a_roles_file_narrows_filing():
    narrow = limits("{states: Closed, priorities: [high], groups: []}")
    filing_requests.require_allowed(TicketFiling(state="closed", priority="3 high", tags=("any",)), narrow)
    for filing in (TicketFiling(state="open"), TicketFiling(priority="1 low"), TicketFiling(group="Sales")):
        with pytest.raises(BadInput, match="may not set"):
            filing_requests.require_allowed(filing, narrow)
    assert limits("off").allows_nothing and not narrow.allows_nothing
    with pytest.raises(BadInput, match="Did you mean `states`"):
        limits("{state: [closed]}")


def test_a_pending_state_ends_after_a_duration_or_on_a_date():
    now = datetime(2030, 1, 1, tzinfo=UTC)
    assert {filing_requests.pending_until(text, now, UTC) for text in ("2d", "2030-01-03")} == {now + timedelta(2)}
    for text in ("2029-12-31", "soon", "0001-01-01T00:00+05:00"):
        with pytest.raises(BadInput):
            filing_requests.pending_until(text, now, UTC)


@heavy
def test_an_issue_is_labelled_and_closed_and_its_text_stays_plain(make_team, github):
    team = desk_team(make_team, github, DIRECT | {"filing": {"tags": ["bug"]}})
    deliver(team, github.open("Regards, Linus"))
    ja.go(team.ws, "support")
    for wrong in ({"tags": ["bgu"]}, {"tags": ["question"]}, {"priority": "high"}, {"state": "pending"}):
        act(team, "file_ticket", code=2, **wrong)
    act(team, "file_ticket", tags=["bug"], state="closed")
    act(team, "reply", text="Thanks, Linus.")
    act(team, "done", summary="Linus <l@example.org> found it in run 123456789")
    later(team)
    assert (github.issues[1]["state"], github.issues[1]["labels"]) == ("closed", [{"name": "Bug"}])
    assert team.turns()[0].summary == "Linus <l@example.org> found it in run 123456789"
    assert "Thanks, Linus." in history(team) and "format: 2" in team.read("covey.yaml")


@heavy
def test_the_report_has_the_desks_figures(make_team, zammad):
    turns = [
        together(call("reply", text="Plug it in."), call("done")),
        together(call("reply", text="Which model?"), call("block")),
        together(call("file_ticket", owner="emma", hand_over="A refund"), call("done")),
        call("ask", question="May I?"),
    ]
    with ModelServer(*(using(turn, input=100_000, output=0) for turn in turns)) as model:
        team = desk_team(make_team, zammad, api_role(model) | {"send": "direct", "price": {"input": 2, "output": 2}})
        for _ in turns:
            zammad.open("Help")
        team.clock.advance(hours=2)
        team.dispatch()
    page = report_page.markdown(report.report(team.ws))
    assert page.partition("## Tickets\n\n")[2].partition("\n\n")[0].splitlines() == [
        "- Answered: 2",
        "- Handed over: 1",
        "- Waiting: 0 for the team, 1 for you, 1 for the customer",
        "- Time to the first reply: 2h (median)",
        "- Cost of a ticket: \\$0.20 (mean of 4 tickets)",
    ]
