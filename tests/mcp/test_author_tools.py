"""The optional arguments of the author's tools reach the operations."""

from covey.mcp.author_tools import EventTool, PauseTool, SayTool
from covey.mcp.task_tools import AddTaskTool, BoardTool, ListTasksTool


def test_a_task_gets_all_its_fields_and_a_dash_stays_text(make_team):
    team = make_team({"a": "true", "b": "true"})
    first = AddTaskTool("First", role="a").run(team.ws)
    id = AddTaskTool("Second", role="b", body="-", after=(first,), priority=2, approval=True).run(team.ws)
    task = team.task(id)
    assert (task.role, task.body.strip(), task.after, task.priority, task.approval) == ("b", "-", (first,), 2, True)
    for tool in (ListTasksTool(role="b"), BoardTool(role="b")):
        shown = tool.run(team.ws)
        assert "Second" in shown and "First" not in shown
    assert ListTasksTool(state="done").run(team.ws) == "No tasks.\n"
    assert "b is paused" in PauseTool(role="b").run(team.ws)


def test_an_event_with_a_known_id_is_stored_once(make_team):
    team = make_team({"a": "true"})
    tool = EventTool("mail:1", "Hello", id="7")
    assert "The event is stored" in tool.run(team.ws)
    assert "stored already" in tool.run(team.ws)


def test_a_task_and_an_entry_carry_files_named_from_the_root(make_team):
    team = make_team({"a": "true"})
    team.write("scans/letter.txt", "A letter\n")
    team.write("scans/map.txt", "A map\n")
    AddTaskTool("Read it", attach=("scans/letter.txt",)).run(team.ws)
    SayTool("Look at it", attach=("scans/map.txt",)).run(team.ws)
    committed = team.git("ls-tree", "-r", "--name-only", "main")
    assert "letter.txt" in committed and "map.txt" in committed
