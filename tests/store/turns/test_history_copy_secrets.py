"""The history that a role's shell reads hides what the `history` and `diff` verbs hide."""

import subprocess

import pytest

from covey.engine.turns.managed import shell_setup
from covey.store.turns import history_copy
from tests.support.team import git

KEY = "ghp_" + "a1B2c3" * 6
PASSWORD = "correct-horse-battery"


@pytest.fixture
def team(make_team):
    return make_team({"writer": "true"})


@pytest.fixture(autouse=True)
def with_shell(monkeypatch):
    monkeypatch.setattr(shell_setup, "has_shell", lambda role: True)


def commit(team, path, text, message="Edit"):
    team.write(path, text)
    team.commit(message)


def updated(team):
    """The copy's folder and its newest commit."""
    with team.ws.read() as snapshot:
        role = snapshot.team.roles[0]
    copy = shell_setup.history(team.ws, role)
    head = copy.update(team.head())
    git(copy.objects.parent, "--git-dir=.", "rev-list", "--objects", "--quiet", head)  # fails if one is missing
    return copy.objects.parent, head


def everything(team):
    folder, _ = updated(team)
    command = ["git", "--git-dir=.", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.decode("latin-1")


def test_a_deleted_key_is_masked_in_files_names_and_messages(team):
    commit(team, "src/app/settings.py", f"token = '{KEY}'\nport = 80\n", f"Use {KEY}")
    commit(team, f"src/{KEY}.txt", "x")
    everything(team)
    (team.root / f"src/{KEY}.txt").unlink()
    commit(team, "src/app/settings.py", "port = 80\n")
    found = everything(team)
    assert KEY not in found and "token = '[secret]'\nport = 80\n" in found and "Use [secret]" in found


@pytest.mark.parametrize("ignore_file", [".gitignore", ".git/info/exclude"])
def test_a_file_taken_out_of_git_leaves_a_copy_that_had_it(team, ignore_file):
    commit(team, "conf/.env", f"DB={PASSWORD}\n")
    commit(team, "old.md", "An ordinary deleted file")
    assert PASSWORD in everything(team)
    team.git("rm", "-q", "conf/.env", "old.md")
    team.git("commit", "-q", "-m", "Remove")
    everything(team)
    team.write(ignore_file, ".env\n")
    found = everything(team)
    assert PASSWORD not in found and "An ordinary deleted file" in found


def test_a_value_that_becomes_a_secret_later_is_masked(team, monkeypatch):
    commit(team, "notes", PASSWORD)
    commit(team, "notes", "nothing")
    assert PASSWORD in everything(team)
    monkeypatch.setenv("ANTHROPIC_API_KEY", PASSWORD)
    assert PASSWORD not in everything(team)


def test_a_copy_starts_with_the_newest_commits_and_then_grows(team, monkeypatch):
    monkeypatch.setattr(history_copy, "DEPTH", 2, raising=False)
    for number in range(4):
        commit(team, "notes", f"Version {number}", f"Edit {number}")
    assert "Version 1" not in everything(team)
    commit(team, "notes", "Version 4", "Edit 4")
    folder, head = updated(team)
    subjects = git(folder, "--git-dir=.", "log", "--format=%s", head).splitlines()
    assert subjects == ["Edit 4", "Edit 3", "The files at this time; earlier history is left out"]


@pytest.mark.heavy
def test_the_shell_shows_no_deleted_secret_and_the_present_files_as_they_are(make_team):
    script = "(git log -p -- old .env; git status -s; git show HEAD:src/kept) > /tmp/seen 2>&1; cp /tmp/seen out/seen"
    files = {"out/a": "a", ".env": PASSWORD, "old": f"key {KEY}\n", "src/kept": f"kept {KEY[:-1]}9\n"}
    team = make_team({"coder": {"command": f"{script}; sed -i s/ghp_/x/ out/seen", "sandbox": True}}, files=files)
    team.git("rm", "-q", ".env", "old")
    commit(team, ".gitignore", ".env\n")
    team.add("Look", role="coder")
    team.dispatch()
    seen = team.read("out/seen")
    assert PASSWORD not in seen and KEY[4:] not in seen
    assert seen.splitlines()[-2:] == ["+key [secret]", f"kept x{KEY[4:-1]}9"]


def test_a_partial_clone_fetches_no_old_versions_for_the_copy(make_team):
    team = make_team({"writer": "true"}, remote=True)
    commit(team, "notes", PASSWORD)
    commit(team, "notes", "The present text")
    team.git("push", "-q")
    git(team.remote, "config", "uploadpack.allowFilter", "true")
    found = everything(team.clone("partial", "--filter=blob:none"))
    assert PASSWORD not in found and "had not been fetched" in found and "The present text" in found
