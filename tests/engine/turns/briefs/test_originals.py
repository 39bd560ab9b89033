"""A role that makes one file from another sees what has changed in the original since."""

import pytest

from covey.errors import BadFile
from covey.protocol.settings.role import parse_role
from tests.support.team import role_file
from tests.support.waiting import ATTACHED, act, begin

ROLE = ATTACHED | {"writes": ["/book/en/"], "context": {"originals": {"/book/en/": "/book/"}}}


def translated(make_team, meanwhile=lambda team: None):
    team = make_team({"a": ROLE}, files={"book/01.md": "Prom odbił o świcie.\n", "book/02.md": "Most stał.\n"})
    team.add()
    assert "## Changed in" not in begin(team)
    meanwhile(team)
    team.write("book/en/01.md", "The ferry left at dawn.\n")
    team.write("book/en/02.md", "The bridge stood.\n")
    act(team, "done")
    return team


def edit(team, path, old, new):
    team.write(path, team.read(path).replace(old, new))
    team.commit("By hand")


def test_the_change_shows_until_the_role_has_followed_it_whoever_else_edits_the_translation(make_team):
    team = translated(make_team)
    edit(team, "book/01.md", "świcie", "zmierzchu")
    edit(team, "book/en/01.md", "ferry", "boat")
    team.add("Update the translation")
    brief = begin(team)
    assert "świcie" in brief and "zmierzchu" in brief and "02.md" not in brief
    team.write("book/en/01.md", "The boat left at dusk.\n")
    act(team, "done")
    team.add()
    assert "## Changed in" not in begin(team)


def test_a_change_made_while_the_role_was_translating_is_not_lost(make_team):
    team = translated(make_team, lambda team: edit(team, "book/01.md", "świcie", "zmierzchu"))
    team.add()
    assert "zmierzchu" in begin(team)


def test_an_order_that_names_a_file_gets_only_the_names_of_the_others(make_team):
    team = translated(make_team)
    edit(team, "book/01.md", "świcie", "zmierzchu")
    edit(team, "book/02.md", "stał", "runął")
    team.add("Translate 02.md again")
    brief = begin(team)
    assert "runął" in brief and "zmierzchu" not in brief and "book/01.md" in brief


def test_a_translation_that_no_turn_made_counts_from_its_last_commit(make_team):
    team = make_team({"a": ROLE}, files={"book/01.md": "Most stał.\n", "book/en/01.md": "The bridge stood.\n"})
    edit(team, "book/01.md", "stał", "runął")
    team.add()
    assert "runął" in begin(team)


@pytest.mark.parametrize("original", ["../book", "book/*.md", "/"])
def test_an_original_must_be_a_folder_or_file_of_the_workspace(original):
    text = role_file(ATTACHED | {"context": {"originals": {"/book/en/": original}}})
    with pytest.raises(BadFile, match="must be a folder or a file"):
        parse_role("roles/a.md", text.encode())
