"""The date, and the files that a role's `context:` names."""

from datetime import UTC, datetime

import pytest

from tests.support.model_server import ModelServer, call
from tests.support.team import Clock
from tests.support.waiting import ATTACHED, api_role, begin

FILES = {"kanon/fakty.md": "Marta was born in 1951.\n", "out/01.md": "One two three.\n", "other.md": "Elsewhere.\n"}


def brief_with(make_team, context, files=FILES):
    team = make_team({"a": ATTACHED | {"context": context}}, files=files)
    team.add()
    return begin(team)


def test_the_date_is_that_of_the_workspaces_zone(make_team):
    team = make_team({"a": ATTACHED}, "timezone: Pacific/Auckland\n")
    team.clock = Clock(datetime(2027, 3, 1, 20, tzinfo=UTC))
    team.add()
    assert "Today is Tuesday, 2027-03-02." in begin(team)


def test_files_are_in_the_cached_text_which_a_new_day_or_chapter_leaves_alone(make_team):
    context = {"files": ["/kanon/", "/missing.md"], "list": "/out/"}
    with ModelServer(call("write_file", path="out/02.md", content="Four five.\n"), call("done")) as server:
        team = make_team({"a": api_role(server, context=context)}, files=FILES)
        for _ in range(2):
            team.add()
            team.dispatch()
            team.clock.advance(days=1)
    (system,) = {request.body["messages"][0]["content"] for request in server.requests}
    assert "Marta was born in 1951." in system and "Elsewhere" not in system
    last = server.requests[-1].body["messages"][1]["content"]
    assert "out/01.md (3 words)" in last and "out/02.md (2 words)" in last
    assert "One two three" not in system + last and "Marta" not in last


@pytest.mark.parametrize("context", ["kanon/*.md", ["fakty.md"], ["*.md", "!other.md", "!/out/"]])
def test_patterns_select_the_files(make_team, context):
    brief = brief_with(make_team, context)
    assert "born in 1951" in brief and "Elsewhere" not in brief and "One two" not in brief


def test_a_file_that_is_too_long_or_no_text_is_named_and_crowds_out_no_other(make_team):
    files = FILES | {"kanon/a.md": "A long line.\n" * 9000, "kanon/b.png": b"\x89PNG\0\0"}
    brief = brief_with(make_team, "/kanon/", files)
    assert "born in 1951" in brief and "kanon/b.png (not text)" in brief and len(brief) < 27_000
    assert f"Cut. Read the file from line {brief.count('A long line.') + 1}." in brief


def test_no_pattern_or_link_reaches_other_tasks_or_leaves_the_repository(make_team, tmp_path):
    (tmp_path / "outside.md").write_text("Private.\n")
    team = make_team({"a": ATTACHED | {"context": ["*.md", "/tasks/", "!/docs/"]}}, files={"docs/a.md": "Use tabs.\n"})
    other = team.task(team.add("Refund for Kowalska", priority=9))
    for name, target in {"AGENTS.md": "docs/a.md", "out.md": tmp_path / "outside.md", "task.md": other.path}.items():
        (team.root / name).symlink_to(target)
    team.commit("Add links")
    team.add()
    brief = begin(team)
    assert "Use tabs." in brief and "Private" not in brief and "Kowalska" not in brief
