import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from covey.errors import BadInput
from covey.operations import deploy, tasks
from covey.protocol.tasks.task import State
from covey.protocol.turns import claiming
from covey.protocol.turns.turn import Result
from tests.support.team import Team

SOURCE = "git+https://example.org/covey@0123abc"
OWN_WORKFLOW = Path(__file__).parents[2] / ".github/workflows/tests.yml"
ON_GITHUB = "sources: {github: {token_env: GITHUB_TOKEN, secret_env: GITHUB_HOOK, repositories: [o/r]}}"
MODELS = {
    "a": {"runtime": "anthropic", "model": "claude-sonnet-5-6", "env": ["EXTRA"]},
    "żółw": {"runtime": "codex", "api_key_env": "MY_KEY"},
}


def steps_of(team, **options):
    steps = yaml.safe_load(deploy.github(team.ws, source=SOURCE, **options).text)["jobs"]["dispatch"]["steps"]
    return {step.get("name") or step["uses"].partition("@")[0]: step for step in steps}


@pytest.mark.heavy
def test_the_workflow_runs_in_a_shallow_clone_and_saves_only_harmless_work(make_team, tmp_path):
    roles = {
        "good": "mkdir -p out; echo good > out/good",
        "bad": "mkdir -p out; test -e out/half || { echo half > out/half; exit 1; }",
        "leak": "mkdir -p out; echo hunter2-$((4700 + 11))-secret > out/key; exit 1",
        "name": "mkdir -p out; echo Zenobia > out/who; exit 1",
    }
    laptop = make_team(roles, "secrets: [TOKEN]\nnames: {forbidden: [Zenobia]}", remote=True)
    ids = {role: laptop.add(role=role) for role in roles}
    runner, steps = laptop.clone("runner", "--depth=1"), steps_of(laptop, standby=False)
    for name in ("Prepare git", "Run the team", "Pack the work that did not land"):
        secrets = {key: "hunter2-4711-secret" * (key == "TOKEN") for key in steps[name].get("env", ())}
        env = os.environ | secrets | {"RUNNER_TEMP": str(tmp_path)}
        subprocess.run(["bash", "-e", "-c", steps[name]["run"]], cwd=runner.root, env=env, check=True)
    assert laptop.task(ids["good"]).state is State.DONE
    assert len(runner.git("for-each-ref", "refs/covey/kept").splitlines()) == 3
    (bundle,) = (tmp_path / "covey-kept").iterdir()
    laptop.git("fetch", bundle, "refs/covey/kept/*:refs/covey/kept/*")
    tasks.retry(laptop.ws, ids["bad"])
    laptop.dispatch()
    assert laptop.read("out/half") == "half\n" and laptop.task(ids["bad"]).state is State.DONE


def test_the_cached_file_lets_a_fresh_checkout_take_back_a_silent_turn(make_team):
    laptop = make_team({"a": "true"}, remote=True)
    laptop.add()
    laptop.ws.transact(lambda draft: claiming.claim(draft, claiming.first(draft), "asleep-1"))
    cached = steps_of(laptop)["actions/cache/save"]["with"]["path"]
    first, second = laptop.clone("first", "--depth=1"), laptop.clone("second", "--depth=1")
    first.dispatch()
    second.write(cached, first.read(cached))
    second.clock.advance(hours=1)
    second.dispatch()
    assert [turn.state for turn in laptop.turns()] == [Result.LOST, Result.DONE]


def test_the_workflow_gets_only_the_keys_and_programs_of_its_roles(make_team):
    team = make_team(MODELS, remote=True)
    steps = steps_of(team, roles=["zolw"])
    assert list(steps["Run the team"]["env"]) == ["COVEY_NOTIFY", "MY_KEY"]
    assert steps["Run the team"]["run"].endswith("--until=315m '--role=żółw' --standby")
    assert steps["Install the coding programs"]["run"].endswith("@openai/codex")
    assert {"ANTHROPIC_API_KEY", "EXTRA"} < set(steps_of(team)["Run the team"]["env"])


