import re
from datetime import UTC, datetime

import pytest

from covey.operations import chains, chat, report, status
from covey.operations.views import status_view
from covey.operations.views.spans import plain
from covey.protocol.chat.message import GROUP, Message
from covey.protocol.inbox.receipt import Receipt, ReceiptState
from covey.protocol.tasks.task import Task
from covey.protocol.team import holds
from covey.protocol.turns import claiming
from covey.protocol.turns.turn import Result
from tests.support.night import play
from tests.support.page import SITE, TOKEN, visitor
from tests.support.polish_team import Shown, after_a_night
from tests.support.team import Clock


def part(html, id):
    return re.search(f'id="{id}".*?</section>', html, re.DOTALL)[0]


@pytest.mark.heavy
def test_the_night_the_inbox_and_the_chat_say_what_became_of_the_work(make_team):
    with visitor(after_a_night(make_team, "")) as client:
        night, inbox, talk = (client.get(path).text for path in ("/night", "/inbox", "/chat/pisarz"))
    assert re.search(r"pisarz · .*\d\d:\d\d · refused by: cytaty.*repaired", part(night, "refused"), re.DOTALL)
    assert re.findall(r"· round (\d)", part(night, "turns")) == ["1", "1", "2"]
    assert min(map(float, re.findall(r'<rect [^>]*width="([\d.]+)%"', night))) >= 2
    assert night.index('id="chains"') < night.index('id="chart"')
    assert "Szkic <strong>gotowy</strong>" in night
    assert re.findall(r'class="badge (\w+)', inbox) == ["blocked", "failed", "done"]
    assert "<em>wstęp</em>" in talk and "<li>tytuł</li>" in talk and "covey log" not in talk


def test_a_round_ends_when_work_is_sent_back(make_team):
    team = make_team(dict.fromkeys("abc", "true"))
    chains.start(team.ws, "a,b,c", "Write", rounds=3)
    for ending in ({}, {"next": "a"}, {}, {}, {"next": "b"}, {}, {}):
        play(team, **ending)
    turns = [f"{entry.role}{entry.round}" for entry in report.report(team.ws).timeline]
    assert turns == ["a1", "b1", "a2", "b2", "c2", "b3", "c3"]


def test_every_time_is_in_the_workspaces_zone(make_team):
    team = make_team({"a": "true", "b": "true"}, "timezone: Europe/Warsaw\n")
    team.clock = Clock(datetime(2027, 1, 2, 11, 3, tzinfo=UTC))
    id = team.add(role="b")
    play(team, Result.BLOCKED, wait="ci:main", until=datetime(2027, 1, 2, 15, 0, tzinfo=UTC))
    until = datetime(2027, 1, 2, 11, 44, tzinfo=UTC)
    team.ws.transact(lambda draft: holds.impose(draft, "a", holds.HoldReason.LIMITED, "", until))
    shown = plain(status_view.overview(status.status(team.ws)))
    assert "2 Jan, 12:44" in shown and "until 16:00" in shown
    with visitor(team) as client:
        pages = " ".join(text for path in ("/", f"/tasks/{id}") for text in Shown(client.get(path).text).texts)
    assert "12:44" in pages and "16:00" in pages and not re.search(r"\d\dZ", pages)


@pytest.mark.parametrize("path", ["/inbox", "/chat/a"])
def test_the_pages_go_back_to_the_first_item_and_show_each_once(make_team, path):
    team = make_team({"a": "true"})

    def fill(draft):
        for n in range(103):
            if path == "/inbox":
                draft.put(Receipt(id=f"r{n}", state=ReceiptState.NOTED, body=f"Item{n}."))
            else:
                draft.put(Message(id=f"m{n}", conversation="a", body=f"Item{n}."))

    team.ws.transact(fill)
    pages = []
    with visitor(team) as client:
        assert client.get(f"{path}?before=x").status_code == 404
        while path:
            html = client.get(path).text
            pages.append(sorted(map(int, re.findall(r"Item(\d+)\.</p>", html))))
            path = next(iter(re.findall('rel="next" href="(.*?)"', html)), "")
    assert pages == [list(range(53, 103)), list(range(3, 53)), [0, 1, 2]]


def test_a_missing_page_has_the_navigation(make_team):
    with visitor(make_team({"a": "true"})) as client:
        for path in ("/nowhere", "/tasks/zz"):
            page = client.get(path)
            assert page.status_code == 404 and "/board" in Shown(page.text).links and "covey task" not in page.text


def test_an_order_to_nobody_reaches_the_role_that_is_asked_next(make_team):
    team = make_team({"a": "true", "b": "true"})
    order = f"Shorten chapter 3. {'Keep the mill. ' * 40}End with the flood."
    for text in ("@a read chapter 1", order, "@b do that"):
        chat.send(team.ws, GROUP, text)
    [task] = team.records(Task, role="b")
    separately, _, untaken = task.log.partition("to nobody")
    assert "read chapter 1" in separately and "Shorten" not in separately
    assert order in untaken


def test_an_order_to_nobody_reaches_a_running_turn_too(make_team):
    team = make_team({"a": {"runtime": "anthropic", "model": "claude-sonnet-5-6"}})
    team.add()
    team.ws.transact(lambda draft: claiming.claim(draft, claiming.first(draft), "elsewhere-1"))
    for text in ("Shorten chapter 3", "@a do that"):
        chat.send(team.ws, GROUP, text)
    [entry] = team.records(Receipt, state=ReceiptState.WAITING)
    assert entry.body.startswith("do that") and "Shorten chapter 3" in entry.body


@pytest.mark.parametrize("pasted", [TOKEN, f" {SITE}/?token={TOKEN}\n"])
def test_signing_in_takes_the_whole_link_and_keeps_the_address(make_team, pasted):
    with visitor(make_team({"a": "true"}), signed_in=False) as client:
        assert '<input type="hidden" name="since" value="3d">' in client.get("/night?since=3d").text
        assert client.get("/night", params={"token": f"{SITE}/?token=other"}).status_code == 401
        page = client.get("/night", params={"since": "3d", "token": pasted})
        assert (page.status_code, str(page.url)) == (200, f"{SITE}/night?since=3d")
