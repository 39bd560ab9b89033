"""What the author wrote reaches the book, and `covey book` says when it has not."""

import pytest

from covey.operations import book_state
from covey.operations.book_build import build
from covey.protocol.book.builds import RECORD, BuiltFile, render_record
from tests.support.books import archived, install_typesetters, png

SKLAD = {"sklad": {"runtime": "attached", "writes": ["/sklad/"]}}
CHAPTERS = {"rozdzialy/1.md": "# One\n\nFirst.\n", "rozdzialy/2.md": "# Two\n\nSecond.\n"}


def record_build(team, *paths):
    team.write("build/.gitignore", "*\n")
    team.write("build/book.epub", "A book")
    sources = {path: team.git("rev-parse", f"main:{path}") for path in paths}
    team.write(RECORD, render_record([BuiltFile("build/book.epub", "", "epub", team.head(), team.clock(), sources)]))


def save(team, path, text):
    team.write(path, text)
    team.git("add", path)
    team.git("commit", "-m", "Save")


def test_the_first_look_puts_a_build_out_of_date(make_team):
    team = make_team(SKLAD, files=CHAPTERS)
    record_build(team, *CHAPTERS)
    save(team, "sklad/book-en.yaml", "title: The Ferry\n")
    assert book_state.state(team.ws).builds[0].changed == ()
    save(team, "sklad/book.yaml", "title: Prom\n")
    assert book_state.state(team.ws).builds[0].changed == ("sklad/book.yaml",)


def test_a_chapter_that_was_left_out_does_not_put_a_build_out_of_date_but_a_new_one_does(make_team):
    team = make_team(SKLAD, files=CHAPTERS | {"sklad/book.yaml": "leave_out: [rozdzialy/2.md]\n"})
    record_build(team, "rozdzialy/1.md", "sklad/book.yaml")
    assert book_state.state(team.ws).builds[0].changed == ()
    save(team, "rozdzialy/3.md", "# Three\n")
    state = book_state.state(team.ws)
    assert state.builds[0].changed == ("rozdzialy/3.md",)
    assert [chapter.build.state for chapter in state.chapters] == ["current", "missing", "behind"]


@pytest.mark.parametrize("files", [{}, CHAPTERS], ids=["first", "later"])
def test_a_chapter_that_is_not_saved_is_named(make_team, files):
    team = make_team(SKLAD, files=files)
    team.write("rozdzialy/3 most.md", "# Most\n")
    shown = team.covey("book").stdout
    assert "covey save 'rozdzialy/3 most.md'" in shown and "no chapters yet" not in shown


@pytest.mark.heavy
def test_spaces_in_an_images_name_and_words_in_angle_brackets_are_kept(make_team, tools, scrubbed):
    install_typesetters(tools)
    text = (
        "# Prom\n\n![Dom](obrazy/Stary dom (2).png){width=50%}\n\n"
        '![Brak](obrazy/nie ma.jpg "Tytuł")\n\nRzekł <nieczytelne> i <b>wyszedł</b>.\n\n<pauza>\n'
    )
    files = {"rozdzialy/1.md": text, "obrazy/Stary dom (2).png": png(20, 10), "sklad/book.yaml": "title: Prom\n"}
    built = build(make_team(SKLAD, files=files).ws, ["epub"])
    page = archived(built.files[0], "xhtml$")
    assert page.count("<img") == 1 and "![" not in page
    assert "&lt;nieczytelne&gt;" in page and "&lt;pauza&gt;" in page and "&lt;b&gt;" not in page
    assert any("obrazy/nie ma.jpg is not in the workspace" in warning for warning in built.warnings)


@pytest.mark.heavy
def test_an_image_that_is_cut_short_is_named_and_the_book_is_built(make_team, tools, scrubbed):
    install_typesetters(tools)
    files = {"rozdzialy/1.md": "# Prom\n\n![Dom](obrazy/dom.png)\n", "obrazy/dom.png": png(200, 100)[:60]}
    built = build(make_team(SKLAD, files=files).ws, ["pdf"])
    assert len(built.files) == 1
    assert any("obrazy/dom.png is cut short" in warning for warning in built.warnings)
