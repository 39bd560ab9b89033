"""Triage, the org chart and voices."""

from enum import StrEnum
from typing import Annotated, Any

from covey.protocol.formats.text import tidy
from covey.protocol.formats.validation import Shape, Variable
from covey.protocol.settings.price import Price
from covey.protocol.settings.role import Api, Runtime, RuntimeSettings

MAX_LINE = 300


def _line(text: str) -> str:
    line = tidy(text).strip()
    if len(line) > MAX_LINE or "\n" in line:
        raise ValueError(f"this must be one line of at most {MAX_LINE} characters")
    return line


Line = Annotated[str, _line]


class Triage(Shape, frozen=True, kw_only=True):
    """The cheap model that reads messages first and retells results."""

    model: str
    runtime: Runtime | None = None
    base_url: str = ""
    api_key_env: Variable = ""
    api: Api | None = None
    price: Price | None = None

    def __post_init__(self) -> None:
        if self.runtime and not self.runtime.is_api:
            raise ValueError("its `runtime` must be `anthropic` or `openai`")
        if not self.model.strip():
            raise ValueError("it needs a `model:` line")

    @staticmethod
    def shorthand(value: Any) -> dict[str, Any]:
        if str(value).lower() in ("on", "off", "true", "false", "yes", "no", "none"):
            raise ValueError("name a model here, or remove the line to switch triage off")
        return {"model": value}

    @property
    def runtime_settings(self) -> RuntimeSettings:
        runtime = self.runtime or (Runtime.ANTHROPIC if self.model.lower().startswith("claude") else Runtime.OPENAI)
        return RuntimeSettings(
            runtime=runtime,
            model=self.model,
            base_url=self.base_url,
            api_key_env=self.api_key_env,
            api=self.api,
            price=self.price,
        )


class Address(StrEnum):
    AUTO = "auto"
    DU = "du"
    SIE = "sie"
    TY = "ty"
    PAN_PANI = "pan/pani"
    PAN = "pan"
    PANI = "pani"


class Tone(StrEnum):
    CASUAL = "casual"
    MATTER_OF_FACT = "matter_of_fact"
    FORMAL = "formal"


class Emoji(StrEnum):
    NEVER = "never"
    SPARINGLY = "sparingly"
    FREELY = "freely"


class Voice(Shape, frozen=True, kw_only=True):
    """A field that is left out is left open."""

    address: Address | None = None
    tone: Tone | None = None
    emoji: Emoji | None = None
    note: Line = ""


class Person(Shape, frozen=True, kw_only=True):
    description: Line = ""
    department: str = ""
    author: bool = False
    """Whether messages that name no writer are this person's."""


class Department(Shape, frozen=True, kw_only=True):
    description: Line = ""
    head: str = ""
    voice: str = ""
    talk: Line = ""
    """How to talk to us."""
