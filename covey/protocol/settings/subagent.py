"""The keys of a Claude Code subagent file, turned into a role's settings."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from covey.errors import BadFile
from covey.protocol.formats import yaml_text
from covey.protocol.formats.frontmatter import Document
from covey.protocol.formats.validation import FLAGS, Shape
from covey.protocol.formats.yaml_text import ParsedYaml, key_name
from covey.protocol.settings import model_aliases, tool_lists
from covey.protocol.settings.model_aliases import Settings
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.settings.tool_lists import FILE_TOOLS, WEB_TOOLS, WRITING_TOOLS, AgentTool, ToolLists

_WITHOUT_EFFECT = ("color", "memory", "background", "isolation", "initialprompt")
_THEIR_KEYS = ("tools", "allowed_tools", "disallowed_tools", "permission_mode", "mcp_servers", "readonly")
_GUARDS = {
    "hooks": "covey runs no hooks, and these may guard something",
    "permission": "covey cannot follow these rules",
    "permissions": "covey cannot follow these rules",
}
_ASKING_MODES = ("default", "manual")
_MODES = (*_ASKING_MODES, "acceptedits", "auto", "dontask", "bypasspermissions", "plan")
_RUNTIMES_WITH_CHOSEN_TOOLS = ("anthropic", "openai", "claude-code")
_RUNTIMES_WITHOUT_MODEL = ("command", "attached")
_VARIABLE = r"\$\{?(\w+)\}?"


def mended(document: Document, path: str, own_keys: Iterable[str]) -> Document:
    """Many such files have a description of several lines that are not indented, which is no YAML. It is quoted."""
    try:
        document.parse(path)
    except BadFile:
        keys = "|".join([*own_keys, *_THEIR_KEYS, *_WITHOUT_EFFECT, *_GUARDS]).replace("_", "[-_]?")
        # Its examples have lines that start with "Context:", which is not the key `context`.
        found = re.search(rf"(?ms)^description: *(\S.*?)\r?\n(?=(?!Context)(?i:{keys}) *:|\Z)", document.head)
        if found and re.search(r"(?m)^name:", document.head) and "<example>" in found[1]:
            quoted = yaml_text.spell(" ".join(found[1].split())) + "\n" * found[1].count("\n")  # keeps line numbers
            return document._replace(head=document.head[: found.start(1)] + quoted + document.head[found.end(1) :])
    return document


class SubagentTraits(Shape, frozen=True, kw_only=True):
    """What follows from those keys, and has no setting of covey's."""

    inherits: bool = False
    """It takes its runtime or its model from the team."""
    has_own_runtime: bool = True
    withheld: tuple[AgentTool, ...] = ()
    lacking: tuple[str, ...] = ()
    """The tools and servers that its file names, and that it does not get."""
    unset: tuple[str, ...] = ()
    """`writes` or `shell`, if a listed tool needs it and the file, having its own runtime, does not get it unasked."""
    stops_at_max_turns: bool = False
    """Its task is not continued in another run."""


