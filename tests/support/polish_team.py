"""A team whose own words are all Polish, after a night in which a little of everything happened."""

import re
from html.parser import HTMLParser

from covey.operations import author, chains, chat
from covey.protocol.chat.message import GROUP
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result
from tests.support.night import play

POLISH = "language: pl\ntimezone: Europe/Warsaw\n"
CHAPTER = "ksiazka/rozdzial-01.md"


def after_a_night(make_team, config=POLISH):
    team = make_team({"pisarz": "true", "krytyk": "true"}, config, {CHAPTER: "# Powódź\n\nWoda przyszła nocą.\n"})
    chain = chains.start(team.ws, "pisarz,krytyk", "Napisz rozdział o młynie", rounds=3).chain.id
    play(team, summary="Szkic **gotowy**", minutes=20, usage=Usage(requests=3, input=12_345, usd=1.5))
    play(team, summary="Brakuje daty", minutes=1)
    play(team, summary="Data dopisana", minutes=5, refusals=("cytaty",))
    chains.stop(team.ws, chain)
    chat.send(team.ws, "pisarz", "Skróć *wstęp*")
    play(team, summary="Zrobione:\n\n1. wstęp\n2. tytuł", minutes=3)
    chat.send(team.ws, "krytyk", "Oceń zakończenie")
    play(team, Result.FAILED, summary="Brak pliku")
    author.tell(team.ws, "@pisarz ustal rok powodzi")
    play(team, Result.BLOCKED, wait="autor", summary="Który rok?")
    chat.send(team.ws, GROUP, "Dzień dobry wszystkim")
    team.add("Sprawdź przypisy", role="krytyk")
    team.clock.advance(minutes=30)
    author.pause(team.ws, "krytyk")
    return team


class Shown(HTMLParser):
    """What a reader or a screen reader gets from a page, but for code; and the page's own links."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.links, self._in_code = [], [], 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        values = dict(attributes)
        self.texts += filter(None, map(values.get, ("aria-label", "placeholder", "title", "alt")))
        if tag == "a" and re.match("/", values.get("href") or ""):
            self.links.append(values["href"].partition("#")[0])
        self._in_code += tag in ("code", "pre")

    def handle_endtag(self, tag):
        self._in_code -= tag in ("code", "pre")

    def handle_data(self, data):
        if data.strip() and not self._in_code:
            self.texts.append(" ".join(data.split()))


def walk(client):
    """One page of each kind that links lead to, and every task, turn and conversation: its address and its HTML."""
    waiting, kinds = ["/", "/search?text=rok", "/nigdzie", "/tasks/zz", "/chat/zz", "/night?since=zz"], set()
    while waiting:
        address = waiting.pop(0)
        is_each_seen = address.startswith(("/tasks/", "/turns/", "/chat/")) and "?" not in address
        kind = address if is_each_seen else re.sub(r"(?<=\w/)[^?]+|=[^&]*", "", address)
        if kind not in kinds:
            kinds.add(kind)
            response = client.get(address)
            assert response.status_code in (200, 404), address
            if response.headers["content-type"].startswith("text/html"):
                waiting += Shown(response.text).links
                yield address, response.text
