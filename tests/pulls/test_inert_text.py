import re

import pytest

from covey.protocol.pulls import description
from covey.protocol.pulls.inert_text import inert, inert_quote, without_commands

ACTIVE = re.compile(r"(?i)@\w|[#!]\d|GH-\d|/(issues|pulls?)/\d|<[a-z!/]|!\[|&#?\w+;")


@pytest.mark.parametrize(
    "text",
    [
        *("Fixes #12", "closes acme/widgets#3", "resolves GH-4", "fixes !5", "Fixes https://x.example/a/b/issues/6"),
        *("cc @everyone and @acme/all", "&#64;all &commat;all", r"fixes \#7", "@@all ##8"),
        *("<!-- hidden", "<img src=x>", "![](https://x.example/a.png)", description.ENDS),
    ],
)
def test_what_a_forge_would_act_on_only_reads_the_same(text):
    assert not ACTIVE.search(inert(text))
    assert inert(text).replace("\u200b", "") == text


def test_ordinary_words_and_code_are_untouched():
    text = "## Done!\n\nIf `a != b && c < d`, use # as a comment in src/pull.py."
    assert inert(text) == text


def test_a_quote_is_cut_and_no_line_leaves_it():
    assert inert_quote("```\n/merge\n" + "x" * 50, 21).splitlines() == ["> ```", "> /merge", "> xxxx…"]


def test_a_commit_message_closes_nothing():
    message = "Fix #1\n\ncloses: a/b#2, Resolved https://x.example/a/b/issues/3; see #4 and fix https://x.example/docs"
    assert without_commands(message) == (
        "Fix issue #1\n\ncloses: issue a/b#2, Resolved issue https://x.example/a/b/issues/3; see #4 and fix "
        "https://x.example/docs"
    )


def test_a_new_description_keeps_what_people_wrote_around_it():
    old, new = (f"{description.BEGINS}\r\n{word}\r\n{description.ENDS}" for word in ("old", "new"))
    assert description.put_into(f"Above\n{old}\nBelow", new) == f"Above\n{new}\nBelow"
    assert description.put_into("All my own words", new) == "All my own words"
