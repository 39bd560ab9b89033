"""`covey.yaml`."""

import re
from datetime import UTC, datetime, tzinfo
from typing import Annotated

from msgspec import Meta

from covey.errors import BadFile
from covey.protocol.formats import yaml_text
from covey.protocol.formats.text import BOM, decode, refuse_conflicts
from covey.protocol.formats.validation import WORDS, Addressee, Duration, Misspelt, Shape, Variables, load
from covey.protocol.layout import CONFIG
from covey.protocol.settings.board import Board
from covey.protocol.settings.budgets import SPENDING, Budgets
from covey.protocol.settings.chains import ChainPlan
from covey.protocol.settings.chat import Department, Person, Triage, Voice
from covey.protocol.settings.checks import Names, Quotes
from covey.protocol.settings.projects import Project, project_name
from covey.protocol.settings.recipe import Recipe
from covey.protocol.settings.sources import Source

FORMAT = 1
"""Of a new workspace."""
NEWEST_FORMAT = 2

_FILE_SIZE = r"(?P<number>\d{1,9}(?:\.\d+)?) ?(?:(?P<prefix>[kmg])(?P<binary>i?)b?|b|bytes)"


def zone_name(text: str) -> str:
    from zoneinfo import ZoneInfo, available_timezones

    try:
        return ZoneInfo(text).key
    except (KeyError, ValueError, OSError):
        for name in available_timezones():
            if name.lower() == text.lower():
                return name
        raise ValueError(f"`{text[:40]}` is not a time zone such as Europe/Warsaw") from None


def language_tag(text: str) -> str:
    found = re.fullmatch(r"([a-z]{2,3})(?:[-_]([a-z]{2}))?", text.strip().lower())
    if not found:
        raise ValueError(f"`{text[:40]}` is not a language code such as pl, en, de or en-GB")
    return f"{found[1]}-{found[2].upper()}" if found[2] else found[1]


def _git_name(text: str) -> str:
    if text.startswith("-") or "\n" in text:
        raise ValueError(f"`{text[:40]}` is not a name that git accepts")
    return text


def _file_size(text: str) -> int:
    found = re.fullmatch(_FILE_SIZE, text.strip().lower())
    if not found or float(found["number"]) == 0:
        raise ValueError(f"`{text[:40]}` is not a size with its unit, such as 200 MB")
    base = 1024 if found["binary"] else 1000
    factors = {None: 1, "k": base, "m": base**2, "g": base**3}
    return int(float(found["number"]) * factors[found["prefix"]])


class Config(Shape, frozen=True, kw_only=True):
    format: int
    lead: Addressee = ""
    branch: Annotated[str, _git_name] = ""
    remote: Annotated[str, _git_name] = ""
    timezone: Annotated[str, zone_name] = ""
    language: Annotated[str, language_tag] = ""
    """The language that the work is written in, such as `pl` or `en-GB`."""
    page_url: Annotated[str, Meta(pattern=r"^(https?://[^\s?#]+)?$")] = ""
    """Where the page is reached, such as `https://covey.example.org`. Notifications link to it."""
    parallel: Annotated[int, Meta(ge=1)] = 4
    grace: Duration = 120.0
    standby: Duration = 120.0
    checks: tuple[str, ...] = ()
    check_timeout: Duration = 300.0
    max_file_size: Annotated[int, _file_size] = 50 * 1024 * 1024
    secrets: Variables = ()
    names: Names = Names()
    quotes: Quotes = Quotes()
    budgets: Budgets = Budgets()
    chains: dict[str, ChainPlan] = {}
    reviewers: Annotated[tuple[Addressee, ...], WORDS] = ()
    projects: dict[str, Project] = {}
    work_tree: Recipe | None = None
    """For a workspace that holds code itself."""
    sources: dict[str, Source] = {}
    probes: dict[str, str] = {}
    notify_env: Variables = ("COVEY_NOTIFY",)
    triage: Triage | None = None
    people: dict[str, Person] = {}
    departments: dict[str, Department] = {}
    voices: dict[str, Voice] = {}
    voice: Voice = Voice()
    board: Board = Board()

    vital = (
        *SPENDING,
        *("remote", "branch", "parallel", "check", "secret", "names", "forbidden", "quotes", "notify", "notify_env"),
        *("approval", "sandbox", "timezone", "projects", "work_tree"),
    )

    def __post_init__(self) -> None:
        for name in self.projects:
            project_name(name)

    @property
    def language_code(self) -> str:
        """`language` without its region."""
        return self.language.partition("-")[0]

    @property
    def zone(self) -> tzinfo:
        if not self.timezone:
            return UTC
        from zoneinfo import ZoneInfo

        return ZoneInfo(self.timezone)

    @property
    def local_zone(self) -> tzinfo:
        """For a time that a person types: the workspace's zone, else this machine's. Rules use `zone`."""
        return self.zone if self.timezone else datetime.now().astimezone().tzinfo or UTC


class _Version(Shape, frozen=True, kw_only=True):
    format: int | None = None


def parse_config(data: bytes, misspelt: Misspelt | None = None) -> Config:
    text = decode(data, CONFIG).removeprefix(BOM)
    refuse_conflicts(text, CONFIG)
    parsed = yaml_text.parse(text, CONFIG)
    version = load(_Version, parsed, CONFIG).format
    if version not in (FORMAT, NEWEST_FORMAT):
        line = parsed.lines.get(("format",), 1)
        if version and version > NEWEST_FORMAT:
            raise BadFile(
                CONFIG, line, f"format {version} is newer than this covey reads ({NEWEST_FORMAT}).", "Upgrade covey."
            )
        raise BadFile(CONFIG, line, "the format version is missing.", f"Add the line `format: {FORMAT}`.")
    return load(Config, parsed, CONFIG, misspelt)
