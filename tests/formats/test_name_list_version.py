"""The version of the list of forbidden names, as format 2 spells it. These texts are never edited."""

import pytest

from covey.errors import Refused
from covey.operations import author

SETTINGS = "names: {forbidden_file: .git/names.txt, forbidden_version: a7z6qzmk}\n"
OLDER = "Nowak\n# version a6x9qccx\n"
CURRENT = f"{OLDER}Sikorska\n# version a7z6qzmk\n"


def test_only_a_list_with_that_version_counts(make_team):
    team = make_team({"a": "true"}, SETTINGS)
    (team.root / ".git/names.txt").write_text(OLDER)
    with pytest.raises(Refused, match="out of date"):
        author.say(team.ws, "Good morning")
    (team.root / ".git/names.txt").write_text(CURRENT)
    author.say(team.ws, "Good morning")
    with pytest.raises(Refused, match="forbidden name"):
        author.say(team.ws, "Write about Sikorska")
