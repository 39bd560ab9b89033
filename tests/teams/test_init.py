import json
import os
import pty
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from covey.errors import BadInput, CoveyError
from covey.operations import init as founding
from covey.protocol.inbox import inbox_file
from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import parse_role, role_name
from covey.protocol.team import holds
from covey.protocol.team.permissions import may_write, selects
from covey.protocol.turns import keyboard
from covey.teams import files
from covey.teams.choose_runtimes import Wish
from covey.teams.template import Template
from tests.support.team import COVEY, Team, git

CHECKOUT = Path(__file__).parents[2]


def init(folder, team=Template.BOOK, **wish):
    return founding.init(founding.survey(folder), team, Wish(**wish))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts}


def refuse_misspelling(*found):
    pytest.fail(f"a setting that covey does not know: {found}")


def roles(root):
    paths = filter(role_name, (f"roles/{path.name}" for path in (root / "roles").iterdir()))
    return {role_name(path): parse_role(path, (root / path).read_bytes(), refuse_misspelling) for path in paths}


@pytest.fixture
def team(tmp_path):
    with ExitStack() as opened:
        yield Team(tmp_path / "work", opened)


@pytest.fixture
def project(team):
    team.write("src/app.py", "one\n")
    team.write("AGENTS.md", "\ufeff# Rules\r\n\r\nUse tabs.")
    team.write("tests/test_app.py", "def test_app(): ...\n")
    team.git("init", "-qb", "praca/główna", "--template=")
    team.commit("Start")
    return team