def test_what_could_not_work_or_would_be_lost_is_refused(make_team):
    with pytest.raises(BadInput, match="remote: origin"):
        deploy.github(make_team(MODELS).ws, source=SOURCE)
    team = make_team(MODELS, remote=True, files={deploy.WORKFLOW: "mine\n"})
    for source, message in [("${{ secrets.X }}", "expression"), ("git+https://me:pw@example.org/c", "password")]:
        with pytest.raises(BadInput, match=message):
            deploy.github(team.ws, source=source)
    with pytest.raises(BadInput, match="--force"):
        deploy.write(deploy.github(team.ws, source=SOURCE))
    assert team.read(deploy.WORKFLOW) == "mine\n"
    team.covey("deploy", "github", "--source", SOURCE, "--force")
    assert SOURCE in team.read(deploy.WORKFLOW)


def test_the_source_is_where_this_covey_came_from_without_its_login(monkeypatch):
    origin = {"url": "https://me:pw@example.org/covey", "vcs_info": {"vcs": "git", "commit_id": "0123abc"}}
    installed = SimpleNamespace(read_text=lambda name: json.dumps(origin))
    monkeypatch.setattr(deploy.metadata, "distribution", lambda name: installed)
    assert deploy.installed_from() == SOURCE
    origin = {"url": "file:///home/me/covey", "dir_info": {}}
    with pytest.raises(BadInput, match="--source"):
        deploy.installed_from()


def test_a_github_source_gets_a_secret_that_github_allows_or_the_jobs_token(make_team):
    made = deploy.github(make_team({"a": "true"}, ON_GITHUB, remote=True).ws, source=SOURCE)
    workflow = yaml.safe_load(made.text)
    (run,) = (step for step in workflow["jobs"]["dispatch"]["steps"] if step.get("name") == "Run the team")
    assert run["env"]["GITHUB_TOKEN"] == "${{ secrets.COVEY_GITHUB_TOKEN || github.token }}"
    assert run["env"]["GITHUB_HOOK"] == "${{ secrets.COVEY_GITHUB_HOOK }}"
    assert workflow["permissions"] == {"contents": "write", "issues": "write", "pull-requests": "write"}
    assert "COVEY_GITHUB_HOOK" in made.steps[0] and " GITHUB_" not in made.steps[0]


@pytest.mark.heavy
@pytest.mark.parametrize(("roles", "config"), [(MODELS, ON_GITHUB), ({"a": "true"}, "notify_env: []")])
def test_actionlint_accepts_the_workflow_and_coveys_own(make_team, tools, roles, config):
    team = make_team(roles, config, remote=True)
    deploy.write(deploy.github(team.ws, source=SOURCE))
    programs = tools / "actionlint" / "bin"
    argv = [programs / "actionlint", f"-shellcheck={programs / 'shellcheck'}", deploy.WORKFLOW, OWN_WORKFLOW]
    done = subprocess.run(argv, cwd=team.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_unit_holds_any_path_as_one_word(make_team, tmp_path):
    made = make_team({"a": "true"})
    team = Team(made.root.rename(made.root.with_name('Moja "książka" 100%h $HOME\\')), made._opened)
    unit = deploy.systemd(team.ws, standby=True)
    deploy.write(unit)
    assert Path(unit.path).parent == Path.home() / ".config/systemd/user"
    assert r'/Moja \x22książka\x22 100%%h $$HOME\x5c" "dispatch" "--standby"' in unit.text
    if shutil.which("systemd-analyze"):
        argv, env = ["systemd-analyze", "--user", "verify", unit.path], os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)}
        done = subprocess.run(argv, env=env, capture_output=True, text=True)
        assert (done.returncode, Path(unit.path).name in done.stderr) == (0, False), done.stderr
