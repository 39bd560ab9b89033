"""`covey upgrade`, on workspaces made from files that differ from today's."""

import json
import os
import pty
import subprocess
from contextlib import ExitStack

import pytest

from covey.errors import BadInput
from covey.operations import init as founding
from covey.operations import upgrade
from covey.operations.upgrade import FileState
from covey.protocol.settings.config import parse_config
from covey.teams import files, mends, originals
from covey.teams.choose_runtimes import Wish
from covey.teams.template import Template
from tests.support.team import COVEY, Team

pytestmark = pytest.mark.slow

TESTS = "scripts/checks/tests"
LOCAL = {"runtime": "openai", "model": "qwen3", "base_url": "http://127.0.0.1:1/v1"}
ROLE, SCRIPT = "roles/krytyk.md", "scripts/checks/quotes"


@pytest.fixture
def team(tmp_path):
    with ExitStack() as opened:
        yield Team(tmp_path / "work", opened)


@pytest.fixture
def book(team):
    founding.init(founding.survey(team.root), Template.BOOK, Wish(runtime="openai", model="gpt-6-luna"))
    return team


@pytest.fixture
def ship(monkeypatch):
    """Make covey ship another version of a file."""

    def change(path, edit):
        of_team = files.of_team
        monkeypatch.setattr(files, "of_team", lambda team: (found := of_team(team)) | {path: edit(found.get(path))})

    return change


def run(team, **choices):
    plan = upgrade.plan(team.ws, **choices)
    if plan.commits:
        upgrade.commit(team.ws, plan)
    return {file.path: file.state for file in plan.files}


def with_setting(line):
    return lambda text: text.replace("---\n", f"---\n{line}\n", 1)


@pytest.mark.parametrize("template", Template)
def test_a_new_workspace_is_up_to_date(team, template):
    team.write("Makefile", "test:\n\ttrue\n")
    founding.init(founding.survey(team.root), template, Wish(runtime="codex"))
    assert run(team) == {}


@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_shipped_changes_join_the_authors_edits(book, ship, start, ending):
    own = with_setting("max_tokens: 900  # mine")(book.read(ROLE)).replace("\n---\n", "\n---\nBe kind.\n", 1)
    book.write(ROLE, start + own.replace("\n", ending))
    ship(ROLE, lambda text: with_setting("effort: high")(text) + "Name the page.\n")
    assert run(book) == {ROLE: FileState.MERGED}
    wanted = own.replace("\n---\n", "\neffort: high\n---\n", 1) + "Name the page.\n"
    assert book.read(ROLE) == start + wanted.replace("\n", ending)
    assert book.git("status", "--porcelain") == "" and run(book) == {}


def test_what_a_role_runs_on_is_never_changed(book, ship):
    ship(ROLE, with_setting("base_url: https://elsewhere.example"))
    assert run(book) == {}


def test_a_new_script_is_added_and_a_deleted_role_stays_deleted(book, ship):
    book.git("rm", "-q", "roles/sklad.md")
    book.commit("No typesetter")
    ship("roles/sklad.md", lambda text: text + "More.\n")
    ship("scripts/checks/new", lambda _: "#!/bin/sh\n")
    ship(SCRIPT, lambda text: text + "# More.\n")
    assert run(book) == {"scripts/checks/new": FileState.ADDED, SCRIPT: FileState.MERGED}
    assert {line.split()[0] for line in book.git("ls-tree", "main", "scripts/checks/").splitlines()} == {"100755"}


@pytest.mark.parametrize("choice", ["take", "keep"])
def test_a_conflict_changes_nothing_until_the_author_chooses(book, ship, choice):
    book.write(ROLE, own := with_setting("effort: low")(book.read(ROLE)) + "Mine.\n")
    ship(ROLE, lambda text: with_setting("effort: high")(text) + "Shipped.\n")
    ship(SCRIPT, lambda text: text + "# More.\n")
    assert run(book) == {ROLE: FileState.CONFLICT, SCRIPT: FileState.MERGED}
    assert book.read(ROLE) == own and run(book) == {ROLE: FileState.CONFLICT}
    run(book, **{choice: [ROLE]})
    taken = own.replace("effort: low", "effort: high").replace("Mine.", "Shipped.")
    assert book.read(ROLE) == {"take": taken, "keep": own}[choice] and run(book) == {}


