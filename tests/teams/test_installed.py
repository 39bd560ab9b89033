"""covey works when it is installed, away from its checkout."""

import os
import shutil
from pathlib import Path

import pytest

from covey.teams import files
from covey.teams.template import Template
from tests.manual import pages
from tests.manual.scene import follow
from tests.support.installs import CHECKOUT, UV_ENVIRONMENT, founded_by, install, run, uv

pytestmark = pytest.mark.heavy
each_walk_through = pytest.mark.parametrize("page", pages.WALK_THROUGHS, ids=lambda page: page.stem)


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, tmp_path_factory):
    """The command, in an environment of its own. What it was installed from is gone."""
    folder = tmp_path_factory.mktemp(request.param)
    source = folder / "source"
    if request.param == "wheel":
        uv("build", "--out-dir", source, cwd=CHECKOUT)
        (package,) = source.glob("*.whl")
    else:
        run("git", "clone", "--quiet", CHECKOUT, source, cwd=folder, env=UV_ENVIRONMENT)
        package = f"git+{source.as_uri()}"
    command = install(package, folder)
    shutil.rmtree(source)
    return command


def test_an_install_imports_nothing_from_the_checkout(installed, tmp_path):
    python = installed.resolve().with_name("python")
    program = "import covey, sys; print(covey.__file__, *sys.path, sep='\\n')"
    module, *searched = run(python, "-P", "-c", program, cwd=tmp_path, env=os.environ).splitlines()
    assert Path(module).is_relative_to(installed.parents[1])
    assert not [folder for folder in searched if Path(folder).is_relative_to(CHECKOUT)]


@each_walk_through
def test_an_install_completes_the_walk_through(installed, page, tools):
    os.environ["PATH"] = f"{installed.parent}:/usr/bin:/bin"
    follow(page, tools)


@each_walk_through
def test_a_workspace_of_the_first_release_completes_the_walk_through(releases, page, tools, tmp_path):
    os.environ["PATH"] = founded_by(*releases, tmp_path)
    follow(page, tools)


def test_an_install_runs_the_demo_and_sets_up_every_team(installed, tmp_path):
    user = os.environ | {"PATH": f"{installed.parent}:/usr/bin:/bin"}
    said = run("covey", "demo", "demo", cwd=tmp_path, env=user)
    assert "the checks refused the work" in said and "# The Last Crossing" in said
    for team in Template:
        run("covey", "init", team, "--team", team, cwd=tmp_path, env=user)
        expected = files.of_team(team).keys() - {"scripts/checks/tests"}
        assert expected <= set(run("git", "ls-files", cwd=tmp_path / team, env=user).splitlines())
    assert os.access(tmp_path / "book/scripts/checks/quotes", os.X_OK)


def test_the_first_releases_demo_is_carried_on(tmp_path, releases):
    first, current = releases
    run(first, "demo", "demo", cwd=tmp_path, env=os.environ)
    demo = tmp_path / "demo"
    assert "Waiting for you" not in run(current, "status", cwd=demo, env=os.environ)
    run(current, "say", "@sklad Typeset it again", cwd=demo, env=os.environ)
    run(current, "dispatch", "--until-idle", cwd=demo, env=os.environ)
    assert "Tasks: 6 done." in run(current, "status", cwd=demo, env=os.environ)
