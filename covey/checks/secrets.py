"""Keys: the values of configured variables, and the shapes that well-known keys have."""

import re
from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct

from covey.checks.changes import Hit

DEFAULT_VARIABLES = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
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
_PLACEHOLDER = re.compile(r"(?i)(?:x{8}|0{8}|example(?:key)?|[-_]here)$")
_STAND_INS = ("not-needed", "not_needed", "lm-studio", "no-key-required", "sk-no-key-required", "placeholder")


def key_variables(settings: object) -> Iterator[str]:
    """The variables that any `*_env` setting names, at any depth."""
    if isinstance(settings, Struct):
        for field in settings.__struct_fields__:
            value = getattr(settings, field)
            if field.endswith("_env") and isinstance(value, str | tuple):
                yield from [value] if isinstance(value, str) else value
            else:
                yield from key_variables(value)
    elif isinstance(settings, dict | tuple):
        for item in settings.values() if isinstance(settings, dict) else settings:
            yield from key_variables(item)


class Secrets:
    def __init__(self, variables: Iterable[str], environ: Mapping[str, str]) -> None:
        self._values = {
            value: name
            for name in (*DEFAULT_VARIABLES, *variables)
            for value in _parts(environ.get(name, ""))
            if len(value) >= MIN_LENGTH and value.lower() not in _STAND_INS
        }

    def scan(self, text: str) -> list[Hit]:
        hits: dict[int, Hit] = {}
        for what, shape in _SHAPES:
            for found in re.finditer(shape, text, re.ASCII) if shape[:2] in text else ():
                inside_word = text[found.start() - 1 : found.start()].isalnum() and not _escaped(text, found.start())
                if not inside_word and not _PLACEHOLDER.search(found[0][-12:]):
                    hits[found.start()] = Hit(*found.span(), found[0], what)
        for value, name in sorted(self._values.items(), key=lambda item: len(item[0])):
            for found in re.finditer(re.escape(value), text) if value in text else ():
                end = max(found.end(), hits[found.start()].end if found.start() in hits else 0)
                hits[found.start()] = Hit(found.start(), end, value, f"the value of {name}")
        return list(hits.values())


def _parts(value: str) -> list[str]:
    """A value, and each address in it if it is a list of addresses."""
    return [value.strip(), *(part for part in re.split(r"[\s,]+", value) if "://" in part)]


def _escaped(text: str, position: int) -> bool:
    """Whether the letter before `position` only ends an escape: `\\n`, `%20` or a terminal's colour."""
    return bool(re.search(r"(?:\\[nrt]|%\w\w|\[[\d;]*m)$", text[max(0, position - 12) : position]))