@pytest.fixture
def has(tmp_path, monkeypatch):
    """Make programs and keys the only ones at hand. `NAME-out` is a program with no login."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to("/usr/bin/git")
    monkeypatch.setenv("PATH", str(folder))

    def provide(*names):
        for name in names:
            if name.isupper():
                monkeypatch.setenv(name, "invented-key")
                continue
            program, _, logged_out = name.partition("-")
            (folder / program).write_text(f"#!/bin/sh\necho '{json.dumps({'loggedIn': not logged_out})}'\n")
            (folder / program).chmod(0o755)
            if name == "codex":
                (Path.home() / ".codex").mkdir()
                (Path.home() / ".codex/auth.json").write_text("{}")

    return provide


@pytest.mark.parametrize("template", Template)
def test_every_team_is_a_clean_idle_workspace(team, template, monkeypatch):
    monkeypatch.setenv("TZ", ":Europe/Warsaw")
    init(team.root, template)
    config = parse_config((team.root / "covey.yaml").read_bytes(), refuse_misspelling)
    assert (config.branch, config.timezone, config.remote) == ("main", "Europe/Warsaw", "")
    named = {config.lead, *(step.role for chain in config.chains.values() for step in chain.steps)}
    assert named - {""} <= roles(team.root).keys()
    assert keyboard.parse(team.read("STAN.md"))[""].mark
    assert inbox_file.parse(team.read("SKRZYNKA.md")) == []
    assert team.git("status", "--porcelain") == ""
    assert team.git("check-attr", "merge", "SKRZYNKA.md").endswith("union")
    assert all(row.startswith("100755") for row in team.git("ls-files", "-s", "scripts/checks").splitlines())
    assert [row[:6] for row in team.git("ls-files", "-s", "scripts/probes").splitlines()] == ["100755"] * 3
    team.dispatch()
    assert team.turns() == []
    assert team.subjects() == [f"[autor] covey init: the {template} team"]


def test_the_checkout_holds_the_book_team():
    ours = (CHECKOUT / "covey.yaml").read_text().replace("branch: main\n", "")
    assert ours == files.of_team(Template.BOOK)["covey.yaml"]
    assert (CHECKOUT / "SKRZYNKA.md").read_text() == files.common()["SKRZYNKA.md"]
    assert len({role.tag for role in roles(CHECKOUT).values()}) == 9


def test_book_roles_write_only_their_own_files():
    def writers(path):
        return {name for name, role in roles(CHECKOUT).items() if may_write(role, path)}

    assert writers("zapisy/marta.md") == writers("roles/krytyk.md") == set()
    assert writers("kanon/fakty.md") == {"redaktor"}
    assert writers("rozdzialy/01.md") == {"piszacy-claude", "piszacy-gpt"}
    assert writers("raporty/krytyk/01.md") == {"krytyk"}
    assert writers("rozdzialy/en/01.md") == {"tlumacz"}
    assert not selects(parse_config((CHECKOUT / "covey.yaml").read_bytes()).quotes.files, "rozdzialy/en/01.md")


def test_the_blank_teams_example_runs(team):
    init(team.root, Template.BLANK)
    team.write("roles/helper.md", team.read("roles/README.md").split("```")[1].removeprefix("markdown\n"))
    team.add()
    team.dispatch()
    assert team.git("show", "main:today.txt")
    assert team.turns()[0].checks == ("permissions", "secrets", "conflicts")


def test_the_authors_work_stays_as_it_is(project, monkeypatch):
    project.write("src/app.py", "staged\n")
    project.write("roles/planner.md", "---\nruntime: attached\n---\n")
    project.git("add", ".")
    project.write("src/app.py", "unstaged\n")
    project.write("STAN.md", "Mine.\n")
    project.git("remote", "add", "origin", "../nowhere")
    project.git("config", "core.fileMode", "false")
    before, status = contents(project.root), project.git("status", "--porcelain")
    monkeypatch.chdir(project.root / "src")
    result = init(None, None)
    assert (result.root, result.team) == (project.root, Template.SOFTWARE)
    assert project.git("status", "--porcelain") == status
    assert project.git("show", ":src/app.py") == "staged"
    after = contents(project.root)
    assert after.pop(agents := project.root / "AGENTS.md").startswith(
        before.pop(agents) + b"\r\n\r\n<!-- covey -->\r\n"
    )
    assert before.items() <= after.items()
    assert project.git("show", "--name-only", "--format=").splitlines() == result.committed
    assert project.git("ls-tree", "HEAD", "scripts/checks/tests").startswith("100755")
    config = parse_config(after[project.root / "covey.yaml"])
    assert (config.branch, config.remote) == ("praca/główna", "")


def test_a_second_run_changes_nothing(project):
    init(project.root)
    project.git("rm", "-q", "roles/sklad.md")
    project.commit("No typesetter")
    before = contents(project.root), project.git("rev-parse", "HEAD")
    assert init(project.root, Template.SOFTWARE).committed == []
    assert (contents(project.root), project.git("rev-parse", "HEAD")) == before


def test_agents_md_with_unsaved_work_gets_its_section_later(project):
    project.write("AGENTS.md", "A draft.\n")
    assert any("AGENTS.md was left alone" in note for note in init(project.root).notes)
    assert project.read("AGENTS.md") == "A draft.\n"
    project.commit("Rules")
    assert init(project.root).committed == ["AGENTS.md"]


def test_a_workspace_with_a_remote_gets_no_local_commit(make_team):
    team = make_team({"a": "true"}, remote=True)
    assert init(team.root).committed == []
    assert team.head() == team.git("rev-parse", "origin/main")


@pytest.mark.parametrize("remote", [False, True])
def test_a_second_run_moves_the_model_roles_and_leaves_their_keys_and_holds_behind(make_team, remote):
    local = {"runtime": "openai", "model": "qwen", "base_url": "http://localhost:1", "api_key_env": "LOCAL_KEY"}
    team = make_team({"writer": local | {"max_turns": 7}, "script": "true"}, remote=remote)
    team.ws.write(lambda draft: holds.impose(draft, "writer", holds.HoldReason.REJECTED, "No such key"))
    result = init(team.root, runtime="anthropic")
    assert "roles/writer.md" in result.committed and "roles/script.md" not in result.committed
    assert result.roles == {"command": ["script"], "anthropic claude-sonnet-5-6": ["writer"]}
    writer = roles(team.root)["writer"]
    assert (writer.base_url, writer.api_key_env, writer.max_turns) == ("", "", 7)
    with team.ws.look() as snapshot:
        assert snapshot.team.role("writer") == writer and not holds.active(snapshot)
    assert init(team.root, runtime="anthropic").committed == [] and not team.git("status", "--porcelain")


def test_a_hand_written_team_is_committed_as_it_is(team):
    team.write("covey.yaml", "\ufeffformat: 1\r\n")
    team.write("roles/own.md", "---\nruntime: command\ncommand: echo Hello\n---\n")
    assert init(team.root, None).roles == {"command": ["own"]}
    team.add()
    team.dispatch()
    assert team.turns()[0].summary == "Hello"


def test_staged_files_stay_out_of_a_repositorys_first_commit(team):
    team.write("draft.md", "Text\n")
    team.git("init", "-qb", "trunk")
    team.git("add", ".")
    assert init(team.root).branch == "trunk"
    assert team.git("status", "--porcelain") == "A  draft.md"


def test_a_new_folder_in_a_repository_gets_its_own(project):
    head = project.git("rev-parse", "HEAD")
    assert init(project.root / "book").root == project.root / "book"
    assert project.git("rev-parse", "HEAD") == head


def test_a_home_folder_in_git_is_not_taken_for_the_project():
    git(Path.home(), "init", "-q")
    (book := Path.home() / "book").mkdir()
    (book / "draft.md").write_text("Text")
    result = init(book)
    assert result.root == book
    assert any("covey save" in note for note in result.notes)


def test_the_home_folder_is_not_made_a_workspace():
    with pytest.raises(BadInput, match="home folder"):
        init(Path.home())
    assert not (Path.home() / ".git").exists()


def test_a_missing_login_is_named(team, has):
    has("claude-out")
    assert "claude auth login" in init(team.root, Template.SUPPORT).missing[0]


def test_a_linked_work_tree_gets_the_team_on_its_branch(project):
    project.git("worktree", "add", "-qb", "side", linked := project.root.with_name("linked"))
    assert init(linked).branch == "side"
    assert git(linked, "status", "--porcelain") == project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("at_hand", "wish", "most", "second_writer"),
    [
        ("", {}, "anthropic claude-sonnet-5-6", "openai gpt-6.2-sol"),
        ("claude OPENAI_API_KEY ANTHROPIC_API_KEY", {}, "claude-code", "claude-code"),
        ("claude codex", {}, "claude-code", "codex"),
        ("codex ANTHROPIC_API_KEY", {}, "codex", "codex"),
        ("claude codex-out", {}, "claude-code", "claude-code"),
        ("claude-out OPENAI_API_KEY", {}, "openai gpt-6.2-sol", "openai gpt-6.2-sol"),
        ("claude-out", {}, "claude-code", "claude-code"),
        ("OPENAI_API_KEY", {}, "openai gpt-6.2-sol", "openai gpt-6.2-sol"),
        ("claude", {"runtime": "Anthropic"}, "anthropic claude-sonnet-5-6", "anthropic claude-sonnet-5-6"),
        ("claude", {"model": "claude-haiku-5-5"}, "claude-code claude-haiku-5-5", "claude-code claude-haiku-5-5"),
        ("claude", {"model": "a: #b", "base_url": "http://localhost:1/v1"}, "openai a: #b", "openai a: #b"),
        ("", {"runtime": "attached"}, "attached", "attached"),
    ],
)
def test_roles_get_what_is_asked_for_or_at_hand(team, has, at_hand, wish, most, second_writer):
    has(*at_hand.split())
    result = init(team.root, **wish)
    assert "redaktor" in result.roles[most] and "piszacy-gpt" in result.roles[second_writer]
    assert {role.base_url for role in roles(team.root).values()} == {wish.get("base_url", "")}


@pytest.mark.parametrize(
    ("wish", "said"),
    [
        ({"runtime": "antropic"}, "anthropic"),
        ({"runtime": "command"}, "shell line"),
        ({"model": "qwen3:8b"}, "Add --runtime"),
        ({"base_url": "http://localhost:1"}, "needs --model"),
        ({"model": "m", "base_url": "localhost:11434"}, "not a web address"),
        ({"model": "m", "base_url": "http://me:secret@localhost:1"}, "password"),
        ({"runtime": "openai", "model": "m\nshell: true"}, "characters"),
    ],
)
def test_a_bad_wish_writes_nothing(team, wish, said):
    with pytest.raises(BadInput, match=said):
        init(team.root, **wish)
    assert not team.root.exists()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        ("git switch -q --detach", "no branch"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", "merge"),
        ("touch scripts", "not a plain folder"),
        ("ln -s src roles", "not a plain folder"),
        ("echo 'format: 3' > covey.yaml", "newer"),
        ("touch .git/index.lock", "index.lock"),
        ("touch .git/refs/heads/praca/główna.lock", "lock"),
        ("git config commit.gpgsign true; git config gpg.program false", "sign"),
    ],
)
def test_a_repository_that_cannot_take_the_commit_stays_as_it_was(project, spoil, said):
    subprocess.run(spoil, shell=True, cwd=project.root, check=True)
    before = contents(project.root), project.git("status", "--porcelain"), project.git("ls-files", "-s")
    with pytest.raises(CoveyError, match=said):
        init(project.root)
    assert (contents(project.root), project.git("status", "--porcelain"), project.git("ls-files", "-s")) == before


def test_the_command_asks_nothing_without_a_terminal_and_names_what_is_missing(team, has):
    assert "book" in team.covey("init", team.root, "--team", "bok", cwd=team.root.parent, code=2).stderr
    said = team.covey("init", "work", cwd=team.root.parent).stdout
    assert all(part in said for part in ("The book team", "ANTHROPIC_API_KEY is not set", "cd work", "covey dispatch"))


def test_on_a_terminal_it_asks_for_the_team(team):
    ours, theirs = pty.openpty()
    os.write(ours, b"blank\n")
    subprocess.run([*COVEY, "init", team.root], stdin=theirs, stdout=theirs, check=True)
    os.close(ours), os.close(theirs)
    assert team.subjects() == ["[autor] covey init: the blank team"]
