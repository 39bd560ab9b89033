"""A role cannot give the author's commands, and `-C` means what it says."""

import pytest

from covey.operations import tasks
from tests.support.remedies import run

AUTHORS = (
    *(
        "pause",
        "resume",
        "release",
        "wake a",
        "event k:1",
        "save covey.yaml",
        "chain a Go --queue",
        "ja a Go",
        "ja b",
        "ja",
    ),
    *("task cancel ID", "task retry ID", "task edit ID --priority 1", "move Cancelled --task ID", "chat a Hello"),
    *("answer ID yes", "approve ID", "outbox --cancel x", "serve"),
)


@pytest.mark.parametrize("managed", [True, False])
def test_a_role_is_refused_the_authors_commands(make_team, monkeypatch, managed):
    team = make_team({"a": "true", "b": "true"})
    id, head = team.add(), team.head()
    monkeypatch.setenv("COVEY_ROLE", "a")
    if managed:
        monkeypatch.setenv("COVEY_CHANNEL", str(team.root / "no-channel"))
        monkeypatch.setenv("COVEY_WORKSPACE", str(team.root))
    for line in AUTHORS:
        for folder in ((), ("-C", team.root), ("-C", "roles")):
            code, said = run(team, *folder, *line.replace("ID", id).split())
            assert code in (2, 3) and "author" in said, (folder, line, said)
    assert team.head() == head


def test_in_a_run_another_workspace_is_served_as_asked_and_its_own_as_the_role(make_team):
    other = make_team({"x": "true"})
    line = f"covey -C {other.root} task add There && covey -C . task add Here --role b && ! covey -C . pause"
    team = make_team({"a": line, "b": {"runtime": "attached"}})
    id = team.add()
    team.dispatch()
    assert team.task(id).state == "done", team.turns()[0].report
    assert [row.title for row in tasks.listed(other.ws)] == ["There"]
    (row,) = tasks.listed(team.ws)
    assert (row.title, team.task(row.id).owner) == ("Here", "a")
