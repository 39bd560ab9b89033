"""A machine that lacks the forbidden names commits no text from a forge."""

import pytest

from covey.errors import Refused
from covey.operations import publishing
from covey.protocol.tasks.task import Task
from tests.support.pulls import coder

pytestmark = pytest.mark.heavy


def test_issues_wait_until_the_list_is_there(make_team, github, tmp_path):
    team = github.team(
        make_team, {"coder": coder(tmp_path)}, "names: {forbidden_file: .git/names.txt}\n", label="covey"
    )
    number = github.labelled("WRITE a one, says Sikorska")
    team.dispatch()
    with pytest.raises(Refused, match=r"names\.txt"):
        publishing.take(team.ws, "", [number])
    assert team.records(Task) == []
    (team.root / ".git/names.txt").write_text("Sikorska\n")
    team.dispatch()
    (task,) = team.records(Task)
    assert "Sikorska" not in team.read(task.path)