def test_an_edit_made_after_the_changes_were_shown_is_not_lost(book, ship):
    ship(ROLE, lambda text: text + "Shipped.\n")
    plan = upgrade.plan(book.ws)
    book.append(ROLE, "Mine.\n")
    with pytest.raises(BadInput, match="changed meanwhile"):
        upgrade.commit(book.ws, plan)
    assert book.read(ROLE).endswith("Mine.\n")


def test_an_unreadable_file_holds_up_no_other(book, ship):
    book.write(ROLE, book.read(ROLE).encode("utf-16"))
    book.commit("Saved in Notepad")
    ship(ROLE, lambda text: text + "More.\n")
    ship(SCRIPT, lambda text: text + "# More.\n")
    assert run(book) == {ROLE: FileState.UNREADABLE, SCRIPT: FileState.MERGED}


def first_ending(tests):
    return next(each for each in originals._first_release().test_endings if originals._first_name(each) == tests)


def as_first_released(team, template, ending=""):
    release = originals._first_release()
    for path, text in (files.common() | release.common | release.teams[template]).items():
        team.write(path, text + ending if path == "scripts/checks/tests" else text)
    team.git("init", "-qb", "main", "--template=")
    team.commit("Start")


@pytest.mark.parametrize("template", Template)
def test_a_workspace_of_the_first_release_gets_todays_files(team, template):
    team.write("package.json", '{"scripts": {"test": "node --test"}}')
    as_first_released(team, template, first_ending("npm test"))
    assert bool(upgrade.plan(team.ws).mends) == (template is Template.SOFTWARE)
    assert FileState.CONFLICT not in run(team).values() and upgrade.plan(team.ws).mends == []
    today = originals.current(template, team.root).files
    assert {path: team.read(path) for path in today} == today


@pytest.mark.parametrize("template", [Template.BOOK, Template.SOFTWARE])
@pytest.mark.parametrize("own", ["", "reviewers: [mine]\n"])
def test_the_authors_settings_beside_shipped_ones_stay(team, template, own):
    as_first_released(team, template)
    placed = "format: 1\nbranch: main\ntimezone: Europe/Warsaw  # home\n"
    team.write("covey.yaml", team.read("covey.yaml").replace("format: 1\n", placed) + own)
    team.commit("What init adds to the template")
    assert run(team)["covey.yaml"] is (FileState.CONFLICT if own else FileState.MERGED)
    if own:
        run(team, take=["covey.yaml"])
    settings = team.read("covey.yaml")
    assert "branch: main\ntimezone: Europe/Warsaw  # home\n" in settings
    assert settings.count("reviewers:") == 1 and "mine" not in settings and run(team) == {}
    assert template is Template.BOOK or "\nparallel: 3\n" in settings


@pytest.mark.parametrize("founded", ["by this release", "by the first release"])
def test_a_later_release_tells_this_ones_files_from_the_authors_edits(team, ship, founded):
    if founded == "by this release":
        founding.init(founding.survey(team.root), Template.SOFTWARE, Wish(runtime="codex"))
        assert team.read("covey.yaml").startswith("format: 2\nbranch: main\n")
    else:
        as_first_released(team, Template.SOFTWARE)
        run(team)
    team.append("roles/planner.md", "\nThe author's line.\n")
    team.commit("An edit")
    ship("roles/planner.md", with_setting("approval: true"))
    ship("covey.yaml", lambda text: text.replace("lead: planner\n", "lead: planner\ngrace: 3m\n"))
    assert run(team) == {"roles/planner.md": FileState.MERGED, "covey.yaml": FileState.MERGED}
    assert "approval: true" in team.read("roles/planner.md") and "The author's line." in team.read("roles/planner.md")
    assert parse_config(team.read("covey.yaml").encode()).grace == parse_config(b"format: 2\ngrace: 3m").grace


def test_the_canon_and_the_glossary_stay_as_the_team_wrote_them(team):
    own = {"kanon/fakty.md": "- Marta was born in 1951.\n", "raporty/tlumacz/glossary.md": "- prom: ferry\n"}
    for path, text in own.items():
        team.write(path, text)
    as_first_released(team, Template.BOOK)
    done = run(team)
    assert done["kanon/decyzje.md"] is FileState.ADDED and not own.keys() & done.keys()
    assert {path: team.read(path) for path in own} == own


def test_a_team_of_the_authors_own_gets_no_shipped_role(make_team, ship):
    ship("roles/extra.md", lambda _: "---\nruntime: attached\n---\n")
    with make_team({"reviewer": "true", "krytyk": "true"}).ws.read() as snapshot:
        assert originals.of_workspace(snapshot).team is Template.BLANK


