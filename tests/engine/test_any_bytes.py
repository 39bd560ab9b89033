"""No bytes in a protocol file make a transaction or a read command raise."""

import os
import random
import re
import shutil
import sys
from pathlib import Path

import pytest

from covey.errors import BadFile, CoveyError
from covey.operations import author, board, doctor, log, report, status, tasks
from covey.protocol.layout import CONFIG
from covey.protocol.turns import keyboard
from tests.support.systems import NOT_UTF8
from tests.support.team import git

SAMPLE = Path(__file__).parents[1] / "formats" / "1"
BEAT = "- every: 30m title: Look task: Look around role: worker only-between: 09:00-17:00\n"
SCRAPS = [
    *(b"\0", b"\xff\xfe", b"\xb3", b"\r", b"\n", b"\t", b"```\n", b"<!--", b"\n---\n", b"<<<<<<< HEAD\n", b"[", b"{"),
    *(text.encode() for text in ("\ufeff", "\u2028", "\n- @worker \u200b\n", "\n- ", "\nKlawiatura (x): worker\n")),
]
VALUES = [
    *("", "-1", "0", "999999999999999m", "nan", "1e999", "[]", "[a, a]", "{a: b}", "x" * 300, "../..", "~", "autor"),
    *("0001-01-01T00:00:00+14:00", "0001-01-01", "9999-12-31T23:59:59Z", "9999-12-31T23:59:59-14:00", '"\\0"', '" "'),
    *("open", "in_progress", "blocked", "done", "running", "waiting", "new", "approval", "task:c6zvatav", "c6zvatav"),
]
KEYS = [
    *("id", "seq", "created", "state", "role", "after", "parent", "wait", "until", "turn"),
    *("task", "chain", "step", "round", "key", "to", "lane", "ended", "title"),
]


def spoiled(rng, data):
    """The file with one slip: a scrap put in, a piece cut out, noise, or a setting with an odd value."""
    at, value = rng.randrange(len(data) + 1), rng.choice(VALUES).encode()
    fields = list(re.finditer(rb"(?m)^\w+: (.*)", data))
    way = rng.choice(["scrap", "scrap", "cut", "noise", "value", "value", "value", "key", "key"])
    if way == "value" and fields:
        field = rng.choice(fields)
        return data[: field.start(1)] + value + data[field.end(1) :]
    if way == "key" and fields:
        key = rng.choice(KEYS).encode()
        rest = re.sub(rb"(?m)^%s: .*\n" % key, b"", data[fields[0].start() :])
        return data[: fields[0].start()] + key + b": " + value + b"\n" + rest
    if way == "cut":
        return data[:at] + data[at + rng.randrange(200) :]
    return rng.randbytes(rng.randrange(80)) if way == "noise" else data[:at] + rng.choice(SCRAPS) + data[at:]


def read_everything(team):
    status.status(team.ws)
    for row in tasks.listed(team.ws, "all"):
        tasks.show(team.ws, row.id)
    tasks.search(team.ws, "case")
    author.fates(team.ws)
    board.board(team.ws)
    log.turns(team.ws)
    report.report(team.ws)


def spoil_and_go_on(make_team, seed):
    rng = random.Random(seed)
    team = make_team({})
    shutil.copytree(SAMPLE, team.root, dirs_exist_ok=True)
    team.write("HEARTBEAT.md", BEAT)
    team.write("roles/sound.md", "---\nruntime: command\ncommand: 'true'\nlane: sound\n---\n")
    team.commit("A workspace in use")
    files = [path for path in git(team.root, "ls-files").splitlines() if not path.startswith(("out/", ".git"))]
    files = [path for path in files if path not in (CONFIG, "roles/sound.md")]
    for path in rng.sample(files, 12):
        team.write(path, spoiled(rng, (team.root / path).read_bytes()))
    team.write(os.fsdecode(b"tasks/" + rng.choice([NOT_UTF8, b"a\nb", b"*", b"-x", b" "]) + b".md"), "# Odd name\n")
    if seed % 2:
        team.commit("By git")
    read_everything(team)
    doctor.examine(team.root)
    id = tasks.add(team.ws, "Still taken", role="sound").id
    author.say(team.ws, "@sound still heard")
    author.pause(team.ws)
    author.resume(team.ws)
    try:
        team.dispatch(roles=frozenset({"sound"}))
    except CoveyError as error:
        assert "STAN.md:" in str(error)
    read_everything(team)
    if team.task(id).state != "done":  # only a keyboard that cannot be read may stop a lane
        assert any("STAN.md:" in need.text for need in status.status(team.ws).needs)


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.heavy) for n in range(2, 32))])
def test_spoiled_files_stop_only_themselves(make_team, seed):
    spoil_and_go_on(make_team, seed)


def test_spoiled_settings_are_an_error_with_their_line_and_never_a_crash(make_team):
    rng, team = random.Random(1), make_team({"a": "true"}, "parallel: 2\ngrace: 5m\ntimezone: UTC\n")
    sound = team.read(CONFIG).encode()
    for _ in range(10):
        team.write(CONFIG, spoiled(rng, sound).replace(b"branch:", b"x-branch:"))
        team.git("commit", "-qam", "Settings", "--allow-empty")
        doctor.examine(team.root)
        try:
            author.pause(team.ws)
        except BadFile as problem:
            assert re.match(r"covey\.yaml:\d+: ", problem.message)


@pytest.mark.parametrize("head", ["? note", "?", "state: &s open\nx-was: *s", "{role: a}", "<<: {priority: 2}"])
def test_a_task_that_can_be_read_can_be_run(make_team, head):
    team = make_team({"a": "true"}, files={"tasks/odd.md": f"---\n{head}\n---\n# Odd\n"})
    team.dispatch()
    assert [(turn.title, turn.state) for turn in team.turns()] == [("Odd", "done")]


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system refuses such names")
@pytest.mark.parametrize("by_git", [False, True], ids=["saved", "committed"])
def test_a_file_whose_name_is_not_utf8_is_flagged(make_team, by_git):
    team = make_team({"a": "true"})
    team.write(os.fsdecode(b"tasks/za\xbf.md"), "# Odd\n")
    if by_git:
        team.git("add", "-A")
        team.git("commit", "-qm", "By git")
    team.add()
    team.dispatch()
    assert len(team.turns()) == 1
    assert any("the file's name is not UTF-8. Rename it." in line for line in team.said)


@pytest.mark.parametrize("below", ["<!-- covey: old --> Buy ink.\n", "<!-- covey: old\nBuy ink. -->\n"])
def test_moving_the_keyboard_keeps_what_was_typed_at_its_mark(below):
    moved = keyboard.with_holder(f"Klawiatura: a\n{below}", "", "b", "<!-- covey: new -->")
    assert moved.endswith(below) and keyboard.parse(moved)[""].holder == "b"
