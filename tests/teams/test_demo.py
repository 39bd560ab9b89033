from contextlib import ExitStack

import pytest

from covey.demo.cast import control
from covey.errors import BadInput, CoveyError
from covey.operations import demo
from covey.protocol.inbox.receipt import Receipt
from covey.teams.choose_runtimes import Wish
from tests.support.books import install_typesetters, pdf_pages
from tests.support.model_server import ModelServer, call, error, together
from tests.support.team import Team

pytestmark = pytest.mark.slow


@pytest.fixture
def team(tmp_path):
    with ExitStack() as opened:
        yield Team(tmp_path / "a demo", opened)


def test_the_story_runs_with_no_model_even_where_keys_are_set(team):
    with ModelServer() as server:
        env = {"COVEY_NOTIFY": server.url.replace("http", "json"), "COVEY_WORKSPACE": "/nowhere"}
        for vendor in ("ANTHROPIC", "OPENAI"):
            env |= {f"{vendor}_API_KEY": "invented-key", f"{vendor}_BASE_URL": server.url}
        said = team.covey("demo", team.root, cwd=team.root.parent, env=env).stdout
    assert server.requests == server.strays == []
    assert "No model was called" in said and "not in the transcripts" in said
    turns = team.turns()
    assert [(turn.role, turn.state) for turn in turns] == [(role, "done") for role in demo.ORDERS]
    assert turns[2].refusals == ("quotes",)
    (entry,) = team.records(Receipt)
    assert entry.task == turns[2].task and entry.id not in turns[2].shown
    book = team.read("sklad/book.html")
    assert "<h1>The Last Crossing</h1>" in book and "doesn’t wait for anybody" in book and "1974" in book
    assert "never waits" not in team.git("log", "-p", "--", "rozdzialy")
    assert team.git("status", "--porcelain") == ""


@pytest.mark.heavy
def test_the_story_runs_on_a_model(team):
    def hand_in(path, content):
        return together(call("write_file", path=path, content=content), call("done", summary=f"Wrote {path}"))

    def retitle(request):
        assert "The Last Crossing" in request.text
        return hand_in("rozdzialy/01.md", "# The Last Crossing\n\n“The river never waits for anybody.”\n")

    steps = (
        hand_in("kanon/fakty.md", "- The bridge opened in 1974.\n"),
        hand_in("raporty/sufler.md", "> The river doesn't wait for anybody.\n"),
        call("read_file", path="raporty/sufler.md"),
        retitle,
        hand_in("rozdzialy/01.md", "# The Last Crossing\n\n“The river doesn't wait for anybody.”\n"),
        hand_in("raporty/kontroler.md", "No findings.\n"),
        hand_in("sklad/book.html", "<h1>The Last Crossing</h1>\n"),
    )
    with ModelServer(*steps) as server:
        shown = demo.play(demo.prepare(team.root, Wish(model="local", base_url=server.url)), team.said.append)
    assert shown.finished and shown.usage.requests == len(server.requests) == len(steps)
    assert "doesn't wait" in shown.chapter and shown.book.exists()
    assert team.turns()[2].refusals == ("quotes",)


def test_a_story_that_breaks_off_is_not_called_finished(team):
    with ModelServer(error(401)) as server:
        shown = demo.play(demo.prepare(team.root, Wish(model="local", base_url=server.url)), team.said.append)
    assert not shown.finished and not shown.chapter


def test_a_missing_key_is_named_before_anything_is_made(team):
    with pytest.raises(CoveyError, match=r"^ANTHROPIC_API_KEY is not set"):
        demo.prepare(team.root, Wish(runtime="anthropic"))
    assert not team.root.exists()


def test_a_folder_that_holds_anything_is_refused(team):
    team.write(".notes", "Mine")
    with pytest.raises(BadInput, match="not empty"):
        demo.prepare(team.root, Wish())
    assert [path.name for path in team.root.iterdir()] == [".notes"]


def test_the_demos_fact_check_can_fail(team, monkeypatch):
    team.write("kanon/fakty.md", "- Marta left in 1974.\n")
    team.write("rozdzialy/01.md", "# One\n\nThen Marta left, in 1975.\n")
    monkeypatch.chdir(team.root)
    with pytest.raises(SystemExit, match=r"Not in the canon: 1975$"):
        control("")


@pytest.mark.heavy
def test_the_story_ends_with_a_book_where_pandoc_is_installed(team, tools):
    install_typesetters(tools)
    said = team.covey("demo", team.root, cwd=team.root.parent, env={}).stdout
    assert f"The book is {team.root / 'build/book.epub'}" in said
    assert "The Last Crossing" in pdf_pages(team.root / "build/book.pdf")[-1]
