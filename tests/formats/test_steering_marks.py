"""What reordering and a partly lifted pause write, as format 2 spells it. These texts are never edited."""

from covey.operations import author, tasks
from covey.protocol.team.holds import Hold

TASK = "---\nid: {id}\ntitle: {id}\nrole: a\nstate: open\npriority: 5\nseq: {seq}\n{more}rev: 1\n---\n"
FILES = {
    "tasks/first.md": TASK.format(id="first", seq=1, more=""),
    "tasks/second.md": TASK.format(id="second", seq=2, more=""),
    "tasks/moved.md": TASK.format(id="moved", seq=3, more="queued_as: 1.5\n"),
    "Czat/.covey/holds/paused-with_team-a.yaml": "id: paused-with_team-a\nrole: a\nwhy: paused\nwith_team: true\n",
}


def test_the_order_holds_and_the_teams_pause_can_be_ended(make_team):
    team = make_team({"a": "true"}, files=FILES)
    assert [row.id for row in tasks.listed(team.ws)] == ["first", "moved", "second"]
    assert author.resume(team.ws, only_team_pause=True).was_held and not team.records(Hold)
