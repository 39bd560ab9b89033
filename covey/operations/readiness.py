"""What keeps roles from running on this machine."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from covey.errors import CoveyError
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.team.naming import UNNAMED
from covey.runtimes.drivers import driver, lacks_login


def obstacles(roles: Iterable[Role], environ: Mapping[str, str]) -> list[str]:
    """One line for each reason, with its remedy."""
    return [str(reason) for reason in shared_reasons(roles, environ)]


def shared_reasons(roles: Iterable[Role], environ: Mapping[str, str]) -> list[CoveyError]:
    """One for each reason. Its message starts with the names of the roles that it stops."""
    stopped = defaultdict(list)
    for role, why in reasons(roles, environ):
        stopped[why.message, why.hint].append(role.name)
    return [CoveyError(f"{', '.join(names)}: {message}", hint) for (message, hint), names in stopped.items()]


def agent_problems(roles: Iterable[Role], environ: Mapping[str, str], checkout: Path) -> Iterator[CoveyError]:
    """Start each agent that nothing else stops, once for all the roles that set it up alike. That takes seconds."""
    alike = defaultdict(list)
    for role in roles:
        if RUNTIMES[role.runtime].is_agent and not driver(role.runtime).unready(role, environ):
            account = (role.command, role.model, role.effort, role.base_url, role.api_key_env)
            alike[account, role.env, role.reads, role.sandbox].append(role)
    for group in alike.values():
        from covey.runtimes.acp import trial

        why = trial.problem(group[0], environ, checkout)
        if why:
            yield CoveyError(f"{', '.join(role.name for role in group)}: {why.message}", why.hint)


def reasons(roles: Iterable[Role], environ: Mapping[str, str]) -> Iterator[tuple[Role, CoveyError]]:
    """Each role that cannot run, with a reason that does not name it."""
    is_logged_out = cache(lambda runtime: lacks_login(runtime, environ))
    for role in roles:
        if role.runtime is Runtime.ATTACHED:
            continue
        why = driver(role.runtime).unready(role, environ, UNNAMED)
        program = RUNTIMES[role.runtime].program
        if why:
            yield role, why
        elif program and not role.api_key_env and is_logged_out(role.runtime):
            remedy = f"Run `{program.login_command}`, or set `api_key_env:` in the role's file."
            yield role, CoveyError(f"{program.title} is not logged in.", remedy)
