from datetime import UTC, datetime
from html import escape

import pytest
from markdown_it import MarkdownIt

from covey.errors import BadInput
from covey.operations import report_page
from covey.operations.report import report
from covey.protocol.chat.message import Message
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result
from tests.support.night import play
from tests.support.team import Clock


@pytest.fixture
def team(make_team):
    team = make_team({"pisarz": "true", "krytyk": "true"}, "timezone: Europe/Warsaw")
    team.clock = Clock(datetime(2027, 3, 1, 21, tzinfo=UTC))
    return team


def test_a_night_on_one_page(team):
    for role in ("pisarz", "krytyk", "pisarz", "krytyk", "pisarz"):
        team.add(role=role)
    play(team, minutes=20, summary="Chapter 3", refusals=("quotes",), usage=Usage(input=900, output=100, usd=1.25))
    play(team, Result.LOST, minutes=5, summary="Its runner died.")
    team.clock.advance(hours=1)
    play(team, minutes=10, summary="Notes", usage=Usage(input=50, unpriced=True))
    team.clock.advance(hours=2)
    play(team, Result.BLOCKED, wait="autor", summary="Which year?")
    play(team, Result.FAILED, summary="No source")
    team.clock.advance(hours=5)
    found = report(team.ws)
    assert [need.kind for need in found.needs] == ["question", "failed"]
    assert [(w.role, w.turns, w.seconds, [e.summary for e in w.delivered]) for w in found.roles] == [
        ("pisarz", 2, 1200, ["Chapter 3"]),
        ("krytyk", 3, 900, ["Notes"]),
    ]
    assert [(stall.seconds, stall.cause[:11]) for stall in found.stalls] == [
        (3600, "runner lost"),
        (7200, "nobody took"),
        (None, "blocked: Wh"),
        (None, "No dispatch"),
    ]
    page = report_page.markdown(found)
    assert "5 turns, 2 delivered, 1 failed, cost \\$1.25 + unknown" in page
    assert "22:00 pisarz: quotes; repaired" in page
    assert [line[3:] for line in page.splitlines() if line.startswith("## ")] == [
        "Needs you",
        "Delivered",
        "Refused by the checks",
        "Stalls",
        "Time and cost",
        "Timeline",
    ]
    for since, turns in [("23:30", 3), ("6 H", 2), ("2027-03-02", 2), ("2027-03-01T21:22Z", 4), ("1m", 0)]:
        assert len(report(team.ws, since).timeline) == turns, since


def test_what_the_chat_cost_is_part_of_the_total(team):
    team.add(role="pisarz")
    play(team, usage=Usage(input=900, usd=1.25))
    reply = Message(id="reply", conversation="pisarz", by="pisarz", usage=Usage(input=100, usd=0.25))
    team.ws.transact(lambda draft: draft.put(reply))
    page = report_page.markdown(report(team.ws))
    assert "cost \\$1.50.\n" in page and "| (chat) | \\- | \\- | 100 | \\$0.25 |" in page


def test_a_moment_that_is_none_is_refused(team):
    for since in ("yesterdy", "2030-01-01", "12"):
        with pytest.raises(BadInput, match=since):
            report(team.ws, since)


def test_peoples_text_stays_text_in_markdown(team):
    texts = [
        "<img src=x> ![a](http://example.org/a) | *b* &amp; ~~c~~ \\",
        "`covey x`<b>`covey y` ``covey <i>` `covey a|b` \\`covey <u>` z",
    ]
    for text in texts:
        team.add()
        play(team, summary=text)
    team.add(role="pisarz")
    play(team, Result.BLOCKED, wait="autor", summary="Which year?")
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(report_page.markdown(report(team.ws)))
    assert html.count(escape(texts[0])) == 2
    assert not any(tag in html for tag in ("<img", "<a ", "<b>", "<i>", "<u>", "<em>", "<s>"))
    assert ": …</code> in SKRZYNKA.md" in html
