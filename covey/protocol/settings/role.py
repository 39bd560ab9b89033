"""A role's file: `roles/<name>.md`."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import asdict, replace

from covey.errors import BadFile
from covey.protocol.formats import frontmatter
from covey.protocol.formats.text import decode, fold, refuse_conflicts, tidy
from covey.protocol.formats.validation import WORDS, Addressee, Duration, Misspelt, Shape, Variable, Variables, load
from covey.protocol.layout import AUTHOR, DISPATCHER, ROLES
from covey.protocol.settings.budgets import SPENDING, RoleBudget
from covey.protocol.settings.checks import Patterns
from covey.protocol.settings.context import RoleContext
from covey.protocol.settings.filing import FilingLimits
from covey.protocol.settings.model_aliases import Settings
from covey.protocol.settings.network import HostAccess
from covey.protocol.settings.price import Price
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.settings.subagent import SubagentKeys, SubagentTraits, mended
from covey.protocol.settings.tool_lists import COUNTERPARTS


class Runtime(StrEnum):
    ANTHROPIC = "anthropic"
    OPENAI = "openai"
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    ACP = "acp"
    COMMAND = "command"
    ATTACHED = "attached"

    @property
    def is_model(self) -> bool:
        return RUNTIMES[self].is_model

    @property
    def is_api(self) -> bool:
        """Whether covey calls the model's API itself."""
        return RUNTIMES[self].api is not None


class Api(StrEnum):
    RESPONSES = "responses"
    CHAT = "chat"


class SendMode(StrEnum):
    DRAFT = "draft"
    APPROVAL = "approval"
    DIRECT = "direct"


class RuntimeSettings(Shape, frozen=True, kw_only=True):
    """What does a role's work."""

    runtime: Runtime
    model: str = ""
    base_url: str = ""
    api_key_env: Variable = ""
    api: Api | None = None
    command: str = ""
    price: Price | None = None
    max_tokens: Annotated[int, Meta(ge=1)] | None = None
    effort: str = ""

    def __post_init__(self) -> None:
        if self.runtime in (Runtime.COMMAND, Runtime.ACP) and not self.command:
            raise ValueError(f"the `{self.runtime}` runtime needs a `command:` line")
        if self.runtime.is_api and not self.model:
            raise ValueError(f"the `{self.runtime}` runtime needs a `model:` line")

    @property
    def uses_key(self) -> bool:
        """Whether it is a model that is paid by the token, and not through a coding CLI's login."""
        return self.runtime.is_api or (self.runtime.is_model and bool(self.api_key_env))


class McpServer(Shape, frozen=True, kw_only=True):
    command: str = ""
    url: str = ""
    token_env: Variable = ""
    env: Variables = ()
    repeatable: bool = False

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        return {"command": value}


def _word(text: str) -> str:
    word = tidy(text).strip("[] ")
    if not re.fullmatch(r"[\w.-]{1,40}", word):
        raise ValueError(f"`{text[:40]}` must be one word")
    return word


class Role(RuntimeSettings, frozen=True, kw_only=True):
    name: str
    instructions: str = ""
    description: str = ""
    tag: Annotated[str, _word] = ""
    lane: Annotated[str, lambda text: fold(_word(text))] = ""
    writes: Patterns = ()
    context: RoleContext = RoleContext()
    max_turns: Annotated[int, Meta(ge=1)] = 30
    timeout: Duration = 1800.0
    shell: bool = False
    sandbox: bool | None = None
    reads: tuple[str, ...] = ()
    network: HostAccess = False
    env: Variables = ()
    mcp: dict[str, McpServer] = {}
    budget: RoleBudget = RoleBudget()
    fallback: RuntimeSettings | None = None
    approval: bool = False
    review: Addressee = ""
    """The role that reviews each of its changes."""
    send: SendMode = SendMode.DRAFT
    filing: FilingLimits = FilingLimits()
    signal: str = ""
    branch: str = ""
    voice: str = ""
    department: str = ""
    skills: Annotated[tuple[str, ...], WORDS] = ()
    subagent: SubagentTraits = SubagentTraits()
    """No key: it follows from those of Claude Code."""

    vital = (
        *SPENDING,
        *("approval", "review", "sandbox", "writes", "write", "max_turns", "max_tokens", "timeout", "filing"),
        *("runtime", "model", "base_url", "url", "api_key_env", "key", "price"),
    )

    def may_use(self, tool: str) -> bool:
        """Whether `tools:` leaves it this tool or verb, under covey's name or Claude Code's."""
        return COUNTERPARTS.get(tool, tool) not in self.subagent.withheld

    def on_fallback(self) -> "Role":
        """The role as it runs on its fallback runtime, or itself if it has none."""
        return replace(self, **asdict(self.fallback), fallback=None) if self.fallback else self


def role_name(path: str) -> str | None:
    """The role that a path defines, if it defines one."""
    found = re.fullmatch(rf"{ROLES}/([^/.][^/]*)\.(?i:md)", path)
    return tidy(found[1]) if found and found[1].upper() != "README" else None


def parse_role(path: str, data: bytes, misspelt: Misspelt | None = None, team: Sequence[Settings] = ()) -> Role:
    """`team` is what the other roles run on, the lead first, for a file that leaves its runtime or model to them."""
    name = role_name(path) or ""
    if fold(name) in (AUTHOR, DISPATCHER) or not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise BadFile(path, 1, f"`{name}` cannot be a role's name.", "Name the file with one word of your own.")
    text = decode(data, path)
    refuse_conflicts(text, path)
    document = frontmatter.split(text, path)
    if not document.closing:
        raise BadFile(path, 1, "the role has no front matter.", "Start it with `---`, `runtime: …` and `---` lines.")
    keys = SubagentKeys(mended(document, path, Role.__struct_fields__).parse(path), path)
    parsed, traits = keys.translated(team)
    given = keys.given | {"name": name, "instructions": tidy(document.body).strip(), "subagent": traits}
    role = load(Role, parsed, path, misspelt, **given)
    if fold(role.tag) in (AUTHOR, DISPATCHER):
        raise BadFile(path, 1, f"the tag `{role.tag}` is reserved.", "Set `tag:` to another word.")
    if fold(role.review.removeprefix("@")) == fold(name):
        raise BadFile(path, 1, "a role cannot review its own work.", "Name another role in `review:`.")
    return role if role.tag else replace(role, tag=fold(name).upper())
