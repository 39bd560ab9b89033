"""A role that may write the team's settings still may not use them to get out of the sandbox."""

from covey.checks.changes import SYMLINK, Change, whole
from covey.errors import BadFile
from covey.protocol.layout import CONFIG
from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import Role, Runtime, parse_role, role_name
from covey.protocol.settings.runtimes import RUNTIMES

_TEAM_RIGHTS = ("checks", "probes", "remote", "branch", "secrets", "sources", "notify_env", "triage")
_ROLE_RIGHTS = (
    *("sandbox", "shell", "signal", "mcp", "reads", "network", "env", "send"),
    *("base_url", "api_key_env", "fallback", "price"),
)
_ROLE_LIMITS = ("approval", "review", "filing", "budget")
_ROLE_KIND = ("runtime", "writes")
"""These decide who else is confined."""


def is_restricted(role: Role) -> bool:
    """Whether the role's files must never run with the user's rights."""
    return role.sandbox is not False and (role.runtime.is_model or bool(role.sandbox))


def refusal(change: Change, role: Role) -> str:
    """Why the role may not make this change, although its `writes` covers the file."""
    if not is_restricted(role):
        return ""
    if change.path != CONFIG and not role_name(change.path):
        return ""
    if change.after is None or change.mode == SYMLINK:
        return "only the author may remove this file. Undo the change."
    try:
        before = None if change.before is None else whole(change.before)
        changed = _changed_rights(change.path, before, whole(change.after))
    except BadFile as error:
        return f"the file must be valid before and after a role changes it. {error}"
    if changed:
        return f"only the author may change {', '.join(changed)}. Undo that, and ask for it in your report."
    return ""


def _changed_rights(path: str, before: bytes | None, after: bytes) -> list[str]:
    if path == CONFIG:
        return _differing(parse_config(before or b""), parse_config(after), _TEAM_RIGHTS)
    new = parse_role(path, after)
    # An agent's command gets the user's login and the network.
    rights = (*_ROLE_RIGHTS, "command") if RUNTIMES[new.runtime].is_agent else _ROLE_RIGHTS
    if before is None:
        return _differing(Role(name=new.name, runtime=Runtime.ATTACHED), new, rights)
    old = parse_role(path, before)
    if old.sandbox is False:
        return ["a role that has `sandbox: false`"]
    changed = _differing(old, new, (*rights, *_ROLE_KIND, *_ROLE_LIMITS))
    return changed if old.subagent.withheld == new.subagent.withheld else [*changed, "`tools`"]


def _differing(old: object, new: object, keys: tuple[str, ...]) -> list[str]:
    return [f"`{key}`" for key in keys if getattr(old, key) != getattr(new, key)]
