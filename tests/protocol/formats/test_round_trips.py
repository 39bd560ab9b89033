"""What covey writes it reads back, it touches nothing else, and no input crashes a parser."""

from contextlib import suppress

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.chat.message import Message
from covey.protocol.formats import frontmatter, times, yaml_text
from covey.protocol.formats.text import tidy
from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import Runtime, parse_role
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import State, Task
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import Result, Turn

PIECES = [*" \t\n\n:#-*&!@`'\"[]{},|>%\\ż😀„”\xa0\u2028\ufeff", "\r\n", ": ", " #", "---\n", "a", "no", "1", "<<"]
KEYS = [
    "title: ",
    "command: ",
    "checks:\n",
    "probes:\n  a: ",
    "budgets: ",
    "writes: ",
    "board: ",
    "chains: ",
    "after: ",
]
awkward = st.lists(st.sampled_from([*PIECES, *KEYS]), max_size=10).map("".join)
values = awkward | st.text(max_size=12)
endings = st.sampled_from(["\n", "\r\n"])


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(["title", "command", "checks", "a"]), values | st.lists(values, max_size=2)))
def test_written_yaml_reads_back_here_and_in_any_reader(fields):
    text = yaml_text.dump(fields)
    assert yaml_text.parse(text, "x").data == fields == (yaml.safe_load(text) or {})


@settings(max_examples=300)
@given(awkward, st.sampled_from(KEYS))
def test_any_text_is_read_or_refused_with_a_message(text, key):
    head = key + text
    for parse in (
        lambda: parse_config(f"format: 1\n{head}".encode()),
        lambda: parse_role("roles/a.md", f"---\nruntime: attached\n{head}\n---\n".encode()),
        lambda: Task.parse("tasks/a.md", text.encode()),
        lambda: keyboard.parse(f"Klawiatura{text}"),
    ):
        try:
            assert parse() is not None
        except BadFile as problem:
            assert problem.message.startswith(problem.path)
    with suppress(BadFile):
        assert frontmatter.split(text, "x").text() == text


TYPED = [
    "# żółć 😀",
    "",
    "tags: [a,  b]  # mine",
    "x-list:\n  - *.md\n  - b",
    "x-text: |\n  state: done\n",
    "Priority:   3",
    "role: @krytyk # who",
]


@given(
    st.permutations([*TYPED, "title: Fix: bug #12"]), endings, st.sampled_from(["", "\ufeff", "# Title\n\n"]), values
)
def test_a_changed_task_keeps_every_typed_line(typed, ending, above, reason):
    text = (above + "---\n" + "\n".join(typed) + "\n---\nDo it.  \n").replace("\n", ending)
    task = replace(Task.parse("tasks/a.md", text.encode()), rev=1, reason=tidy(reason))
    first = task.render(text.encode())
    assert all(line.replace("\n", ending) + ending in first for line in [*typed, "Do it.  "])
    assert first.startswith(above.replace("\n", ending) + "---") and first.count("\n") == first.count(ending)
    assert Task.parse(task.path, first.encode()) == replace(task, reason=tidy(task.reason))
    assert replace(task, state=State.DONE).render(first.encode()) == first.replace("state: open", "state: done")


@given(
    st.sampled_from(
        ["  a: 1\n  b: 2\n", '{"a": 1, "b": 2}\n', "a:\nb: 2", "a:\n- 1\n\n# c\nb: 2\n", "b: 2\na: >\n  x\n"]
    ),
    values,
)
def test_a_key_can_be_set_added_and_removed_in_any_layout(text, value):
    assert yaml_text.parse(yaml_text.update(text, "x", {"a": value, "c": "d"}), "x").data == {
        "a": value,
        "b": "2",
        "c": "d",
    }
    assert yaml_text.parse(yaml_text.update(text, "x", {"a": None}), "x").data == {"b": "2"}


@given(values.map(lambda text: tidy(text.lstrip("\ufeff"))), awkward.map(lambda text: tidy(f"a{text}a")))
def test_records_read_back_whatever_their_text(title, body):
    for record in (
        Task(id="a1", title=f"a{title}", body=body, path="tasks/a.md"),
        Turn(
            id="a1",
            role="a",
            task="b",
            state=Result.DONE,
            runtime=Runtime.CODEX,
            summary=title,
            body=body,
            path="Czat/a.md",
        ),
        Event(id="a1", key="k", title=title, body=body, path="events/a.md"),
        Message(id="a1", conversation="a", remark=title, body=body, path="Czat/rozmowy/a.md"),
    ):
        assert record.parse(record.path, record.render(None).encode()) == record


@given(awkward.filter(lambda text: "`" not in text), endings, st.sampled_from(["piszący", "a.b", "autor"]))
def test_moving_the_keyboard_keeps_the_prose(prose, ending, holder):
    text = f"{prose}{ending}**Klawiatura:** krytyk (od 1:08){ending}{prose}"
    moved = keyboard.with_holder(text, "", holder, "")
    assert moved == text.replace("krytyk", holder) and keyboard.parse(moved)[""].holder == holder


@given(st.integers(1, 3599))
def test_a_shown_duration_reads_back(seconds):
    assert times.parse_duration(times.show_duration(seconds)) == seconds