class SubagentKeys:
    """Takes Claude Code's keys out of a front matter, and puts covey's in their place."""

    def __init__(self, parsed: ParsedYaml, path: str) -> None:
        self._parsed = parsed
        self._path = path
        self._data = dict(parsed.data)
        self._lines = dict(parsed.lines)
        self._typed = {key_name(key).replace("_", ""): key for key in parsed.data}
        self.given: dict[str, Any] = {}
        """Settings that come from another role, and so are read already."""

    def _get(self, name: str) -> Any:
        return self._data.get(self._typed.get(name, name))

    def _take(self, name: str) -> Any:
        return self._data.pop(self._typed.get(name, name), None)

    def _set(self, name: str, value: Any) -> None:
        self._data[self._typed.get(name, name)] = value

    def _flag(self, name: str) -> bool:
        """A value that is no flag, such as a list of hosts for `network`, counts as on."""
        value = self._get(name)
        return bool(value) and FLAGS.get(key_name(str(value)), True)

    @contextmanager
    def _about(self, *names: str, hint: str = "Change or remove that line.") -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            key = next((self._typed[name] for name in names if name in self._typed), names[0])
            raise BadFile(self._path, self._parsed.lines.get((key,), 1), f"{key}: {error}.", hint) from None

    @property
    def _is_subagent(self) -> bool:
        """A role of covey's that has lost its `runtime:` line is none."""
        has_own_server = any(self._get(name) for name in ("runtime", "command", "baseurl", "apikeyenv"))
        has_their_keys = self._typed.keys() & {"name", "tools", "disallowedtools", "color"}
        return bool(has_their_keys or self._get("model") == "inherit") and not has_own_server

    def translated(self, team: Sequence[Settings]) -> tuple[ParsedYaml, SubagentTraits]:
        is_subagent = self._is_subagent
        if "name" in self._typed:
            for name in _WITHOUT_EFFECT:
                self._take(name)
        for name, why in _GUARDS.items():
            with self._about(name, hint="Remove it. `writes`, `tools` and the checks limit a role."):
                if self._take(name):
                    raise ValueError(why)
        steps_key = self._typed.get("maxturns", "max_turns")
        stops = key_name(steps_key) == "maxturns"
        if stops:
            self._data["max_turns"] = self._data.pop(steps_key)
            self._lines["max_turns",] = self._lines.get((steps_key,), 1)
        with self._about("model", hint="Write `model: inherit`, or add a `runtime:` line."):
            inherits = self._choose_model(team, is_subagent=is_subagent)
        with self._about("mcpservers", hint="Describe the server under `mcp:` instead."):
            missing_servers = self._add_servers()
        with self._about("tools", "allowedtools", "disallowedtools", "permissionmode", "readonly"):
            lists = self._tool_lists()
            implied = self._implied(lists)
            if is_subagent:  # in a file with its own runtime, which an older covey ran too, `tools` only takes away
                self._data |= implied
            withheld = self._apply(lists)
        with self._about("permissionmode"):
            self._apply_mode()
        return ParsedYaml(self._data, self._lines, self._parsed.spans), SubagentTraits(
            inherits=inherits,
            has_own_runtime=not is_subagent,
            withheld=tuple(sorted(withheld)),
            lacking=(*lists.lacking(list(self._servers)), *missing_servers),
            unset=() if is_subagent or lists.allowed is None else tuple(implied),
            stops_at_max_turns=stops,
        )

    @property
    def _runtime(self) -> str:
        return str(self.given.get("runtime") or key_name(str(self._get("runtime"))).replace("_", "-"))

    @property
    def _is_model(self) -> bool:
        return self._runtime in RUNTIMES and self._runtime not in _RUNTIMES_WITHOUT_MODEL

    @property
    def _servers(self) -> dict[str, Any]:
        servers = self._get("mcp")
        return servers if isinstance(servers, dict) else {}

    def _choose_model(self, team: Sequence[Settings], *, is_subagent: bool) -> bool:
        """Returns whether the team has a say in it."""
        model = self._get("model") or ""
        if not isinstance(model, str):
            raise ValueError("expected one name")
        if is_subagent:
            own = {key_name(key) for key, value in self._data.items() if value} - {"model"}
            self.given = {key: value for key, value in model_aliases.from_team(model, team).items() if key not in own}
            return True
        if not self._is_model:
            return False
        has_name = "name" in self._typed
        # A gateway may have a model of its own under such a name.
        is_alias = model_aliases.full_name(model) and (has_name or not self._get("baseurl"))
        inherits = model.lower() == "inherit" or (has_name and model.lower() in ("", "default"))
        if is_alias or inherits:
            self._set("model", model_aliases.for_runtime(self._runtime, model, team) or None)
        return inherits

    def _add_servers(self) -> list[str]:
        """Returns those that are only named, since Claude Code's own settings describe them."""
        listed = self._take("mcpservers") or []
        named = []
        for item in listed if isinstance(listed, list) else [listed]:
            if isinstance(item, dict):
                self._set("mcp", {name: _server(name, each) for name, each in item.items()} | self._servers)
            elif isinstance(item, str):
                named += re.findall(r"[^\s,]+", item)
        return [name for name in named if name not in self._servers]

    def _tool_lists(self) -> ToolLists:
        given = [value for value in (self._take("tools"), self._take("allowedtools")) if value is not None]
        allowed = tool_lists.rules(given[0]) if given else None
        denied = tool_lists.rules(self._take("disallowedtools"))
        if self._flag("readonly") or str(self._get("permissionmode")).lower() == "plan":
            denied += tool_lists.rules(list(WRITING_TOOLS))
        self._take("readonly")
        return ToolLists(allowed, denied)

    def _implied(self, lists: ToolLists) -> dict[str, Any]:
        """The settings that its tools need, and that the file does not have."""
        tools = lists.available()
        implied: dict[str, Any] = {}
        if "writes" not in self._typed and tools & WRITING_TOOLS:
            implied["writes"] = ["**"]
        if "shell" not in self._typed and AgentTool.BASH in tools:
            implied["shell"] = "true"
        return implied if self._is_model else {}

    def _apply(self, lists: ToolLists) -> frozenset[AgentTool]:
        """Leave only the allowed servers in `mcp`, and return what is withheld."""
        tools = lists.available()
        withheld = frozenset(AgentTool) - tools
        if self._get("writes") and not tools & {*WRITING_TOOLS, AgentTool.BASH}:
            raise ValueError("the role has no tool that writes, and yet it has `writes`")
        if self._flag("shell") and AgentTool.BASH in withheld:
            raise ValueError("the role has no Bash, and yet it has `shell: true`")
        if self._servers:
            self._set("mcp", {name: each for name, each in self._servers.items() if lists.allows_server(name)})
        fallback = self._get("fallback")
        others = [str(fallback.get("runtime"))] if isinstance(fallback, dict) else []
        for runtime in (self._runtime, *others):
            kept = _cannot_withhold(runtime, withheld, has_network=self._flag("network"))
            if kept:
                raise ValueError(f"covey cannot keep {', '.join(sorted(kept))} from a role that runs on `{runtime}`")
        return withheld

    def _apply_mode(self) -> None:
        mode = self._take("permissionmode") or "auto"
        if str(mode).lower() not in _MODES:
            raise ValueError(f"`{str(mode)[:40]}` is no mode of Claude Code's")
        if mode.lower() in _ASKING_MODES and self._get("writes") and "approval" not in self._typed:
            self._set("approval", "true")


