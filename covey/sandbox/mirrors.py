"""How this machine reaches its package registries: mirrors, proxies and certificates.

`setup` runs what a model may have written, with the network. So it gets the logins of the registries that the user
installs from, and none of the others that stand in the same files, such as a token for publishing.
"""

import json
import netrc
import os
import re
import shutil
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from covey.sandbox import registries
from covey.store.repo_paths import peek

_VARIABLE = re.compile(
    r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|SSL_CLIENT_CERT|(?:REQUESTS|CURL)_CA_BUNDLE"
    r"|NODE_EXTRA_CA_CERTS|GIT_SSL_CAINFO|COREPACK_(?:NPM_REGISTRY|INTEGRITY_KEYS)|YARN_(?:NPM_)?REGISTRY(?:_SERVER)?"
    r"|PIP_(?:(?:EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|TRUSTED_HOST|(?:CLIENT_)?CERT|PROXY|(?:DEFAULT_)?TIMEOUT"
    r"|RETRIES|CONSTRAINT|CONFIG_FILE)"
    r"|UV_(?:(?:DEFAULT_)?INDEX\w*|EXTRA_INDEX_URL|FIND_LINKS|INSECURE_HOST|NATIVE_TLS|SYSTEM_CERTS|HTTP_\w+|OFFLINE"
    r"|PYTHON_INSTALL_MIRROR|CONFIG_FILE)|POETRY_(?:REPOSITORIES|CERTIFICATES)_\w+"
    r"|(?i:npm_config_(?:registry|@.*:registry|cafile|strict_ssl|(?:https_|no)?proxy|offline))"
    r"|GO(?:PROXY|NOPROXY|PRIVATE|SUMDB|NOSUMDB|INSECURE)|CARGO_(?:HTTP_\w+|NET_\w+|REGISTRIES_\w+_INDEX)"
)
_NAMES_A_FILE = re.compile(r"(?i)cert|ca_?(?:file|info|bundle)|keyfile|find.links|constraint|config_file|index|url")
_LOGIN = re.compile(r"(?i)auth|token|password|secret|otp|^(?:key|username|email)$")
_NPM_PLACES = ("cache", "prefix", "store-dir", "cache-dir", "state-dir", "global-dir", "global-bin-dir", "tmp")
_HOST = re.compile(r"//(?:[^/\s@]*@)?([\w.-]+)")
_PASSWORD_IN_URL = re.compile(r"//(?:[^/\s:@]*:)?([^/\s@]+)@")
_CARGO_TABLES = ("source", "registries", "http", "net")


