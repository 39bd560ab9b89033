"""What keeps roles from running on this machine."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from covey.protocol.settings.role import Role, Runtime
from covey.protocol.settings.runtimes import RUNTIMES
from covey.runtimes.drivers import driver, lacks_login


def obstacles(roles: Iterable[Role], environ: Mapping[str, str]) -> list[str]:
    """One line for each reason, after the names of the roles that it stops."""
    return [f"{', '.join(names)}: {why}" for why, names in roles_by_obstacle(roles, environ).items()]


def roles_by_obstacle(roles: Iterable[Role], environ: Mapping[str, str]) -> dict[str, list[str]]:
    stopped = defaultdict(list)
    is_logged_out = cache(lambda runtime: lacks_login(runtime, environ))
    for role in roles:
        if role.runtime is Runtime.ATTACHED:
            continue
        why = driver(role.runtime).unready(role, environ)
        program = RUNTIMES[role.runtime].program
        if not why and program and not role.api_key_env and is_logged_out(role.runtime):
            remedy = f"Run `{program.login_command}`, or set `api_key_env:` in the role's file."
            why = f"{program.title} is not logged in. {remedy}"
        if why:
            why = why.replace(f"roles/{role.name}.md", "its file").replace(f"{role.name} ", "The role ")
            stopped[why].append(role.name)
    return stopped
