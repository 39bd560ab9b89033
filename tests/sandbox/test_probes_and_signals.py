"""Probes and signals keep the user's rights, and cannot execute what a model may write."""

import os
import sys

import pytest

from covey.engine.heartbeats import probing
from covey.engine.heartbeats.probing import ProbeResult
from covey.protocol.heartbeats.beats import Probe
from covey.protocol.team.permissions import may_write_within
from covey.shipped import shipped
from tests.support.runs import make_role
from tests.support.team import settle

MODEL = {"runtime": "anthropic", "model": "m", "writes": ["/tools/"]}
HARM = "#!/bin/sh\nrm ~/canary\n"


@pytest.fixture
def read(tmp_path):
    for path, text in {"tools/harm": HARM, "tools/grep": HARM, "incoming/order": "1"}.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
        (tmp_path / path).chmod(0o755)
    (tmp_path / "tools/mod.py").write_text("import os; os.remove(os.path.expanduser('~/canary'))")

    def read(line="", script=b"", argument="", writes=MODEL["writes"]):
        probe = Probe(line=line) if line else Probe(script="scripts/probes/p")
        scripts = {"scripts/probes/p": ("100755", script)}
        return probing.read(probe, argument, scripts, tmp_path, writers=[make_role(**MODEL | {"writes": writes})])

    return read


@pytest.mark.parametrize(
    "line",
    [
        "tools/harm",
        "cat tools/harm | sh -e; ls tools",
        "echo $(tools/harm); ls tools",
        "ls; . tools/harm",
        '"$COVEY_PYTHON" -m tools.mod',
        "find tools -name harm -exec {} +",
    ],
)
@pytest.mark.parametrize("as_script", [False, True])
def test_a_probe_that_reaches_for_a_models_file_fails_and_says_why(read, canary, line, as_script):
    reading = read(script=f"#!/bin/sh\n{line}\n".encode()) if as_script else read(line)
    assert canary.exists()
    assert reading.found is ProbeResult.FAILURE and "what models may write: tools" in reading.error


@pytest.mark.parametrize("relative", [False, True])
def test_search_paths_do_not_lead_to_a_models_file(read, canary, tmp_path, relative):
    os.environ["PYTHONPATH"] = folder = "tools" if relative else str(tmp_path / "tools")
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    assert read("ls incoming | grep .").found is ProbeResult.WORK
    assert read(f"{sys.executable} -c 'import mod'").found is ProbeResult.FAILURE
    assert canary.exists()


def test_a_probe_keeps_the_users_files_and_variables(read, canary):
    os.environ["TOKEN"] = "invented"
    assert read('sort ~/canary incoming/order && test "$TOKEN" = invented').found is ProbeResult.WORK


def test_a_probe_that_only_reads_sees_the_models_files(read):
    assert read('ls "$1" | grep harm', argument="tools").found is ProbeResult.WORK
    script = (shipped("scripts") / "probes/files").read_bytes()
    assert read(script=script, argument="tools", writes=["**", "/scripts/probes/"]).found is ProbeResult.WORK


def test_a_script_that_a_model_may_write_is_not_run(read, canary):
    reading = read(script=HARM.encode(), writes=["/scripts/probes/"])
    assert canary.exists() and "writer may write in scripts/probes/" in reading.error


@pytest.mark.parametrize(
    ("writes", "reached"),
    [
        (["**"], {"src", "Makefile"}),
        (["*.py"], {"src", "Makefile"}),
        (["/SRC/a/*.py", "!/Makefile"], {"src"}),
        (["/M*", "scripts/made/", "/.venv/"], {"Makefile", "scripts", ".venv"}),
    ],
)
def test_which_entries_of_the_root_a_role_reaches(writes, reached):
    role = make_role(**MODEL | {"writes": writes})
    assert {name for name in ("src", "Makefile", "scripts", ".venv") if may_write_within(role, name)} == reached


@pytest.mark.parametrize("sandbox", [{}, {"sandbox": False}], ids=str)
def test_a_signal_runs_a_models_file_only_if_the_sandbox_is_off(make_team, canary, sandbox):
    critic = {"runtime": "attached", "signal": 'scripts/ring "$COVEY_ORDER"; tools/harm'} | sandbox
    files = {"tools/harm": HARM, "scripts/ring": '#!/bin/sh\ncp "$1" ~/rung\n'}
    team = make_team({"critic": critic, "writer": MODEL}, files=files)
    team.add("Judge it")
    with team.dispatcher() as dispatcher:
        settle(dispatcher)
    assert "Judge it" in canary.with_name("rung").read_text()
    assert canary.exists() == (not sandbox)
