"""A repository that cannot be a project is named for what it is, and so are the files of its own."""

import pytest

from covey.engine.projects import clones
from covey.errors import BadInput
from covey.operations.doctor import files
from covey.store.projects.discovering import discover
from tests.support.team import git


def test_a_project_with_sha256_names_is_refused_by_init_and_in_the_settings(tmp_path, make_team):
    project = tmp_path / "shop"
    project.mkdir()
    git(project, "init", "-qb", "main", "--object-format=sha256")
    git(project, "commit", "-qm", "Start", "--allow-empty")
    with pytest.raises(BadInput, match="uses SHA-256"):
        discover(str(project))
    team = make_team({"coder": "true"}, f"projects:\n  shop:\n    repo: {project}\n")
    with team.ws.read() as snapshot, pytest.raises(BadInput, match="uses SHA-256"):
        clones.fetch_base(team.ws, snapshot.team.config, "shop")


def test_doctor_does_not_take_a_playbook_for_a_task(tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/main.yml").write_text("---\n# The web server\n\n- name: Install it\n")
    (tmp_path / "tasks/order.yml").write_text("title: Write\nafter:\n- abc\n")
    (found,) = files.names(tmp_path)
    assert "tasks/order.yml" in str(found)
