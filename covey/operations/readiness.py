"""What keeps roles from running on this machine."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from covey.protocol.settings.role import Role, Runtime
from covey.runtimes import claude_code, driver


def obstacles(roles: Iterable[Role], environ: Mapping[str, str]) -> list[str]:
    """Each reason once, with the roles that it stops."""
    stopped, logged_in = defaultdict(list), cache(lambda: claude_code.logged_in(environ))
    for role in roles:
        why = role.runtime is not Runtime.ATTACHED and driver(role.runtime).unready(role, environ)
        if not why and role.runtime is Runtime.CLAUDE_CODE and not role.api_key_env and not logged_in():
            why = "Claude Code is not logged in. Run `claude auth login`, or set `api_key_env:` in the role's file."
        if why:
            why = why.replace(f"roles/{role.name}.md", "its file").replace(f"{role.name} ", "The role ")
            stopped[why].append(role.name)
    return [f"{', '.join(names)}: {why}" for why, names in stopped.items()]
