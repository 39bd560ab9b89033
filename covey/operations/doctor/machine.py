"""What this machine lacks: keys, programs and the sandbox. No model or outside system is asked."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from covey import sandbox
from covey.checks.guard import Guard
from covey.errors import CoveyError
from covey.operations.doctor.finding import Finding, error, warning
from covey.operations.obstacles import obstacles
from covey.protocol import budget
from covey.protocol.layout import CHECKS, CONFIG, ROLES
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.settings.sources import resolved
from covey.protocol.team import Team
from covey.protocol.usage import Usage
from covey.runtimes import environment, prices
from covey.runtimes.api.endpoint import locate


def examine(team: Team, guard: Guard, root: Path) -> Iterator[Finding]:
    if guard.problem:
        yield error(guard.problem)
    managed = [role for role in team.roles if role.runtime is not Runtime.ATTACHED]
    yield from map(error, obstacles(managed, os.environ))
    for role in managed:
        yield from _role(role, team.config, root)
    loose = [
        role.name for role in managed if role.runtime.is_model and not sandbox.confines(role) and role.sandbox is None
    ]
    if loose and (team.config.checks or any((root / CHECKS).glob("*"))):
        text = f"bubblewrap cannot be used here, so checks run unconfined on what {', '.join(loose)} wrote."
        yield warning(text, "On Linux, install it (`sudo apt install bubblewrap`) and allow it user namespaces.")
    yield from _services(team.config)


def _is_unset(variable: str) -> bool:
    return bool(variable) and not os.environ.get(variable, "").strip()


def _role(role: Role, config: Config, root: Path) -> Iterator[Finding]:
    path = f"{ROLES}/{role.name}.md"
    for why in obstacles([role.on_fallback()] if role.fallback else [], os.environ):
        yield warning(f"The fallback of {why}")
    for variable in filter(_is_unset, role.env):
        yield warning(f"{path} passes on {variable}, which is not set.", "Export it, or take it out of `env`.")
    for folder in role.reads:
        if not (root / os.path.expanduser(folder)).exists():
            yield warning(f"{path}: {folder} in `reads` does not exist here.", "Correct it, or take it out.")
    if role.runtime is Runtime.COMMAND and (word := re.match(r"[\w./-]+(?=\s|$)", role.command)):
        lookup = ["/bin/sh", "-c", 'command -v "$0"', word[0]]
        env = environment.scrubbed(role, os.environ)
        if subprocess.run(lookup, cwd=root, env=env, stdin=subprocess.DEVNULL, capture_output=True).returncode:
            yield error(f"{path}: the command `{word[0]}` is not found.", "Install it, or correct `command:`.")
    by_api = role.runtime in (Runtime.ANTHROPIC, Runtime.OPENAI) and not role.base_url
    uncapped = by_api and budget.per_run(config, role).cap.tokens is None
    if uncapped and prices.priced(Usage(input=1), role.model, role.runtime).unpriced:
        text = f"{path}: no price is known for `{role.model}`, so caps in dollars do not stop it."
        yield warning(text, "Check the model's name, or add `budget: {run: {tokens: 2m}}`.")


def _services(config: Config) -> Iterator[Finding]:
    for source in resolved(config.sources):
        for variable, use in ((source.token_env, "read or answer it"), (source.secret_env, "take its webhooks")):
            if _is_unset(variable):
                text = f"{CONFIG}: sources.{source.name}: {variable} is not set, so this machine cannot {use}."
                yield warning(text, "Export it, unless another machine does that.")
    if config.triage:
        try:
            locate(config.triage.engine, os.environ)
        except CoveyError as problem:
            yield warning(f"Triage cannot run here: {problem}")
    for variable in config.notify_env:
        if not _is_unset(variable):
            from apprise import Apprise

            if not Apprise().add(os.environ[variable].strip()):
                yield warning(
                    f"{variable} holds no Apprise URL, so nothing is sent there.", "Write it as ntfy://TOPIC."
                )
