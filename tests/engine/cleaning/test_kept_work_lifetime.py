"""Work that did not land stays for as long as its task may go on, and for 30 days after that."""

import os

import pytest

from covey.actor import THE_AUTHOR
from covey.engine.cleaning import lifetimes
from covey.engine.turns import run_log
from covey.operations import clean, kept_work, log, tasks, wording
from covey.operations.views import task_view, turn_view
from covey.operations.views.spans import plain
from covey.protocol.snapshot import PLAIN, TreeEntry
from covey.protocol.tasks import backlog
from covey.store import offline_queue
from covey.store.turns import kept, tree_home
from tests.support.projects import Repository, coder, in_clone, projects

FAILS = "mkdir -p out; echo draft > out/a; exit 1"


def kept_refs(team):
    return team.git("for-each-ref", "--format=%(refname)", kept.KEPT).split()


def after(team, days):
    team.clock.advance(days=days)
    lifetimes.free_expired(team.ws)


def free_all(team):
    return clean.clean(THE_AUTHOR, team.ws, everything=True)


def run(team):
    id = team.add()
    team.dispatch()
    return team.task(id)


def test_it_stays_until_thirty_days_after_its_task_has_ended(make_team):
    team = make_team({"a": FAILS})
    task = run(team)
    blob = team.git("rev-parse", f"{task.kept}:out/a")
    aside = tree_home.kept_home() / f"kept-{task.turn}"
    anothers = tree_home.kept_home() / "kept-z9z9z9z9"
    aside.mkdir(parents=True)
    anothers.mkdir()
    after(team, 400)
    free_all(team)
    assert kept_refs(team) == [task.kept] and aside.exists()
    tasks.cancel(team.ws, task.id)
    after(team, 29)
    clean.clean(THE_AUTHOR, team.ws)
    assert kept_refs(team) == [task.kept] and aside.exists()
    after(team, 2)
    assert kept_refs(team) == [] and not aside.exists() and anothers.exists()
    assert team.git("cat-file", "-t", blob, check=False) == ""


@pytest.mark.heavy
def test_it_stays_while_another_task_goes_on_from_it_or_its_task_cannot_be_read(make_team):
    team = make_team({"a": FAILS})
    task = run(team)
    tasks.cancel(team.ws, task.id)
    heir = team.task(team.add())
    team.ws.transact(lambda draft: backlog.save(draft, heir, kept=task.kept, resume=True))
    free_all(team)
    assert kept_refs(team) == [task.kept]
    tasks.cancel(team.ws, heir.id)
    team.write(task.path, "---\nstate: [\n---\n")
    team.commit("A slip")
    free_all(team)
    assert kept_refs(team) == [task.kept]
    team.git("rm", "-q", task.path)
    team.commit("Delete the task")
    free_all(team)
    assert kept_refs(team) == []


@pytest.mark.parametrize(
    "packing", ["", pytest.param("gc -q", marks=pytest.mark.heavy), pytest.param("repack -q", marks=pytest.mark.heavy)]
)
def test_the_ignored_files_that_the_first_release_kept_go_and_nothing_of_the_authors(make_team, packing):
    team = make_team({"a": "mkdir -p out; echo done > out/a"}, files={"same": "in the history too\n"})
    task = run(team)
    objects = team.ws.store.objects
    files = {
        "build/x": TreeEntry(PLAIN, objects.write("blob", os.urandom(100_000))),
        "build/copy": TreeEntry(PLAIN, team.git("rev-parse", "main:same")),
    }
    kept.keep(objects, task.turn, team.head(), files, team.ws.now())
    team.write("same", "a stash that was dropped\n")
    dropped = team.git("stash", "create")
    team.git("checkout", "same")
    offline_queue.add(team.ws.store, [b"waits"])
    if packing:
        team.git(*packing.split())  # a bare `repack` leaves the loose copies too
    [freed] = [holding for holding in clean.clean(THE_AUTHOR, team.ws) if holding.kind == "ignored_files"]
    assert freed.goes and 100_000 < freed.size < 110_000
    assert team.git("cat-file", "-t", files["build/x"].oid, check=False) == ""
    assert team.git("show", f"{dropped}:same") == "a stash that was dropped"
    assert offline_queue.waiting(team.ws.store) == [b"waits"]
    team.git("fsck", "--full")


