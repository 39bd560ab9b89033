"""What a role may change is said in words, and what its tools leave behind is not called work."""

import pytest

from covey.protocol.settings.role import Role, Runtime
from covey.protocol.turns import terms
from tests.support.waiting import ATTACHED, begin


def test_the_brief_has_no_raw_patterns(make_team):
    team = make_team({"a": ATTACHED | {"writes": ["/rozdzialy/", "!/rozdzialy/en/", "raporty/**"]}})
    team.add()
    brief = begin(team)
    assert "You may change rozdzialy/ (except rozdzialy/en/) and raporty/." in brief and "!/" not in brief


@pytest.mark.parametrize(
    ("writes", "path", "told"),
    [
        (["**"], ".gitignore", "a wildcard never grants .gitignore"),
        (["**", "!/plans/"], "plans/a.md", "any ordinary file (except plans/)"),
        (["/out/"], "a.md", "You may change out/."),
        ([], "a.md", "You may change no files."),
    ],
)
def test_a_refusal_does_not_contradict_itself(writes, path, told):
    why = terms.why_not_writable(Role(name="a", runtime=Runtime.ATTACHED, writes=tuple(writes)), path)
    assert told in why and "**" not in why


def test_caches_are_neither_reported_nor_kept_as_work(make_team):
    role = "mkdir -p out/__pycache__ .pytest_cache; touch out/a.py out/__pycache__/a.pyc .pytest_cache/v"
    team = make_team({"a": role}, files={".gitignore": "*.pyc\n.pytest_cache\n"})
    team.add()
    team.dispatch()
    (turn,) = team.turns()
    assert turn.state == "done" and "cache" not in turn.report and "did not land" not in turn.report and not turn.kept
