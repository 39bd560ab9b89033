"""covey works when it is installed, away from its checkout."""

import os

import pytest

from covey.teams import files
from covey.teams.template import Template
from tests.support.installs import CHECKOUT, install, run, uv


@pytest.mark.heavy
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_and_sets_up_every_team(tmp_path, source):
    package = f"git+{CHECKOUT.as_uri()}"
    if source == "wheel":
        uv("build", "--out-dir", tmp_path / "dist", cwd=CHECKOUT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    install(package, tmp_path)

    user = os.environ | {"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin"}
    said = run("covey", "demo", "demo", cwd=tmp_path, env=user)
    assert "the checks refused the work" in said and "# The Last Crossing" in said
    for team in Template:
        run("covey", "init", team, "--team", team, cwd=tmp_path, env=user)
        expected = files.of_team(team).keys() - {"scripts/checks/tests"}
        assert expected <= set(run("git", "ls-files", cwd=tmp_path / team, env=user).splitlines())
    assert os.access(tmp_path / "book/scripts/checks/quotes", os.X_OK)


@pytest.mark.heavy
def test_the_first_releases_demo_is_carried_on(tmp_path, releases):
    first, current = releases
    run(first, "demo", "demo", cwd=tmp_path, env=os.environ)
    demo = tmp_path / "demo"
    assert "Waiting for you" not in run(current, "status", cwd=demo, env=os.environ)
    run(current, "say", "@sklad Typeset it again", cwd=demo, env=os.environ)
    run(current, "dispatch", "--until-idle", cwd=demo, env=os.environ)
    assert "Tasks: 6 done." in run(current, "status", cwd=demo, env=os.environ)
