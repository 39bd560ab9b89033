"""File events shorten a wait."""

import shutil

from covey.store.watch import POKE, Watcher, poke
from tests.support.store import put
from tests.support.team import until


def test_a_commit_a_push_and_a_poke_wake_whoever_waits(make_team):
    team, heard = make_team({}, remote=True), []
    other = team.clone("other")
    team.ws.refresh()
    with Watcher(team.ws.store, heard.append, files=False):
        poke(team.ws.store)
        until(lambda: POKE in heard)
        put(team, {"file": "one\n"})
        until(lambda: "" in heard)
    heard.clear()
    with Watcher(team.ws.store, heard.append, files=False):
        put(other, {"file": "two\n"})
        until(lambda: POKE in heard)


def test_saves_are_heard_in_a_folder_that_was_removed_and_made_again(make_team):
    team, heard = make_team({}, files={"tasks/one.md": "# One\n"}), []
    with Watcher(team.ws.store, heard.append):
        shutil.rmtree(team.root / "tasks")
        (team.root / "tasks").mkdir()
        until(lambda: "tasks" in heard)
        team.write("chapter.md", "text\n")
        team.write("tasks/two.md", "# Two\n")
        until(lambda: "tasks/two.md" in heard)
    assert "chapter.md" not in heard
