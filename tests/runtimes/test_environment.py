import os
import shutil
import subprocess
import sys

from covey.runtimes.environment import scrubbed
from tests.support.runs import make_role

ROLE = make_role(runtime="command", command="true", env=["WANTED", "UNSET"])


def test_only_listed_variables_pass():
    secrets = dict.fromkeys(["ANTHROPIC_API_KEY", "SSH_AUTH_SOCK", "GIT_DIR", "HTTPS_PROXY", "PYTHONPATH"], "secret")
    env = scrubbed(ROLE, {"HOME": "/home/a", "WANTED": "yes", **secrets})
    assert env.keys() == {"HOME", "WANTED", "PATH", "COVEY_PYTHON"}
    assert (env["WANTED"], env["COVEY_PYTHON"]) == ("yes", sys.executable)


def test_the_users_python_comes_first_and_this_covey_does(tmp_path):
    for name in ("python", "covey"):
        (tmp_path / name).touch(0o755)
    path = scrubbed(ROLE, {"PATH": f".::bin:{tmp_path}"})["PATH"]
    assert shutil.which("python", path=path) == str(tmp_path / "python")
    assert shutil.which("covey", path=path) not in (None, str(tmp_path / "covey"))
    assert all(map(os.path.isabs, path.split(":")))


def test_covey_starts_from_a_tree_that_has_modules_of_the_same_names(tmp_path):
    for name in ("covey.py", "typer.py"):
        (tmp_path / name).write_text("raise SystemExit('shadowed')")
    env = scrubbed(ROLE, {"PATH": "/usr/bin:/bin"}) | {"PYTHONPATH": str(tmp_path)}
    assert "dispatch" in subprocess.check_output(["covey", "--help"], cwd=tmp_path, env=env, text=True)
