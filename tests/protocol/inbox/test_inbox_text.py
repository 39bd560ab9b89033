"""SKRZYNKA.md as people type it."""

import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from covey.errors import BadFile
from covey.protocol.inbox import addressing, inbox_file
from covey.protocol.team.team import Team

TEAM = Team(b"format: 1\n", {f"roles/{name}.md": b"---\nruntime: attached\n---\n" for name in ("krytyk", "piszący")})
PIECES = ["\n", "\n", "\n\n", " ", "  ", "\t", "- ", "* ", "1. ", "[x] ", "@", "@krytyk ", "```", "~~~", "<!--", "-->"]
PIECES += ["# ", "---", "===", "\\", "<", "!--", "żółć", "już", "<<<<<<< ", "> ", "a: b", "-", "\u2028", "\u3000"]
ENTRIES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)
PLAIN = st.lists(st.sampled_from(["a", "b", "@krytyk c", "d\ne", "piszący: f"]), max_size=4)


def said(text):
    return [item.text for item in inbox_file.parse(text)]


@pytest.mark.parametrize(
    ("text", "to", "words"),
    [
        *(
            (f"{start}@krytyk read 3", ("krytyk",), "read 3")
            for start in ("- ", "* ", "+ ", "1. ", "2) ", "- [ ] ", "- [x] ", "", "-", "- 01:08 ", "- [9:30] ", "-\xa0")
        ),
        ("- KRYTYK: read 3", ("krytyk",), "read 3"),
        ("- **Krytyk:** read 3", ("krytyk",), "read 3"),
        ("- @krytyk, @piszacy: read 3", ("krytyk", "piszący"), "read 3"),
        ("- krytyk i piszący: read 3", ("krytyk", "piszący"), "read 3"),
        ("- @krytyk read\n  3\n\n  and 4", ("krytyk",), "read\n3\n\nand 4"),
        ("- @krytyk\n  @cache is wrong", ("krytyk",), "@cache is wrong"),
        ("- @krytyk see\n  ```\n  - @x\n  ```", ("krytyk",), "see\n```\n- @x\n```"),
        ("- write to anna@krytyk.pl", (), "write to anna@krytyk.pl"),
        ("- Uwaga: the date is 1998", (), "Uwaga: the date is 1998"),
        ("- https://example.org/@krytyk", (), "https://example.org/@krytyk"),
    ],
)
def test_an_entry_is_understood_however_it_is_typed(text, to, words):
    (item,) = inbox_file.parse(f"# Skrzynka\n\n{text}")
    address = addressing.address(item.text, TEAM)
    assert (address.to, address.unknown, address.text) == (to, (), words)


def test_headings_and_comments_are_no_entries():
    assert said("Title\n=====\n## Now\n<!--\n- a\n-->\n---\n- \n- c <!-- d -->\nPlan\n\nLater\n-----\n") == ["c\nPlan"]


def test_dashes_between_notes_do_not_make_a_heading_of_one():
    assert said("Read chapter 3\n---\nMend chapter 4\n-") == ["Read chapter 3", "Mend chapter 4"]


@pytest.mark.parametrize("text", ["- a\n```\n- b\n", "- a\n<!--\n- b\n", "- a\n<<<<<<< HEAD\n- b\n"])
def test_what_would_hide_entries_is_refused_with_its_line(text):
    with pytest.raises(BadFile, match=r"SKRZYNKA\.md:2"):
        inbox_file.parse(text)


@settings(max_examples=100)
@given(st.lists(ENTRIES, min_size=1, max_size=3))
@example(["```\n- @krytyk a\n```", "a <!-- b --> c", "[x] a", "a\n- \u3000@b", "a\n\\```"])
def test_any_text_becomes_one_entry_with_the_same_words(entries):
    text = inbox_file.with_entries("# Skrzynka\r\n\r\nold", entries)
    assert text.startswith("# Skrzynka\r\n\r\nold\r\n")
    assert [each.split() for each in said(text)] == [each.split() for each in ["old", *entries]]


@given(st.lists(ENTRIES, min_size=1, max_size=3), st.sampled_from(["\r\n", "\r"]))
def test_the_way_a_file_is_saved_changes_nothing(entries, end):
    text = inbox_file.with_entries("", entries)
    saved = "\ufeff" + unicodedata.normalize("NFD", text).replace(" ", "\xa0").removesuffix("\n").replace("\n", end)
    assert said(saved) == said(text)


@given(PLAIN, PLAIN, PLAIN)
def test_a_merge_keeps_what_both_sides_added(old, ours, theirs):
    base, theirs = inbox_file.with_entries("# Skrzynka\n", old), [f"their {entry}" for entry in theirs]
    merged = inbox_file.merge(base, inbox_file.with_entries(base, ours), inbox_file.with_entries(base, theirs))
    assert said(merged) == [*old, *ours, *theirs]
