"""How the user's Claude Code reaches its model: through a gateway, Bedrock, Vertex or Foundry, or directly.

A role's Claude Code loads none of the user's settings. So the few that say where requests go, and with which login, are
read here. Hooks, permissions and all other variables stay behind.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from covey.errors import CoveyError
from covey.protocol.settings.runtimes import ANTHROPIC, CLAUDE_CODE

_ADDRESS = "ANTHROPIC_BASE_URL"
_CLOUD_SWITCH = "CLAUDE_CODE_USE_(BEDROCK|MANTLE|ANTHROPIC_AWS|VERTEX|ANTHROPIC_GOOGLE_CLOUD|FOUNDRY)"
_NETWORK = "(?i:(HTTPS?|ALL|NO)_PROXY)|NODE_EXTRA_CA_CERTS|CLAUDE_CODE_(CLIENT_(CERT|KEY|KEY_PASSPHRASE)|CERT_STORE)"
_GATEWAY = (
    r"ANTHROPIC_(BASE_URL|CUSTOM_HEADERS|BETAS|MODEL|SMALL_FAST_MODEL\w*|DEFAULT_\w+)|API_TIMEOUT_MS"
    r"|CLAUDE_CODE_(DISABLE_EXPERIMENTAL_BETAS|API_KEY_HELPER_TTL_MS|USE_GATEWAY)|DISABLE_PROMPT_CACHING\w*"
)
_CLOUD = (
    rf"{_CLOUD_SWITCH}|CLAUDE_CODE_SKIP_\w+_AUTH|ANTHROPIC_(BEDROCK|AWS|VERTEX|GOOGLE_CLOUD|FOUNDRY)_\w+"
    r"|(AWS|AZURE|VERTEX_REGION|GOOGLE_CLOUD|CLOUDSDK)_\w+|CLOUD_ML_REGION|GCLOUD_PROJECT|GOOGLE_APPLICATION_CREDENTIALS"
)
_FILE = r"\w+_(FILE|CREDENTIALS|CA_CERTS|CA_BUNDLE|CLIENT_CERT|CLIENT_KEY)"
_SECRET = r"\w*(KEY|TOKEN|SECRET|PASSPHRASE)(_BEDROCK)?"
_SHORTEST_SECRET = 8


class _UserSettings(msgspec.Struct, rename="camel"):
    env: dict[str, str | int | float | bool | None] = {}
    model: str | None = None
    model_overrides: dict[str, str] = {}
    api_key_helper: str | None = None
    aws_auth_refresh: str | None = None
    aws_credential_export: str | None = None
    gcp_auth_refresh: str | None = None


@dataclass(frozen=True)
class ClaudeRoute:
    variables: dict[str, str] = field(repr=False)
    """For Claude Code itself, and never for its shell."""
    settings: dict[str, object] = field(default_factory=dict)
    helpers: dict[str, str] = field(default_factory=dict)
    """The user's commands that fetch or renew a login, by their setting's name."""
    helper_variables: dict[str, str] = field(default_factory=dict, repr=False)
    """What those commands get when the user runs Claude Code."""

    @property
    def uses_cloud(self) -> bool:
        return _uses_cloud(self.variables)

    @property
    def has_login(self) -> bool:
        """Whether it brings a login of its own, which is paid by the token."""
        has_key = any(name in self.variables for name in CLAUDE_CODE.key_variables)
        return has_key or "apiKeyHelper" in self.helpers or self.uses_cloud

    def masked(self, text: str) -> str:
        """A gateway may quote the key in its error, and the guard does not know what stands in the user's settings."""
        for name, value in _matching(_SECRET, self.variables).items():
            if len(value) >= _SHORTEST_SECRET:
                text = text.replace(value, f"[{name}]")
        return text


def settings_file(environ: Mapping[str, str]) -> Path:
    return Path(
        environ.get("CLAUDE_CONFIG_DIR") or Path(environ.get("HOME") or Path.home(), ".claude"), "settings.json"
    )


def _read(path: Path) -> _UserSettings:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig").strip() or "{}", type=_UserSettings)
    except (FileNotFoundError, NotADirectoryError):
        return _UserSettings()
    except (OSError, ValueError, RecursionError) as error:
        problem = f"{path} cannot be read, so covey cannot tell where Claude Code's requests should go: {error}."
        raise CoveyError(problem, "Correct that file.") from None


def _matching(pattern: str, variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value and re.fullmatch(pattern, name)}


def _uses_cloud(variables: Mapping[str, str]) -> bool:
    return any(value.lower() in ("1", "true", "yes", "on") for value in _matching(_CLOUD_SWITCH, variables).values())


def _uses_gateway(variables: Mapping[str, str]) -> bool:
    return variables.get(_ADDRESS, "").strip().rstrip("/") not in ("", ANTHROPIC.api_url)


def _anchored(variables: dict[str, str]) -> dict[str, str]:
    """A relative path would name a file in the work tree, which the role writes."""
    return variables | {
        name: os.path.abspath(os.path.expanduser(path)) for name, path in _matching(_FILE, variables).items()
    }


def find(environ: Mapping[str, str], base_url: str = "", key_variable: str = "") -> ClaudeRoute:
    """The route of a role with these settings. Raises `CoveyError` if the user's settings cannot be read.

    As in Claude Code, the settings' variables go before exported ones.
    """
    user = _UserSettings() if base_url and key_variable else _read(settings_file(environ))
    written = {name: str(value) for name, value in user.env.items() if value is not None}
    known = {**environ, **written}
    network = _matching(_NETWORK, known)
    keys = "|".join(CLAUDE_CODE.key_variables)
    helpers = {
        "apiKeyHelper": user.api_key_helper,
        "awsAuthRefresh": user.aws_auth_refresh,
        "awsCredentialExport": user.aws_credential_export,
        "gcpAuthRefresh": user.gcp_auth_refresh,
    }
    if base_url and base_url.rstrip("/") != known.get(_ADDRESS, "").rstrip("/"):
        return ClaudeRoute(_anchored(network | {_ADDRESS: base_url}))
    if key_variable:
        # The role's key goes to the user's gateway, unless that has another login.
        others = set(_matching(keys, known).values()) - {environ.get(key_variable, "")}
        shares_gateway = _uses_gateway(known) and not (others or user.api_key_helper or _uses_cloud(known))
        return ClaudeRoute(_anchored(network | (_matching(_GATEWAY, known) if shares_gateway or base_url else {})))
    # With no gateway, an exported key is there for other roles, and would take the place of a subscription.
    variables = network | _matching(keys, known if _uses_gateway(known) else written)
    settings: dict[str, object] = {}
    if _uses_cloud(known) or _uses_gateway(known):
        variables |= _matching(_GATEWAY, known)
        settings = {"model": user.model, "modelOverrides": user.model_overrides}
    if _uses_cloud(known):
        # A cloud's own program, such as `gcloud` or `az`, starts in the work tree and must import nothing from it.
        variables |= _matching(_CLOUD, known) | {"PYTHONSAFEPATH": "1"}
    return ClaudeRoute(
        _anchored(variables),
        {name: value for name, value in settings.items() if value},
        {name: command for name, command in helpers.items() if command},
        known,
    )
