"""A task on a project becomes commits of a change, and nothing of covey's."""

from covey.protocol.tasks.task import State
from tests.support.projects import Repository, change, changed_files, coder, in_clone, projects


def test_a_turn_is_one_commit_with_only_the_projects_files(make_team, tmp_path):
    shop = Repository(tmp_path, {"app.py": "one\n", "tasks/main.yml": "- a\n", "tasks/UPGRADING.md": "Drop it\n"})
    work = "echo two > app.py; echo '- b' >> tasks/main.yml; mkdir roles; echo x > roles/web.md; echo Count to two"
    team = make_team({"dev": coder(work)}, projects(shop=shop))
    id = team.add("Fix the count")
    team.dispatch()

    made = change(team, id)
    assert team.task(id).state is State.DONE
    assert (made.start, made.branch) == (shop.git("rev-parse", "main"), f"covey/{id}-fix-the-count")
    assert changed_files(team, id) == ["app.py", "roles/web.md", "tasks/main.yml"]
    assert in_clone(team, "log", "-1", "--format=%B", made.head) == "Count to two"
    assert [turn.commit for turn in team.turns()] == [made.head]
    assert not (team.root / "app.py").exists() and team.read("covey.yaml").startswith("format: 2")
    assert (shop.root / "app.py").read_text() == "one\n" and not shop.git("status", "--porcelain")
