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
from covey.protocol.settings.role import Role, Runtime, RuntimeSettings, parse_role, role_name
from covey.runtimes import claude_code, codex
from covey.teams.files import Files, with_settings

_PROGRAMS = {Runtime.CLAUDE_CODE: "claude", Runtime.CODEX: "codex"}
_KEYS = {Runtime.ANTHROPIC: "ANTHROPIC_API_KEY", Runtime.OPENAI: "OPENAI_API_KEY"}
_MODELS = {Runtime.ANTHROPIC: "claude-sonnet-5-6", Runtime.OPENAI: "gpt-6.2-sol"}
_CLAUDE = (Runtime.CLAUDE_CODE, Runtime.ANTHROPIC)
_GPT = (Runtime.CODEX, Runtime.OPENAI)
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
    return nearby and bool(model) and not _SOLD_ONLY.search(model)  # a coding program's default model is sold too


def needs_zero_price(engine: RuntimeSettings) -> bool:
    """Whether a role, a fallback or triage runs on a local server and does not say yet that this is free."""
    if engine.api_key_env:  # a server that wants a key may well send a bill
        return False
    return engine.runtime.is_model and engine.price is None and _is_local(engine.base_url, engine.model)


@dataclass(frozen=True)
class Wish:
    """What the user asked for on the command line."""

    runtime: str = ""
    model: str = ""
    base_url: str = ""

    def __bool__(self) -> bool:
        return bool(self.runtime or self.model or self.base_url)


@dataclass(frozen=True)
class Casting:
    runtimes: tuple[Runtime, ...]
    """A role gets its own vendor's if that is here, else the first. With none, it stays as its file has it."""
    model: str = ""
    base_url: str = ""

    def settings(self, role: Role) -> dict[str, Any]:
        vendor = _CLAUDE if role.runtime in _CLAUDE else _GPT
        runtime = next((each for each in self.runtimes if each in vendor), self.runtimes[0])
        price = 0 if _is_local(self.base_url, self.model) else None
        if (runtime, self.base_url) == (role.runtime, role.base_url):
            model = self.model or role.model
            keeps_price = role.price is not None and model == role.model
            return {"model": model or None} | ({} if keeps_price else {"price": price})
        fields = {
            "runtime": runtime.value,
            "model": self.model or _MODELS.get(runtime),
            "base_url": self.base_url or None,
            "price": price,
        }
        return fields | {"api_key_env": None, "api": None}  # a key for one server never goes to another

    def recast(self, files: Files) -> Files:
        """The same files, with each model role on its runtime."""
        roles = {path: parse_role(path, text.encode()) for path, text in files.items() if role_name(path)}
        return files | {
            path: with_settings(files[path], path, self.settings(role))
            for path, role in roles.items()
            if role.runtime.is_model and self.runtimes
        }


def _at_hand(among: tuple[Runtime, ...], environ: Mapping[str, str]) -> tuple[Runtime, ...]:
    """Programs with a login; keys only if there is none, so that a subscription is not mixed with a bill."""
    programs = tuple(r for r in among if r in _PROGRAMS and shutil.which(_PROGRAMS[r], path=environ.get("PATH")))
    ready = tuple(r for r in programs if (codex if r is Runtime.CODEX else claude_code).logged_in(environ))
    return ready or tuple(r for r in among if r in _KEYS and environ.get(_KEYS[r], "").strip()) or programs


def casting(wish: Wish, environ: Mapping[str, str]) -> Casting:
    if not wish:
        return Casting(_at_hand((*_CLAUDE, *_GPT), environ))
    model, url = wish.model.strip(), wish.base_url.strip()
    runtime = _named(wish.runtime) if wish.runtime else _implied(model, url, environ)
    if not model.isprintable():
        raise BadInput("--model holds characters that no model's name has.")
    if runtime is Runtime.ATTACHED and (model or url):
        raise BadInput("Attached roles have no model or server.", "Leave out --model and --base-url.")
    if url:
        _check_address(url)
        if not model:
            raise BadInput("--base-url needs --model.", "Give the model's name as that server knows it.")
    return Casting((runtime,), model, url)


def _named(text: str) -> Runtime:
    try:
        runtime: Runtime = choice(Runtime, text)
    except ValueError as error:
        raise BadInput(f"--runtime: {error}.") from None
    if runtime is Runtime.COMMAND:
        raise BadInput("A command role needs a shell line of its own.", "Start from `covey init --team blank`.")
    return runtime


def _implied(model: str, url: str, environ: Mapping[str, str]) -> Runtime:
    if url:
        return Runtime.OPENAI
    if not model.startswith(("claude-", "gpt-")):
        raise BadInput(f"It is not clear what runs `{model[:40]}`.", "Add --runtime, or --base-url for a local server.")
    vendor = _CLAUDE if model.startswith("claude-") else _GPT
    return (*_at_hand(vendor, environ), vendor[1])[0]


def _check_address(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise BadInput("--base-url is not a web address.", "Write it like http://localhost:11434/v1.")
    if parts.password:
        raise BadInput("--base-url holds a password, which would be committed.", "Use `api_key_env:` in the roles.")
