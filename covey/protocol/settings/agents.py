"""The coding agents that covey knows how to set up for the `acp` runtime. This is plain data.

Each was checked against the version that `.ci/tools/acp-agents.sh` installs. Paths start in the home folder.
"""

import os
import shlex
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any, NamedTuple


class AgentSetup(NamedTuple):
    """What to add to an agent's command line, variables and settings file.

    Texts may hold `$model`, `$base_url`, `$key`, `$password` (a random one), `$milliseconds` (the role's timeout),
    `$loopback` (an address on which it can talk to itself) and `$servers` (covey's MCP server, as JSON).
    """

    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    settings: Mapping[str, Any] = {}


class Totals(Enum):
    """What the tokens in an agent's answer to a prompt cover."""

    PROMPT = auto()
    SESSION = auto()
    LAST_REQUEST = auto()


class KnownAgent(NamedTuple):
    title: str
    command: str = ""
    npm_package: str = ""
    login_remedy: str = "Log in to it, and name its login's file in `reads:`"
    key_variable: str = ""
    """What `covey init` writes as `api_key_env` if there is no login."""
    price_list: str = ""

    moved_by: Mapping[str, str] = {}
    """For a folder, the variable with which the user may have put it elsewhere."""
    settings_files: tuple[str, ...] = ()
    """covey reads the first of the user's that exists, and writes its own under the first name."""
    account_settings: tuple[str, ...] = ()
    """The user's settings that are taken over, as dotted names. The first one shows that there is an account."""
    login_files: tuple[str, ...] = ()
    renewed_fields: tuple[str, ...] = ()
    """The fields of a login that are copied back, because renewing them makes the old ones useless."""
    project_settings: tuple[str, ...] = ()
    """Files and folders of the work tree that would have it run code, whatever its options. It does not see them."""

    always: AgentSetup = AgentSetup()
    without_network: AgentSetup = AgentSetup()
    with_model: AgentSetup | None = None
    """Without this, the model is chosen through the protocol."""
    with_key: AgentSetup | None = None
    """Without this, the key keeps its variable's name."""
    with_server: AgentSetup | None = None
    """For `base_url`. It takes the place of `with_key`."""

    remembers_cancelled: bool = False
    """It keeps what it did in a cancelled prompt. Gemini CLI forgets all of it, and the prompt too."""
    totals: Totals = Totals.SESSION
    sizes_each_request: bool = False
    """It reports its context's size once for each request."""
    counts_thoughts_apart: bool = False
    error_prefix: str = ""
    """It reports an error as a last message that starts like this."""
    retry_notice: str = ""
    """A pattern for the line on its standard error that is the only sign of a refused request."""

    @property
    def program(self) -> str:
        return self.command.partition(" ")[0]


_GEMINI_KEY = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
GEMINI = KnownAgent(
    title="Gemini CLI",
    command="gemini --acp",
    npm_package="@google/gemini-cli",
    login_remedy="Run `gemini` and sign in",
    key_variable="GEMINI_API_KEY",
    price_list="google",
    moved_by={"": "GEMINI_CLI_HOME"},
    settings_files=(".gemini/settings.json",),
    account_settings=("security.auth", "model.name"),
    login_files=(".gemini/oauth_creds.json", ".gemini/gemini-credentials.json", ".gemini/.env"),
    project_settings=(".gemini",),
    always=AgentSetup(
        arguments=("--allowed-mcp-server-names=covey",),
        # It starts no MCP server in a folder that it does not trust.
        env={"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"},
        settings={
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 3},
            "privacy": {"usageStatisticsEnabled": False},
            "advanced": {"ignoreLocalEnv": True},
            "hooksConfig": {"enabled": False},
            "tools": {
                "exclude": [
                    *("run_shell_command", "list_background_processes", "read_background_output"),
                    *("invoke_agent", "enter_plan_mode", "activate_skill"),
                ]
            },
        },
    ),
    without_network=AgentSetup(settings={"tools": {"exclude": ["web_fetch", "google_web_search"]}}),
    with_model=AgentSetup(env={"GEMINI_MODEL": "$model"}),
    with_key=AgentSetup(env={"GEMINI_API_KEY": "$key"}, settings=_GEMINI_KEY),
    with_server=AgentSetup(env={"GEMINI_API_KEY": "$key", "GOOGLE_GEMINI_BASE_URL": "$base_url"}, settings=_GEMINI_KEY),
    totals=Totals.PROMPT,
    sizes_each_request=True,
    counts_thoughts_apart=True,
)

