"""`covey book` says what is behind each chapter, and one order brings it up to date."""

import json

import pytest

from covey.operations import author, book_state, undo
from covey.protocol.book.builds import RECORD, BuiltFile, render_record
from covey.protocol.tasks.chains import Chain
from tests.support.model_server import ModelServer, call
from tests.support.night import api_role

FILES = {
    "kanon/fakty.md": "- Marta was born in 1951.\n- Antoni kept the ferry.\n",
    "rozdzialy/01.md": "# Rzeka\n\nList do Marty leżał na stole.\n",
    "rozdzialy/02.md": "# Prom\n\nProm prowadził Antoni.\n",
}
NAME = "name=$(grep -o '0[0-9][.]md' | head -1)"


def script(writes, action, **more):
    return {"command": f"{NAME}; {action}", "sandbox": False, "writes": writes} | more


def reporter(name):
    return script([f"/raporty/{name}/"], f"mkdir -p raporty/{name}; echo Fine > raporty/{name}/$name")


def roles(lead="true"):
    translate = "mkdir -p rozdzialy/en; sed 's/Marty/Marta/;s/Hanny/Hanna/' rozdzialy/$name > rozdzialy/en/$name"
    return {
        "redaktor": lead,
        "piszacy": script(["/rozdzialy/", "!/rozdzialy/en/"], "perl -pi -e s/Marty/Hanny/ rozdzialy/$name"),
        "kontroler": reporter("kontroler"),
        "krytyk": reporter("krytyk"),
        "tlumacz": script(["/rozdzialy/en/"], translate, context={"originals": {"/rozdzialy/en/": "/rozdzialy/"}}),
    }


def order(team, role, name):
    team.add(f"Do {name}", role=role)


def finished(make_team, lead="true"):
    team = make_team(roles(lead), "reviewers: [kontroler, krytyk]\n", FILES)
    for name in ("01.md", "02.md"):
        for role in ("kontroler", "krytyk", "tlumacz"):
            order(team, role, name)
    team.dispatch()
    return team


@pytest.fixture
def team(make_team):
    return finished(make_team)


def change(team, path, text):
    team.write(path, text)
    team.commit("The author's change")


def states(team):
    """For each chapter: the fact check, the review and the translation."""
    return [
        (each.fact_check.state, each.review.state, each.translations["en"].state)
        for each in book_state.state(team.ws).chapters
    ]


CURRENT = ("current", "current", "current")


def test_a_chapter_with_no_work_on_it(make_team):
    team = make_team({"redaktor": "true"}, files=FILES | {"rozdzialy/10.md": "Koniec.\n", "rozdzialy/02-v2.md": "X\n"})
    chapters = json.loads(team.covey("book", "--json").stdout)["chapters"]
    assert [(each["path"][-5:], each["words"]) for each in chapters] == [("01.md", 7), ("02.md", 4), ("10.md", 1)]
    assert {each[part]["state"] for each in chapters for part in ("fact_check", "review", "build")} == {"missing"}


@pytest.mark.heavy
def test_a_renamed_character_is_shown_and_one_order_mends_every_edition(team):
    assert states(team) == [CURRENT, CURRENT]
    team.write("build/.gitignore", "*\n")
    team.write("build/book.epub", "A book")
    sources = {path: team.git("rev-parse", f"main:{path}") for path in ("rozdzialy/01.md", "rozdzialy/02.md")}
    team.write(RECORD, render_record([BuiltFile("build/book.epub", "", "epub", team.head(), team.clock(), sources)]))
    assert [each.build.state for each in book_state.state(team.ws).chapters] == ["current", "current"]

    change(team, "kanon/poprawki.md", "- Marta → Hanna\n")
    assert states(team) == [("behind", "current", "behind"), CURRENT]
    shown = team.covey("book").stdout
    assert "Marta → Hanna" in shown and "covey book update" in shown and "build/book.epub" in shown

    assert len(book_state.update(team.ws).queued) == 2
    assert book_state.update(team.ws).queued == []
    team.dispatch()
    assert "Hanna" in team.read("rozdzialy/en/01.md")
    assert states(team) == [("current", "behind", "current"), CURRENT]
    assert [each.build.state for each in book_state.state(team.ws).chapters] == ["behind", "current"]
    assert book_state.update(team.ws).queued == []


def test_a_fact_bears_on_the_chapters_that_have_its_names_and_else_on_all(team):
    def rechecks():
        return [state[0] == "behind" for state in states(team)]

    change(team, "kanon/plan.md", "- 3: the flood\n")
    change(team, "kanon/fakty.md", "<!-- facts -->\n- Antoni kept  the ferry.\n- Marta was born in 1951.\n")
    assert rechecks() == [False, False]
    change(team, "kanon/fakty.md", FILES["kanon/fakty.md"].replace("1951", "1952"))
    assert rechecks() == [True, False]
    change(team, "kanon/fakty.md", FILES["kanon/fakty.md"] + "- It rained all that spring.\n")
    assert rechecks() == [True, True]


def test_a_recheck_that_changes_no_file_counts(team):
    change(team, "kanon/fakty.md", FILES["kanon/fakty.md"].replace("ferry", "mill"))
    assert states(team) == [CURRENT, ("behind", "current", "current")]
    book_state.update(team.ws)
    team.dispatch()
    assert states(team) == [CURRENT, CURRENT]


@pytest.mark.heavy
def test_a_mended_typo_or_an_undo_does_not_make_a_translation_current(team):
    change(team, "rozdzialy/02.md", "# Prom\n\nProm zatonął.\n")
    before = team.read("rozdzialy/en/02.md")
    change(team, "rozdzialy/en/02.md", before + "\n")
    assert states(team)[1] == ("behind", "behind", "behind")
    change(team, "rozdzialy/en/02.md", before)
    order(team, "tlumacz", "02.md")
    team.dispatch()
    assert states(team)[1][2] == "current"
    undo.undo(team.ws, team.turns()[-1].id)
    assert states(team)[1][2] == "behind"


@pytest.mark.heavy
def test_the_lead_records_a_change_and_brings_the_book_up_to_date_in_one_turn(make_team):
    record = call("write_file", path="kanon/poprawki.md", content="- Marta → Hanna\n")
    with ModelServer(record, call("chapters"), call("chapters", update=True), call("done", summary="Queued")) as server:
        team = finished(make_team, api_role(server, writes=["/kanon/"]))
        author.say(team.ws, "Call her Hanna, and bring the book up to date")
        team.dispatch()
    assert "Marta → Hanna" in json.dumps(server.requests[2].body["messages"][-1], ensure_ascii=False)
    assert [chain.route for chain in team.records(Chain)] == ["piszacy → kontroler", "tlumacz"]
    assert states(team)[0] == ("current", "behind", "current")
