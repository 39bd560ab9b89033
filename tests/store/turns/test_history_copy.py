"""The copy of the history that a role's shell reads."""

import shutil

import pytest

from covey.store import housekeeping
from covey.store.turns import history_copy as copying
from covey.store.turns.private_tree import history_copy
from tests.support.team import git


class Copy:
    def __init__(self, team):
        self.team = team
        self.copy = history_copy(team.ws.store.objects, tags={}, masking=copying.Masking(lambda text: text, ""))
        self.folder = self.copy.objects.parent

    def update(self):
        self.head = self.copy.update(self.team.head())
        git(self.folder, "--git-dir=.", "rev-list", "--objects", "--quiet", self.head)  # fails if one is missing

    def log(self, format="%s"):
        self.update()
        return git(self.folder, "--git-dir=.", "log", "--topo-order", f"--format={format}", self.head).splitlines()

    def objects(self):
        return set(
            git(self.folder, "--git-dir=.", "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
        )


@pytest.fixture
def team(make_team):
    return make_team({"writer": "mkdir -p out; echo $COVEY_TURN >> out/a; echo A private summary"})


def commit(team, message, path="file"):
    team.write(path, message)
    team.commit(message)


def test_turns_are_named_and_bookkeeping_is_dropped(team):
    team.add("A private title")
    team.dispatch()
    team.add("Another")
    commit(team, "Note on a private task", "Czat/note.txt")
    team.write("events/x.txt", "x")
    commit(team, "Work on a private task")
    commit(team, "The author's own")
    assert Copy(team).log("%an: %B|") == [
        *("Author: The author's own", "|"),
        *("Author: A commit that also changed the team's records", "|"),
        *(f"writer: Turn {team.turns()[0].id} of writer", "|"),
        *("Author: Start", "|"),
    ]


def test_a_role_with_no_shell_makes_no_copy(team):
    team.add()
    team.dispatch()
    assert team.turns()[0].state == "done" and not Copy(team).folder.exists()


def test_updates_give_what_one_copy_would_and_hold_nothing_else(team, monkeypatch):
    monkeypatch.setattr(housekeeping, "_MOST_PACKS", 3)
    copy = Copy(team)
    team.git("branch", "side")
    for number in range(6):
        commit(team, f"Main {number}")
        copy.update()
    team.git("checkout", "-q", "side")
    commit(team, "Side", "other")
    team.git("checkout", "-q", "main")
    team.git("merge", "-q", "-m", "Merge", "side")
    stepwise = copy.log("%H %P %s")
    reachable = git(copy.folder, "--git-dir=.", "rev-list", "--objects", "--no-object-names", copy.head)
    assert len(stepwise) == 9 and copy.objects() == set(reachable.split())
    assert len(list(copy.folder.glob("objects/pack/*.pack"))) <= 3
    shutil.rmtree(copy.folder)
    assert copy.log("%H %P %s") == stepwise


@pytest.mark.parametrize("pruned", [False, True])
def test_what_the_author_takes_out_of_the_branch_leaves_the_copy(team, pruned):
    copy = Copy(team)
    commit(team, "A password")
    blob = team.git("rev-parse", "main:file")
    copy.update()
    assert blob in copy.objects()
    team.git("reset", "-q", "--hard", "HEAD~")
    commit(team, "Clean")
    if pruned:
        team.git("reflog", "expire", "--expire=now", "--all")
        team.git("gc", "-q", "--prune=now")
    assert copy.log() == ["Clean", "Start"] and blob not in copy.objects()


def test_a_turn_that_began_earlier_gets_its_own_commit(team):
    copy = Copy(team)
    earlier = team.head()
    commit(team, "Later")
    hashes = copy.log("%H")
    assert copy.copy.update(earlier) == hashes[-1] and copy.log("%H") == hashes


def test_a_shallow_clone_has_the_commits_that_it_fetched(make_team):
    team = make_team({"writer": "true"}, remote=True)
    for message in ("Second", "Third"):
        commit(team, message)
    team.git("push", "-q")
    assert Copy(team.clone("shallow", "--depth=2")).log() == ["Third", "Second"]
