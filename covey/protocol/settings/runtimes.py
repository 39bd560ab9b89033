"""What covey knows about each runtime: its vendor, its program, and the module that runs it.

This is plain data, so every layer can read it and no SDK is imported. To add a runtime, write its module in
`covey/runtimes/`, describe it here, and give its name to `role.Runtime`.
"""

from typing import NamedTuple


class Vendor(NamedTuple):
    name: str
    """Its id in the price list, and the name of the runtime that calls its API."""
    api_url: str
    key_variable: str
    model_prefix: str
    """How the names of its models start."""
    default_model: str
    """What `covey init` writes for a role on its API."""


class CodingProgram(NamedTuple):
    title: str
    command: str
    npm_package: str
    login_command: str
    key_variables: tuple[str, ...]
    """Any of these would make it bill a key instead of using its login."""
    always_has_shell: bool = False
    """It runs commands whatever the role's `shell:` says, in a sandbox of its own that needs bubblewrap on Linux."""

    @property
    def install_command(self) -> str:
        return f"npm install -g {self.npm_package}"


class RuntimeDescription(NamedTuple):
    module: str = ""
    """Its module in `covey.runtimes`. An attached role has none, since it starts itself."""
    vendor: Vendor | None = None
    program: CodingProgram | None = None
    is_agent: bool = False
    """The role's `command:` is a coding agent of any vendor. It need not heed covey, so all of it is confined."""

    @property
    def is_model(self) -> bool:
        return self.vendor is not None or self.is_agent

    @property
    def api(self) -> Vendor | None:
        """The vendor whose API covey calls itself, with no coding program in between."""
        return None if self.program else self.vendor

    @property
    def always_has_shell(self) -> bool:
        return self.program is not None and self.program.always_has_shell


ANTHROPIC = Vendor(
    name="anthropic",
    api_url="https://api.anthropic.com",
    key_variable="ANTHROPIC_API_KEY",
    model_prefix="claude-",
    default_model="claude-sonnet-5-6",
)
OPENAI = Vendor(
    name="openai",
    api_url="https://api.openai.com/v1",
    key_variable="OPENAI_API_KEY",
    model_prefix="gpt-",
    default_model="gpt-6.2-sol",
)
CLAUDE_CODE = CodingProgram(
    title="Claude Code",
    command="claude",
    npm_package="@anthropic-ai/claude-code",
    login_command="claude auth login",
    key_variables=(ANTHROPIC.key_variable, "ANTHROPIC_AUTH_TOKEN"),
)
CODEX = CodingProgram(
    title="Codex",
    command="codex",
    npm_package="@openai/codex",
    login_command="codex login",
    key_variables=("CODEX_API_KEY", OPENAI.key_variable),
    always_has_shell=True,
)

RUNTIMES = {
    "claude-code": RuntimeDescription("claude_code", ANTHROPIC, CLAUDE_CODE),
    "anthropic": RuntimeDescription("api.driver", ANTHROPIC),
    "codex": RuntimeDescription("codex", OPENAI, CODEX),
    "openai": RuntimeDescription("api.driver", OPENAI),
    "acp": RuntimeDescription("acp.driver", is_agent=True),
    "command": RuntimeDescription("command"),
    "attached": RuntimeDescription(),
}
"""By the name that a role's `runtime:` gives. Where several would do, `covey init` prefers the earlier."""

VENDORS = tuple(runtime.api for runtime in RUNTIMES.values() if runtime.api)
