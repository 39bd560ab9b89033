"""The shipped roles name only what a workspace has."""

import re

import pytest

from covey.protocol.settings.role import parse_role, role_name
from covey.teams import files
from covey.teams.template import Template

TEAMS = [Template.BOOK, Template.SOFTWARE, Template.SUPPORT]
WRITTEN_FROM_NOTHING = {"raporty/sklad/korekta.md", "README.md"}


def shipped_roles(template):
    return {path: text for path, text in files.of_team(template).items() if role_name(path)}


def named_files(template):
    named = {path for text in shipped_roles(template).values() for path in re.findall(r"`([\w/]+\.md)`", text)}
    return {path for path in named if "NN" not in path} - WRITTEN_FROM_NOTHING


@pytest.mark.parametrize("template", TEAMS)
def test_every_file_that_a_role_is_told_to_use_exists(template):
    assert named_files(template) <= (files.common() | files.of_team(template)).keys()


@pytest.mark.parametrize("template", TEAMS)
def test_every_role_has_its_context(template):
    for path, text in shipped_roles(template).items():
        context = parse_role(path, text.encode()).context
        expected = {Template.BOOK: "/kanon/", Template.SOFTWARE: "/AGENTS.md", Template.SUPPORT: "/knowledge/"}
        assert expected[template] in (*context.files, *context.list), path
