"""A check can execute the files that it is given, so it runs confined or not at all."""

import os
import shutil

import pytest

from covey.engine.dispatch import readiness
from covey.operations import commit_hook, save
from covey.sandbox import harmless
from covey.shipped import shipped
from tests.support.attached import KRYTYK, hand_over, ja
from tests.support.model_server import ModelServer, call
from tests.support.team import settle

MODEL = {"runtime": "anthropic", "model": "m", "base_url": "http://127.0.0.1:9"}
RUNS_IT = {"scripts/checks/quotes": '#!/bin/sh\nfor file; do sh "$file"; done\n'}
HARM = "rm -f ~/canary\n"
RELEASED = """#!/bin/sh
# Each quotation must stand in the transcripts.
python=${COVEY_PYTHON:-$(dirname "$(readlink -f "$(command -v covey)")")/python}
[ -x "$python" ] || python=python3
# -E and -P keep the modules of the work tree from standing in for covey's.
exec "$python" -E -P -X utf8 -m covey.checks.quotes "$@"
"""


def unready(team, name):
    with team.ws.look() as snapshot:
        return readiness.unready(team.ws, snapshot, snapshot.team.role(name))


@pytest.mark.parametrize(
    "script", [RELEASED, RELEASED.replace("\n", "\r\n"), *(file.read_text() for file in shipped("scripts").glob("*/*"))]
)
def test_shipped_scripts_are_known_by_their_text(script):
    assert harmless.is_shipped(script.encode())


@pytest.mark.parametrize(
    ("old", "new"), [("exec", "make; "), (" -P ", " "), ("/bin/sh", "/usr/bin/make"), ("covey.checks.quotes", "pytest")]
)
def test_a_changed_one_is_not(old, new):
    assert not harmless.is_shipped(RELEASED.replace(old, new).encode())


@pytest.mark.parametrize(
    ("line", "reads"),
    [
        ('! grep -H TODO "$@" /dev/null', True),
        ('wc -w -- "$@" | tail -1 >&2', True),
        *((line, False) for line in ("pytest -q #", "true && make", "true\nmake", "cat x|sh", "(make)", "ls;(make)")),
        *((line, False) for line in ("echo `make`", 'echo "$(make)"', "PATH=. cat", "./cat", "cat <(make)", "'")),
    ],
)
def test_which_lines_only_read(line, reads):
    assert harmless.only_reads(line) is reads


@pytest.mark.parametrize("checks", [{"files": RUNS_IT}, {"config": "checks: [sh]"}], ids=str)
def test_without_a_sandbox_a_model_whose_checks_can_execute_its_work_does_not_start(make_team, checks):
    with ModelServer() as server:
        team = make_team({"a": MODEL | {"base_url": server.url}}, **checks)
        os.environ["PATH"] = str(only_git := team.root.parent / "bin")
        only_git.mkdir()
        (only_git / "git").symlink_to(shutil.which("git", path=os.defpath))
        team.add()
        team.dispatch()
    assert not team.turns() and not server.requests
    assert any("needs a sandbox" in text and "`sandbox: false` in roles/a.md" in text for text in team.said)


def test_who_starts_without_a_sandbox(make_team):
    roles = {"off": MODEL | {"sandbox": False}, "reader": MODEL | {"writes": []}, "writer": MODEL, "critic": KRYTYK}
    team = make_team(roles, files=RUNS_IT)
    assert [name for name in roles if not unready(team, name)] == ["off", "reader"]
    team.write("scripts/checks/quotes", RELEASED)
    team.commit("Only read")
    assert [name for name in roles if not unready(team, name)] == list(roles)


@pytest.fixture(params=["refused", pytest.param("confined", marks=pytest.mark.heavy)])
def has_sandbox(request):
    return request.param == "confined"


@pytest.mark.parametrize("role", ["", "a"])
def test_covey_check_never_runs_a_models_file_unconfined(make_team, canary, has_sandbox, role):
    team = make_team({"a": MODEL}, files=RUNS_IT | {"out/test": HARM})
    report = save.check(team.ws, [str(team.root / "out/test")], role)
    assert canary.exists()
    assert ["needs a sandbox" in finding.text for finding in report.findings] == ([] if has_sandbox else [True])


def test_nor_does_the_commit_hook(make_team, canary, has_sandbox):
    team = make_team({"a": MODEL}, config="checks: ['sh out/test #']", files={"out/test": HARM})
    team.write("notes.md", "The author's.\n")
    team.git("add", "notes.md")
    report = commit_hook.run(team.ws, "")
    assert canary.exists() and bool(report.findings) is not has_sandbox


@pytest.mark.heavy
def test_the_authors_checks_get_no_key(make_team):
    os.environ["ANTHROPIC_API_KEY"] = "invented"
    team = make_team({"a": MODEL}, files=RUNS_IT | {"out/test": 'test -z "$ANTHROPIC_API_KEY"'})
    assert save.check(team.ws, [str(team.root / "out/test")]).findings == ()


@pytest.mark.heavy
def test_a_models_checks_are_confined(make_team, canary):
    with ModelServer(call("write_file", path="out/test", content=HARM), call("done", summary="Tested")) as server:
        team = make_team({"a": MODEL | {"base_url": server.url}}, files=RUNS_IT)
        team.add()
        team.dispatch()
    assert canary.exists() and [(turn.state, turn.checks[-1]) for turn in team.turns()] == [("done", "quotes")]


@pytest.mark.heavy
def test_an_attached_roles_checks_are_confined(make_team, canary):
    team = make_team({"krytyk": KRYTYK}, files=RUNS_IT)
    team.add()
    ja(team, "krytyk")
    hand_over(team, HARM, push=False)
    with team.dispatcher() as dispatcher:
        settle(dispatcher)
    assert canary.exists() and [(turn.state, turn.checks[-1]) for turn in team.turns()] == [("done", "quotes")]


@pytest.mark.parametrize("command", ["python out/server.py", "node {root}/out", "tool --script={root}/out/server.py"])
def test_an_mcp_server_that_another_role_may_write_is_refused(make_team, command):
    team = make_team({"writer": MODEL}, files={"out/server.py": "", "out/index.js": ""})
    grant = command.format(root=team.root)
    team.write("roles/desk.md", f"---\nruntime: anthropic\nmodel: m\nmcp:\n  desk: {grant}\n---\n")
    team.commit("A desk")
    assert "writer may write out/" in unready(team, "desk")
