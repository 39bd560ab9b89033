"""Blocks that show a file, or a part of one."""

import json
from pathlib import PurePath

import yaml

from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import parse_role

_RUNTIME = "runtime: openai\nmodel: gpt-6.2-sol\n"
_TEAM = [parse_role("roles/lead.md", f"---\n{_RUNTIME}---\nLead.\n".encode())]


def _is_role(path):
    return path.parent.name == "roles" and path.suffix == ".md" and path.name != "README.md"


def _merge(old, new):
    """Of YAML nodes, so that every value stays as it was written."""
    if not isinstance(old, yaml.MappingNode) or not isinstance(new, yaml.MappingNode):
        return new
    pairs = {key.value: (key, value) for key, value in old.value}
    for key, value in new.value:
        pairs[key.value] = (key, _merge(pairs[key.value][1], value) if key.value in pairs else value)
    return yaml.MappingNode(old.tag, list(pairs.values()))


def _merged(old, new):
    return yaml.serialize(_merge(yaml.compose(old), yaml.compose(new)), allow_unicode=True, width=1000)


def appended(path, old, language, text):
    path = PurePath(path)
    if path.name == "covey.yaml":
        return _merged(old, text)
    if _is_role(path) and language == "yaml":
        _, front, body = old.split("---\n", 2)
        return f"---\n{_merged(front, text)}---\n{body}"
    return old + text


def validate(path, text):
    """Read the file as covey does, and refuse a key that it would pass over. Returns whether its kind is known."""
    path, misspelt = PurePath(path), []
    if path.name == "covey.yaml":
        parse_config(text.encode(), misspelt)
    elif _is_role(path):
        parse_role(f"roles/{path.name}", text.encode(), misspelt, _TEAM)
    elif path.suffix == ".json":
        json.loads(text)
    else:
        return False
    assert not misspelt
    return True


def validate_alone(path, text):
    """A part of a file, with the least that it needs around it."""
    path = PurePath(path)
    if path.name == "covey.yaml":
        text = _merged("format: 2\n", text)
    elif _is_role(path) and not text.startswith("---\n"):
        if "runtime" not in yaml.safe_load(text):
            text = _merged(_RUNTIME, text)
        text = f"---\n{text}---\nDo the task.\n"
    assert validate(path, text), f"Nothing here can read {path}."
