"""Keys: the values of configured variables, and the shapes that well-known keys have."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from covey.checks.changes import Hit
from covey.checks.copied_secrets import CopiedSetting, copied_settings
from covey.checks.searching import FileSearch
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role
from covey.protocol.settings.runtimes import VENDORS
from covey.sandbox.logins import login_secrets

DEFAULT_VARIABLES = tuple(vendor.key_variable for vendor in VENDORS)
MIN_LENGTH = 8
"""A shorter value is a stand-in such as `ollama`, and would match ordinary text."""

# Each pattern opens with a literal, which makes its scan a plain substring search.
_SHAPES = (
    ("an Anthropic key", r"sk-ant-[a-z]+\d\d-[\w-]{20,}"),
    ("an API key", r"sk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{32,}|[A-Za-z0-9]{32,})"),
    ("a GitHub token", r"gh[pousr]_[A-Za-z0-9]{36,}"),
    ("a GitHub token", r"github_pat_\w{50,}"),
    ("a GitLab token", r"glpat-[\w-]{20,}(?:\.\w+)*"),
    ("an AWS key", r"AKIA[A-Z0-9]{16}\b"),
    ("an AWS key", r"ASIA[A-Z0-9]{16}\b"),
    ("a Google key", r"AIza[\w-]{35}"),
    ("a Google token", r"ya29\.[\w.-]{50,}"),
    ("a Slack token", r"xox[abeprs]-\d[A-Za-z0-9-]{20,}"),
    ("a Slack webhook", r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}"),
    ("a Stripe key", r"sk_live_[A-Za-z0-9]{20,}"),
    ("a Stripe key", r"rk_live_[A-Za-z0-9]{20,}"),
    ("a Hugging Face token", r"hf_[A-Za-z0-9]{34,}"),
    ("an npm token", r"npm_[A-Za-z0-9]{36,}"),
    ("a PyPI token", r"pypi-AgE[\w-]{50,}"),
    (
        "a private key",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[\s>\"']|\\[rn]|[A-Za-z-]{1,20}: [^\n]{0,80}\n){0,80}+"
        r"[A-Za-z0-9+/]{20}(?:[A-Za-z0-9+/=]|(?:[\s>\"']|\\[rn]){1,40}+"
        r"(?=[A-Za-z0-9+/=]{16}|[A-Za-z0-9+/=]{1,15}(?:\s|\\[rn]){0,9}-----END))*+",
    ),
)
_OPENINGS = (
    *(b"sk-", b"ghp_", b"gho_", b"ghu_", b"ghs_", b"ghr_", b"github_pat_", b"glpat-", b"AKIA", b"ASIA", b"AIza"),
    *(b"ya29.", b"xox", b"hooks.slack.com", b"k_live_", b"hf_", b"npm_", b"pypi-", b"-----BEGIN"),
)
"""Every key with a known shape holds one of these, and `_SHORTEST_RUN` of `_KEY_BYTES` in a row."""
_KEY_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.+/-"
_SHORTEST_RUN = 12
_KEY_BYTES_AS_A = bytes.maketrans(_KEY_BYTES, b"a" * len(_KEY_BYTES))
_CUT_KEY = r"\b(?:sk-|gh[pousr]_|github_pat_|glpat-|AKIA|ASIA|AIza|xox[a-z]-|[sr]k_live_|hf_|npm_|pypi-)[\w-]{12,}…"
_PLACEHOLDER = re.compile(r"(?i)(?:x{8}|0{8}|example(?:key)?|[-_]here)$")
_STAND_INS = ("not-needed", "not_needed", "lm-studio", "no-key-required", "sk-no-key-required", "placeholder")
_CREDENTIAL_NAME = (
    r"(?i)(?:KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|CREDENTIAL|AUTH(?:ORIZATION)?|COOKIE|(?:^|_)(?:PAT|PW|DSN)|_PWD|WEBHOOK)S?"
    r"(?:_|$|\d)"
)
_ABOUT_A_CREDENTIAL = r"(?i)_(?:FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|HOST|TYPE|MODE|METHOD|SHA|COMMIT)$"
_RANDOM = r"(?=[A-Za-z0-9]*\d)(?=[A-Za-z0-9]*[A-Za-z])[A-Za-z0-9]{20,}"
_RANDOM_PART = r"(?=[A-Za-z]*\d)[A-Za-z0-9]{12,}"
_URL_LOGIN = r"://(?P<user>[^\s/:@]*)(?::(?P<password>\S*))?@"
_NAMED_PASSWORD = r"""(?i)(?:password|passwd|pwd|token|secret|key)["']?\s*[=:]\s*["']?([^\s;&,"']+)"""
_USUAL_PASSWORDS = ("password", "postgres", "changeme")
"""The passwords of development databases. They are too common in code to count as secrets."""
_CUT = "…"
_KELVIN = "\u212a".encode()
"""The one sign that becomes an ASCII letter when a text is tidied."""


def key_variables(settings: object) -> Iterator[str]:
    """The variables that any `*_env` setting names, at any depth."""
    return _variables(settings, lambda field: field.endswith("_env"))


def passed_variables(settings: object) -> Iterator[str]:
    """The variables that roles and their MCP servers get through `env:`."""
    return _variables(settings, lambda field: field == "env")


def _variables(settings: object, is_wanted: Callable[[str], bool]) -> Iterator[str]:
    if isinstance(settings, Struct):
        for field in settings.__struct_fields__:
            value = getattr(settings, field)
            if is_wanted(field) and isinstance(value, str | tuple):
                yield from [value] if isinstance(value, str) else value
            else:
                yield from _variables(value, is_wanted)
    elif isinstance(settings, dict | tuple):
        for item in settings.values() if isinstance(settings, dict) else settings:
            yield from _variables(item, is_wanted)


class Secrets:
    def __init__(
        self,
        variables: Iterable[str],
        environ: Mapping[str, str],
        passed: Iterable[str] = (),
        logins: Iterable[tuple[str, Path]] = (),
        copied: Iterable[CopiedSetting] = (),
    ) -> None:
        """Of `passed` and `copied`, only what looks like a credential counts. `logins` are values with their files."""
        secret = [*DEFAULT_VARIABLES, *variables]
        passed = [name for name in passed if name in environ]
        secret += [name for name in passed if _is_credential(name, environ[name].strip())]
        self._values = {
            value: name
            for name in secret
            for value in _parts(environ.get(name, ""))
            if len(value) >= MIN_LENGTH and value.lower() not in _STAND_INS
        }
        for name in (*secret, *passed):
            for password in _passwords(environ.get(name, "")):
                self._values.setdefault(password, name)
        self.copied = {
            value: f"{setting.name} in {setting.file}" for setting in copied for value in _credentials_in(setting)
        }
        self._values = self.copied | self._values
        self._lasting = sorted(self._values)
        for value, file in logins:
            self._values.setdefault(value, f"a key in {file.name}")

    @classmethod
    def of_team(cls, config: Config, roles: Iterable[Role], environ: Mapping[str, str], root: Path) -> "Secrets":
        roles = tuple(roles)
        variables = [*config.secrets, *key_variables((config, *roles))]
        logins = login_secrets(roles, environ)
        return cls(variables, environ, passed_variables(roles), logins, copied_settings(config, root))

    def fingerprint(self) -> str:
        """The same for two scanners that find the same things, logins apart, which are renewed by the hour.

        It does not give the values away.
        """
        return hashlib.sha256(ascii((_SHAPES, self._lasting)).encode()).hexdigest()

    @property
    def search(self) -> FileSearch:
        return FileSearch(self.scan, self.may_hold, identity=frozenset(self._values))

    @cached_property
    def _value_parts(self) -> set[bytes]:
        """For each value, a part that no decoding changes. It is from the start, since a value may be cut short."""
        starts = (value[:MIN_LENGTH].encode(errors="replace") for value in self._values)
        return {max(re.findall(rb"[\w-]+", start), key=len, default=b"") for start in starts}

    def may_hold(self, data: bytes) -> bool:
        """Whether `scan` could find anything in these bytes as text. It is far quicker than decoding them."""
        data = data.replace(_KELVIN, b"K")
        if any(part in data for part in self._value_parts):
            return True
        has_run = b"a" * _SHORTEST_RUN in data.translate(_KEY_BYTES_AS_A)
        return has_run and any(opening in data for opening in _OPENINGS)

    def scan(self, text: str) -> list[Hit]:
        hits: dict[int, Hit] = {}
        for what, shape in _SHAPES:
            if shape[:2] not in text:
                continue
            for found in re.finditer(shape, text, re.ASCII):
                inside_word = text[found.start() - 1 : found.start()].isalnum() and not _escaped(text, found.start())
                if not inside_word and not _PLACEHOLDER.search(found[0][-12:]):
                    hits[found.start()] = Hit(*found.span(), found[0], what)
        if _CUT in text:
            for found in re.finditer(_CUT_KEY, text):
                if re.search(_RANDOM_PART, found[0]):
                    hits.setdefault(found.start(), Hit(*found.span(), found[0], "the beginning of a key"))
        for value in sorted(self._values, key=len):
            name = self._values[value]
            if value in text:
                for found in re.finditer(re.escape(value), text):
                    end = max(found.end(), hits[found.start()].end if found.start() in hits else 0)
                    hits[found.start()] = Hit(found.start(), end, value, f"the value of {name}")
            start = _cut_short(value, text) if _CUT in text else ""
            if start:
                for found in re.finditer(re.escape(start + _CUT), text):
                    hits.setdefault(found.start(), Hit(*found.span(), value, f"the value of {name}"))
        return list(hits.values())


def _cut_short(value: str, text: str) -> str:
    """The beginning of the value, if the text was shortened in the middle of it."""
    if value[:MIN_LENGTH] not in text:
        return ""
    return next((value[:end] for end in range(len(value), MIN_LENGTH - 1, -1) if value[:end] + _CUT in text), "")


def _is_credential(name: str, value: str) -> bool:
    if re.search(_ABOUT_A_CREDENTIAL, name) or re.fullmatch(r"[~.]?/[\w./-]*/[\w.-]*", value):
        return False
    if value.lower() in _USUAL_PASSWORDS:
        return False
    return bool(re.search(_CREDENTIAL_NAME, name) or re.search(_RANDOM, value))


def _credentials_in(setting: CopiedSetting) -> Iterator[str]:
    """Nobody chose these settings one by one, so `AUTH_PROVIDER=keycloak` and a fixture's ids must not count."""
    name, value, _ = setting
    yield from _passwords(value)
    if len(value) < MIN_LENGTH or value.lower() in _STAND_INS or value.startswith("$"):
        return
    is_named_so = re.search(f"{_CREDENTIAL_NAME}$", name) and not value.isalpha()
    is_random = re.search(_CREDENTIAL_NAME, name) and re.search(_RANDOM, value)
    if (is_named_so or is_random) and _is_credential(name, value):
        yield value


def _passwords(value: str) -> Iterator[str]:
    """Those inside an address or a connection string, as they are written there and as a program would print them."""
    found = re.findall(_NAMED_PASSWORD, value)
    for login in re.finditer(_URL_LOGIN, value):
        if login["password"] and login["password"] != login["user"]:
            found.append(login["password"])
        elif re.search(_RANDOM, login["user"]):
            found.append(login["user"])
    for password in found:
        if password.lower() in (*_USUAL_PASSWORDS, *_STAND_INS):
            continue
        if len(password) >= MIN_LENGTH or (len(password) > 5 and not password.isalpha()):
            yield from (password, unquote(password))
        else:  # alone, it would match ordinary text
            yield from (text for text in (f":{password}@", f"={password}") if text in value and len(text) > 4)


def _parts(value: str) -> list[str]:
    """A value, and each address in it if it is a list of addresses."""
    return [value.strip(), *(part for part in re.split(r"[\s,]+", value) if "://" in part)]


def _escaped(text: str, position: int) -> bool:
    """Whether the letter before `position` only ends an escape: `\\n`, `%20` or a terminal's colour."""
    return bool(re.search(r"(?:\\[nrt]|%\w\w|\[[\d;]*m)$", text[max(0, position - 12) : position]))
