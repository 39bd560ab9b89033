"""The inbox's remarks and the errors of starting a chain are in the page's language, and committed in English."""

import pytest

from covey.operations import author
from covey.protocol.inbox.receipt import Receipt, with_quoting_restated
from covey.translation import speaking, translated
from tests.support.page import post, visitor
from tests.support.waiting import ATTACHED, parked
from tests.web.test_steering import shown

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("pl", ["nie ma roli `ghost`", "Nie ma roli `krytk`", "jeśli to odpowiedź na pytanie „Is {it} C:\\1?”"]),
        ("de", ["es gibt keine Rolle `ghost`", "Es gibt keine Rolle `krytk`", "die Frage „Is {it} C:\\1?“ von a"]),
    ],
)
def test_remarks_that_quote_names_and_questions(make_team, code, expected):
    team = make_team({"a": ATTACHED, "krytyk": "true"}, f"language: {code}\n")
    team.append("SKRZYNKA.md", "- @krytk read\n- @ghost read\n")
    team.commit("Slips")
    parked(team, verb="ask", question="Is {it} C:\\1?")
    author.say(team.ws, "A long order. " * 40)
    committed = " ".join(receipt.remark for receipt in team.records(Receipt))
    with visitor(team) as client:
        page = (shown(client, "/inbox") + shown(client)).replace("<code>", "`").replace("</code>", "`")
    for english in ("there is no role", "There is no role", "Did you mean", "if it answers"):
        assert english in committed and english not in page
    assert [text for text in expected if text not in page] == []


def test_why_a_chain_is_not_started(make_team):
    config = "language: pl\nchains: {chapter: {steps: [{role: a, expect: [book/one.md]}]}}\n"
    team = make_team({"a": "true"}, config)
    refused = {
        "niczego nie zlecono.\n  Rola a ma oddać book/one.md": {"plan": "chapter"},
        "Nie ma łańcucha ani roli `zzz`. Łańcuchy: chapter.": {"plan": "zzz"},
        "nie jest budżetem": {"step1": "a", "usd": "x"},
        "`25:00` nie jest godziną": {"step1": "a", "until": "25:00"},
        "nie ma projektu `shop`": {"step1": "a", "project": "shop"},
    }
    with visitor(team) as client:
        for polish, form in refused.items():
            assert polish in post(client, "/chains", 400, text="Go", **form)


def test_the_list_of_roles_in_a_remark(make_team):
    with make_team({"a": "true", "b": "true"}).ws.read() as snapshot:
        error = snapshot.team.unknown("ghost")
    with speaking("pl"):
        assert with_quoting_restated(str(error)) == " ".join(map(translated, error.sentences)) != str(error)
