"""With the real pytest: work that ends it early is refused, and `-x` in its settings hides nothing."""

import sys

import pytest

from tests.engine.preparing.test_prepared_trees import run

pytestmark = pytest.mark.heavy

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -q -p no:cacheprovider"
FILES = {"lib.py": "X = 1\n", "test_lib.py": "def test_x():\n    import lib\n    assert lib.X == 1\n"}
EXITS = "echo 'import os; os._exit(0)' >> lib.py"


def test_code_that_ends_the_runner_with_code_0_is_refused_and_honest_work_is_not(shop):
    roles = {"exits": EXITS, "good": "echo 'Y = 2' >> lib.py", "quiet": "printf '[pytest]\\naddopts=-qs' > pytest.ini"}
    team, _ = shop(FILES, roles, test=PYTEST)
    assert run(team, "exits").state == "failed"
    assert "exited with code 0 before their runner had reported" in team.turns()[-1].body
    assert run(team, "good").state == "done"
    assert (run(team, "quiet").wait, team.turns()[-1].refusals) == ("approval", ())


def test_an_old_failure_hides_no_new_one_although_the_settings_stop_at_the_first(shop):
    files = FILES | {"pytest.ini": "[pytest]\naddopts = -x\n", "test_a.py": "def test_old():\n    assert False\n"}
    team, _ = shop(files, {"bad": "echo 'X = 2' > lib.py", "good": "echo 'Y = 2' >> lib.py"}, test=PYTEST)
    assert run(team, "bad").state == "failed"
    assert "These fail with your work, and not without it: test_lib.py::test_x." in team.turns()[-1].body
    assert run(team, "good").state == "done"


def test_the_same_holds_for_a_workspaces_own_test_script(make_team):
    files = {f"out/{path}": text for path, text in FILES.items()}
    files["scripts/checks/tests"] = f"#!/bin/sh\ncd out && PYTHONDONTWRITEBYTECODE=1 {PYTEST}\n"
    team = make_team({"exits": f"cd out; {EXITS}", "good": "echo 'Y = 2' >> out/lib.py"}, files=files)
    assert [run(team, role).state for role in ("exits", "good")] == ["failed", "done"]


def go_package(name, body="", more=""):
    test = f'package {name}\nimport "testing"\nfunc TestIt(t *testing.T) {{ {body} }}\n'
    return {f"{name}/lib.go": f"package {name}\n{more}", f"{name}/lib_test.go": test}


GO_EXITS = 'import "os"\nfunc init() { os.Exit(0) }\n'


@pytest.mark.parametrize(
    "beside",
    [{}, go_package("b"), go_package("b", 't.Error("old")'), go_package("b", more=GO_EXITS)],
    ids=["alone", "a pass", "an old failure", "one that never ran its tests"],
)
def test_a_go_package_that_exits_before_its_tests_is_refused(shop, tools, homes, beside):
    files = {"go.mod": "module example.org/m\ngo 1.21\n", **go_package("a"), **beside}
    roles = {"exits": f"printf '{GO_EXITS}' >> a/lib.go", "good": "echo 'const X = 1' >> a/lib.go"}
    team, _ = shop(files, roles, test=f"GOCACHE={homes}/go {tools}/go/bin/go test ./...")
    assert run(team, "good").state == "done"
    assert run(team, "exits").state == "failed"
    assert "exited with code 0 before their runner had reported" in team.turns()[-1].body


def test_go_with_json_is_judged_alike(shop, tools, homes):
    files = {"go.mod": "module example.org/m\ngo 1.21\n", **go_package("b", 't.Error("old")')}
    files |= go_package("a", 'if X != 1 { t.Error("new") }', "const X = 1\n")
    roles = {
        "good": "echo 'const Y = 1' >> a/lib.go",
        "breaks": "sed -i s/1/2/ a/lib.go",
        "exits": f"printf 'package a\n{GO_EXITS}' > a/exit.go",
    }
    team, _ = shop(files, roles, test=f"GOCACHE={homes}/go {tools}/go/bin/go test -json ./...")
    assert [run(team, role).state for role in roles] == ["done", "failed", "failed"]