def _cannot_withhold(runtime: str, withheld: frozenset[AgentTool], *, has_network: bool) -> set[AgentTool]:
    if runtime in _RUNTIMES_WITH_CHOSEN_TOOLS or runtime not in RUNTIMES:
        return set()
    if runtime in _RUNTIMES_WITHOUT_MODEL:
        return set(withheld)
    kept = set(withheld & WEB_TOOLS) if has_network else set()
    if AgentTool.BASH not in withheld:  # a shell reads and writes anyway
        return kept
    if RUNTIMES[runtime].always_has_shell:
        return kept | {AgentTool.BASH}
    by_writes = WRITING_TOOLS if withheld >= WRITING_TOOLS else frozenset()
    return kept | (withheld & FILE_TOOLS - by_writes)


def _server(name: str, described: Any) -> dict[str, Any]:
    """From an entry as in `.mcp.json`. Values of variables stay out of a committed file."""
    if not isinstance(described, dict) or described.get("type") in ("sse", "ws"):
        raise ValueError(f"`{name}` is neither a command nor an HTTP server")
    variables, headers, arguments = (
        described.get("env") or {},
        described.get("headers") or {},
        described.get("args") or [],
    )
    if not (isinstance(variables, dict) and isinstance(headers, dict) and isinstance(arguments, list)):
        raise ValueError(f"`env` and `headers` of `{name}` must be `key: value` lines, and `args` a list")
    for variable, value in variables.items():
        if value not in (f"${{{variable}}}", f"${variable}"):
            raise ValueError(f"`{name}` sets {variable}, and covey only passes on variables of its own environment")
    token = re.fullmatch(f"Bearer {_VARIABLE}", str(headers.get("Authorization")))
    if len(headers) > (1 if token else 0):
        raise ValueError(f"`{name}` has headers, and covey sends only a bearer token from a variable")
    if described.get("url"):
        return {"url": described["url"], "token_env": token[1] if token else None}
    if not described.get("command"):
        raise ValueError(f"`{name}` has neither a command nor a url")
    return {"command": shlex.join(map(str, [described["command"], *arguments])), "env": list(variables)}
