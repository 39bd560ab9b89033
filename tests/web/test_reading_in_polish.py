"""What goes wrong while reading is said in the author's language, and needs no terminal."""

import pytest

from tests.support.books import install_typesetters
from tests.support.page import post, visitor
from tests.support.undoing import edit, turn
from tests.web.test_reading import CHAPTER, ONE, PISARZ, ROLES, page, upload, words

POLISH = "language: pl\n"


def test_refused_files_names_and_quotations_are_explained(make_team):
    files = {ONE: "# Dom\n\n„Byłam szczęśliwa w tym domu”.\n", "zapisy/a.md": "Nigdy byłam szczęśliwa w tym domu.\n"}
    with visitor(make_team(ROLES, POLISH, files)) as client:
        refused = upload(client, ("a.mp3", b"ID3"), ("b.zip", b"PK"), code=400)["message"].splitlines()
        assert refused[0].startswith("a.mp3 to nagranie") and refused[0].endswith("i wczytaj tekst.")
        assert refused[1].startswith("Plik b.zip jest uszkodzony") and refused[2] == "Niczego nie wczytano."
        assert "za długą nazwę" in upload(client, ("ż" * 200 + ".txt", b"Ala"), code=400)["message"]
        assert post(client, "/book/forbid", 400, name="1, 2").startswith("To nie jest jedno nazwisko. Podaj")
        account = words(page(client, f"/quotation/{ONE}?number=1").select_one("#account"))
        assert "Pominięto przeczenie nigdy, które stoi w zapisie tuż przed cytatem." in account


def test_a_refused_undo_is_explained_and_edits_are_saved_on_the_page(make_team):
    team = make_team({"pisarz": PISARZ}, POLISH, {ONE: CHAPTER})
    first = turn(team, edit("May", "June", ONE))
    with visitor(team) as client:
        team.write(ONE, CHAPTER.replace("May", "July"))
        assert post(client, f"/turns/{first.id}/undo", 400) == f"Przeszkadzają niezapisane zmiany w: {ONE}."
        shown = page(client, "/book").select_one("#save button")["value"]
        team.write("rozdzialy/2.md", "Begun since.\n")
        assert post(client, "/book/save", files=f"{shown}\r\ncovey.yaml") == f"Zapisano: {ONE}."
        assert "July" in team.git("show", f"main:{ONE}") and "2.md" in team.git("status", "--short")
        assert post(client, "/book/save", files=shown) == "Nie ma czego zapisywać."
        assert post(client, f"/turns/{first.id}/undo", 400).startswith("Późniejsza praca zmieniła te same miejsca")

        last = team.head()
        post(client, f"/turns/{last}/undo")
        assert "jest już cofnięta" in post(client, f"/turns/{last}/undo", 400)
        assert "Cofnięcie wersji" in page(client, f"/versions/{ONE}").select_one(".version").text
    assert "Undo commit" in team.subjects()[-1]


@pytest.mark.heavy
def test_the_warnings_of_a_build_are_translated(make_team, tools):
    install_typesetters(tools)
    team = make_team(ROLES, POLISH, {ONE: "# Raz\n\nTak.[^1] ![Prom](prom.png)\n" + "\nTo Nowak.\n" * 12})
    with visitor(team) as client:
        post(client, "/book/forbid", name="Nowak")
        said = post(client, "/book/build").splitlines()
    assert f"{ONE}:5, 7, 9, 11, 13, 15, 17, 19, 21, 23 i jeszcze 2: tu stoi zakazane nazwisko. Usuń je." in said
    assert f"{ONE}: przypis [^1] nie ma treści." in said
    assert f"{ONE}: obrazu prom.png nie ma wśród zapisanych plików. Umieść go w folderze książki i zapisz." in said
    assert f"{ONE}: the footnote [^1] has no text." in team.covey("book", "build", "--json").stdout
