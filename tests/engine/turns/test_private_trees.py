"""A role is credited with exactly what it changed, and nothing of its turn stays in the tree."""

import os
import shutil

import pytest

from covey.operations import tasks
from covey.store.turns.tree_home import trees_home
from tests.support.team import git

pytestmark = pytest.mark.slow

WORK = "mkdir -p out; echo $COVEY_TASK >> out/log"
ALLOW_FILES = ("-c", "protocol.file.allow=always")


def run(team, **fields):
    id = team.add(**fields)
    team.dispatch()
    return team.task(id)


def landed(team):
    """The paths of the last commit, without the protocol's."""
    paths = team.git("show", "--name-only", "--format=", "main").splitlines()
    return [path for path in paths if not path.startswith(("Czat/", "tasks/", "STAN.md"))]


def library(folder, text):
    folder.mkdir()
    git(folder, "init", "-qb", "main", "--template=")
    (folder / "lib.txt").write_text(text)
    (folder / ".gitignore").write_text("*.pyc\n")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


def with_submodule(make_team, tmp_path, roles):
    team = make_team(roles)
    team.git(*ALLOW_FILES, "submodule", "add", "-q", library(tmp_path / "library", "recorded\n"), "out/vendor")
    team.commit("Add the library")
    return team


def test_a_submodule_is_shown_at_the_recorded_commit(make_team, tmp_path):
    team = with_submodule(make_team, tmp_path, {"a": "cat out/vendor/lib.txt >> out/seen; touch out/vendor/x.pyc"})
    team.write("out/vendor/lib.txt", "later\n")
    git(team.root / "out/vendor", "commit", "-qam", "Later")
    assert run(team).state == "done"
    team.commit("Move the library")
    assert run(team).state == "done"
    team.git("submodule", "deinit", "-f", "out/vendor")
    shutil.rmtree(trees_home())
    assert run(team).state == "done"
    assert team.read("out/seen") == "recorded\nlater\nlater\n" and landed(team) == ["out/seen"]


def test_a_write_into_a_submodule_is_refused_and_kept(make_team, tmp_path):
    write = f"[ -e {tmp_path}/mended ] || {{ echo mine > out/vendor/new; echo mine > out/vendor/lib.txt; }}"
    team = with_submodule(make_team, tmp_path, {"a": f"{write}; cat out/vendor/* > out/seen"})
    task = run(team)
    assert task.state == "failed" and "out/vendor/new: it is in the submodule" in team.turns()[0].report
    assert team.git("show", f"{task.kept}:out/vendor/new", f"{task.kept}:out/vendor/lib.txt") == "mine\nmine"
    (tmp_path / "mended").touch()
    tasks.retry(team.ws, task.id)
    team.dispatch()
    assert (landed(team), team.read("out/seen")) == (["out/seen"], "recorded\n")


@pytest.mark.parametrize("is_fetched", [True, False])
def test_a_role_that_initialises_submodules_does_not_affect_the_next(make_team, tmp_path, is_fetched):
    update = f"git {' '.join(ALLOW_FILES)} submodule update --init && cp out/vendor/lib.txt out/seen"
    team = with_submodule(make_team, tmp_path, {"a": update, "b": f"[ ! -e .git/modules ] && {WORK}"})
    if not is_fetched:
        team.git("submodule", "deinit", "-f", "out/vendor")
        shutil.rmtree(team.root / ".git/modules")
    assert (run(team).state, landed(team)) == ("done", ["out/seen"])
    assert (run(team, role="b").state, landed(team)) == ("done", ["out/log"])


ODD_FILES = {"old.bat": "a\r\nb\r\n", "id.c": "$Id: old $\n", "wide.txt": "text\n", "loud.up": "quiet\n"}
ATTRIBUTES = "*.bat text eol=crlf\n*.c ident\nwide.txt working-tree-encoding=UTF-16\n*.up filter=up\n"


def test_attributes_and_filters_never_make_an_untouched_file_look_changed(make_team):
    team = make_team({"a": f"touch *.*; cp old.bat x; mv x old.bat; {WORK}"}, files=ODD_FILES)
    team.write(".gitattributes", ATTRIBUTES)
    team.git("add", ".gitattributes")
    team.git("commit", "-qm", "Attributes")
    team.git("config", "filter.up.clean", "tr a-z A-Z")
    for _ in range(2):
        assert (run(team).state, landed(team)) == ("done", ["out/log"])


