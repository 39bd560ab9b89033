import os
import pty
import shlex
import subprocess
from importlib.metadata import version

import pytest
import typer

from covey.cli.helptext import describe, page, subcommands
from covey.cli.main import app
from tests.support.team import COVEY


def commands(command, path="covey"):
    yield path, command
    for name, one in subcommands(command).items():
        yield from commands(one, f"{path} {name}")


def test_help_fits_80_columns_and_its_examples_are_valid():
    known = dict(commands(typer.main.get_command(app)))
    examples = [example for path, command in known.items() for example in describe(command, path).examples]
    assert len(examples) > 25
    for path, command in known.items():
        assert max(map(len, page(command, path, 80).splitlines())) <= 80, path
    for example in examples:
        words = shlex.split(example.partition(" > ")[0].replace("-C ~/book ", ""))
        length = 3 if " ".join(words[:3]) in known else 2
        known[" ".join(words[:length])].make_context("covey", words[length:])


def test_help_is_grouped_and_the_version_is_printed(tmp_path):
    shown = subprocess.check_output([*COVEY, "-h"], cwd=tmp_path, text=True)
    assert "\nInside a turn:\n  inbox " in shown and shown.isascii()
    assert subprocess.check_output([*COVEY, "--version"], text=True) == f"covey {version('covey')}\n"


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("stauts", "`status`"),
        ("run", "`covey dispatch`"),
        ("task add", "TITLE. See `covey task add --help`"),
        ("task add Read it", "in quotes"),
        ("status --jsn", "--json"),
        ("-C gone log", "gone"),
    ],
)
def test_wrong_usage_exits_2_with_one_line(tmp_path, words, hint):
    done = subprocess.run([*COVEY, *words.split()], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith("covey: ") and hint in done.stderr


def test_bash_completes_commands_roles_and_task_ids(make_team, tmp_path):
    team = make_team({"krytyk": "true", "piszący": "true"})
    id = team.add()
    script = """eval "$(_COVEY_COMPLETE=source_bash covey)"
    tab() { COMP_WORDS=(covey "$@"); COMP_CWORD=$#; _covey_completion covey; echo "${COMPREPLY[*]}"; }
    tab ja ""; tab -C "$1" task add x --role pi; cd "$1"; tab doc; tab ja k; tab task show ""
    """
    done = subprocess.run(["bash", "-c", script, "-", team.root], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.splitlines(), done.stderr) == (["", "piszący", "doctor", "krytyk", id], "")


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_it_is_switched_off(tmp_path, env, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([*COVEY, "status"], cwd=tmp_path, stderr=theirs, env=os.environ | env)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"covey init" in shown and (b"\x1b[" in shown) is coloured


@pytest.mark.parametrize("word", ["schema", "--help"])
def test_a_closed_pipe_ends_the_command_quietly(word):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COVEY, word], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
