"""What a pasted plan starts: nothing that is finished, entries with their parts, and one question if it is long."""

import pytest

from covey.errors import BadInput
from covey.mcp.author_tools import AnswerTool
from covey.operations import author, chat, tasks, wording
from covey.protocol.inbox import inbox_file
from covey.protocol.inbox.changes import InboxChanges
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.tasks.task import Task
from covey.protocol.team.team import Team
from tests.support.attached import orders, save
from tests.support.page import post, visitor

INBOX = "SKRZYNKA.md"
ROLES = {"lead": "true", "dev": "true"}
MANY = "".join(f"Paragraph {number} is about Marta.\n\n" for number in range(21))


class NothingPending:
    """A workspace in which every earlier entry has been dealt with."""

    team = Team(b"format: 1\nlead: lead\n", {f"roles/{name}.md": b"---\nruntime: attached\n---\n" for name in ROLES})

    def find(self, kind, **query):
        return iter(())

    def get(self, kind, id):
        return None


def brings(now, before=""):
    changes = InboxChanges(NothingPending(), inbox_file.parse(before), inbox_file.parse(now), "here", ())
    return [message.text for message in changes.messages]


@pytest.mark.parametrize(
    "done",
    [
        "- [x] Drop the old orders table\n  - [ ] @dev and its index\n\n```sql\nDROP TABLE orders;\n```\n",
        "## Done\n\n- Drop it\n\nIt went well.\n",
        "**Phase 1:**\n- ✅ Drop it\n- ~~@dev Drop more~~\n",
        "| Task | State |\n|---|---|\n| Drop it | Done |\n",
        "- [x] Drop the old\norders table\n",
    ],
)
def test_finished_items_and_their_children_start_nothing(done):
    assert brings(f"{done}\n## Next\n- [ ] Add a cart\n") == ["Add a cart"]


@pytest.mark.parametrize(
    "part",
    [
        "\n```py\nif x:\n    y()\n\n- z\n```",
        "\n\n```\nx\n```",
        "\n\n> @lead said",
        "\n\n| a | b |\n|---|---|\n| 1 | 2 |",
    ],
)
def test_what_follows_an_entry_goes_with_it(part):
    assert brings(f"- @dev Find out why{part}\n- next\n") == [f"@dev Find out why{part}", "next"]


def test_a_list_goes_with_the_line_that_introduces_it():
    text = "@dev Fix these:\n\n1. one\n2. [x] two\n3. @lead three\n\n- apart\n"
    assert brings(text) == ["@dev Fix these:\n\n- one", "@lead three", "apart"]
    assert brings("@dev Translate:\n\nDzień dobry.\n\nApart\n") == ["@dev Translate:\n\nDzień dobry.", "Apart"]


@pytest.mark.parametrize(
    ("before", "now", "said"),
    [
        ("- a\n  - [ ] b\n  - [ ] c\n", "- a\n  - [x] b\n  - [ ] c\n", []),
        ("- a\n  - b\n  - c\n", "- a\n  - c\n", []),
        ("- @dev a\n  - b\n  - c\n", "- @dev a\n  - b\n  - new\n  - c\n", ["@dev\n- new"]),
        ("- @dev a\n", "- @dev a\n```\nx\n```\n", ["@dev\n```\nx\n```"]),
        ("- a\n- b\n\n> c\n", "- a\n\n> c\n", []),
        ("- a\n- b\n", "- a\n  - b\n", []),
        ("- a\n- b\n  - c\n", "- a\n  - c\n", []),
        ("```\nx\n```\n", "@dev why?\n```\nx\n```\n", ["@dev why?\n```\nx\n```"]),
        ("- a\n", "- a ✅\n", []),
        ("## Done\n- a\n- b\n", "- a\n- b\n", []),
        ("- [x] a\n", "- [ ] a\n", ["a"]),
        ("## Done\n- a\n", "## Done\n- a\n- an order at the end\n", ["an order at the end"]),
        ("## Done\n- a\n", "## Done\n- logged\n- a\n", []),
        ("- [x] a\n", "- [x] a\nAn order right below\n", ["An order right below"]),
        ("@dev Fix these:\n- a\n", "@dev Fix these:\n- a\n- days later\n", ["days later"]),
    ],
)
def test_an_edit_delivers_only_what_is_new(before, now, said):
    assert brings(now, before) == said


def test_a_part_that_is_added_or_a_tick_changes_the_task_that_has_not_started(make_team):
    team = make_team(ROLES)
    save(team, INBOX, "- @dev Find out why:\n- [ ] Drop it\n")
    save(team, INBOX, "- @dev Find out why:\n```\nKeyError\n```\n- [x] Drop it\n")
    assert [(task.role, task.body) for task in team.records(Task, state="open")] == [
        ("dev", "Find out why:\n```\nKeyError\n```")
    ]


def test_a_plan_that_is_all_ticked_starts_nothing_at_any_door(make_team):
    team = make_team(ROLES)
    ticked = "".join(f"- [x] Step {number}\n" for number in range(64))
    assert "finished" in author.say(team.ws, ticked).remark
    save(team, INBOX, f"# Migration\n\nWe move to Postgres.\n\n## Steps\n\nIn order.\n\n{ticked}")
    assert [state for _, _, state in orders(team)] == ["blocked"]
    assert "has 1 entry" in team.records(Task)[0].reason


