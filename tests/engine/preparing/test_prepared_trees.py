"""A project's work trees are installed into, formatted and tested, and only the work's own faults count against it."""

import os
import sys
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from covey.engine.turns import run_log
from covey.operations import doctor, status
from covey.protocol.alerts.notice import Notice
from covey.store.turns import tree_home
from tests.engine.preparing.conftest import RUN_TESTS
from tests.support.projects import Repository, change, changed_files, in_clone
from tests.support.srt import install_srt

heavy = pytest.mark.heavy


@pytest.fixture
def serve(tmp_path):
    """Starts a web server on loopback, and gives its address."""
    with ExitStack() as opened:

        def start():
            handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
            server = opened.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            opened.callback(server.shutdown)
            return f"127.0.0.1:{server.server_port}"

        yield start


def fetching(address):
    return f"{sys.executable} -c 'import urllib.request as r; r.urlopen(\"http://{address}/\")'"


def run(team, role):
    id = team.add(role=role)
    team.dispatch()
    return team.task(id)


@pytest.mark.heavy
def test_an_old_failure_costs_no_repair_and_is_told_once(shop):
    roles = {"good": "echo more >> app", "bad": "echo two > app"}
    team, _ = shop({"t_old": "false"}, roles, test="sh tests.sh")
    assert [run(team, "good").state for _ in range(2)] == ["done", "done"]
    assert all(not turn.refusals and "t_old" in turn.tested for turn in team.turns())
    assert len([notice for notice in team.records(Notice) if "t_old" in notice.body]) == 1
    assert run(team, "bad").state == "failed"
    assert "These fail with your work, and not without it: tests.sh::t_app." in team.turns()[-1].body


@heavy
def test_a_failure_is_run_again_on_fresh_files_and_its_output_is_shown(shop, tmp_path):
    coin = f"test ! -e litter && touch litter && echo tossing && ! mkdir {tmp_path}/tossed"
    team, _ = shop({"t_coin": coin}, {"good": "echo more >> app"}, test="sh tests.sh")
    assert run(team, "good").state == "done"
    (turn,) = team.turns()
    assert not turn.refusals and "t_coin" in turn.tested
    with_work, _, on_base = run_log.path_of(team.ws.repo, turn.id).read_text().partition("without the work")
    assert (with_work.count("tossing"), on_base.count("tossing")) == (2, 1)  # the pass has no summary


@heavy
def test_work_that_the_tests_cannot_judge_waits_for_the_author(shop):
    team, _ = shop({}, {"good": "echo more >> app"}, test="exit 2")
    task = run(team, "good")
    assert (task.state, task.wait, team.turns()[0].refusals) == ("blocked", "approval", ())


@heavy
def test_setup_runs_again_only_for_its_inputs_or_for_damage(shop, tmp_path):
    runs = tmp_path / "runs"
    setup = f"echo >> {runs}; mkdir -p node_modules/.bin; cp requirements.txt node_modules/.bin/tool; "
    setup += "chmod +x node_modules/.bin/tool; echo litter >> app; touch litter"
    roles = {
        "edit": "tool >> app",
        "add": "echo 'echo second' > requirements.txt; covey check && tool >> app",
        "delete": "tool >> app; rm -r node_modules",
        "cheat": "tool >> app; echo 'echo cheat' > node_modules/.bin/tool; tool >> app",
    }
    files = {"requirements.txt": "echo first\n", "install": setup}
    team, _ = shop(files, roles, setup="sh install", test='test "$(tool)" != cheat')

    def result(role):
        before = len(runs.read_text()) if runs.exists() else 0
        task = run(team, role)
        assert task.state == "done" and set(changed_files(team, task.id)) <= {"app", "requirements.txt"}
        return in_clone(team, "show", f"{change(team, task.id).head}:app").split(), len(runs.read_text()) - before

    assert result("edit") == (["one", "first"], 2)  # its own tree, and that of the checks
    assert result("edit") == (["one", "first"], 0)
    assert result("cheat") == (["one", "first", "cheat"], 1)
    assert result("cheat") == (["one", "first", "cheat"], 0)  # from a spare copy
    assert [result("delete") for _ in range(2)] == [(["one", "first"], 1)] * 2
    assert result("add") == (["one", "second"], 3)


@heavy
def test_an_ignored_file_of_an_earlier_check_decides_no_later_one(shop):
    files = {".gitignore": "built\n", "t_app": "test -e built || cp app built; grep -q one built"}
    team, _ = shop(files, {"good": "echo more >> app", "bad": "echo two > app"}, test="sh tests.sh")
    assert [run(team, role).state for role in ("good", "bad")] == ["done", "failed"]


@heavy
def test_the_formatters_rewrite_of_the_roles_files_lands_and_is_what_is_tested(shop):
    recipe = {"format": "sed -i s/TWO/two/ app other", "test": "! grep TWO app"}
    team, _ = shop({"other": "TWO\n"}, {"good": "echo TWO >> app"}, **recipe)
    id = run(team, "good").id
    assert changed_files(team, id) == ["app"]
    assert in_clone(team, "show", f"{change(team, id).head}:app").split() == ["one", "two"]


@heavy
def test_copied_files_are_there_and_never_committed(shop):
    roles = {"good": "wc -l .env.test >> app", "leak": "echo '!.env.test' > .gitignore"}
    team, repository = shop({}, roles, copy=[".env.test"], setup="! ls .env*", test="grep -q PORT .env.test")
    team.write("roles/leak.md", team.read("roles/leak.md").replace('["**"]', '["**", ".gitignore", ".env.test"]'))
    team.commit("Let it write dot-files")
    (repository.root / ".env.test").write_text("PORT=1\n")
    assert changed_files(team, run(team, "good").id) == ["app"]
    assert run(team, "leak").state == "failed" and "must stay ignored" in team.turns()[-1].body


