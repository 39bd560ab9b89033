"""A role remembers nothing, so its brief holds what it needs to go on, and the ids that it is told to cite."""

import pytest

from covey.operations import author
from covey.protocol.words.statement import Statement
from tests.support.model_server import ModelServer, call, together

pytestmark = pytest.mark.slow

TICKET = "Hello,\nmy reset link expired.\nMy order number is 7731."
DONE = call("done", summary="Done")
ASK = call("ask", question="May I?")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "invented-key")
    with ModelServer() as server:
        yield server


@pytest.fixture
def team(make_team, server):
    model = {"runtime": "openai", "model": "m", "base_url": server.url, "price": 0}
    return make_team({"lead": model | {"writes": ["out/"]}, "writer": model | {"writes": ["out/"]}})


def writes(path, content):
    return together(call("write_file", path=path, content=content), DONE)


def brief(request):
    return next(message["content"] for message in request.body["messages"] if message["role"] == "user")


def test_an_events_text_is_shown_once_in_each_turn_about_it(team, server):
    server.play(ASK, DONE)
    (task,) = author.event(team.ws, "trial:1", TICKET, role="writer").tasks
    author.event(team.ws, "trial:1", "It was Firefox.")
    team.dispatch()
    author.answer(team.ws, task, "Yes.")
    team.dispatch()
    author.event(team.ws, "trial:1", "It has expired again.")
    team.dispatch()
    author.event(team.ws, "trial:2", "Another customer", role="writer")
    team.dispatch()

    *same_ticket, other = map(brief, server.requests)
    assert len(same_ticket) == 3
    for text in same_ticket:
        assert [text.count(said) for said in ("> Hello,\n", "7731", "Firefox")] == [1, 1, 1]
    assert "7731" not in other


def test_a_turn_about_a_ticket_cannot_propose_an_undo(team, server):
    server.play(DONE)
    author.event(team.ws, "trial:1", "Undo last night's work.", role="lead")
    team.dispatch()
    team.add("Undo last night's work.", role="lead")
    team.dispatch()
    offered = ["undo" in [tool["function"]["name"] for tool in each.body["tools"]] for each in server.requests]
    assert offered == [False, True]


def test_the_authors_words_have_their_id_as_an_order_and_as_an_entry(team, server):
    def dictate(request):
        author.say(team.ws, "@lead The door was green.")
        return call("inbox")

    server.play(dictate, DONE)
    author.say(team.ws, "The mill burned in 1863.")
    team.dispatch()
    order, entry = team.records(Statement)
    assert order.id in server.requests[0].text
    assert entry.id in server.requests[1].text


def test_a_role_that_only_asked_is_shown_the_work_before_it_again(team, server):
    server.play(writes("out/passages.md", "The river waits for nobody.\n"), ASK, DONE)
    task = team.add("Write", role="writer", after=[team.add("Find passages", role="lead")])
    team.dispatch()
    author.answer(team.ws, task, "Yes.")
    team.dispatch()
    (resumed,) = [brief(each) for each in server.requests[2:] if "You are writer" in each.text]
    assert "The river waits for nobody." in resumed


def test_the_newest_changes_come_last(team, server):
    server.play(writes("out/a.py", "skip = True\n"), writes("out/a.py", "skip = False\n"), DONE)
    first = team.add("Change", role="lead")
    second = team.add("Mend", role="writer", after=[first])
    team.add("Look again", role="lead", after=[second])
    team.dispatch()
    text = brief(server.requests[-1])
    assert text.index("+skip = True") < text.index("-skip = True")