def test_transcripts_go_with_age_or_when_all_is_freed(make_team):
    team = make_team({"a": "true"})
    team.ws.repo.state.mkdir(exist_ok=True)
    for turn in ("old", "new"):
        run_log.add(team.ws.repo, turn, "Words")
    os.utime(run_log.path_of(team.ws.repo, "old"), (0, 0))
    clean.clean(THE_AUTHOR, team.ws)
    assert [path.stem for path in run_log.stored(team.ws.repo)] == ["new"]
    free_all(team)
    assert run_log.stored(team.ws.repo) == []


@pytest.mark.heavy
def test_the_clone_of_a_removed_project_goes_unless_it_holds_work(make_team, tmp_path):
    shop, site = Repository(tmp_path), Repository(tmp_path)
    role = coder("grep -q one app.py && echo two > app.py || { echo draft > app.py; exit 1; }")
    site.commit("Other", {"app.py": "other\n"})
    team = make_team({"a": role}, config=projects(shop=shop, site=site))
    unpushed, failed = team.add(project="shop"), team.add(project="site")
    shop.git("config", "receive.hideRefs", "refs/heads/covey")  # so it refuses the push
    team.dispatch()
    assert (team.task(unpushed).state, team.task(failed).state) == ("done", "failed")
    team.write("covey.yaml", team.read("covey.yaml").partition("projects:")[0])
    team.commit("No more projects")
    after(team, 400)
    whys = {holding.why for holding in free_all(team) if holding.kind == "project_clone"}
    assert whys == {"it holds commits that were never pushed", "a task on this project is unfinished or can be retried"}
    assert in_clone(team, "show", f"{team.task(failed).kept}:app.py", project="site") == "draft"
    tasks.cancel(team.ws, failed)
    after(team, 29)
    assert sorted(os.listdir(team.root / ".git/covey-projects")) == ["shop", "site"]
    after(team, 2)
    assert os.listdir(team.root / ".git/covey-projects") == ["shop"]


@pytest.mark.heavy
def test_a_task_that_another_machine_has_retried_keeps_its_work(make_team):
    team = make_team({"a": FAILS}, remote=True)
    task = run(team)
    tasks.cancel(team.ws, task.id)
    other = team.clone("other")
    tasks.retry(other.ws, task.id)
    free_all(team)
    assert kept_refs(team) == [task.kept]
    tasks.cancel(other.ws, task.id)
    free_all(team)
    assert kept_refs(team) == []


def test_work_that_was_looked_at_is_freed_whole_and_no_longer_offered(make_team):
    team = make_team({"a": FAILS})
    task = run(team)
    blob = team.git("rev-parse", f"{task.kept}:out/a")

    def shown():
        is_here = kept_work.is_here(team.ws, task)
        turn = turn_view.detail(log.detail(team.ws, task.turn), team.ws.now())
        return plain(task_view.detail(task, None, has_kept_work=is_here)), plain(turn)

    of_task, of_turn = shown()
    assert task.kept in of_task and "+draft" in of_turn and "expired" not in of_task + of_turn
    tasks.cancel(team.ws, task.id)
    free_all(team)
    assert team.git("cat-file", "-t", blob, check=False) == ""
    assert "commit" not in team.git("fsck", "--unreachable")
    of_task, of_turn = shown()
    assert task.kept not in of_task and "expired" in of_task and "expired" in of_turn
    retried = wording.retried(tasks.retry(team.ws, task.id))
    assert "resumes" not in retried and "expired" in retried
