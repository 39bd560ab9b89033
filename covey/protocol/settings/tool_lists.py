"""`tools:` and `disallowedTools:`, as Claude Code's subagent files have them."""

import re
from enum import StrEnum
from typing import Any, NamedTuple

from covey.protocol.formats.text import suggest


class AgentTool(StrEnum):
    """The tools of Claude Code that covey has a counterpart of, or that a runtime could bring along."""

    READ = "Read"
    GLOB = "Glob"
    GREP = "Grep"
    WRITE = "Write"
    EDIT = "Edit"
    BASH = "Bash"
    AGENT = "Agent"
    WEB_SEARCH = "WebSearch"
    WEB_FETCH = "WebFetch"


FILE_TOOLS = frozenset({AgentTool.READ, AgentTool.GLOB, AgentTool.GREP, AgentTool.WRITE, AgentTool.EDIT})
WRITING_TOOLS = frozenset({AgentTool.WRITE, AgentTool.EDIT})
WEB_TOOLS = frozenset({AgentTool.WEB_SEARCH, AgentTool.WEB_FETCH})
COUNTERPARTS = {
    **dict.fromkeys(("read_file", "read", "diff", "blame", "history"), AgentTool.READ),
    "list_files": AgentTool.GLOB,
    **dict.fromkeys(("search_files", "search", "manuals"), AgentTool.GREP),
    **dict.fromkeys(("write_file", "move_file", "delete_file"), AgentTool.WRITE),
    "edit_file": AgentTool.EDIT,
    **dict.fromkeys(("delegate", "separate", "queue"), AgentTool.AGENT),
}
"""For covey's own tools and verbs: the tool without which a role does not get them."""

_FORMER_NAMES = {"task": AgentTool.AGENT, "multiedit": AgentTool.EDIT, "ls": AgentTool.GLOB}
_BY_NAME = {tool.lower(): tool for tool in AgentTool} | _FORMER_NAMES
_HARMLESS = ("todowrite", "skill", "notebookedit", "notebookread", "askuserquestion", "sendmessage", "toolsearch")
_EVERYTHING = (["*"], ["all"], ["all", "tools"], ["inherit"])
_RULE = re.compile(r"(?P<name>[^\s,;()\[\]\"']+)(?: ?\((?P<only>(?:[^()]|\([^()]*\))*)\)?)?")
_MCP = "mcp__"


class ToolRule(NamedTuple):
    name: str
    only: str = ""
    """What stands in brackets after the name, as in `Bash(git diff:*)`."""

    @property
    def tool(self) -> AgentTool | None:
        return _BY_NAME.get(self.name.lower())

    @property
    def is_whole(self) -> bool:
        return self.only in ("", "*", "**")

    def covers(self, server: str) -> bool:
        return self.name in (f"{_MCP}*", f"{_MCP}{server}", f"{_MCP}{server}__*")

    def __str__(self) -> str:
        return f"{self.name}({self.only})" if self.only else self.name


def rules(value: Any) -> list[ToolRule]:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | None) for item in items):
        raise ValueError("expected the names of tools, with commas between")
    text = ", ".join(filter(None, items))
    return [ToolRule(found["name"], (found["only"] or "").strip()) for found in _RULE.finditer(text)]


class ToolLists(NamedTuple):
    """Its methods raise `ValueError` for a restriction that covey cannot honour."""

    allowed: list[ToolRule] | None
    """`None` allows all."""
    denied: list[ToolRule]

    @property
    def allows_all(self) -> bool:
        return self.allowed is None or [rule.name.lower() for rule in self.allowed] in _EVERYTHING

    def available(self) -> frozenset[AgentTool]:
        allowed = [] if self.allows_all else self.allowed or []
        known = (rule.tool or rule.name.startswith(_MCP) or rule.name.lower() in _HARMLESS for rule in allowed)
        if allowed and not any(known):
            raise ValueError(f"`{allowed[0].name[:40]}` and the others are no tools of Claude Code's, such as Read")
        for rule in self.denied:
            if not rule.tool and suggest(rule.name, AgentTool, 0.8):
                raise ValueError(f"`{rule.name[:40]}` is no tool, so it would deny nothing")
        tools = set(AgentTool) if self.allows_all else {rule.tool for rule in allowed if rule.tool}
        tools -= {rule.tool for rule in self.denied if rule.is_whole}
        if any(rule.name == "*" for rule in self.denied):
            tools.clear()
        # In a subagent's `tools`, Claude Code passes over the brackets after Agent.
        whole = {AgentTool.AGENT, *(rule.tool for rule in allowed if rule.is_whole)}
        for rule in (*(rule for rule in allowed if rule.tool not in whole), *self.denied):
            if rule.tool in tools - WEB_TOOLS:
                raise ValueError(f"covey gives a tool whole or not at all, so it cannot hold a role to `{rule}`")
        return frozenset(
            tools - {rule.tool for rule in (*allowed, *self.denied) if rule.tool in WEB_TOOLS and rule.only}
        )

    def allows_server(self, server: str) -> bool:
        allowed = self.allowed or []
        if any(rule.covers(server) for rule in self.denied):
            return False
        is_whole = self.allows_all or any(rule.covers(server) for rule in allowed)
        for rule in self.denied if is_whole else allowed:
            if rule.name.startswith(f"{_MCP}{server}__"):
                raise ValueError(f"covey gives an MCP server whole or not at all, so it cannot single out `{rule}`")
        return is_whole

    def lacking(self, servers: list[str]) -> list[str]:
        """What is allowed by name, and what covey has nothing for."""
        allowed = [] if self.allows_all else self.allowed or []
        unknown = (rule for rule in allowed if rule.tool is None or rule.tool in WEB_TOOLS)
        return [rule.name for rule in unknown if not any(map(rule.covers, servers))]
