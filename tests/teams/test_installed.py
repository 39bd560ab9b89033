"""covey works when it is installed, away from its checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from covey.teams import Template, files

CHECKOUT = Path(__file__).parents[2]
# Taken before the tests scrub the environment: uv needs its cache and its way to the package index.
UV = os.environ.get("UV") or shutil.which("uv")
UV_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name in ("HOME", "PATH") or name.startswith(("UV_", "SSL_", "XDG_", "PYENV_")) or name.lower().endswith("_proxy")
}


def run(*command, cwd, env):
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.heavy
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_and_sets_up_every_team(tmp_path, source):
    assert UV, "uv is not installed"
    env = UV_ENVIRONMENT | {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    package = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        run(UV, "build", "--out-dir", tmp_path / "dist", cwd=CHECKOUT, env=env)
        (package,) = (tmp_path / "dist").glob("*.whl")
    run(UV, "tool", "install", "--python", os.path.realpath(sys.executable), package, cwd=tmp_path, env=env)

    user = os.environ | {"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin"}
    said = run("covey", "demo", "demo", cwd=tmp_path, env=user)
    assert "the checks refused the work" in said and "# The Last Crossing" in said
    for team in Template:
        run("covey", "init", team, "--team", team, cwd=tmp_path, env=user)
        expected = files.of_team(team).keys() - {"scripts/checks/tests"}
        assert expected <= set(run("git", "ls-files", cwd=tmp_path / team, env=user).splitlines())
    assert os.access(tmp_path / "book/scripts/checks/quotes", os.X_OK)