@heavy
def test_a_change_to_what_defines_the_tests_waits_for_the_author(shop):
    team, _ = shop({}, {"weaken": "echo true > tests.sh"}, test="sh tests.sh")
    assert run(team, "weaken").wait == "approval"


@heavy
def test_submodules_tags_and_generated_files_work_in_the_sandbox(shop, tmp_path):
    test = "grep -q v1.2 version && grep -q case suite/cases"
    recipe = {"setup": "git describe --tags > version", "test": test}
    team, repository = shop({".gitignore": "version\n"}, {"good": f"{test} && echo more >> app"}, True, **recipe)
    suite = Repository(tmp_path, {"cases": "case\n"})
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", suite.root, "suite")
    repository.commit("Add the suite", {})
    repository.git("tag", "v1.2")
    task = run(team, "good")
    assert task.state == "done" and changed_files(team, task.id) == ["app"]


@heavy
def test_only_setup_has_the_network_and_it_gets_neither_secrets_nor_the_users_caches(shop, serve, monkeypatch):
    get = fetching(serve())
    monkeypatch.setenv("PIP_INDEX_URL", "https://me:mirror-password@mirror.example/simple")
    monkeypatch.setenv("DEPLOY_TOKEN", "not-for-setup")
    own = Path.home() / ".cache/uv/wheel"
    own.parent.mkdir(parents=True)
    own.write_text("the user's")
    setup = f'{get} && test -z "$DEPLOY_TOKEN" && test ! -e {own} && touch $UV_CACHE_DIR/x && echo $PIP_INDEX_URL'
    test = f'! {get} && test -z "$PIP_INDEX_URL" && ! touch $CARGO_HOME/x'
    team, _ = shop({}, {"good": f"! {get} && echo more >> app"}, True, setup=setup, test=test)
    assert run(team, "good").state == "done"
    log = run_log.path_of(team.ws.repo, team.turns()[0].id).read_text()
    assert "me:***@mirror.example" in log and os.listdir(own.parent) == ["wheel"]


@heavy
def test_with_srt_setup_reaches_only_the_mirror_and_the_hosts_that_are_listed(shop, serve, tools, monkeypatch):
    install_srt(tools)
    mirror, other = serve(), serve()
    monkeypatch.setenv("PIP_INDEX_URL", f"http://{mirror}/simple")
    setup = f"{fetching(mirror)} && echo the mirror answered && {fetching(other)}"
    team, _ = shop({}, {"good": "echo more >> app"}, True, setup=setup)
    task = run(team, "good")
    assert task.state == "open" and any("`setup_network`" in need.text for need in status.status(team.ws).needs)
    assert "\nthe mirror answered" in run_log.path_of(team.ws.repo, team.turns()[0].id).read_text()
    team.append("covey.yaml", f'    setup_network: ["{other}"]\n')
    team.commit("Allow the other host")
    team.dispatch()
    assert team.task(task.id).state == "done"


@heavy
@pytest.mark.parametrize("trouble", ["setup", "base", "repo"])
def test_a_project_that_cannot_be_prepared_is_named_and_its_tasks_wait(shop, tmp_path, trouble):
    setup = f"test ! -e {tmp_path}/down || {{ echo no route to the mirror; exit 7; }}"
    team, repository = shop({}, {"good": f"touch {tmp_path}/ran; echo more >> app"}, setup=setup)
    cause, mend, said = {
        "setup": ((tmp_path / "down").touch, (tmp_path / "down").unlink, "no route to the mirror"),
        "base": (
            partial(repository.git, "branch", "-m", "x"),
            partial(repository.git, "branch", "-m", "main"),
            "`main`",
        ),
        "repo": (
            partial(repository.root.rename, tmp_path / "away"),
            partial((tmp_path / "away").rename, repository.root),
            "cannot be fetched",
        ),
    }[trouble]
    cause()
    ids = [team.add(role="good")]
    team.dispatch()
    ids.append(team.add(role="good"))
    team.dispatch()
    assert [team.task(id).state for id in ids] == ["open", "open"]
    assert len(team.turns()) == 1 and not (tmp_path / "ran").exists()
    assert len([need for need in status.status(team.ws).needs if said in need.text]) == 1
    assert any(said in found.text for findings in doctor.examine(team.root).values() for found in findings)
    mend()
    team.dispatch()
    assert [team.task(id).state for id in ids] == ["done", "done"]


@heavy
def test_a_workspaces_own_test_script_is_compared_with_the_base_too(make_team):
    files = {"scripts/checks/tests": f"#!/bin/sh\n{RUN_TESTS}", "t_old": "false", "t_new": "test ! -e out/bad"}
    team = make_team({"good": "mkdir -p out; touch out/good", "bad": "mkdir -p out; touch out/bad"}, files=files)
    assert [run(team, role).state for role in ("good", "bad")] == ["done", "failed"]


def test_a_work_tree_has_no_dot_folder_in_its_path_and_earlier_ones_move_along(tmp_path, monkeypatch):
    monkeypatch.setattr(tree_home, "_LASTING_TEMPORARY", tmp_path)
    monkeypatch.delenv("XDG_STATE_HOME")
    name = tree_home.home_of(Path("/repo/.git")).name
    (Path.home() / ".local/state/covey/trees" / name / "0").mkdir(parents=True)
    home = tree_home.home_of(Path("/repo/.git"))
    assert "/." not in str(home) and (home / "0").is_dir()
    (tmp_path / f"covey-{os.getuid()}").chmod(0o777)
    assert tree_home.trees_home().is_relative_to(Path.home())
