import pytest
from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.tasks.task import State, Task


def task(head, path="tasks/a.md", body="Do it."):
    return Task.parse(path, f"---\n{head}\n---\n{body}\n".encode())


@pytest.mark.parametrize(
    ("head", "fields"),
    [
        ("status: Done\npriority: high", {"state": "done", "priority": 3}),
        ("Status: ✅ Completed (1 March)\nprio: P0", {"state": "done", "priority": 1}),
        ("status: Won't Do", {"state": "cancelled"}),
        ("status: In Progress", {"state": "open"}),
        ("status: in review", {"state": "blocked", "reason": "Its status is “in review”."}),
        ("state: todo\npriority: Low", {"state": "open", "priority": 7}),
        ("stan: zrobione", {"state": "done"}),
        ("completed: true", {"state": "done"}),
        ("done: false", {"state": "open"}),
        ("status: To Do\nstate: done\nrev: 3", {"state": "done"}),
        ("assignee:\n  - '@dev'\n  - ola", {"role": "dev"}),
        ("assigned_to: unassigned", {"role": ""}),
        ("owner: dev", {"role": "dev"}),
        ("owner: dev\nrev: 1", {"role": ""}),
        ("id: BACK-9\ndependencies: [task-1.2, 3, BACK-4]", {"after": ("back-1.2", "back-3", "back-4")}),
        ("id: task-009\ndependsOn: task-1", {"after": ("task-001",)}),
        ("blocked-by: tasks/Setup.md", {"after": ("setup",)}),
        ("depends_on: none\ncreated: last spring", {"after": ()}),
    ],
)
def test_other_spellings_are_read_as_meant(head, fields):
    found = task(head)
    assert {name: getattr(found, name) for name in fields} == fields


@pytest.mark.parametrize(
    "text", ["**Status:** Done", "- Status: ✅ complete", "## Status\n\nDone", "| Status | Done |"]
)
def test_a_status_in_the_text_counts(text):
    assert Task.parse("tasks/a.md", f"# Title\n\n{text}\n".encode()).state is State.DONE


def test_a_folder_for_finished_work_counts():
    states = [task("status: To Do", f"tasks/{folder}/a.md").state for folder in ("done", "archive", "2027-01")]
    assert states == ["done", "cancelled", "open"]


def test_an_unknown_status_is_not_taken_for_open():
    with pytest.raises(BadFile, match=r"tasks/a.md:3: status: .*`Baked`"):
        task("id: a\nstatus: Baked")


def test_covey_writes_under_the_files_own_keys():
    head = "id: T-2\ntitle: A\nstatus: To Do # soon\nassignee: [ola, jan]\npriority: high\ndependencies:\n  - T-1\n"
    earlier = f"---\n{head}created: May\n---\nText.\n".encode()
    read = Task.parse("tasks/a.md", earlier)
    assert replace(read, rev=1).render(earlier) == f"---\n{head}created: May\nrev: 1\n---\nText.\n"
    changed = replace(read, rev=1, state=State.DONE, role="dev", priority=7, after=())
    written = changed.render(earlier)
    assert "status: Done # soon\nassignee: [dev, jan]\npriority: low\ndependencies: []\ncreated: May\nrev" in written
    assert Task.parse("tasks/a.md", written.encode()) == changed


def test_other_fields_in_the_text_count_and_an_unclear_status_holds_the_task():
    text = "# Title\n\n**Status**: Half done\n**Priority:** High\n**Depends On:** task-3 (first), task-4\n"
    found = Task.parse("tasks/a.md", text.encode())
    assert (found.state, found.priority, found.after) == ("blocked", 3, ("task-3", "task-4"))
    plain = Task.parse("tasks/a.md", b"Mend it\n\nStatus: the build is red\nDependencies: Python 3.12\n")
    assert (plain.state, plain.after) == ("open", ())


def test_a_file_cannot_declare_itself_brought():
    assert not task("id: abc\nstate: open\npriority: 5\nrev: 1\nis_brought: true").is_brought
