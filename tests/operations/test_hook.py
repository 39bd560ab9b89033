"""The git hook for commits made by hand."""

import subprocess
from pathlib import Path

import pytest

from covey.actor import Actor
from covey.errors import NotYourTurn
from covey.operations import commit_hook
from tests.support.attached import KRYTYK, NO_TODO, ja, set_line
from tests.support.team import IDENTITY


def commit(team, *args):
    done = subprocess.run(["git", *IDENTITY, "commit", *args], cwd=team.root, capture_output=True, text=True)
    return done.returncode, done.stderr


def checked(team, message="A chapter"):
    team.write("../message", message)
    return [finding.check for finding in commit_hook.run(team.ws, "", team.root.parent / "message").findings]


def test_it_checks_what_is_staged_and_not_the_work_tree(make_team):
    team = make_team({"krytyk": KRYTYK}, files=NO_TODO | {"1.md": "Old\n"})
    team.covey("hook", "install")
    team.write("1.md", "Fine\n")
    team.git("add", "1.md")
    team.write("1.md", "TODO\n")
    code, said = commit(team, "-am", "All of it")
    assert code and "1.md:TODO" in said
    assert commit(team, "-m", "What is staged") == (0, "")
    assert (team.git("show", "main:1.md"), team.git("status", "--porcelain")) == ("Fine", "M 1.md")


def test_a_role_commits_only_in_its_turn_and_within_its_rights(make_team):
    team = make_team({"krytyk": KRYTYK}, remote=True)
    session = team.clone("session")
    session.write("raporty/1.md", "Fine\n")
    session.git("add", "-A")
    assert checked(session) == []
    with pytest.raises(NotYourTurn, match="the keyboard is with dyspozytor"):
        checked(session, "# A comment\n\n[kr] The report")
    ja(team, "krytyk", "Read")
    head = session.head()
    set_line(session, "autor")
    session.git("add", "-A")
    assert checked(session, "[KR] The report") == [] and session.head() == head
    assert checked(session, "[KR] With sk-ant-api03-" + "aB3x" * 24) == ["secrets"]
    session.write("rozdzialy/1.md", "Not its own\n")
    session.git("add", "-A")
    session.ws.actor = Actor("krytyk")
    assert checked(session) == ["permissions"] and "count as the author's" in session.said[-1]


def test_a_merge_does_not_answer_for_the_other_side(make_team):
    team = make_team({"krytyk": KRYTYK}, files=NO_TODO)
    team.git("switch", "-qc", "other")
    team.write("1.md", "TODO\n")
    team.commit("Theirs")
    team.git("switch", "-q", "main")
    team.git("merge", "--no-ff", "--no-commit", "other")
    assert checked(team) == []
    team.write("2.md", "TODO\n")
    team.git("add", "2.md")
    assert len(checked(team)) == 1


@pytest.mark.heavy
@pytest.mark.parametrize(("folder", "scope"), [(".git/hooks", ""), ("my hooks", "--local"), ("../hooks", "--global")])
def test_existing_hooks_run_throughout_and_end_as_they_were(make_team, folder, scope):
    team = make_team({"krytyk": KRYTYK}, files=NO_TODO)
    for name in ("pre-commit", "commit-msg"):
        team.write(f"{folder}/{name}", '#!/bin/sh\nbasename "$0" >> ../ran\n! grep -q veto "${1:-/dev/null}"\n')
    if scope:
        team.git("config", scope, "core.hooksPath", folder)

    def state():
        files = [*(team.root / folder).iterdir(), team.root / ".git/config", *Path.home().glob(".gitconfig")]
        return {file: (file.read_bytes(), file.stat().st_mode) for file in files}

    before = state()
    commit_hook.install(team.ws)
    commit_hook.install(team.ws)
    team.write("1.md", "TODO\n")
    team.git("add", "1.md")
    assert commit(team, "-m", "veto") == (1, "")
    assert "1.md:TODO" in commit(team, "-m", "A chapter")[1]
    assert commit_hook.uninstall(team.root) and not commit_hook.uninstall(team.root)
    assert commit(team, "-m", "A chapter") == (0, "")
    assert team.read("../ran").split() == ["pre-commit", "commit-msg"] * 3
    assert state() == before and not (team.root / ".git/covey-hooks").exists()
