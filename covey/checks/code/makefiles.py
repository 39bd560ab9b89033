"""The lines of a makefile that bear on some targets. It is read as text: make would execute parts of it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

NAMES = ("GNUmakefile", "makefile", "Makefile")
_ALWAYS = ("SHELL", ".SHELLFLAGS", "MAKEFLAGS", "GNUMAKEFLAGS", "MAKE", "PATH", "VPATH", ".RECIPEPREFIX")
_ASSIGNMENT = re.compile(r"((?:(?:export|override|private)\s+)*)(?:define\s+([^\s=:+?!]+)|([^\s:=]+?)\s*[:+?!]*=)")
_RULE = re.compile(r"([^:=]+?)\s*&?::?(.*)")
_CONDITION = re.compile(r"\s*(ifn?eq|ifn?def|else|endif)\b")
_INCLUDE = re.compile(r"[-s]?include\s+(.*)")
_REFERENCE = re.compile(r"\$[({](?:call\s+)?([\w.-]+)|\$([A-Za-z])|ifn?def\s+(\S+)")


@dataclass
class MakeStatement:
    text: str
    """With the conditions that it stands under."""
    variable: str = ""
    is_exported: bool = False
    targets: list[str] = field(default_factory=list)
    prerequisites: str = ""
    recipe: list[str] = field(default_factory=list)


def parse(text: str) -> list[MakeStatement]:
    statements: list[MakeStatement] = []
    conditions: list[str] = []
    lines = iter(re.sub(r"\s*\\\n\s*", " ", text).split("\n"))
    for raw in lines:
        line = re.sub(r"(?<!\\)#.*", "", raw).strip()
        if not line:
            continue
        condition = _CONDITION.match(line)
        if raw.startswith("\t") and statements and statements[-1].targets:
            statements[-1].recipe.append(raw.strip())
            statements[-1].text += " ".join(["\n", *conditions, raw.strip()])
        elif condition:
            if condition[1].startswith("if"):
                conditions.append(line)
            elif conditions and condition[1] == "else":
                conditions[-1] += f" {line}"
            elif conditions:
                conditions.pop()
        else:
            statement = _statement(line, lines)
            statement.text = " ".join([*conditions, statement.text])
            statements.append(statement)
    return statements


def _statement(line: str, following: Iterable[str]) -> MakeStatement:
    assignment = _ASSIGNMENT.match(line)
    if assignment:
        if assignment[2]:
            for more in following:
                if more.strip() == "endef":
                    break
                line += f"\n{more}"
        return MakeStatement(line, variable=assignment[2] or assignment[3], is_exported="export" in assignment[1])
    rule = _RULE.match(line)
    if rule and not line.startswith(("$(eval", "$(foreach")):
        prerequisites, _, command = rule[2].partition(";")
        return MakeStatement(line, targets=rule[1].split(), prerequisites=prerequisites, recipe=[command])
    return MakeStatement(line)


def included(statements: Iterable[MakeStatement]) -> list[str]:
    return [path for each in statements for found in _INCLUDE.findall(each.text) for path in found.split()]


def expand(text: str, statements: Iterable[MakeStatement]) -> str:
    """With plain references replaced by every value that the variable is given."""
    values = {"MAKE": "make", "CURDIR": "."}
    for each in statements:
        if each.variable:
            value = re.split(rf"{re.escape(each.variable)}\s*(?:[:+?!]*=|\n)", each.text, maxsplit=1)[-1].strip()
            values[each.variable] = f"{values.get(each.variable, '')} {value}".strip()
    for _ in range(4):
        text = re.sub(r"\$[({]([\w.-]+)[)}]", lambda found: values.get(found[1], ""), text[:20_000])
    return text


def default_goal(statements: list[MakeStatement]) -> list[str]:
    targets = [target for each in statements for target in each.targets if target[0] != "." and "%" not in target]
    return expand("$(.DEFAULT_GOAL)", statements).split()[-1:] or targets[:1]


def used_by(goals: Iterable[str], statements: list[MakeStatement]) -> tuple[list[MakeStatement], set[str]]:
    """The statements that making `goals` depends on, in the file's order, and the targets that it makes."""
    targets = set(goals)
    variables = set(_ALWAYS)
    used: set[int] = set()
    named = [expand(" ".join(each.targets), statements).replace("%", "*").split() for each in statements]
    while more := [
        n for n, each in enumerate(statements) if n not in used and _bears(each, named[n], targets, variables)
    ]:
        used.update(more)
        for each in (statements[number] for number in more):
            variables.update("".join(found) for found in _REFERENCE.findall(each.text))
            if each.text.startswith("export "):
                variables.update(each.text.split()[1:])
            if not _is_special(each):
                targets.update(expand(each.prerequisites, statements).split())
    return [statements[number] for number in sorted(used)], targets


def _is_special(statement: MakeStatement) -> bool:
    return any(re.fullmatch(r"\.[A-Z_]+", target) for target in statement.targets)


def _bears(statement: MakeStatement, patterns: list[str], targets: set[str], variables: set[str]) -> bool:
    if statement.variable:
        return statement.is_exported or statement.variable in variables
    if statement.targets == [".PHONY"]:
        return False  # it lists other targets too; `phony` says what matters
    if _is_special(statement):
        listed = statement.prerequisites.split()
        return not listed or bool(targets.intersection(listed))
    if statement.targets:
        return any(fnmatchcase(target, pattern) for pattern in patterns for target in targets)
    return True


def phony(statements: list[MakeStatement]) -> set[str]:
    listed = " ".join(each.prerequisites for each in statements if each.targets == [".PHONY"])
    return set(expand(listed, statements).split())
