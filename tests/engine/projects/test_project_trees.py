"""What a role finds in its work tree of a project."""

import pytest

from covey.engine.turns import run_log
from covey.protocol.tasks.task import State
from tests.support.model_server import call
from tests.support.projects import Repository, change, changed_files, coder, commits, in_clone, projects

pytestmark = pytest.mark.heavy
IGNORING = {"src/app.py": "one\n", ".gitignore": "node_modules/\n*.log\n"}
RUN_THE_BODY = coder("sed -n 's/^> RUN //p' | sh")


def run(team, line, **fields):
    id = team.add(body=f"RUN {line}", **fields)
    team.dispatch()
    assert team.task(id).state is State.DONE, team.task(id).reason
    return id


def test_ignored_files_are_never_stored_and_stay_for_the_next_turn(make_team, tmp_path):
    team = make_team({"dev": RUN_THE_BODY, "other": RUN_THE_BODY}, projects(shop=Repository(tmp_path, IGNORING)))
    install = "mkdir -p node_modules/x new/node_modules .venv; echo '*' > .venv/.gitignore; "
    files = "node_modules/x/a new/node_modules/b .venv/c src/run.log"
    first = run(team, f"{install} for f in {files}; do echo installed > $f; done; echo x > new/index.js")
    assert changed_files(team, first) == ["new/index.js"] and not team.turns()[0].kept
    (tmp_path / "same").write_text("installed\n")
    blob = in_clone(team, "hash-object", tmp_path / "same")
    assert in_clone(team, "cat-file", "-t", blob, check=False) == team.git("cat-file", "-t", blob, check=False) == ""

    second = run(team, f"cat {files} > src/app.py && test ! -e new/index.js")
    assert in_clone(team, "show", f"{change(team, second).head}:src/app.py").split() == ["installed"] * 4
    run(team, "test ! -e node_modules", role="other")


def test_what_one_change_ignores_does_not_hide_or_pollute_another(make_team, tmp_path):
    dev = RUN_THE_BODY | {"writes": ["**", "/.gitignore"]}
    team = make_team({"dev": dev}, projects(shop=Repository(tmp_path, IGNORING)))
    run(team, "echo extra.py >> .gitignore; touch extra.py a.log; echo '*' > src/.gitignore; touch src/hidden.py")
    id = run(team, "test ! -e extra.py && test ! -e src/hidden.py && test -e a.log && touch src/new.py")
    assert changed_files(team, id) == ["src/new.py"]


def test_a_file_that_is_tracked_although_ignored_is_work(make_team, tmp_path):
    shop = Repository(tmp_path, IGNORING)
    team = make_team({"dev": RUN_THE_BODY}, projects(shop=shop))
    run(team, "mkdir node_modules; echo left > node_modules/patch.js; echo left > node_modules/other.js")
    (shop.root / "node_modules").mkdir()
    (shop.root / "node_modules/patch.js").write_text("tracked\n")
    shop.git("add", "-f", "node_modules")
    shop.git("commit", "-qm", "Keep a patch")
    id = run(team, "grep -q tracked node_modules/patch.js && echo more >> node_modules/patch.js")
    assert changed_files(team, id) == ["node_modules/patch.js"]


@pytest.mark.parametrize("sandbox", [False, True])
def test_git_and_the_history_verbs_show_the_project(make_team, tmp_path, sandbox):
    shop = Repository(tmp_path, {"old.py": "one\ntwo\nthree\nfour\n", "tasks/main.yml": "- a\n"})
    shop.git("tag", "-a", "v1.0", "-m", "First")
    shop.git("mv", "old.py", "app.py")
    renamed = shop.commit("Rename it", {})
    counted = shop.commit("Count on", {"app.py": "one\ntwo\nthree\nfour\nfive\n"})
    team = make_team({"dev": RUN_THE_BODY | {"sandbox": sandbox}}, projects(shop=shop))
    refused = team.add(body="RUN echo refused-work > app.py; exit 1")
    team.dispatch()
    assert team.task(refused).kept
    questions = [
        "git log --format=%s",
        "git describe",
        "git status --porcelain",
        "git cat-file --batch-all-objects --batch | grep -ac refused-work",
        "covey history app.py",
        "covey history tasks/main.yml",
        f"covey history app.py --before {renamed[:8]}",
        f"covey diff --turn {counted[:8]}",
        "covey blame app.py",
        "echo '- b' >> tasks/main.yml; covey diff",
    ]
    id = run(team, f'said=$({"; echo ---; ".join(questions)}) && echo "$said" > said')
    said = in_clone(team, "show", f"{change(team, id).head}:said")
    log, described, status, leaked, history, of_task, before, diff, blame, own = (
        part.strip() for part in said.split("---\n")
    )
    assert log.splitlines() == ["Count on", "Rename it", "Start"] and described.startswith("v1.0-2-g")
    assert (status, leaked) == ("", "0")
    assert [line.rpartition(": ")[2] for line in history.splitlines()] == log.splitlines() and "Start" in of_task
    assert before.endswith("4: four") and "+five" in diff and "+- b" in own
    assert [line.split(": ")[::2] for line in blame.splitlines()] == [["1-4", "Start"], ["5", "Count on"]]


def test_a_model_searches_the_project_and_not_what_is_installed_in_it(make_team, tmp_path, server, model):
    habit = ["feat: add a cart", "fix: round totals", "docs: explain it"]
    shop = Repository(tmp_path, IGNORING | {"tasks/main.yml": "needle\n"}, habit)
    team = make_team({"dev": model | {"writes": ["**"]}}, projects(shop=shop))
    server.play(
        call("write_file", path="node_modules/x/index.js", content="needle\n"),
        call("write_file", path="tasks/more.yml", content="- a\n"),
        call("search_files", text="needle"),
        call("search_files", text="needle", path="node_modules"),
        call("done", summary="Add a play"),
    )
    id = team.add()
    team.dispatch()

    everywhere, inside = run_log.path_of(team.ws.repo, team.turns()[0].id).read_text().split("search_files")[1:]
    assert "tasks/main.yml" in everywhere and "node_modules" not in everywhere
    assert "node_modules/x/index.js" in inside
    assert "> fix: round totals" in str(server.requests[0]) and commits(team, id) == ["feat: add a play"]
