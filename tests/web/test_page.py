import re
import threading
from datetime import UTC, datetime

import pytest

from covey.operations import author, chains, chat, tasks
from covey.protocol.team.holds import Hold
from tests.support.chat import decide, triage_on
from tests.support.model_server import ModelServer
from tests.support.page import post, visitor
from tests.support.team import Clock, until

MARKUP = '<img src=x onerror="alert(1)">'


def test_tasks_are_added_moved_noted_cancelled_and_retried(make_team):
    team = make_team({"a": "true", "b": "true"}, "board: [Review]\n")
    with visitor(team) as client:
        id = post(client, "/tasks", title="Rozdział 1", role="b", body="One\r\nTwo", priority="2", approval="on")
        id = id.split()[1]
        task = team.task(id)
        assert (task.title, task.role, task.body, task.priority, task.approval) == (
            "Rozdział 1",
            "b",
            "One\nTwo",
            2,
            True,
        )
        post(client, f"/tasks/{id}/move", column="Review")
        assert "Rozdział 1" in client.get("/board?column=review").text
        assert "Rozdział 1" not in client.get("/board?role=a").text
        post(client, f"/tasks/{id}/note", text="Mind the date")
        assert id in client.get("/search?text=mind").text
        post(client, f"/tasks/{id}/cancel")
        assert team.task(id).state == "cancelled"
        post(client, f"/tasks/{id}/retry")
        assert team.task(id).state == "open"
        shown = client.get(f"/tasks/{id}").text
        assert "Mind the date" in shown and "cancelled → open" in shown


def test_the_author_writes_wakes_pauses_and_chats(make_team):
    team = make_team({"a": "true", "piszący": "true"})
    with visitor(team) as client:
        post(client, "/pause", role="a")
        assert [hold.role for hold in team.records(Hold)] == ["a"] and "Resume" in client.get("/").text
        post(client, "/resume", role="a")
        assert not team.records(Hold)
        post(client, "/wake", role="piszący")
        assert [row.role for row in tasks.listed(team.ws)] == ["piszący"]
        post(client, "/inbox", text="@a the mill closed in 1974")
        assert "1974" in team.read("SKRZYNKA.md") and "1974" in client.get("/inbox").text
        post(client, "/chat/piszący", text="Good morning")
        assert [message.body for message in chat.read(team.ws, "piszący").messages] == ["Good morning"]
        assert "Good morning" in client.get("/chat/piszacy").text


def test_bad_input_is_explained_and_what_was_typed_comes_back(make_team):
    team = make_team({"krytyk": "true"})
    head = team.head()
    with visitor(team) as client:
        assert "needs a title" in post(client, "/tasks", 400, title=" ")
        assert "Use 1" in post(client, "/tasks", 400, title="T", priority="high")
        assert "no task" in post(client, "/tasks/zz/cancel", 400)
        refused = client.post("/inbox", data={"text": "@krytk a long thought"})
        assert refused.status_code == 400 and "a long thought</textarea>" in refused.text
        for path in ("/tasks/zz", "/turns/zz", "/board?column=zz", "/night?since=zz", "/chat/zz"):
            response = client.get(path)
            assert response.status_code == 404 and "zz" in response.text
        assert team.head() == head
        plain = client.post(
            "/tasks", data={"title": "T"}, headers={"referer": "http://127.0.0.1:8765/board?role=krytyk"}
        )
        assert str(plain.url).endswith("/board?role=krytyk")


def test_broken_settings_are_named_until_they_are_mended(make_team):
    team = make_team({"a": "true"})
    with visitor(team) as client:
        team.append("covey.yaml", "board: [A, a]\n")
        team.commit("Break it")
        assert "covey.yaml:" in client.get("/board").text
        team.git("revert", "--no-edit", "HEAD")
        assert client.get("/board").status_code == 200