@dataclass
class Mirrors:
    env: dict[str, str] = field(default_factory=dict)
    readable: list[Path] = field(default_factory=list)
    hosts: list[str] = field(default_factory=list)
    cargo_config: str = ""
    secrets: list[str] = field(default_factory=list)
    """The passwords and tokens among all this."""

    def masked(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text


def of_this_machine(environ: Mapping[str, str], folder: Path, project_npmrc: str = "") -> Mirrors:
    """Filtered copies of settings are written into `folder`. `project_npmrc` must be a version that no role wrote."""
    config = Path(environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    given = dict(_settings(_text(config / "go/env"))) | dict(environ)
    mirrors = Mirrors({name: value for name, value in given.items() if _VARIABLE.fullmatch(name)})
    files = [Path("/etc/pip.conf"), Path("/etc/xdg/pip/pip.conf"), Path.home() / ".pip/pip.conf"]
    files += [config / "pip/pip.conf", Path("/etc/uv/uv.toml"), config / "uv/uv.toml"]
    files += [Path(environ[name]) for name in ("PIP_CONFIG_FILE", "UV_CONFIG_FILE") if environ.get(name)]
    npm = _npm_settings(environ, project_npmrc)
    mirrors.cargo_config = _cargo_config(Path(environ.get("CARGO_HOME") or Path.home() / ".cargo"))
    texts = [*map(_text, files), mirrors.cargo_config]
    settings = [*mirrors.env.items(), *npm.items(), *(pair for text in texts for pair in _settings(text))]
    values = "\n".join(value for _, value in settings)
    logins = _logins(Path(environ.get("NETRC") or Path.home() / ".netrc"), _HOST.findall(values))
    copies = {
        "NPM_CONFIG_USERCONFIG": [f"{key}={value}" for key, value in npm.items()],
        "NETRC": [f"machine {host} login {user} password {word}" for host, (user, word) in logins.items()],
    }
    for name, lines in copies.items():
        (folder / name.lower()).write_bytes(os.fsencode("".join(f"{line}\n" for line in lines)))
        mirrors.env[name] = str(folder / name.lower())
    mirrors.hosts = registries.named_in(f"{values}\n{project_npmrc}")
    mirrors.readable = [*files, *_files_named(settings)]
    secrets = [*_PASSWORD_IN_URL.findall(values), *(password for _, password in logins.values())]
    secrets += [value for key, value in settings if re.search(r"(?i)(?:token|password|_auth)$", key)]
    mirrors.secrets = [secret for secret in secrets if len(secret) >= 4]
    return mirrors


def _text(file: Path) -> str:
    with suppress(PermissionError):
        return os.fsdecode(peek(file))
    return ""


def _settings(text: str) -> Iterator[tuple[str, str]]:
    """The `key = value` lines of an INI or TOML file, with the indented lines that continue them."""
    for key, value in re.findall(r"(?m)^[ \t]*([^\s#;=][^=\n]*?)[ \t]*=[ \t]*(.*(?:\n[ \t]+[^\s=]+$)*)", text):
        yield key, value.strip()


def _files_named(settings: Iterable[tuple[str, str]]) -> Iterator[Path]:
    for key, value in settings:
        if _NAMES_A_FILE.search(key):
            for word in re.findall(r"""[^\s"',\[\]]+""", value):
                path = Path(os.path.expanduser(unquote(word.removeprefix("file://"))))
                if path.is_absolute() and not Path.home().is_relative_to(path):
                    yield path


def _npm_settings(environ: Mapping[str, str], project_npmrc: str) -> dict[str, str]:
    node = Path(shutil.which("node", path=environ.get("PATH", "")) or "/usr/bin/node")
    own = environ.get("NPM_CONFIG_USERCONFIG") or environ.get("npm_config_userconfig") or Path.home() / ".npmrc"
    files = (Path("/etc/npmrc"), node.parent.parent / "etc/npmrc", Path(own))
    settings = {key: value for file in files for key, value in _settings(_text(file))}
    every = [*settings.items(), *_settings(project_npmrc), *environ.items()]
    named = {key.lower(): url for key, url in every if re.fullmatch(r"(?i)(npm_config_)?(@.*:)?registry", key)}
    # A token for npm's own registry can publish, and public packages need none. A scope there has private ones.
    private = {key: url for key, url in named.items() if "@" in key or "npmjs" not in url}
    hosts = _HOST.findall(" ".join(private.values()))

    def is_needed(key: str) -> bool:
        host = _HOST.match(key)
        if host:
            return host[1] in hosts
        if _LOGIN.search(key):
            return key in ("_auth", "always-auth") and "registry" in private
        return key not in _NPM_PLACES

    def expanded(value: str) -> str:
        return re.sub(r"\$\{(\w+)\??\}", lambda name: environ.get(name[1], ""), value)

    return {key: expanded(value) for key, value in settings.items() if is_needed(key)}


def _cargo_config(home: Path) -> str:
    """Without tokens: the tests read it too, because cargo finds its downloads by the registry's address."""

    def lines(keys: tuple[str, ...], value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from lines((*keys, key), inner)
        elif not _LOGIN.search(keys[-1]) and keys[-1] != "proxy":
            yield f"{'.'.join(map(json.dumps, keys))} = {json.dumps(value, default=str)}\n"

    with suppress(tomllib.TOMLDecodeError):  # cargo itself tells the user
        tables = tomllib.loads(_text(home / "config.toml") or _text(home / "config"))
        return "".join(line for name in _CARGO_TABLES for line in lines((name,), tables.get(name, {})))
    return ""


def _logins(file: Path, hosts: Iterable[str]) -> dict[str, tuple[str, str]]:
    with suppress(OSError, netrc.NetrcParseError, UnicodeDecodeError):
        known = netrc.netrc(str(file)).hosts
        return {host: (known[host][0], known[host][2]) for host in hosts if host in known}
    return {}
