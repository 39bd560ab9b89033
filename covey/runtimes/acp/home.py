"""The home folder that an agent gets for one session: covey's settings, and a copy of the user's login.

The agent never writes to the user's own folders. A hook or plug-in that it left there would run with the user's rights
when they next start the program.
"""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from covey.errors import CoveyError
from covey.protocol.settings.agents import KnownAgent
from covey.protocol.settings.role import RuntimeSettings
from covey.sandbox.logins import MAX_LOGIN_BYTES, users_file


def merged(first: Any, second: Any) -> Any:
    """Tables are merged and lists joined. Otherwise the second wins."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return {**first, **{name: merged(first.get(name), value) for name, value in second.items()}}
    if isinstance(first, list) and isinstance(second, list):
        return first + second
    return second


def _users_settings(agent: KnownAgent, environ: Mapping[str, str]) -> Any:
    files = [users_file(agent, name, environ) for name in agent.settings_files if agent.account_settings]
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        return {}
    import json5  # these programs allow comments

    try:
        return json5.loads(file.read_text("utf-8-sig").strip() or "{}")
    except (OSError, ValueError) as error:
        raise CoveyError(f"{agent.title}'s settings in {file} cannot be read: {error}.", "Correct the file.") from None


def _part(settings: Any, dotted: str) -> dict[str, Any]:
    """The settings with only that entry, or an empty table."""
    name, _, rest = dotted.partition(".")
    if not isinstance(settings, dict) or name not in settings:
        return {}
    value = _part(settings[name], rest) if rest else settings[name]
    return {name: value} if value else {}


def has_login(agent: KnownAgent, environ: Mapping[str, str]) -> bool:
    """Whether the user has set up an account. Only the program can tell whether it works."""
    settings = _users_settings(agent, environ)
    has_account = bool(agent.account_settings and _part(settings, agent.account_settings[0]))
    return has_account or any(users_file(agent, name, environ).is_file() for name in agent.login_files)


def _renewed(current: Any, lent: Any, returned: Any, fields: Sequence[str]) -> Any:
    """The user's `current` login with those of `fields` that the agent has changed. Nothing is added or removed."""
    if not (isinstance(current, dict) and isinstance(lent, dict) and isinstance(returned, dict)):
        return current
    result = {}
    for name, value in current.items():
        new = returned.get(name)
        if name in fields and isinstance(new, str | int | float) and value == lent.get(name):
            result[name] = new
        else:
            result[name] = _renewed(value, lent.get(name), new, fields)
    return result


class AgentHome:
    def __init__(self, folder: Path, agent: KnownAgent) -> None:
        self.folder = folder
        self._agent = agent
        self._lent: dict[str, bytes] = {}

    def furnish(self, role: RuntimeSettings, settings: Mapping[str, Any], readable: Sequence[Path]) -> None:
        """Call this before the agent starts. What is `readable` in the user's home gets a link at the same place."""
        agent = self._agent
        if agent.settings_files:
            users = {} if role.base_url else _users_settings(agent, os.environ)
            account: dict[str, Any] = {}
            for name in agent.account_settings:
                account = merged(account, _part(users, name))
            self._place(agent.settings_files[0]).write_text(json.dumps(merged(account, settings)), "utf-8")
        if not (role.api_key_env or role.base_url):
            for name in agent.login_files:
                with suppress(FileNotFoundError):
                    self._lent[name] = users_file(agent, name, os.environ).read_bytes()
                    self._place(name).write_bytes(self._lent[name])
        for path in sorted(path for path in readable if Path.home() in path.parents and path.exists()):
            place = path.relative_to(Path.home())
            if not os.path.lexists(self.folder / place):
                self._place(place).symlink_to(path)

    def _place(self, name: str | Path) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def return_login(self) -> None:
        """Copy renewed tokens back. Call this once the agent has ended."""
        fields = self._agent.renewed_fields
        if not fields:
            return
        for name, lent in self._lent.items():
            copy = self.folder.resolve() / name
            original = users_file(self._agent, name, os.environ).resolve()
            with suppress(OSError, ValueError, RecursionError):
                if copy.resolve() != copy or not copy.is_file() or copy.stat().st_size > MAX_LOGIN_BYTES:
                    continue
                current = json.loads(original.read_bytes())
                renewed = _renewed(current, json.loads(lent), json.loads(copy.read_bytes()), fields)
                if renewed != current:
                    with NamedTemporaryFile("w", dir=original.parent, delete=False) as draft:
                        json.dump(renewed, draft, indent=2)
                    os.replace(draft.name, original)
