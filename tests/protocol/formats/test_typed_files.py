"""Files as people save and type them mean the same as clean ones, or are refused with the cause."""

import unicodedata

import pytest
from msgspec.structs import replace

from covey.errors import BadFile
from covey.protocol.formats.text import decode
from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import parse_role
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import Task
from covey.protocol.team.memory import Memory
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import Turn


def config(text):
    return parse_config(f"format: 1\n{text}\n".encode())


def role(text):
    return parse_role("roles/a.md", f"---\nruntime: attached\n{text}\n---\nWork.\n".encode())


def task(text):
    return Task.parse("tasks/a.md", text.encode())


def holders(data):
    return {lane: unicodedata.normalize("NFC", line.holder) for lane, line in keyboard.parse(decode(data, "S")).items()}


KINDS = {
    "config": (parse_config, "format: 1\nlead: piszący\nbudgets:\n  day:\n    usd: 3\n"),
    "role": (
        lambda data: parse_role("roles/a.md", data),
        "---\nruntime: attached\nwrites: [żółć/**]\n---\nPisz ją.\nJuż.\n",
    ),
    "state": (holders, "# Stan\n\nKlawiatura: piszący\nKlawiatura (en): autor\n"),
    "task": (lambda data: Task.parse("tasks/a.md", data), "---\ntitle: Żółta łódź\nrole: piszący\n---\nZrób to.\n"),
    "turn": (
        lambda data: Turn.parse("Czat/a.md", data),
        "---\nid: a1\nrole: piszący\ntask: b2\nstate: done\nruntime: command\n---\nJuż to.",
    ),
    "event": (lambda data: Event.parse("events/a.md", data), "---\nid: a1\nkey: a:1\ntitle: Łódź tonie\n---\nJuż."),
    "memory": (lambda data: Memory.parse("memory/a/b.md", data), "Ta łódź jest żółta.\nI mała.\n"),
}
SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "nfd": lambda text: unicodedata.normalize("NFD", text),
    "non-breaking spaces": lambda text: text.replace(" ", "\xa0"),
    "blank lines above": lambda text: "\n \n" + text,
    "all at once": lambda text: "\ufeff\r\n" + unicodedata.normalize("NFD", text.rstrip()).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("kind", KINDS)
def test_the_way_a_file_is_saved_does_not_matter(kind, way):
    parse, text = KINDS[kind]
    assert parse(SAVED[way](text).encode()) == parse(text.encode()) is not None


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "turn"])
@pytest.mark.parametrize(
    ("encoding", "cause"), [("utf-16", "UTF-16"), ("utf-16-le", "UTF-16"), ("cp1250", "not UTF-8")]
)
def test_another_encoding_is_named(kind, encoding, cause):
    parse, text = KINDS[kind]
    with pytest.raises(BadFile, match=cause):
        parse(text.encode(encoding))


@pytest.mark.parametrize("kind", ["config", "role", "state", "task", "event"])
def test_bare_carriage_returns_are_named(kind):
    parse, text = KINDS[kind]
    with pytest.raises(BadFile, match="bare CR"):
        parse(text.replace("\n", "\r").encode())


@pytest.mark.parametrize(
    "title",
    [
        "Fix: the thing",
        "Fix bug #12",
        "Fix bug # 12",
        "#12 crashes",
        "[WIP] chapter 3",
        '"Hamlet" again',
        "Read this:",
        "*Really* read it",
        "&more",
        "!important",
        "@krytyk `x` 50%",
        "- a dash",
        "no",
        "1.10",
        "9:00",
        "Don't stop, it's C#",
    ],
)
def test_a_title_runs_to_the_end_of_its_line(title):
    assert task(f"---\ntitle: {title}\nrole: a\n---\n").title == title
    text = f"---\ntitle: {title}  # a comment\n---\n"
    assert (found := task(text)).title == title
    assert replace(found, title="New").render(text.encode()).startswith("---\ntitle: New  # a comment\n")


@pytest.mark.parametrize(
    "line",
    [
        "[ -f x ] && echo yes",
        "[ -f x ]",
        "[[ -f x ]]",
        "ls *.md",
        "! grep -q TODO a.md",
        'echo "a # b: c"',
        '"$HOME/bin/x" --now',
        "{ a; b; } > out",
        "> out.txt",
        "covey done 'Issue #3: closed'",
        "true",
    ],
)
def test_a_shell_line_is_taken_as_typed(line):
    assert role(f"command: {line}").command == line
    found = config(f"checks:\n  - {line}\n\n  - {line} # why\nprobes:\n  mail: {line}\nlead: a")
    assert (found.checks, found.probes, found.lead) == ((line, line), {"mail": line}, "a")