def test_approval_lands_only_the_turn_whose_diff_was_shown(make_team):
    team = make_team({"a": {"command": "mkdir -p out; echo version $COVEY_TURN > out/a.md", "approval": True}})
    id = team.add()
    team.dispatch()
    first = team.task(id).turn
    with visitor(team) as client:
        shown = client.get(f"/turns/{id}")
        assert shown.url.path == f"/turns/{first}" and f"<ins>version {first}</ins>" in shown.text
        [action] = re.findall(r'action="(\S+/decide)"', shown.text)
        post(client, f"/turns/{first}/answer", text="Once more")
        team.dispatch()
        assert "has changed since" in post(client, action, 400, decision="approve")
        assert " since" in post(client, f"/turns/{first}/answer", 400, text="yes")
        assert "no turn" in post(client, f"/turns/{id}/approve", 400)
        assert "/decide" not in client.get(f"/turns/{first}").text and not (team.root / "out").exists()
        second = team.task(id).turn
        assert "landed" in post(client, f"/turns/{second}/approve")
        assert team.read("out/a.md") == f"version {second}\n"


def test_text_from_tasks_roles_and_events_stays_text_on_every_page(make_team):
    team = make_team({"a": "mkdir -p out; cp text out/a.md; cat text"}, files={"text": MARKUP})
    id = team.add(f"{MARKUP}\u202e", body=MARKUP)
    team.dispatch()
    author.event(team.ws, "k:1", MARKUP, role="a")
    author.say(team.ws, MARKUP)
    chat.send(team.ws, "a", MARKUP)
    pages = ["/", "/board", f"/tasks/{id}", f"/turns/{id}", "/night", "/inbox", "/chat", f"/search?text={MARKUP}"]
    with visitor(team) as client:
        for path in [*pages, f"/board?role={MARKUP}"]:
            shown = client.get(path).text
            assert "&lt;img src=x" in shown and "<img src=x" not in shown and "\u202e" not in shown, path


def test_an_unchanged_page_is_not_rendered_again(make_team):
    team = make_team({"a": "true"})
    team.clock = Clock(datetime(2027, 3, 1, 8, tzinfo=UTC))

    def version():
        return re.search(r'data-version="(.*?)">', client.get("/board").text)[1].replace("&#34;", '"')

    with visitor(team) as client:
        for change in (team.add, lambda: team.clock.advance(minutes=1)):
            known = {"if-none-match": version()}
            assert client.get("/board", headers=known).status_code == 304
            change()
            assert client.get("/board", headers=known).status_code == 200


@pytest.fixture
def counted_remote(make_team):
    """A team whose remote notes each time that it is asked."""
    team = make_team({"a": "true"}, remote=True)
    team.add("Known")
    team.git("config", "remote.origin.uploadpack", f"echo >> {team.root.parent}/asked; git upload-pack")
    return team


def test_pages_do_not_ask_the_remote_each_time(counted_remote, monkeypatch):
    monkeypatch.setattr("covey.web.cached_workspace.REMOTE_SECONDS", 3600)
    with visitor(counted_remote) as client:
        for path in ("/", "/board", "/night", "/chat") * 2:
            assert client.get(path).status_code == 200
    assert (counted_remote.root.parent / "asked").read_text() == "\n" * 2  # as the hooks start, and for the first page


def test_another_clone_shows_up_and_an_absent_remote_is_named(counted_remote, monkeypatch):
    monkeypatch.setattr("covey.web.cached_workspace.REMOTE_SECONDS", 0.05)
    team = counted_remote
    with visitor(team) as client:
        team.clone("other").add("From afar")
        until(lambda: "From afar" in client.get("/board").text)
        team.remote.rename(team.remote.with_name("away"))
        until(lambda: "state last seen" in client.get("/board").text)
        message = post(client, "/tasks", title="Offline")
        assert "kept here" in message and "is filed" not in message
        assert "Offline" in client.get("/board").text


def test_a_chain_is_stopped_and_goes_on_from_the_page(make_team):
    team = make_team({"a": "true"})
    id = chains.start(team.ws, "a", "Write chapter 3").chain.id
    with visitor(team) as client:
        for action, state in (("stop", "stopped"), ("resume", "running")):
            assert f'action="/chains/{id}/{action}"' in client.get("/night").text
            post(client, f"/chains/{id}/{action}")
            assert chains.show(team.ws, id).state == state


def test_an_entry_from_the_page_is_answered_without_a_dispatcher(make_team):
    with ModelServer(decide("answer", "Yes, yesterday.")) as server:
        team = make_team({"writer": "true"}, triage_on(server))
        with visitor(team) as client:
            assert "writer replies in the chat" in post(client, "/inbox", text="Did that go out?")
            for thread in [each for each in threading.enumerate() if each.name == "reply"]:
                thread.join()
            assert "Yes, yesterday." in client.get("/chat/writer").text