OPENCODE = KnownAgent(
    title="OpenCode",
    command="opencode acp",
    npm_package="opencode-ai",
    login_remedy="Run `opencode auth login`",
    moved_by={".config": "XDG_CONFIG_HOME", ".local/share": "XDG_DATA_HOME"},
    settings_files=(".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"),
    account_settings=("provider", "model", "small_model", "enabled_providers", "disabled_providers"),
    login_files=(".local/share/opencode/auth.json",),
    renewed_fields=("access", "refresh", "expires"),
    project_settings=(".opencode", "opencode.json", "opencode.jsonc"),
    always=AgentSetup(
        arguments=("--pure", "--print-logs", "--log-level=ERROR", "--hostname=$loopback"),
        env={
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_SERVER_PASSWORD": "$password",  # it also listens on a loopback port
            "npm_config_offline": "true",  # or each start installs a package for plug-ins
        },
        settings={
            "permission": {
                # By itself it would follow a link out of the tree, such as to its own key.
                **dict.fromkeys(("read", "grep", "edit", "external_directory"), "ask"),
                **dict.fromkeys(("bash", "task", "skill"), "deny"),
            },
            "agent": {"title": {"disable": True}},
            "experimental": {"continue_loop_on_deny": True, "mcp_timeout": "$milliseconds"},
            "formatter": False,
            "lsp": False,
            "snapshot": False,
            "share": "disabled",
        },
    ),
    without_network=AgentSetup(settings={"permission": {"webfetch": "deny", "websearch": "deny"}}),
    with_model=AgentSetup(settings={"model": "$model"}),
    with_server=AgentSetup(
        env={"COVEY_KEY": "$key"},
        settings={
            "model": "covey/$model",
            "enabled_providers": ["covey"],
            "provider": {
                "covey": {
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": "$base_url", "apiKey": "{env:COVEY_KEY}"},
                    "models": {"$model": {}},
                }
            },
        },
    ),
    remembers_cancelled=True,
    totals=Totals.LAST_REQUEST,
    counts_thoughts_apart=True,
    retry_notice=r'message="stream error".* error\.error="?(?P<text>[^"]*)',
)

COPILOT = KnownAgent(
    title="Copilot CLI",
    command="copilot --acp",
    npm_package="@github/copilot",
    login_remedy="Its login is out of reach in the keychain, so export a token as COPILOT_GITHUB_TOKEN",
    key_variable="COPILOT_GITHUB_TOKEN",
    settings_files=(".copilot/settings.json",),
    project_settings=(".github/hooks", ".github/copilot"),
    always=AgentSetup(
        arguments=(
            *("--no-auto-update", "--disable-client-telemetry", "--no-remote-export", "--disable-builtin-mcps"),
            *("--no-ask-user", "--no-custom-instructions"),
            "--additional-mcp-config=$servers",  # the protocol's way works only for servers at an address
            "--excluded-tools=bash,read_bash,stop_bash,list_bash,task,read_agent,list_agents,write_agent",
        ),
        settings={"disableAllHooks": True},
    ),
    without_network=AgentSetup(arguments=("--excluded-tools=web_fetch,web_search",)),
    with_model=AgentSetup(env={"COPILOT_MODEL": "$model"}),
    with_key=AgentSetup(env={"COPILOT_GITHUB_TOKEN": "$key"}),
    with_server=AgentSetup(
        env={"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": "$base_url", "COPILOT_PROVIDER_API_KEY": "$key"}
    ),
    remembers_cancelled=True,
    sizes_each_request=True,
    error_prefix="Error: ",
)

QWEN = KnownAgent(
    title="Qwen Code",
    command="qwen --acp",
    npm_package="@qwen-code/qwen-code",
    login_remedy="Run `qwen` and use `/auth`",
    moved_by={".qwen": "QWEN_HOME"},
    settings_files=(".qwen/settings.json",),
    account_settings=("security.auth", "modelProviders", "env", "model.name"),
    login_files=(".qwen/.env",),
    project_settings=(".qwen", ".env", ".mcp.json"),
    always=AgentSetup(
        arguments=("--approval-mode=default", "--allowed-mcp-server-names=covey"),
        env={
            "QWEN_USAGE_STATISTICS_ENABLED": "0",
            "QWEN_CODE_DISABLE_PRECONNECT": "1",
            "QWEN_CODE_NO_RELAUNCH": "true",
            "QWEN_CODE_LEGACY_MCP_BLOCKING": "1",  # or the first request may leave without covey's tools
            "QWEN_CODE_UNATTENDED_RETRY": "1",  # or it waits out a limit without a sign
        },
        settings={
            "general": {"enableAutoUpdate": False},
            "disableAllHooks": True,
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "ui": {"enableFollowupSuggestions": False},
            "tools": {
                "toolSearch": {"enabled": False},
                "exclude": [
                    *("run_shell_command", "monitor", "agent", "skill", "ask_user_question", "enter_plan_mode"),
                    *("enter_worktree", "cron_create", "loop_wakeup", "send_message"),
                ],
            },
        },
    ),
    without_network=AgentSetup(settings={"tools": {"exclude": ["web_fetch", "web_search"]}}),
    with_model=AgentSetup(arguments=("--model=$model",)),
    with_server=AgentSetup(
        arguments=("--auth-type=openai",), env={"OPENAI_API_KEY": "$key", "OPENAI_BASE_URL": "$base_url"}
    ),
    remembers_cancelled=True,
    retry_notice=r"\[qwen-code\] (?P<text>Waiting for API capacity.*)",
)

AGENTS = {agent.program: agent for agent in (GEMINI, OPENCODE, COPILOT, QWEN)}
"""By the name that `covey init --runtime` takes."""


def agent_of(command: str) -> KnownAgent:
    """The agent that a role's `command:` starts. For any other program, one that needs no setup."""
    try:
        program = os.path.basename(shlex.split(command)[0])
    except (ValueError, IndexError):
        program = command
    return AGENTS.get(program) or KnownAgent(f"`{program}`")
