"""What a role writes in Markdown is formatted, and can do nothing else."""

import pytest
from bs4 import BeautifulSoup

from covey.web.markdown import markdown


def shown(text):
    return BeautifulSoup(markdown(text), "html.parser").div


def test_lists_emphasis_and_line_ends_are_kept():
    html = shown("Which?\nSay **soon**.\n\n1. May\n2. June")
    assert [item.text for item in html.select("ol li")] == ["May", "June"]
    assert html.strong.text == "soon" and html.br


def test_raw_html_stays_text():
    html = shown("<script>go()</script> <b onclick=x>b</b>")
    assert [tag.name for tag in html.find_all()] == ["p"]
    assert "<script>go()</script>" in html.text


def test_an_image_is_named_and_not_fetched():
    html = shown("![a <map>](https://example.org/a.png) ![](/pause)")
    assert html.img is None and html.text.strip() == "[a <map>] [/pause]"


@pytest.mark.parametrize("address", ["javascript:go()", "data:image/png;base64,AA", "//example.org", "/x", "tel:1"])
def test_only_web_and_mail_addresses_are_links(address):
    html = shown(f"[one]({address}) [two](https://example.org) <mailto:a@example.org>")
    assert [link["href"] for link in html.select("[href]")] == ["https://example.org", "mailto:a@example.org"]
    assert "one" in html.text


def test_a_table_needs_no_inline_style():
    html = shown("| a |\n|--:|\n| 1 |")
    assert html.td["class"] == ["align-right"] and not html.select("[style]")


def test_headings_stand_below_the_pages_own_and_skip_no_level():
    assert [tag.name for tag in shown("## a\n#### b\n# c").find_all()] == ["h3", "h4", "h3"]
