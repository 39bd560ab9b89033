"""Where a model's requests go, and which key goes with them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any
from urllib.parse import SplitResult, urlsplit

from covey.errors import BadInput, CoveyError
from covey.protocol.settings.role import Api, Runtime, RuntimeSettings
from covey.protocol.settings.runtimes import RUNTIMES, VENDORS

_NO_KEY = "no-key"
"""The SDKs insist on a key, and servers that need none ignore it."""
_AZURE = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com", ".openai.azure.us")


@dataclass(frozen=True)
class Endpoint:
    settings: RuntimeSettings
    url: str
    host: str
    api: Api
    official: bool
    is_azure: bool
    key: str = field(repr=False)
    key_variable: str
    """Empty if the key is a placeholder."""
    withheld: tuple[str, ...]
    """Headers that the SDK takes from the environment and that are not meant for this host."""

    @property
    def is_like_openai(self) -> bool:
        """Whether the server knows OpenAI's own parameters for caching."""
        return self.official or self.is_azure

    @property
    def is_claude(self) -> bool:
        return "claude" in self.settings.model.lower()

    def headers(self, omit: object) -> dict[str, Any]:
        """Overrides for the withheld headers. `omit` is the SDK's marker for leaving one out."""
        return {name: f"Bearer {self.key}" if name.lower() == "authorization" else omit for name in self.withheld}


def split_address(url: str, source: str) -> SplitResult:
    """The parts of a server's address. `source` names the setting that it came from, for the error."""
    with suppress(ValueError):
        parts = urlsplit(url.strip().rstrip("/"))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.strip().isprintable():
            return parts
    raise BadInput(f"{source} is not a web address.", "Write it like http://localhost:11434/v1.")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_azure(parts: SplitResult) -> bool:
    return (parts.hostname or "").endswith(_AZURE)


def _usual_api(settings: RuntimeSettings, url: str, *, official: bool) -> Api:
    """Azure's recent GPT models take tools only on Responses, which many of its other models lack."""
    parts = urlsplit(url)
    is_azure_gpt = _is_azure(parts) and parts.path == "/openai/v1" and re.match(r"gpt-\d|o\d", settings.model)
    return Api.RESPONSES if official or is_azure_gpt or not settings.base_url else Api.CHAT


def _root(parts: SplitResult, runtime: Runtime) -> str:
    """One SDK adds `/v1` and the other expects it. People write a server's address either way."""
    if runtime is Runtime.ANTHROPIC:
        return parts.geturl().removesuffix("/v1")
    if _is_azure(parts) and parts.path in ("", "/openai"):  # the address as Azure's portal shows it
        return parts._replace(path="/openai/v1").geturl()
    return parts.geturl() + ("/v1" if parts.port and not parts.path else "")


def _key(variable: str, environ: Mapping[str, str]) -> str:
    key = environ.get(variable, "").strip()
    if not key:
        raise CoveyError(f"{variable} is not set.", "Export the API key under that name where covey runs.")
    if not (key.isascii() and key.isprintable()):
        raise CoveyError(f"{variable} holds characters that no API key has.", "Copy the key again.")
    return key


def locate(settings: RuntimeSettings, environ: Mapping[str, str]) -> Endpoint:
    """The vendor's key goes only to the vendor, to the address in its SDK's own variable, and to this machine."""
    vendor = RUNTIMES[settings.runtime].api
    if vendor is None:
        names = " or ".join(f"`{each.name}`" for each in VENDORS)
        raise BadInput(f"The `{settings.runtime}` runtime has no API.", f"Use {names} here.")
    prefix = vendor.name.upper()
    usual = split_address(environ.get(f"{prefix}_BASE_URL") or vendor.api_url, f"{prefix}_BASE_URL")
    parts = split_address(settings.base_url, "`base_url`") if settings.base_url else usual
    host = parts.hostname or ""
    official = parts.scheme == "https" and f".{host}".endswith(f".{urlsplit(vendor.api_url).hostname}")
    trusted = official or (parts.scheme, parts.netloc) == (usual.scheme, usual.netloc) or _is_loopback(host)

    variable = settings.api_key_env
    may_send_usual_key = trusted and bool(environ.get(vendor.key_variable, "").strip())
    if not variable and (official or not settings.base_url or may_send_usual_key):
        variable = vendor.key_variable
    custom = [line.partition(":")[0].strip() for line in environ.get(f"{prefix}_CUSTOM_HEADERS", "").split("\n")]
    url = _root(parts, settings.runtime)
    return Endpoint(
        settings=settings,
        url=url,
        host=parts.netloc.rpartition("@")[2],
        api=settings.api or _usual_api(settings, url, official=official),
        official=official,
        is_azure=_is_azure(parts),
        key=_key(variable, environ) if variable else _NO_KEY,
        key_variable=variable,
        withheld=() if trusted else (*filter(None, custom), "OpenAI-Organization", "OpenAI-Project"),
    )
