"""A confined shell has the project's history and tools, and nothing of other work."""

import json
import sys
import venv

import pytest

pytestmark = pytest.mark.heavy

FILES = {"out/a": "one\n", "out/b": "two\n", ".gitignore": ".venv\n"}


def shell(script, **settings):
    return {"command": f"({script}) > /tmp/seen 2>&1; cp /tmp/seen out/seen", "sandbox": True} | settings


def seen_by(team, role):
    team.add("Look", role=role)
    team.dispatch()
    assert team.turns()[-1].state == "done", team.turns()[-1].body
    return team.read("out/seen")


def test_git_shows_the_work_and_the_history(make_team):
    script = "git status -s; echo new >> out/a; git status -s; git diff; git log --format=%s; git blame out/b"
    team = make_team({"coder": shell(f"{script}; git show HEAD~2:out/b")}, files=FILES)
    team.write("out/b", "three\n")
    team.commit("Count on")
    lines = seen_by(team, "coder").splitlines()
    assert lines[0] == " M out/a" and "+new" in lines
    assert lines[-4:-2] == ["Count on", "Start"]
    assert "(Author " in lines[-2] and lines[-2].endswith("three") and lines[-1] == "two"


@pytest.mark.parametrize(
    "command",
    ["git checkout -- out/a out/b", "git restore out", "git checkout .", "git -C out checkout HEAD a b"],
)
def test_git_restores_files(make_team, command):
    team = make_team({"coder": shell(f"echo x > out/a; rm out/b; {command}; git status -s; cat out/?")}, files=FILES)
    lines = [line for line in seen_by(team, "coder").splitlines() if not line.startswith("Updated ")]
    assert lines == ["one", "two"]


def test_git_changes_nothing_else_but_works_in_other_repositories(make_team):
    script = """
        for words in 'checkout HEAD~2' 'checkout -f HEAD~2 --' 'commit --allow-empty -m x' 'config a.b c' 'add .'; do
            git $words 2>/dev/null && echo "$words worked"
        done
        cat out/b
        cd /tmp && git init -q other && cd other && git checkout -qb side
        PATH=$(dirname $(command -v git)):$PATH git branch --show-current
    """
    team = make_team({"coder": shell(script)}, files=FILES)
    team.write("out/b", "three\n")
    team.commit("Count on")
    assert seen_by(team, "coder") == "three\nside\n"


def test_git_holds_nothing_of_other_work(make_team):
    roles = {
        "coder": shell("git cat-file --batch-all-objects --batch | tr -cd '[:print:]\\n'; git config -l"),
        "loser": "echo $(echo HID)DEN-kept > out/kept; exit 1",
        "proposer": {"command": "echo $(echo HID)DEN-shelved > out/shelved", "approval": True, "sandbox": False},
        "other": "echo landed-work > out/c; echo $(echo HID)DEN-summary",
    }
    team = make_team(roles, files=FILES)
    team.git("remote", "add", "upstream", "https://user:HIDDEN@example.invalid/repo")
    team.write("out/a", "HIDDEN-stash\n")
    team.git("stash")
    team.git("checkout", "-qb", "side")
    team.write("out/a", "HIDDEN-branch\n")
    team.commit("HIDDEN-subject")
    team.git("checkout", "-q", "main")
    for role in ("loser", "proposer", "other"):
        team.add("HIDDEN-title", role=role)
    team.dispatch()
    seen = seen_by(team, "coder")
    assert "landed-work" in seen and "HIDDEN" not in seen


def test_python_is_the_projects_and_imports_the_roles_code(make_team):
    script = "echo 'print(\"edited\")' > out/lib/own.py; python -c 'import installed, own'; cd /; tool; covey inbox"
    team = make_team({"coder": shell(script, reads=[".venv"])}, files=FILES | {"out/lib/own.py": "print('old')\n"})
    venv.create(team.root / ".venv", symlinks=True)
    packages = f".venv/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    team.write(f"{packages}/installed.py", "print('installed')\n")
    team.write(f"{packages}/own.pth", f"{team.root}/out/lib\n")
    team.write(".venv/bin/tool", f"#!{team.root}/.venv/bin/python\nimport own\n")
    assert seen_by(team, "coder").splitlines()[:3] == ["installed", "edited", "edited"]
    assert team.git("ls-files", "out/lib") == "out/lib/own.py"


def test_node_packages_are_lent_and_are_no_work(make_team):
    roles = {
        "coder": shell(
            "tool; mkdir node_modules/.cache; touch node_modules/.cache/x; git status -s", reads=["node_modules"]
        ),
        "plain": shell("ls -d node_modules 2>/dev/null || echo none"),
    }
    team = make_team(roles, files=FILES | {"package.json": json.dumps({"name": "app"})})
    team.write("node_modules/tool/run", "#!/bin/sh\necho the-tool\n")
    (team.root / "node_modules/.bin").mkdir()
    (team.root / "node_modules/.bin/tool").symlink_to("../tool/run")
    assert seen_by(team, "coder") == "the-tool\n"
    assert not team.turns()[-1].kept and not team.git("ls-files", "node_modules")
    assert seen_by(team, "plain") == "none\n"


def test_a_role_cannot_add_a_program_to_its_path(make_team):
    """Codex looks for its sandbox's program on that PATH, from outside the sandbox."""
    script = 'IFS=:; for folder in $PATH; do case $folder in "$PWD"/*) echo "$folder";; esac; done; tool'
    team = make_team({"coder": shell(script, reads=["node_modules"])}, files=FILES | {"package.json": "{}"})
    team.write("node_modules/.bin/tool", "#!/bin/sh\necho the-tool\n")
    assert seen_by(team, "coder") == "the-tool\n"


def test_a_restored_file_is_not_filtered_twice(make_team):
    team = make_team({"coder": shell("echo x > out/secret; git restore out/secret")}, files=FILES)
    for step in ("clean", "smudge"):
        team.git("config", f"filter.cipher.{step}", "tr a-z n-za-m")
    team.write(".gitattributes", "secret filter=cipher\n")
    team.write("out/secret", "plain\n")
    team.commit("Encrypt")
    seen_by(team, "coder")
    assert team.git("show", "main:out/secret") == "cynva"


def test_git_works_with_submodules_and_windows_line_ends(make_team):
    script = "git status -s; git diff; rm out/a; git restore out/a; od -An -c out/a"
    team = make_team({"coder": shell(script)}, files=FILES)
    team.git("clone", "-q", ".", "library")
    team.git("submodule", "add", "./library", "library")
    team.commit("Add a library")
    team.git("config", "core.autocrlf", "true")
    assert seen_by(team, "coder").split() == ["o", "n", "e", "\\r", "\\n"]


def test_the_subject_of_an_attached_roles_commit_is_withheld(make_team):
    team = make_team(
        {"coder": shell("git log --format=%s"), "critic": {"runtime": "attached", "tag": "CR"}}, files=FILES
    )
    for subject in ("[CR] About a private task", "[fix] A typo"):
        team.write("out/b", subject)
        team.commit(subject)
    assert seen_by(team, "coder").splitlines()[1:] == ["[fix] A typo", "Work of critic", "Start"]