@pytest.fixture
def outdated(book):
    """Its critic came from a version without today's last line."""
    record = json.loads(book.read(originals.RECORD))
    last = book.read(ROLE).splitlines(keepends=True)[-1]
    record["files"][ROLE] = record["files"][ROLE].removesuffix(last)
    book.write(originals.RECORD, json.dumps(record))
    book.write(ROLE, book.read(ROLE).removesuffix(last))
    book.commit("An earlier version")
    return book, last


def test_the_command_shows_the_changes_and_commits_only_on_a_yes(outdated):
    book, last = outdated
    head = book.head()
    assert f"+{last}" in book.covey("upgrade").stdout and book.head() == head
    assert "nothing for roles/sklad.md" in book.covey("upgrade", "--keep", "roles/sklad.md", code=2).stderr
    keys, terminal = pty.openpty()
    os.write(keys, b"y\n")
    subprocess.run([*COVEY, "upgrade"], cwd=book.root, stdin=terminal, capture_output=True, check=True)
    os.close(keys), os.close(terminal)
    assert book.read(ROLE).endswith(last)
    assert "up to date" in book.covey("upgrade", "--yes").stdout


def test_local_servers_are_made_free_and_dispatch_and_doctor_say_so(make_team):
    hosted = LOCAL | {"base_url": "https://models.example/v1"}
    config = "triage:\n  model: qwen3\n  base_url: http://localhost:1/v1\n"
    team = make_team({"near": LOCAL, "far": hosted | {"fallback": LOCAL}}, config)
    for said in (team.covey("dispatch", "--until-idle"), team.covey("doctor", code=None)):
        assert "near runs on a local server" in said.stdout + said.stderr
        assert "`covey upgrade`" in said.stdout + said.stderr
    assert run(team) == dict.fromkeys(("roles/near.md", "roles/far.md", "covey.yaml"), FileState.MERGED)
    with team.ws.read() as snapshot:
        near, far, triage = snapshot.team.role("near"), snapshot.team.role("far"), snapshot.team.config.triage
        assert far.price is None and near.price == far.fallback.price == triage.price and near.price.input == 0
        assert list(mends.due(snapshot)) == []


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_section_that_gains_a_price_keeps_its_comments(make_team, ending):
    team = make_team({"a": "true"})
    section = "triage:  # chat\n  # the cheap one\n  model: qwen3  # mine\n  base_url: http://localhost:1/v1\n"
    own = team.read("covey.yaml") + section
    team.write("covey.yaml", own.replace("\n", ending))
    run(team)
    assert team.read("covey.yaml") == own.replace("  model:", "  price: 0\n  model:").replace("\n", ending)


def test_a_kept_file_gets_no_price_either(make_team):
    team = make_team({"near": LOCAL})
    own = team.read("roles/near.md")
    run(team, keep=["roles/near.md"])
    assert team.read("roles/near.md") == own


def test_a_clone_without_the_virtual_environment_does_not_swap_the_interpreter(team):
    team.write("pytest.ini", "[pytest]\n")
    as_first_released(team, Template.SOFTWARE, first_ending("pytest in .venv"))
    own = team.read(TESTS)
    assert run(team)[TESTS] is FileState.CONFLICT and run(team) == {TESTS: FileState.CONFLICT}
    assert team.read(TESTS) == own
    team.write(".venv/pyvenv.cfg", "home = /usr/bin\n")
    assert run(team)[TESTS] is FileState.MERGED and "python .venv" in team.read(TESTS)


def test_an_edited_test_command_is_no_conflict_if_the_shipped_one_is_as_it_was(team):
    team.write("Makefile", "check:\n\ttrue\n")
    as_first_released(team, Template.SOFTWARE, "exec make check lint\n")
    assert FileState.CONFLICT not in run(team).values() and team.read(TESTS).endswith("make check lint\n")


def test_a_fault_that_stays_is_never_called_mended_or_up_to_date(team):
    team.write("package.json", '{"scripts": {"test": "node --test"}}')
    as_first_released(team, Template.SOFTWARE, first_ending("npm test").replace("npm test", "npm test -- --bail"))
    plan = upgrade.plan(team.ws)
    assert plan.mends == [] and len(plan.unmended) == 1
    run(team, keep=[TESTS])
    said = team.covey("upgrade").stdout
    assert f"Not mended: {TESTS}" in said and "up to date" not in said
