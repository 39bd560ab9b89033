"""What this machine lacks: keys, programs and the sandbox. No model or outside system is asked."""

import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from covey.checks.guard import Guard
from covey.errors import CoveyError
from covey.operations.book_tools import missing_typesetters
from covey.operations.doctor import files
from covey.operations.doctor.finding import Diagnosis, error, warning
from covey.operations.readiness import agent_problems, shared_reasons
from covey.protocol.book.contents import CHAPTERS
from covey.protocol.layout import CHECKS, CONFIG, ROLES
from covey.protocol.settings.config import Config
from covey.protocol.settings.role import Role, Runtime, RuntimeSettings
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.settings.sources import resolved
from covey.protocol.snapshot import EXECUTABLE, PLAIN
from covey.protocol.team.team import Team
from covey.runtimes import environment, prices
from covey.runtimes.api.endpoint import locate
from covey.sandbox import confinement


def examine(team: Team, guard: Guard, root: Path) -> Iterator[Diagnosis]:
    if guard.problem:
        yield error(guard.problem)
    managed = [role for role in team.roles if role.runtime is not Runtime.ATTACHED]
    yield from map(error, shared_reasons(managed, os.environ))
    yield from map(error, agent_problems(managed, os.environ, root))
    for role in managed:
        yield from _role(role, root)
    scripts = {
        path: (EXECUTABLE if os.access(root / path, os.X_OK) else PLAIN, data)
        for path, data in files.read(root, files.under(root, CHECKS)).items()
    }
    for role in team.roles:
        unsafe = confinement.team_unready(role, team, scripts, root)
        if unsafe:
            yield error(unsafe)
    yield from _services(team.config)
    if (root / CHAPTERS).is_dir() or any(CHAPTERS in pattern for role in team.roles for pattern in role.writes):
        yield from map(warning, missing_typesetters())


def _is_unset(variable: str) -> bool:
    return bool(variable) and not os.environ.get(variable, "").strip()


def _role(role: Role, root: Path) -> Iterator[Diagnosis]:
    path = f"{ROLES}/{role.name}.md"
    for why in shared_reasons([role.on_fallback()] if role.fallback else [], os.environ):
        yield warning(f"The fallback of {why.message}", why.hint)
    for why in agent_problems([role.on_fallback()] if role.fallback else [], os.environ, root):
        yield warning(f"The fallback of {why.message}", why.hint)
    if role.sandbox is False and RUNTIMES[role.runtime].is_agent and not role.shell:  # a shell has its own warning
        text = f"{path}: a coding agent has no sandbox, so it can reach all that you can."
        yield warning(text, "Remove `sandbox: false`, unless this machine is disposable.")
    for variable in filter(_is_unset, role.env):
        yield warning(f"{path} passes on {variable}, which is not set.", "Export it, or take it out of `env`.")
    for folder in role.reads:
        if not (root / os.path.expanduser(folder)).exists():
            yield warning(f"{path}: {folder} in `reads` does not exist here.", "Correct it, or take it out.")
    word = re.match(r"[\w./-]+(?=\s|$)", role.command)
    if role.runtime is Runtime.COMMAND and word:
        lookup = ["/bin/sh", "-c", 'command -v "$0"', word[0]]
        env = environment.scrubbed(role, os.environ)
        if subprocess.run(lookup, cwd=root, env=env, stdin=subprocess.DEVNULL, capture_output=True).returncode:
            yield error(f"{path}: the command `{word[0]}` is not found.", "Install it, or correct `command:`.")
    yield from _price(role, path)
    if role.fallback:
        yield from _price(role.fallback, f"{path}: fallback")


def _price(settings: RuntimeSettings, where: str) -> Iterator[Diagnosis]:
    text = prices.assumption(settings)
    if text:
        hint = "Check the model's name, or give `price: {input: 2, output: 10}` (dollars a million), or `price: 0`."
        yield warning(f"{where}: {text}", hint)


def _services(config: Config) -> Iterator[Diagnosis]:
    for source in resolved(config.sources):
        for variable, use in ((source.token_env, "read or answer it"), (source.secret_env, "take its webhooks")):
            if _is_unset(variable):
                text = f"{CONFIG}: sources.{source.name}: {variable} is not set, so this machine cannot {use}."
                yield warning(text, "Export it, unless another machine does that.")
    if config.triage:
        yield from _price(config.triage.runtime_settings, f"{CONFIG}: triage")
        try:
            locate(config.triage.runtime_settings, os.environ)
        except CoveyError as problem:
            yield warning(f"Triage cannot run here: {problem.message}", problem.hint)
    for variable in config.notify_env:
        if not _is_unset(variable):
            from apprise import Apprise

            if not Apprise().add(os.environ[variable].strip()):
                yield warning(
                    f"{variable} holds no Apprise URL, so nothing is sent there.", "Write it as ntfy://TOPIC."
                )
