"""The page, the report and notifications in the author's language; what is committed stays English."""

import os
import re

import jinja2
import pytest

from covey.operations import report, report_page
from covey.protocol.alerts.notifications import Notification
from covey.protocol.turns.turn import Result
from covey.translation import _, later, speaking, translated
from covey.web.language import of_browser
from tests.support import catalogues
from tests.support.night import Receiver, play
from tests.support.page import post, visitor
from tests.support.polish_team import POLISH, Shown, after_a_night, walk

COMMITTED = re.compile(
    r"\(round 2\)|Mandate:|This is round .*|its chain was stopped|The role committed these files itself|^command$"
)
"""Orders and reports are shown as they were committed, and a runtime by its name in the role's file."""


def words(text):
    return set(re.findall(r"(?<![\w/.@-])[^\W\d_]{2,}(?![\w/-]|\.\w)", re.sub(r"`[^`]*`", "", text).lower()))


def prose(text):
    forms = " ".join(text) if isinstance(text, tuple | list) else text
    return re.sub(r"%\(\w+\)\w|\{\w+\}|<code>.*?</code>|<[^>]*>", " ", forms)


@pytest.fixture(scope="module")
def english():
    """The words of the marked texts that no Polish translation has."""
    entries = [message for message, file in catalogues.translated("pl")]
    originals = set().union(*(words(prose(message.id)) for message in entries))
    return originals - set().union(*(words(prose(message.string)) for message in entries)) - {"work"}


@pytest.mark.parametrize(
    ("header", "code"),
    [("pl-PL,pl;q=0.9,en;q=0.8", "pl"), ("fr, en;q=0.5, DE-at;q=0.7", "de"), ("pl;q=0", "en"), ("pl;q=x,;;", "en")],
)
def test_the_browsers_best_language_is_chosen(header, code):
    assert of_browser(header) == code


def test_the_setting_goes_before_the_browser_and_the_version_follows_the_language(make_team):
    team = make_team({"a": "true"})
    with visitor(team) as client:
        version = re.search('data-version="(.*?)"', client.get("/night").text)[1].replace("&#34;", '"')
        assert client.get("/night", headers={"if-none-match": version}).status_code == 304
        client.headers["accept-language"] = "de"
        page = client.get("/night", headers={"if-none-match": version}).text
        assert '<html lang="de">' in page and "Die Nacht" in page
        team.append("covey.yaml", "language: pl\n")
        team.commit("Po polsku")
        assert '<html lang="pl">' in client.get("/night").text


def test_no_template_holds_unmarked_words():
    parser = jinja2.Environment(extensions=["jinja2.ext.i18n"])
    unmarked = {}
    for path in sorted(catalogues.PACKAGE.rglob("*.html")):
        html = " ".join(node.data for node in parser.parse(path.read_text()).find_all(jinja2.nodes.TemplateData))
        html = re.sub(r"<(/?) ", r"<\1x ", html)  # a tag whose name is computed
        found = words(" ".join(Shown(html).texts)) - {"covey"}
        if found:
            unmarked[path.name] = found
    assert unmarked == {}


@pytest.mark.heavy
def test_no_page_shows_english_in_polish(make_team, english):
    with visitor(after_a_night(make_team)) as client:
        pages = dict(walk(client))
    assert {"/night", "/inbox", "/board", "/chat/krytyk"} <= pages.keys()
    shown = {(text, address.split("/")[1]) for address, html in pages.items() for text in Shown(html).texts}
    assert sorted(each for each in shown if words(COMMITTED.sub("", each[0])) & english) == []
    assert [each for each in shown if re.search(r"\dT\d\d:\d\d:\d\dZ", each[0])] == []


@pytest.mark.heavy
def test_the_report_is_in_the_workspaces_language(make_team, english):
    team = after_a_night(make_team)
    text = team.covey("report", "--markdown").stdout
    assert "6 tur" in text and "koszt 1,50" in text and "20 min" in text
    assert words(text) & english == set()
    assert "Answer with" in team.covey("report", "--json").stdout
    assert "Waiting for you" in team.covey("status").stdout
    with speaking("de"):
        assert "6 Züge" in report_page.headline(report.report(team.ws))


def test_an_action_is_answered_in_polish_and_commits_english(make_team):
    team = make_team({"krytyk": "true"}, POLISH)
    with visitor(team) as client:
        assert post(client, "/inbox", 400, text="@krytk czytaj") == "Nie ma roli `krytk`. Czy chodzi o `krytyk`?"
        assert "stał się zadaniem" in post(client, "/inbox", text="@krytyk czytaj")
        post(client, "/chat/~group", text="Halo")
        assert "Wiadomość nie ma adresata" in client.get("/chat/~group").text
    assert "No role is addressed" in team.git("log", "-p") and "adresata" not in team.git("log", "-p")
    with speaking("pl"):
        assert team.ws.transact(lambda draft: _("Sign in")) == "Sign in"
        error = later("There is no role `{typed}`.", typed="{x}")
        assert (error, translated(error)) == ("There is no role `{x}`.", "Nie ma roli `{x}`.")


def test_a_notification_is_sent_in_polish_with_a_link_and_committed_in_english(make_team, scrubbed):
    team = make_team({"a": "true"}, f"{POLISH}page_url: https://covey.example.org/\n")
    with Receiver() as phone:
        os.environ["COVEY_NOTIFY"] = phone.url
        team.dispatch()
        id = team.add("Powódź")
        play(team, Result.BLOCKED, wait="autor", summary="Który rok?")
        team.dispatch()
        team.dispatch()
    [sent] = phone.got
    assert sent["title"] == "covey, work: czeka na ciebie"
    assert sent["message"].startswith("a, w sprawie „Powódź”: Który rok?")
    assert sent["message"].splitlines()[1] == f"https://covey.example.org/tasks/{id}"
    assert team.records(Notification)[-1].body.startswith("a, on “Powódź”: Który rok?")
