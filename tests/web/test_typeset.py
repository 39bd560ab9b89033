"""Marking quotations and paragraphs loses no word of a text, and changes none of its formatting."""

import pytest
from bs4 import BeautifulSoup

from covey.engine.book.quotation_sources import placed
from covey.protocol.history.side_by_side import side_by_side
from covey.protocol.settings.checks import Quotes
from covey.web.typeset import TextLinks, typeset

LINKS = TextLinks(lambda first, last: f"/p/{first}-{last}", lambda number: f"/q/{number}", lambda _: "", "/i/{}".format)


def shown(text, *, marked=True):
    quotations = placed(Quotes(), "rozdzialy/1.md", text) if marked else []
    return BeautifulSoup(typeset(text, LINKS, quotations, language="pl"), "html.parser")


@pytest.mark.parametrize(
    "text",
    [
        "Rzekła: „_Rzeka nigdy na nas nie czeka_”.",
        'Rzekła: "Rzeka **nigdy** na nas\nnie czeka[^a]" i wyszła.\n\n[^a]: Albo „rzeka wcale na nas nie czeka”.',
        "> Rzeka nigdy na nas nie [czeka](https://example.org/a)\n>\n> A prom nie czeka tym bardziej&hellip;",
        "- „Rzeka nigdy na `nas` nie czeka”\n- ![„Rzeka nigdy na nas nie czeka”](a.png) \ufdd07\ufdd1",
        "| a |\n|---|\n| „Rzeka nigdy na nas nie czeka” |",
    ],
)
def test_a_quotation_is_a_link_and_the_text_is_otherwise_the_same(text):
    marked = shown(text)
    assert marked.select_one(".quotation")["href"] == "/q/1" and not marked.select("a a")
    assert marked.select_one(".quotation").text.startswith("Rzeka")
    for link in marked.select(".quotation"):
        link.unwrap()
    assert str(marked) == str(shown(text, marked=False))


def test_each_paragraph_names_its_own_lines_in_the_file():
    text = "---\ntitle: Prom\n---\n# Prom[^1]\n\n[^1]: Przypis.\n\nPłynie woda\npo kamieniach\n\n- Tak.\n- Nie.\n"
    html = shown(text)
    assert [link["href"] for link in html.select(".pilcrow")] == ["/p/4-4", "/p/8-9", "/p/11-11", "/p/12-12", "/p/6-6"]
    assert html.select_one("#L8 br")


def test_an_unused_footnote_is_shown_and_an_image_may_have_spaces_and_a_width():
    html = shown("![Dom](stary dom.png){width=60%}\n\n[^1]: Zapomniany\n")
    assert html.img["src"] == "/i/stary dom.png"
    assert html.text.split() == ["Dom", "[^1]:", "Zapomniany"]


def test_side_by_side_pairs_an_edited_paragraph_past_an_inserted_one_and_ignores_wrapping():
    left = "One two\nthree.\n\nShe did not come to the river.\n"
    right = "One two three.\n\nQuite new.\n\nShe did come to the river.\n"
    same, differing = side_by_side(left, right, prose=True)
    inserted, edited = differing.rows
    assert same.is_same and inserted == ([], [("added", "Quite new.")])
    assert edited.left == [("same", "She did"), ("removed", "not"), ("same", "come to the river.")]
