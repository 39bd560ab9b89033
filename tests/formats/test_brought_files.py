"""The folder `brought` holds what format 2 keeps of other tools' tasks. It is never edited."""

from pathlib import Path

FOLDER = Path(__file__).parent / "brought"


def test_only_the_open_task_runs(make_team):
    files = {str(file.relative_to(FOLDER)): file.read_text() for file in FOLDER.rglob("*") if file.is_file()}
    team = make_team({"a": "true"}, files=files)
    team.dispatch()
    assert [turn.task for turn in team.turns()] == ["task-2"]
