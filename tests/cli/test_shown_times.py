"""Commands show times in the zone in which `undo --since` reads them."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from covey.operations.views.spans import when
from covey.protocol.tasks.task import State

TOKYO = ZoneInfo("Asia/Tokyo")


def test_log_and_blame_show_the_workspaces_zone(make_team):
    team = make_team({"writer": "mkdir -p out; echo Some words > out/a.md"}, config="timezone: Asia/Tokyo\n")
    team.clock.start = datetime(2020, 7, 1, 20, 30, tzinfo=UTC)
    team.add()
    team.dispatch()
    team.write("b.md", "Other words\n")
    team.git("add", "b.md")
    team.git("commit", "-qm", "By hand")
    committed = datetime.fromtimestamp(int(team.git("log", "-1", "--format=%ct")), TOKYO)
    for words in (["log"], ["log", team.turns()[0].id], ["log", "out/a.md"], ["blame", "out/a.md"]):
        assert "2020-07-02 05:30" in team.covey(*words).stdout, words
    assert f"{committed:%Y-%m-%d %H:%M}" in team.covey("log", team.head()).stdout


def test_status_shows_the_workspaces_zone(make_team):
    team = make_team({"writer": "true"}, config="timezone: Asia/Tokyo\n")
    task = replace(team.task(team.add()), state=State.BLOCKED, until=datetime(2099, 7, 1, 20, 30, tzinfo=UTC))
    team.write(task.path, task.render(None))
    team.commit("Park the task")
    assert "until 2099-07-02 05:30" in team.covey("status").stdout


def test_today_is_the_workspaces_day():
    now = datetime(2020, 7, 2, 9, tzinfo=TOKYO)
    assert when(datetime(2020, 7, 1, 20, 30, tzinfo=UTC), now) == "05:30"
