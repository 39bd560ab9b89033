"""`git switch -c` does not lock the index, so the author can leave the branch while covey is moving it."""

import subprocess

import pytest

from covey.store.checkout import locks
from tests.support.team import until


@pytest.mark.parametrize("command", ["switch -c side", "checkout -b side"])
def test_the_new_branch_shows_none_of_that_commit_and_the_authors_work_stays(make_team, monkeypatch, command):
    team = make_team({"a": "true"}, files={"mine": "old\n"})
    team.write("mine", "new\n")
    started = []
    install = locks.install

    def switch_meanwhile(repo, git):
        if not started:
            words = ["git", "-c", "core.filesRefLockTimeout=20000", *command.split()]
            started.append(subprocess.Popen(words, cwd=team.root))
            until(lambda: team.git("branch", "--list", "side"))
        install(repo, git)

    monkeypatch.setattr(locks, "install", switch_meanwhile)
    id = team.add()
    assert started[0].wait() == 0
    assert team.git("status", "--short", "--branch").split() == ["##", "side", "M", "mine"]
    team.git("switch", "main")
    team.dispatch()
    assert team.task(id).state == "done" and team.git("status", "--short").split() == ["M", "mine"]
