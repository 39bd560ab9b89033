"""Where an engine's requests go, and which key goes with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import SplitResult, urlsplit

from covey.errors import BadInput, CoveyError
from covey.protocol.settings.role import Api, Runtime, RuntimeSettings

_VENDORS = {Runtime.ANTHROPIC: "https://api.anthropic.com", Runtime.OPENAI: "https://api.openai.com/v1"}
_NO_KEY = "no-key"
"""The SDKs insist on a key, and servers that need none ignore it."""


@dataclass(frozen=True)
class Endpoint:
    engine: RuntimeSettings
    url: str
    host: str
    api: Api
    official: bool
    key: str = field(repr=False)
    key_variable: str
    """Empty if the key is a placeholder."""
    withheld: tuple[str, ...]
    """Headers that the SDK takes from the environment and that are not meant for this host."""

    def headers(self, omit: object) -> dict[str, Any]:
        """Overrides for the withheld headers. `omit` is the SDK's marker for leaving one out."""
        return {name: f"Bearer {self.key}" if name.lower() == "authorization" else omit for name in self.withheld}


def _split(url: str, source: str) -> SplitResult:
    try:
        parts = urlsplit(url.strip().rstrip("/"))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.strip().isprintable():
            return parts
    except ValueError:
        pass
    raise BadInput(f"{source} is not a web address.", "Write it like http://localhost:11434/v1.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _root(parts: SplitResult, runtime: Runtime) -> str:
    """One SDK adds `/v1` and the other expects it. People write a server's address either way."""
    if runtime is Runtime.ANTHROPIC:
        return parts.geturl().removesuffix("/v1")
    return parts.geturl() + ("/v1" if parts.port and not parts.path else "")


def _key(variable: str, environ: Mapping[str, str]) -> str:
    key = environ.get(variable, "").strip()
    if not key:
        raise CoveyError(f"{variable} is not set.", "Export the API key under that name where covey runs.")
    if not (key.isascii() and key.isprintable()):
        raise CoveyError(f"{variable} holds characters that no API key has.", "Copy the key again.")
    return key


def locate(engine: RuntimeSettings, environ: Mapping[str, str]) -> Endpoint:
    """The vendor's key goes only to the vendor, to the address in its SDK's own variable, and to this machine."""
    if engine.runtime not in _VENDORS:
        raise BadInput(f"The `{engine.runtime}` runtime has no API.", "Use `anthropic` or `openai` here.")
    prefix, vendor = engine.runtime.upper(), urlsplit(_VENDORS[engine.runtime])
    usual = _split(environ.get(f"{prefix}_BASE_URL") or vendor.geturl(), f"{prefix}_BASE_URL")
    parts = _split(engine.base_url, "`base_url`") if engine.base_url else usual
    host = parts.hostname or ""
    official = parts.scheme == "https" and f".{host}".endswith(f".{vendor.hostname}")
    trusted = official or parts[:2] == usual[:2] or _is_loopback(host)

    variable, default = engine.api_key_env, f"{prefix}_API_KEY"
    if not variable and (official or not engine.base_url or (trusted and environ.get(default, "").strip())):
        variable = default
    custom = [line.partition(":")[0].strip() for line in environ.get(f"{prefix}_CUSTOM_HEADERS", "").split("\n")]
    return Endpoint(
        engine=engine,
        url=_root(parts, engine.runtime),
        host=parts.netloc.rpartition("@")[2],
        api=engine.api or (Api.CHAT if engine.base_url and not official else Api.RESPONSES),
        official=official,
        key=_key(variable, environ) if variable else _NO_KEY,
        key_variable=variable,
        withheld=() if trusted else (*filter(None, custom), "OpenAI-Organization", "OpenAI-Project"),
    )