def ask(make_team):
    team = make_team(ROLES)
    save(team, INBOX, f"# Plan\n\n{MANY}")
    (question,) = team.records(Task)
    assert question.state == "blocked" and "21 entries" in question.reason
    return team, question.id


def test_a_long_paste_waits_follows_edits_and_is_then_delivered_once(make_team):
    team, id = ask(make_team)
    save(team, INBOX, team.read(INBOX).replace("Paragraph 3 is", "@dev Paragraph 3 was"))
    with pytest.raises(BadInput, match="`all`, `one` or `none`"):
        author.answer(team.ws, id, "yes")
    assert len(orders(team)) == 1
    assert "20 to lead, 1 to dev" in wording.answered(author.answer(team.ws, id, "all"))
    assert len(team.records(Task, state="open")) == 21 and team.git("ls-files", "*.json") == ""


def on_the_page(team, id):
    with visitor(team) as client:
        post(client, "/inbox", text=f"{id}: one")


DOORS = {
    "file": lambda team, id: save(team, INBOX, team.read(INBOX) + f"- {id}: one\n"),
    "say": lambda team, id: author.say(team.ws, "jedno"),
    "chat": lambda team, id: chat.send(team.ws, "lead", "One."),
    "mcp": lambda team, id: AnswerTool(id, "one").run(team.ws),
    "page": on_the_page,
    "retry": lambda team, id: tasks.retry(team.ws, id),
}


@pytest.mark.heavy
@pytest.mark.parametrize("door", DOORS)
def test_the_question_is_answered_at_every_door(make_team, door):
    team, id = ask(make_team)
    DOORS[door](team, id)
    (task,) = team.records(Task)
    assert (task.role, task.state) == ("lead", "open") and MANY.strip() in task.body


@pytest.mark.parametrize("drop", [lambda team: author.say(team.ws, "none"), lambda team: save(team, INBOX, "")])
def test_a_paste_that_is_declined_or_deleted_starts_nothing(make_team, drop):
    team, _ = ask(make_team)
    drop(team)
    assert [state for _, _, state in orders(team)] == ["cancelled"]


@pytest.mark.heavy
def test_search_and_replace_asks_once_and_leaves_the_tasks_alone_until_then(make_team):
    team, id = ask(make_team)
    author.answer(team.ws, id, "all")
    save(team, INBOX, team.read(INBOX).replace("Marta", "Helena"))
    (question,) = team.records(Task, state="blocked")
    assert "reworded" in question.reason and not team.records(Receipt, state="withdrawn")
    author.answer(team.ws, question.id, "all")
    assert ["Helena" in task.title for task in team.records(Task, state="open")] == [True] * 21


@pytest.mark.parametrize(
    "title", ["Erledigte Aufgaben", "Abgeschlossene Arbeiten (31.12.)", "Tasks Completed", "What's done", "Co zrobione"]
)
def test_a_heading_says_finished_in_any_word_order(title):
    assert brings(f"## {title}\n- Drop it\n## Tasks to complete\n- Add a cart\n") == ["Add a cart"]


def test_of_a_partly_finished_plan_the_checklists_start_and_the_rest_asks(make_team):
    team = make_team(ROLES)
    plan = (
        "# Shop\nThe plan for the shop.\n\n## Left\n- [x] Drop it\n- [ ] Add a cart\n- Add a till\n\n"
        "## Later\nThen:\n- [ ] Open\n\n## How we deployed\n1. Wipe the disk\n2. @dev Tidy up\n"
    )
    save(team, INBOX, plan)
    started = [task.title for task in team.records(Task, state="open")]
    assert started[:2] == ["Add a cart", "Add a till"] and started[3:] == ["Tidy up"]
    (question,) = team.records(Task, state="blocked")
    assert question.body == "- The plan for the shop.\n- Wipe the disk"
    author.answer(team.ws, question.id, "all")
    assert len(team.records(Task, state="open")) == 6


@pytest.mark.parametrize("before", ["", "## Bug\n\n```\nKeyError\n```\n"])
def test_code_with_no_entry_above_goes_with_the_one_below(before):
    now = inbox_file.parse("## Bug\n\n```\nKeyError\n```\n\n@dev Why?\n\n- next\n")
    changes = InboxChanges(NothingPending(), inbox_file.parse(before), now, "here", ())
    assert [(each.text, "KeyError" in each.context) for each in changes.messages] == [
        ("@dev Why?", True),
        ("next", False),
    ]
    assert changes.lone_code == []


def test_said_code_goes_with_the_line_below_and_receipts_keep_their_order(make_team):
    receipts = author.tell(make_team(ROLES).ws, "```\nKeyError\n```\n@dev Why?\n@lead Wait")
    assert [(each.to, "KeyError" in each.body) for each in receipts] == [("dev", True), ("lead", False)]


def test_the_one_open_item_of_a_said_list_keeps_its_address(make_team):
    team = make_team(ROLES)
    for text in ("- [x] Drop it\n- [ ] @dev Add a cart", "1. @dev Add a cart", "• @dev Add a cart"):
        assert [(each.to, each.body) for each in author.tell(team.ws, text)] == [("dev", "Add a cart")]
    assert author.say(team.ws, "3. Mai passt").body == "3. Mai passt"
