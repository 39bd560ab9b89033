import json

import pytest

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import init, task_import, tasks
from covey.protocol.tasks.task import Task
from covey.teams.template import Template

ROLES = {"lead": "true", "dev": "true"}


def backlog_file(number, status, more=""):
    return (
        f"---\nid: task-{number}\ntitle: T{number}\nstatus: {status}\n{more}\n---\n## Description\n- [ ] #1 It works\n"
    )


def bead(id, status="open", links=(), **more):
    links = [{"issue_id": id, "depends_on_id": other, "type": kind} for other, kind in links]
    return json.dumps({"id": id, "title": id.upper(), "status": status, "priority": 2, "dependencies": links} | more)


def master(id, status="pending", **more):
    return {"id": id, "title": f"T{id}", "status": status} | more


SOURCES = {
    "backlog": {
        "backlog/completed/task-1 - a.md": backlog_file(1, "Done"),
        "backlog/tasks/task-2 - b.md": backlog_file(2, "To Do", "dependencies: [task-1, task-003]\nassignee: [@ola]"),
        "backlog/tasks/task-3 - c.md": backlog_file(3, "In Progress", "priority: high\nassignee: ['@dev']"),
        "backlog/tasks/task-4 - d.md": backlog_file(4, "Review"),
        "backlog/docs/doc-1.md": "# No task",
    },
    ".beads": {
        ".beads/issues.jsonl": "\n".join(
            [
                bead("t1", "closed"),
                bead("t2", links=[("t1", "blocks"), ("t3", "blocks"), ("t4", "related")], assignee="ola"),
                bead("t3", "in_progress", priority=1, assignee="dev"),
                bead("t4", defer_until="2999-01-01T00:00:00Z"),
                bead("t5", issue_type="message"),
            ]
        )
    },
    ".taskmaster": {
        ".taskmaster/tasks/tasks.json": json.dumps(
            {
                "other": {"tasks": [master(9)]},
                "master": {
                    "tasks": [
                        master(1, "done"),
                        master(2, dependencies=[1, "3"]),
                        master(3, "in-progress", priority="high", assignee="dev"),
                        master(4, "deferred"),
                    ]
                },
            }
        )
    },
}


def lay(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def summary(found):
    titles = {task.id: task.title for task in found}
    return {task.title: (task.state, task.role, task.priority, [titles[id] for id in task.after]) for task in found}


@pytest.mark.parametrize("name", SOURCES)
def test_unfinished_tasks_come_with_their_dependencies_and_only_once(make_team, tmp_path, name):
    team, project = make_team(ROLES), lay(tmp_path / "shop", SOURCES[name])
    previewed = task_import.preview(team.ws, project / name)
    assert previewed.plan.finished == 1 and not team.records(Task)
    task_import.apply(team.ws, previewed)
    assert summary(team.records(Task)) == {
        "T2": ("open", "lead", 5, ["T3"]),
        "T3": ("open", "dev", 3, []),
        "T4": ("blocked", "lead", 5, []),
    }
    again = task_import.preview(team.ws, project.rename(tmp_path / "moved")).plan
    assert (again.tasks, again.known) == ([], 3)


def test_parts_checklists_and_bad_files(make_team, tmp_path):
    team = make_team(ROLES)

    def planned(name, text):
        found = task_import.preview(team.ws, lay(tmp_path / "shop", {name: text}) / name).plan.tasks
        return {title: (state, after) for title, (state, _, _, after) in summary(found).items()}

    parts = [{"id": 1, "title": "A"}, {"id": 2, "title": "B", "dependencies": [1]}]
    listed = [master(5), master(6, dependencies=[5], subtasks=parts), master(7, "done", subtasks=[master(1)])]
    assert planned("tasks.json", json.dumps({"tasks": [*listed, master(8, dependencies=[77])]})) == {
        "T5": ("open", []),
        "A": ("open", ["T5"]),
        "B": ("open", ["A", "T5"]),
        "T6": ("open", ["T5", "A", "B"]),
        "T8": ("blocked", []),
    }
    checklist = (
        "- A remark\n- [x] T1 Old\n  - [ ] Its part\n- Group\n  - [ ] T2 New\n- [ ] T3 Last (depends on T1, T2)\n"
    )
    assert planned("TODO.md", checklist) == {
        "T2 New": ("open", []),
        "T3 Last (depends on T1, T2)": ("open", ["T2 New"]),
    }
    for name, text, said in [
        ("a.json", '{"a": 1}', "neither"),
        ("a.jsonl", "{}\n{", "a.jsonl:2"),
        ("a.md", "Hi", "no tasks"),
    ]:
        with pytest.raises(BadInput, match=said):
            planned(name, text)


def test_backlog_files_in_tasks_run_only_if_unfinished_and_keep_their_keys(make_team):
    team = make_team(ROLES)
    files = {
        1: backlog_file(1, "Done", "assignee: ['@ola']"),
        2: backlog_file(2, "To Do", "priority: high\ndependencies: [task-1, task-30]"),
        30: backlog_file(30, "To Do", "assignee: [dev]"),
        4: backlog_file(4, "To Do", "dependencies: [task-3]"),
        5: backlog_file(5, "To Do", "assignee: ['@ola']"),
    }
    for number, text in files.items():
        team.write(f"tasks/task-{number}.md", text)
    team.ws.catch_up(thorough=True)
    team.dispatch()
    assert [(turn.task, turn.role) for turn in team.turns()] == [("task-30", "dev"), ("task-2", "lead")]
    written = team.read("tasks/task-2.md")
    assert "status: Done\npriority: high\ndependencies: [task-1, task-30]\n" in written and "state:" not in written
    assert "format: 2" in team.read("covey.yaml")
    team.write("tasks/task-4.md", files[4].replace("To Do", "Done"))
    team.ws.catch_up(thorough=True)
    assert team.task("task-4").state == "done"


def test_markdown_from_before_init_is_no_work_until_it_is_imported(tmp_path):
    files = {"tasks/notes.md": "# Drop the database\n", "tasks/odd.md": "---\n", "tasks/todo.md": "- [ ] One\n"}
    root = lay(tmp_path / "shop", files)
    init.init(init.survey(root), Template.BLANK)
    lay(root, {"roles/a.md": "---\nruntime: attached\n---\n", "tasks/later.md": "Later\n"})
    with Workspace(root) as workspace:
        workspace.catch_up(thorough=True)
        assert [row.title for row in tasks.listed(workspace)] == ["Later"] and not workspace.pickup.left_alone
        assert {path: (root / path).read_text() for path in files} == files
        for path in ("tasks", "tasks/todo.md"):
            task_import.apply(workspace, task_import.preview(workspace, root / path))
        assert {row.title for row in tasks.listed(workspace)} == {"Later", "Drop the database", "One"}
    for cache in (root / ".git/covey").glob("index-*"):
        cache.unlink()
    with Workspace(root) as workspace:
        assert len(tasks.listed(workspace)) == 3
