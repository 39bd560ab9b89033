"""Checks judge exactly what lands."""

import pytest

from covey.operations import save
from covey.store.turns.tree_home import trees_home

SHOUT = 'for f; do if grep -q "[a-z]" "$f"; then perl -pi -e tr/a-z/A-Z/ "$f"; status={}; fi; done; exit ${{status:-0}}'
WRITE = "mkdir -p out; echo quiet > out/a"


def checks(**scripts):
    return {f"scripts/checks/{name}": f"#!/bin/sh\n{text}\n" for name, text in scripts.items()}


def run(team):
    id = team.add()
    team.dispatch()
    return team.task(id)


def test_no_program_runs_on_work_that_failed_the_permissions_check(make_team, tmp_path):
    ran = tmp_path / "ran"
    team = make_team({"a": f"{WRITE}; echo 'touch {ran}' > test.sh"}, files=checks(tests="sh test.sh"))
    assert "permissions" in run(team).reason and not ran.exists()
    assert "tests" not in team.turns()[0].checks


def test_work_that_needs_an_ignored_file_is_refused_naming_it(make_team):
    litter = "mkdir -p lib .cache; (cd .cache; touch $(seq 20))"
    role = {"command": f"{litter}; echo 'X = 1' > lib/money.py; echo 'import lib.money' > shop.py", "writes": ["**"]}
    team = make_team({"a": role}, files={".gitignore": "lib/\n.cache/\n"} | checks(tests='python3 -c "import shop"'))
    task = run(team)
    assert task.state == "failed" and "git ignores lib/money.py, " in team.turns()[0].report
    assert [file.read_text() for file in trees_home().glob("*/roles/a/0/lib/money.py")] == ["X = 1\n"]


@pytest.mark.parametrize("code", [0, 1])
def test_a_formatters_rewrite_lands_and_is_checked_again(make_team, tmp_path, code):
    files = checks(a_log=f'cat "$@" >> {tmp_path}/seen', format=SHOUT.format(code))
    team = make_team({"a": WRITE}, files=files)
    assert run(team).state == "done" and team.turns()[0].refusals == ()
    assert (team.read("out/a"), (tmp_path / "seen").read_text()) == ("QUIET\n", "quiet\nQUIET\n")


def test_a_rewrite_that_fails_another_check_does_not_land(make_team):
    team = make_team({"a": WRITE}, files=checks(a_calm='! grep -H QUIET "$@"', format=SHOUT.format(0)))
    assert run(team).state == "failed" and not team.git("ls-tree", "main", "out")


def test_checks_that_never_stop_rewriting_refuse_the_work(make_team):
    team = make_team({"a": WRITE}, files=checks(endless="echo more >> out/a"))
    task = run(team)
    assert task.state == "failed" and "out/a: the checks still rewrite it" in team.turns()[0].report
    assert team.git("show", f"{task.kept}:out/a") == "quiet"


def test_a_rewrite_of_other_files_neither_lands_nor_reaches_the_next_check(make_team):
    files = {"out/old": "old\n", "canon": "old\n"} | checks(
        format="echo new | tee out/old canon out/litter; rm out/a",
        later="[ $(cat out/old canon | uniq) = old -a -e out/a ]",
    )
    team = make_team({"a": WRITE}, files=files)
    assert run(team).state == "done"
    assert (team.git("ls-files", "out").split(), team.read("out/old"), team.read("canon")) == (
        ["out/a", "out/old"],
        "old\n",
        "old\n",
    )


def test_a_rewrite_that_undoes_the_change_leaves_no_work(make_team):
    team = make_team({"a": WRITE}, files={"out/a": "QUIET\n"} | checks(format=SHOUT.format(1)))
    assert run(team).state == "done" and team.read("out/a") == "QUIET\n"


def test_the_size_limit_holds_for_a_roles_work_in_a_checkout_and_not_for_the_author(make_team):
    team = make_team({"a": WRITE}, "max_file_size: 1 KB")
    team.write("out/big", "x" * 1001)
    assert [finding.check for finding in save.check(team.ws, role="a").findings] == ["size"]
    assert not save.check(team.ws).findings


@pytest.mark.parametrize(
    ("deed", "state"), [("perl -pi -e 's/^\\t/\\t-/' Makefile", "blocked"), ("echo docs: >> Makefile", "done")]
)
def test_only_a_change_to_the_check_itself_waits_for_the_author(make_team, deed, state):
    files = {"Makefile": "test:\n\ttest -e Makefile\n"}
    team = make_team({"a": {"command": deed, "writes": ["Makefile"]}}, "checks: ['make test #']", files=files)
    assert run(team).state == state
    assert (team.read("Makefile") == files["Makefile"]) == (state == "blocked")


def test_work_in_a_checkout_that_needs_an_ignored_file_is_refused_naming_it(make_team):
    files = {".gitignore": "lib/\n*.log\n"} | checks(tests='python3 -c "import shop"')
    team = make_team({"a": {"runtime": "attached", "writes": ["**"]}}, files=files)
    for path, text in {"shop.py": "import lib.money\n", "lib/money.py": "", "other.log": ""}.items():
        team.write(path, text)
    assert save.check(team.ws, role="a").findings[-1].text.startswith("git ignores lib/money.py. ")