def test_a_role_that_changes_the_attributes_is_credited_with_that_alone(make_team):
    first = {"command": "echo '*.md text' > .gitattributes; touch *.bat", "writes": [".gitattributes"]}
    files = {".gitattributes": "*.bat text eol=crlf\n", "a.bat": "a\n"}
    team = make_team({"a": first, "b": "mkdir out; cp a.bat out/seen"}, files=files)
    assert (run(team).state, landed(team)) == ("done", [".gitattributes"])
    run(team, role="b")
    assert team.read("out/seen") == "a\n"


def test_a_file_that_git_cannot_take_is_refused_by_name(make_team):
    files = {".gitattributes": "*.wide working-tree-encoding=UTF-16\n"}
    team = make_team({"a": f"{WORK}; printf odd > out/a.wide"}, files=files)
    task = run(team)
    assert task.state == "failed" and "out/a.wide: git cannot take" in team.turns()[0].report
    assert [file.read_text() for file in trees_home().parent.glob("kept/*/out/a.wide")] == ["odd"]


def test_nothing_that_git_does_not_ignore_stays_for_the_next_turn(make_team, tmp_path):
    listing = "find . -path ./.git -prune -o -printf '%p %m\\n' | sort; git config --local -l; ls .git"
    litter = (
        "mkdir -p empty/deep cache; mkfifo pipe; git init -q docs; git config a.b c; git tag mine; "
        "chmod 400 docs/a.md; chmod 500 docs cache; chmod 700 ."
    )
    role = f"({listing}) > {tmp_path}/$COVEY_TASK; {litter}"
    team = make_team({"a": role}, files={"docs/a.md": "A\n"})
    first, second = run(team), run(team)
    assert (first.state, second.state) == ("done", "done")
    assert (tmp_path / first.id).read_text() == (tmp_path / second.id).read_text()


@pytest.mark.parametrize("deed", ["echo more >> out/a", "rm -r out", "rm out/a; mkdir out/a; touch out/a/b"])
def test_what_a_failed_turn_did_to_committed_files_is_undone_for_the_next(make_team, deed):
    team = make_team({"a": f"{deed}; exit 1", "b": "cat out/a > out/seen"}, files={"out/a": "A\n"})
    team.add(role="a")
    team.add(role="b")
    team.dispatch()
    assert [turn.state for turn in team.turns()] == ["failed", "done"] and team.read("out/seen") == "A\n"


def test_files_in_a_repository_without_commits_land(make_team):
    team = make_team({"a": "git init -q out/new; echo x > out/new/a"})
    assert (run(team).state, landed(team)) == ("done", ["out/new/a"])


def test_a_filter_never_runs_a_file_from_the_work_tree(make_team, tmp_path):
    ran = tmp_path / "ran"
    role = f"for f in clean.sh shout.py; do echo 'open(\"{ran}\", \"w\")' > $f; done; echo 'touch {ran}' > clean.sh"
    files = {".gitattributes": "*.a filter=a\n*.b filter=b\n", "clean.sh": "cat\n"}
    team = make_team({"a": {"command": f"{role}; echo x > x.a; echo x > x.b", "writes": ["**"]}}, files=files)
    team.git("config", "filter.a.clean", "sh ./clean.sh")
    team.git("config", "filter.b.clean", "python3 -m shout; cat")
    assert run(team).state == "failed" and not ran.exists()
    assert "x.a: its git filter `a` runs `clean.sh`" in team.turns()[0].report


def test_a_filter_in_a_file_that_no_role_may_write_works(make_team):
    files = {".gitattributes": "*.up filter=up\n", "scripts/up": "#!/bin/sh\ntr a-z A-Z\n"}
    team = make_team({"a": "mkdir out; echo quiet > out/a.up"}, files=files)
    team.git("config", "filter.up.clean", "./scripts/up %f")
    run(team)
    assert team.git("show", "main:out/a.up") == "QUIET"


def test_a_file_over_the_limit_is_refused_unread_until_the_limit_is_raised(make_team):
    files = {"out/old": "x" * 3000}
    team = make_team({"a": "echo >> out/old; truncate -s ${SIZE:-8G} out/big"}, "max_file_size: 2 KiB", files=files)
    task = run(team)
    assert task.state == "failed" and "out/big: it has 8192.0 MiB, and `max_file_size`" in team.turns()[0].report
    assert "out/old:" not in team.turns()[0].report
    assert [os.path.getsize(file) for file in trees_home().parent.glob("kept/*/out/big")] == [8 * 2**30]
    team.write("covey.yaml", team.read("covey.yaml").replace("2 KiB", "4 KiB"))
    team.write("roles/a.md", team.read("roles/a.md").replace("8G", "4K"))
    team.commit("Raise the limit")
    assert (run(team).state, landed(team)) == ("done", ["out/big", "out/old"])
