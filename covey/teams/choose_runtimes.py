"""Which runtime and model each role of a team gets."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from covey.errors import BadInput
from covey.protocol.formats.validation import choice
from covey.protocol.settings.agents import AGENTS, KnownAgent, agent_of
from covey.protocol.settings.role import Role, Runtime, RuntimeSettings, parse_role, role_name
from covey.protocol.settings.runtimes import RUNTIMES, VENDORS, Vendor
from covey.runtimes.acp.home import has_login
from covey.runtimes.api.endpoint import split_address
from covey.runtimes.drivers import lacks_login
from covey.teams.files import Files, with_settings

_SOLD_ONLY = re.compile(r"claude|sonnet|opus|haiku|fable|mythos|gpt-\d|\bo\d\b|codex|gemini|grok", re.IGNORECASE)
"""Models that nobody can run at home. A local server that offers one is a gateway to a bill."""


def _is_local(url: str, model: str) -> bool:
    try:
        host = urlsplit(url.strip()).hostname or ""
    except ValueError:
        return False
    try:
        nearby = ip_address(host).is_private
    except ValueError:
        nearby = host in ("localhost", "host.docker.internal") or host.endswith((".localhost", ".local"))
    return nearby and bool(model) and not _SOLD_ONLY.search(model)  # no model named means a paid default


def needs_zero_price(settings: RuntimeSettings) -> bool:
    """Whether a role, a fallback or triage runs on a local server and does not say yet that this is free."""
    if settings.api_key_env:  # a server that wants a key may well send a bill
        return False
    return settings.runtime.is_model and settings.price is None and _is_local(settings.base_url, settings.model)


@dataclass(frozen=True)
class Wish:
    """What the user asked for on the command line."""

    runtime: str = ""
    model: str = ""
    base_url: str = ""

    def __bool__(self) -> bool:
        return bool(self.runtime or self.model or self.base_url)


@dataclass(frozen=True)
class RuntimeChoice:
    runtimes: tuple[Runtime, ...]
    """A role gets the first that has its vendor, or else the first of all. If this is empty, no role is changed."""
    model: str = ""
    base_url: str = ""
    agent: KnownAgent | None = None
    """For the `acp` runtime."""
    api_key_env: str = ""

    def settings(self, role: Role) -> dict[str, Any]:
        """The lines to set in the role's file. `None` removes a line."""
        own_vendors = _runtimes_of(RUNTIMES[role.runtime].vendor)
        runtime = next((each for each in self.runtimes if each in own_vendors), self.runtimes[0])
        price = 0 if _is_local(self.base_url, self.model) else None
        own_agent = agent_of(role.command) if RUNTIMES[role.runtime].is_agent else None
        if (runtime, self.base_url, self.agent) == (role.runtime, role.base_url, own_agent):
            model = self.model or role.model
            keeps_price = role.price is not None and model == role.model
            key = {"api_key_env": self.api_key_env} if self.api_key_env and not role.api_key_env else {}
            return {"model": model or None} | ({} if keeps_price else {"price": price}) | key
        api = RUNTIMES[runtime].api
        default_model = api.default_model if api else None
        fields = {
            "runtime": runtime.value,
            "command": self.agent.command if self.agent else None,
            "model": self.model or default_model,
            "base_url": self.base_url or None,
            "price": price,
        }
        if self.agent:
            fields["effort"] = None  # the levels have other names there, if it has any
        # A key for one server never goes to another.
        return fields | {"api_key_env": self.api_key_env or None, "api": None}

    def applied_to(self, files: Files) -> Files:
        """The same files, with each model role on its runtime."""
        roles = {path: parse_role(path, text.encode()) for path, text in files.items() if role_name(path)}
        return files | {
            path: with_settings(files[path], path, self.settings(role))
            for path, role in roles.items()
            if role.runtime.is_model and role.subagent.has_own_runtime and self.runtimes
        }


def _runtimes_of(*vendors: Vendor | None) -> tuple[Runtime, ...]:
    return tuple(Runtime(name) for name, description in RUNTIMES.items() if description.vendor in vendors)


def _available(among: tuple[Runtime, ...], environ: Mapping[str, str]) -> tuple[Runtime, ...]:
    """The programs that are logged in, else the APIs whose key is set, else the programs that are installed.

    The groups are never mixed, so that someone with a subscription gets no bill for a key.
    """
    installed = []
    with_key = []
    for runtime in among:
        description = RUNTIMES[runtime]
        if description.program and shutil.which(description.program.command, path=environ.get("PATH")):
            installed.append(runtime)
        if description.api and environ.get(description.api.key_variable, "").strip():
            with_key.append(runtime)
    logged_in = [runtime for runtime in installed if not lacks_login(runtime, environ)]
    return tuple(logged_in or with_key or installed)


def choose(wish: Wish, environ: Mapping[str, str]) -> RuntimeChoice:
    if not wish:
        return RuntimeChoice(_available(_runtimes_of(*VENDORS), environ))
    model = wish.model.strip()
    url = wish.base_url.strip()
    agent = AGENTS.get(wish.runtime.strip().lower())
    runtime = _named(wish.runtime) if wish.runtime else _implied(model, url, environ)
    if not model.isprintable():
        raise BadInput("--model holds characters that no model's name has.")
    if runtime is Runtime.ATTACHED and (model or url):
        raise BadInput("Attached roles have no model or server.", "Leave out --model and --base-url.")
    if url:
        _check_address(url)
        if not model:
            raise BadInput("--base-url needs --model.", "Give the model's name as that server knows it.")
    key_variable = _key_variable(agent, environ) if agent and not url else ""
    return RuntimeChoice((runtime,), model, url, agent, key_variable)


def _key_variable(agent: KnownAgent, environ: Mapping[str, str]) -> str:
    """A login comes before a key, so that someone with a subscription gets no bill."""
    if not agent.login_files:
        return agent.key_variable
    has_key = bool(environ.get(agent.key_variable, "").strip())
    return agent.key_variable if has_key and not has_login(agent, environ) else ""


def _named(text: str) -> Runtime:
    if text.strip().lower() in AGENTS:
        return Runtime.ACP
    try:
        runtime: Runtime = choice(Runtime, text)
    except ValueError as error:
        raise BadInput(f"--runtime: {error}.", f"It also takes the agents {', '.join(AGENTS)}.") from None
    if RUNTIMES[runtime].is_agent:
        remedy = f"Give one of {', '.join(AGENTS)}. For another, set `command:` in the roles' files afterwards."
        raise BadInput("The `acp` runtime needs a program.", remedy)
    if runtime is Runtime.COMMAND:
        raise BadInput("A command role needs a shell line of its own.", "Start from `covey init --team blank`.")
    return runtime


def _implied(model: str, url: str, environ: Mapping[str, str]) -> Runtime:
    if url:
        return Runtime.OPENAI  # nearly every server speaks this API
    vendor = next((vendor for vendor in VENDORS if model.startswith(vendor.model_prefix)), None)
    if vendor is None:
        raise BadInput(f"It is not clear what runs `{model[:40]}`.", "Add --runtime, or --base-url for a local server.")
    available = _available(_runtimes_of(vendor), environ)
    return available[0] if available else Runtime(vendor.name)


def _check_address(url: str) -> None:
    if split_address(url, "--base-url").password:
        raise BadInput("--base-url holds a password, which would be committed.", "Use `api_key_env:` in the roles.")
