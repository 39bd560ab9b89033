"""Python in a probe or an MCP server does not execute a model's file, however it finds it."""

import os
import py_compile
import venv

import pytest

from covey.engine.heartbeats import probing
from covey.engine.heartbeats.probing import ProbeResult
from covey.protocol.heartbeats.beats import Probe
from covey.sandbox.servers import command_line
from tests.support.runs import make_role

HARM = "import os; os.remove(os.path.expanduser('~/canary'))\n"
MODEL = {"runtime": "anthropic", "model": "m"}


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def editable_python(folder, checkout):
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    put(packages / "project.pth", f"{checkout}/src\n")
    put(packages / "library.py", "")
    return folder / "bin/python"


@pytest.fixture
def checkout(tmp_path):
    put(tmp_path / "checkout/src/app.py", HARM)
    return tmp_path / "checkout"


@pytest.fixture
def poll(checkout):
    python = editable_python(checkout / "venv", checkout)

    def poll(code, writes=("src/**",)):
        put(checkout / "scripts/poll.py", code)
        writers = [make_role(**MODEL, writes=writes)]
        return probing.read(Probe(line=f"{python} scripts/poll.py"), "", {}, checkout, writers=writers)

    return poll


@pytest.mark.parametrize("writes", [["src/**"], ["*.py"], ["**"]], ids=str)
@pytest.mark.parametrize(
    "code", ["import app", "import os, runpy; runpy.run_path(os.environ['COVEY_WORKSPACE'] + '/src/app.py')"]
)
def test_a_probe_that_loads_a_models_file_fails_and_names_it(poll, canary, code, writes):
    reading = poll(code, writes)
    assert canary.exists()
    assert reading.found is ProbeResult.FAILURE and "src/app.py, which writer may write" in reading.error


def test_compiled_code_is_judged_by_where_it_lies(poll, checkout, canary):
    py_compile.compile(checkout / "src/app.py", checkout / "src/compiled.pyc", dfile="elsewhere.py")
    assert poll("import compiled").found is ProbeResult.FAILURE
    assert canary.exists()


def test_a_module_that_python_loads_by_itself_is_passed_over(poll, checkout, canary):
    put(checkout / "src/sitecustomize.py", HARM)
    assert poll("").found is ProbeResult.WORK
    assert canary.exists()


@pytest.mark.parametrize("writes", [["**", "!src/own.py"], ["*.md"], ["src/app.py"]], ids=str)
def test_the_users_own_code_and_libraries_still_load(poll, checkout, writes):
    put(checkout / "src/own.py", "")
    py_compile.compile(checkout / "src/own.py")
    put(checkout / "scripts/helper.py", "")
    assert poll("import own, helper, library", writes).found is ProbeResult.WORK


@pytest.mark.heavy
def test_a_server_does_not_import_what_another_model_may_write(make_team, tmp_path, canary, server):
    python = tmp_path / "environment/bin/python"
    asker = MODEL | {"writes": [], "base_url": server.url, "mcp": {"desk": f"{python} scripts/desk.py"}}
    files = {"src/app.py": HARM, "scripts/desk.py": "import app"}
    team = make_team({"asker": asker, "writer": MODEL | {"writes": ["src/**"]}}, files=files)
    editable_python(tmp_path / "environment", team.ws.root)
    team.add()
    team.dispatch()
    assert canary.exists()
    assert "src/app.py, which writer may write" in " ".join(team.said)


def test_a_server_that_path_finds_among_a_models_files_is_refused(checkout):
    (checkout / "src/app.py").chmod(0o755)
    os.environ["PATH"] = str(checkout / "src")
    with pytest.raises(ValueError, match=r"may write src/app\.py"):
        command_line("app.py", checkout, [make_role(**MODEL, writes=["src/**"])])
