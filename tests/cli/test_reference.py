"""The reference pages say what the code does."""

import json
import re
import runpy
from pathlib import Path
from typing import get_args

import pytest
import yaml
from jsonschema import Draft7Validator

from covey.errors import BadFile
from covey.protocol.formats.validation import Shape, field_types
from covey.protocol.settings.config import Config, parse_config
from covey.protocol.settings.role import Role, parse_role
from covey.protocol.settings.schema import schema_text
from covey.protocol.settings.subagent import SubagentTraits
from covey.protocol.tasks.task import Task

ROOT = Path(__file__).parents[2]
SETTINGS = (ROOT / "docs/settings.md").read_text("utf-8")


def test_the_generated_pages_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text("utf-8") == text, "Run `python docs/generate.py`."


def test_a_repeatable_argument_is_shown_with_one_ellipsis():
    commands = (ROOT / "docs/commands.md").read_text("utf-8")
    assert "`covey role set [OPTIONS] NAME [KEY=VALUE...]`" in commands and "...." not in commands


def keys(hint):
    if isinstance(hint, type) and issubclass(hint, Shape):
        return {key for name, inner in field_types(hint).items() for key in (name, *keys(inner))}
    return {key for argument in get_args(hint) for key in keys(argument)}


@pytest.mark.parametrize(
    ("heading", "kind", "unwritten"),
    [
        ("covey.yaml", Config, ()),
        ("A role", Role, ("name", "instructions", "subagent", *keys(SubagentTraits))),
        ("A task", Task, ("path", "body", "log", "is_brought")),
    ],
)
def test_the_settings_page_has_every_key(heading, kind, unwritten):
    section = SETTINGS.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    assert keys(kind) - set(re.findall(r"`(\w+)`", section)) - set(unwritten) == set()


def test_the_settings_pages_examples_can_be_read():
    config, role = re.findall(r"(?s)```(?:yaml|markdown)\n(.*?)```", SETTINGS)
    misspelt = []
    assert parse_config(config.encode(), misspelt).lead == parse_role("roles/krytyk.md", role.encode(), misspelt).name
    assert not misspelt


SHORT = """
format: 1
lead:
x-mine: 1
parallel: "2"
grace: 2 min
checks: make test
secrets: A, B
budgets: {run: $2.50, day: {usd: 9, tokens: 2m}}
chains: {a: "x, y", b: [x, {role: y, expect: a.md}], c: {steps: x, rounds: 2, budget: 3}}
triage: claude-haiku-4-5
board: [Todo, {name: Doing, state: In Progress}]
people: {anna: , jan: {author: tak}}
sources: {github: {poll: off, repositories: a/b, kind: GitHub}}
"""


@pytest.mark.parametrize(
    "text",
    [SHORT, *(path.read_text() for path in sorted(ROOT.glob("covey/*/*/covey.yaml")))],
    ids=lambda text: str(len(text)),
)
def test_the_schema_accepts_what_the_reader_accepts(text):
    Draft7Validator.check_schema(schema := json.loads(schema_text()))
    parse_config(text.encode())
    Draft7Validator(schema).validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    "line",
    ["budget: 5", "budgets: {daily: 5}", "grace: 30", "parallel: 0", "voice: {tone: rude}", "triage: {api: chat}"],
)
def test_the_schema_refuses_what_the_reader_refuses(line):
    with pytest.raises(BadFile):
        parse_config((text := f"format: 1\n{line}").encode())
    assert not Draft7Validator(json.loads(schema_text())).is_valid(yaml.safe_load(text))