@pytest.mark.parametrize(
    ("parse", "typed", "clean"),
    [
        (role, "writes: [*.md, !draft.md, **/x]", "writes: ['*.md', '!draft.md', '**/x']"),
        (role, "writes:\n  - *.md\n  - !a.md", "writes: ['*.md', '!a.md']"),
        (role, "writes: raporty/**", "writes: [raporty/**]"),
        (role, "Writes: [“a/**”]\nMax-Turns: '5'\nTIMEOUT: 30 min", "writes: [a/**]\nmax_turns: 5\ntimeout: 1800s"),
        (role, "approval: Yes\nsend: Direct", "approval: true\nsend: direct"),
        (role, "env: A, $B", "env: [A, B]"),
        (role, "command: |\n  a: b # c\n  ! d", 'command: "a: b # c\\n! d\\n"'),
        (role, "command: 'a ''b''\n  c' # why", "command: a 'b' c"),
        (config, "lead: @krytyk", "lead: krytyk"),
        (config, "lead: „krytyk”", "lead: krytyk"),
        (config, "budgets:\n\tday:\n\t\tusd:\t$2,50", "budgets: {day: 2.5}"),
        (config, "secrets: A_KEY, B_KEY", "secrets: [A_KEY, B_KEY]"),
        (config, "x-cap: &cap {usd: 2}\nbudgets: {run: *cap, day: {<<: *cap}}", "budgets: {run: 2, day: 2}"),
        (config, "checks: [a, b]\nprobes: {x: y}", "checks:\n- a\n- b\nprobes:\n  x: y"),
    ],
)
def test_a_loosely_typed_setting_means_the_same(parse, typed, clean):
    assert parse(typed) == parse(clean) != parse("")


def test_a_hand_written_task_is_read_loosely():
    found = task("# Notes\n\n---\nRole: @krytyk\nState: In Progress\nafter: A1, b2\ntags: [x]\n---\nRead.")
    assert (found.title, found.role, found.state, found.after) == ("Notes", "krytyk", "in_progress", ("a1", "b2"))


@pytest.mark.parametrize("text", ["Fix: bug #12", "\n- [ ] Fix: bug #12\n\nSoon.", "Fix: bug #12\n---\nrole: a\n---\n"])
def test_the_first_line_is_the_title_of_a_task_without_one(text):
    assert task(text).title == "Fix: bug #12"


@pytest.mark.parametrize(
    ("parse", "text", "message"),
    [
        (config, "budget: {day: 1}", r"covey.yaml:2: budget: unknown setting\. Did you mean `budgets`"),
        (config, "budgets:\n  daily: 1", ":3: budgets.daily: unknown setting. Did you mean `day`"),
        (config, "budgets:\nday: 1", ":3: day: unknown setting. Check its indentation"),
        (config, "max_daily_cost: 1", "unknown setting"),
        (config, "remot: origin", "`remote`"),
        (config, "approval: true", "belongs in this file"),
        (config, "budgets:\n  run: 1\n\tday: 2", ":4: this line is indented with a tab"),
        (config, "lead: a\nLead: b", "given twice"),
        (config, "lead: a\nbranch: \x0c", ":3: the line holds an invisible"),
        (config, "<<<<<<< HEAD\nlead: a", "conflict markers"),
        (role, "aproval: true", "`approval`"),
        (role, "sandbx: true", "`sandbox`"),
        (role, "budgets: {run: 1}", "`budget`"),
        (role, "timeout: 30", "with a unit"),
        (role, "writes: [a\nmodel: x", "a.md:3: broken YAML"),
        (role, "api_key_env: sk-123", "not its value"),
        (role, "command: [ls, -l]", "expected one value"),
        (role, "instructions: Be brief", "below the front matter"),
        (task, "---\ntitle: a\naproval: yes\n---\n", "`approval`"),
        (task, "title: a\nrole: b\n\nRead.", ":1: a setting outside the front matter"),
        (task, "# A\ntext\n\n---\r\napproval: true\r\n---\n", ":5: a setting outside the front matter"),
        (parse_config, b"```yaml\nformat: 1\n```\n", "code fence"),
        (task, "---\ntitle: a\n", "never ends"),
        (task, "\n", "no title"),
        (keyboard.parse, "Klawiatura: a\n\n**klawiatura:** b", ":3: a second"),
        (keyboard.parse, "<<<<<<< HEAD\nKlawiatura: a\n", "conflict markers"),
        (keyboard.parse, "# Stan\nKlawiatura = autor\n", ":2: this is not quite"),
        (keyboard.parse, "| Klawiatura | autor |\n", "not quite"),
    ],
)
def test_what_would_be_lost_or_misread_is_refused(parse, text, message):
    with pytest.raises(BadFile, match=message):
        parse(text)


def test_a_harmless_unknown_key_is_passed_over_and_listed():
    misspelt = []
    parse_role("roles/a.md", b"---\nruntime: attached\ncolor: red\nx-note: b\ndescripton: c\n---\n", misspelt)
    assert [problem.message.split(": ")[1] for problem in misspelt] == ["color", "descripton"]
    assert misspelt[1].hint == "Did you mean `description`?"


@pytest.mark.parametrize(
    "line",
    ["**Klawiatura:** Krytyk", "- klawiatura: krytyk (od 01:08)", "Klawiatura: `krytyk`", "• KLAWIATURA :\t„krytyk”."],
)
def test_a_decorated_keyboard_line_is_read_and_stays_decorated(line):
    assert keyboard.parse(line)[""].holder.lower() == "krytyk"
    assert keyboard.with_holder(line, "", "autor", "") == line.replace("Krytyk", "autor").replace("krytyk", "autor")


BOMB = "x-0: &a0 [x, x]\n" + "".join(f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "limited to"),
        ("x-a: " + "[" * 100_000, "limited to"),
        ("#" * 9_000_000, "larger than 8 MiB"),
        ("".join(f"q{n}: 1\n" for n in range(300)), "more than 200 unknown"),
    ],
    ids=["aliases", "nesting", "size", "keys"],
)
def test_a_file_past_a_limit_is_refused(text, message):
    with pytest.raises(BadFile, match=message):
        config(text)
