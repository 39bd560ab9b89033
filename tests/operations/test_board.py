import json

import pytest
from rich.cells import cell_len

from covey.errors import BadFile, BadInput
from covey.operations import author, tasks
from covey.operations.board import board, move
from covey.protocol.settings.config import parse_config
from covey.store.cache.database import Cache

pytestmark = pytest.mark.slow

COLUMNS = """
board:
  columns:
    - {name: Ideas, state: open}
    - {name: Następne, state: open}
    - Review
    - Done
    - {name: Published, state: done}
"""


def standing(team, **options):
    return {stack.name: [card.title for card in stack.tasks] for stack in board(team.ws, **options) if stack.count}


def test_each_state_has_a_column_even_if_the_settings_leave_it_out(make_team):
    names = [stack.name for stack in board(make_team({"a": "true"}, COLUMNS).ws)]
    assert names == [
        "In progress",
        "Waiting",
        "Ideas",
        "Następne",
        "Review",
        "Done",
        "Published",
        "Failed",
        "Cancelled",
    ]


def test_the_author_moves_a_task_by_any_spelling_and_a_repeat_commits_nothing(make_team):
    team = make_team({"a": "true"}, COLUMNS)
    id = team.add("One")
    team.add("Two")
    assert move(team.ws, id, " NASTEPNE ").task.state == "open"
    head = team.head()
    move(team.ws, id, "Następne")
    assert (standing(team), team.head()) == ({"Ideas": ["Two"], "Następne": ["One"]}, head)
    assert [stack.count for stack in board(team.ws) if stack.count] == [1, 1]


def test_a_move_cancels_or_retries_but_never_does_the_work(make_team):
    team = make_team({"a": "true"}, COLUMNS)
    id = team.add("One")
    with pytest.raises(BadInput, match=r"is open, and `Done` holds tasks that are done.*Review"):
        move(team.ws, id, "done")
    with pytest.raises(BadInput, match="Did you mean `Review`"):
        move(team.ws, id, "Reveiw")
    assert move(team.ws, id, "cancelled").task.state == "cancelled"
    assert (move(team.ws, id, "Następne").task.state, standing(team)) == ("open", {"Następne": ["One"]})


def test_a_role_moves_its_task_at_once_or_when_its_turn_ends(make_team):
    roles = {"a": "covey move review", "b": "covey move Ideas || covey move Published"}
    team = make_team(roles, COLUMNS)
    reviewed = team.add("One", role="a")
    team.add("Two", role="b")
    team.dispatch()
    assert standing(team) == {"Review": ["One"], "Published": ["Two"]}
    assert standing(team, role="B") == {"Published": ["Two"]}
    assert "moved to Review by a" in team.task(reviewed).log


def test_a_roles_move_holds_through_the_approval_of_its_work(make_team):
    team = make_team({"a": {"command": "mkdir out; touch out/a; covey move Published", "approval": True}}, COLUMNS)
    id = team.add("One")
    team.dispatch()
    assert standing(team) == {"Waiting": ["One"]}
    author.approve(team.ws, id)
    assert standing(team) == {"Published": ["One"]}


def test_the_board_reads_no_task_that_it_does_not_show(make_team, monkeypatch):
    files = {
        f"tasks/{n:02}.md": f"---\ntitle: T{n}\nstate: done\ncolumn: {'Published' * bool(n)}\n---\n" for n in range(30)
    }
    team, read, records = make_team({"a": "true"}, COLUMNS, files), [], Cache._records
    monkeypatch.setattr(Cache, "_records", lambda *given: (read.append(each) or each for each in records(*given)))
    assert standing(team, limit=2) == {"Done": ["T0"], "Published": ["T28", "T29"]}
    assert len(read) == 3


def test_a_role_is_offered_no_move_without_columns(make_team):
    team = make_team({"a": "covey move Done"})
    id = team.add()
    team.dispatch()
    assert "`move` is not something" in team.task(id).reason


def test_hand_written_and_removed_columns_hide_no_task(make_team):
    files = {
        f"tasks/{n}.md": f"\ufeff---\r\ntitle: T{n}\r\nrole: a\r\ncolumn: {column}\r\n---\r\n"
        for n, column in enumerate(["review", "REVIEW", "Gone", "Published", "Naste\u0328pne"])
    }
    team = make_team({"a": "true"}, COLUMNS, files)
    assert standing(team) == {"Ideas": ["T2", "T3"], "Następne": ["T4"], "Review": ["T0", "T1"]}


def test_open_tasks_come_in_running_order_and_done_ones_by_their_last_turn(make_team):
    team = make_team({"a": "true"})
    for title, priority in (("Late", 9), ("Soon", 1), ("Usual", 5)):
        team.add(title, priority=priority)
    assert standing(team, limit=2) == {"To do": ["Soon", "Usual"]}
    team.dispatch()
    assert standing(team, limit=2) == {"Done": ["Late", "Usual"]}


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ("[Review, review]", "two columns are called `review`"),
        ("[{name: A, state: finished}]", "`finished` is not one of"),
        ("[' ']", "name"),
    ],
)
def test_bad_columns_are_refused_with_their_line(columns, problem):
    with pytest.raises(BadFile, match=rf"covey.yaml:[23]: .*{problem}"):
        parse_config(f"format: 1\nboard:\n  columns: {columns}\n".encode())


def test_the_terminal_board_fits_80_columns_and_counts_what_it_leaves_out(make_team):
    titles = ["漢字" * 40, "\\e[2J " + "long " * 30, *(f"Task {n}" for n in range(60))]
    states = ["open", "blocked", "done", "failed"]
    files = {
        f"tasks/{state}-{n:02}.md": f'---\ntitle: "{title}"\nrole: a\nstate: {state}\n---\n'
        for n, title in enumerate(titles)
        for state in states
    }
    team = make_team({"a": "true"}, files=files)
    drawn = team.covey("board", env={"COLUMNS": "80"}).stdout
    assert max(map(cell_len, drawn.splitlines())) <= 80 and len(drawn.splitlines()) < 50
    assert drawn.count("(62)") == drawn.count("and 57 more") == 4
    assert "漢字" in drawn and "\x1b" not in drawn
    [stack] = json.loads(team.covey("board", "to do", "--json", "-n", "70").stdout)
    assert [card["id"] for card in stack["tasks"]] == [row.id for row in tasks.listed(team.ws, "open")]
    team.covey("move", "cancelled", "--task", stack["tasks"][0]["id"])
    assert team.task(stack["tasks"][0]["id"]).state == "cancelled"
