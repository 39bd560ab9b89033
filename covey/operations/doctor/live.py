"""`covey doctor --live`: trying each of the team's models once, for real."""

import os
import threading
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from covey.engine.trials.trying import TrialResult, try_role, try_triage
from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.operations.doctor import files
from covey.protocol.chat import triage
from covey.protocol.chat.message import Message, MessageKind
from covey.protocol.formats.text import new_id
from covey.protocol.layout import CONFIG, DISPATCHER, ROLES
from covey.protocol.settings.role import Role, RuntimeSettings
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import backlog, chain_plans
from covey.protocol.tasks.chains import Chain
from covey.protocol.team import budget
from covey.protocol.team.team import Team
from covey.protocol.team.usage import Usage
from covey.runtimes import prices
from covey.runtimes.api.endpoint import locate
from covey.sandbox.private_folders import PrivateFolders
from covey.store.repo_paths import digest
from covey.store.turns.tree_home import trees_home

_CONVERSATION = "~trials"
"""Where the cost is recorded. It is counted like that of triage, and no chat shows it."""
_PASSED = "trials"
_RECENT = timedelta(hours=12)
_AT_ONCE = 4
_USUAL_FOR_AN_API = Usage(input=2000, output=400)
_USUAL_FOR_A_PROGRAM = Usage(input=20_000, output=400)


class ModelUse(StrEnum):
    ROLE = "role"
    FALLBACK = "fallback"
    TRIAGE = "triage"


class ModelUser(NamedTuple):
    name: str
    purpose: ModelUse


class Trial(NamedTuple):
    """One way of calling a model, and all who use it. It is tried with the settings of the first."""

    settings: RuntimeSettings
    users: list[ModelUser]

    @property
    def estimate(self) -> Usage:
        settings = self.settings
        usual = _USUAL_FOR_AN_API if settings.runtime.is_api else _USUAL_FOR_A_PROGRAM
        if settings.uses_key or settings.price:
            return prices.charged(usual, settings)
        return replace(usual, unpriced=True)


class TrialReport(Struct, frozen=True, kw_only=True):
    runtime: str
    model: str
    command: str
    server: str
    key_variable: str
    roles: list[str]
    fallback_of: list[str]
    triage: bool
    ok: bool
    result: TrialResult
    input_price: float | None
    """US dollars a million tokens, if the price is known."""
    output_price: float | None


def _identity(settings: RuntimeSettings) -> str:
    """All that goes into a request, since a server may refuse any of it."""
    return digest(repr([getattr(settings, name) for name in RuntimeSettings.__struct_fields__ if name != "price"]))


def _saved_team(workspace: Workspace) -> Team:
    saved = files.read(workspace.root, [CONFIG, *files.under(workspace.root, ROLES)])
    return Team(saved.get(CONFIG), saved)


def _uses(team: Team, only: Collection[str]) -> Iterator[tuple[RuntimeSettings, ModelUser]]:
    roles = [role for role in team.roles if not only or role.name in only]
    yield from ((role, ModelUser(role.name, ModelUse.ROLE)) for role in roles)
    yield from ((role.on_fallback(), ModelUser(role.name, ModelUse.FALLBACK)) for role in roles if role.fallback)
    if team.config.triage and not only:
        yield team.config.triage.runtime_settings, ModelUser("triage", ModelUse.TRIAGE)


def plan(workspace: Workspace, only: Collection[str] = ()) -> list[Trial]:
    """The trials for the roles as they are saved: all of them, or `only` these."""
    workspace.actor.must_be_author("doctor --live")
    trials: dict[str, Trial] = {}
    for settings, user in _uses(_saved_team(workspace), only):
        if settings.runtime.is_model:
            trials.setdefault(_identity(settings), Trial(settings, [])).users.append(user)
    return list(trials.values())


def chain_roles(workspace: Workspace, roles: str, resumed: str) -> set[str]:
    """Who works in the chain that `roles` would start, or in the one that is `resumed`."""
    workspace.catch_up()
    with workspace.read() as snapshot:
        if resumed:
            steps = backlog.by_prefix(snapshot, Chain, resumed, "covey chain --list").steps
        else:
            steps = chain_plans.typed_plan(snapshot, roles).steps
        return {snapshot.team.role(step.role).name for step in steps}


def _passed(workspace: Workspace) -> dict[str, float]:
    """The trials that this clone has passed lately, each with its time."""
    saved = workspace.repo.local.load(_PASSED)
    since = (workspace.now() - _RECENT).timestamp()
    found = saved.items() if isinstance(saved, dict) else ()
    return {identity: moment for identity, moment in found if isinstance(moment, float) and moment > since}


def not_passed_lately(workspace: Workspace, trials: Sequence[Trial]) -> list[Trial]:
    passed = _passed(workspace)
    return [trial for trial in trials if _identity(trial.settings) not in passed]


def cap_reached(workspace: Workspace) -> str:
    with workspace.read() as snapshot:
        return triage.capped(budget.shared(snapshot))


def _report(trial: Trial, result: TrialResult) -> TrialReport:
    settings = trial.settings
    server = ""
    key_variable = settings.api_key_env
    if settings.runtime.is_api:
        with suppress(CoveyError):  # the result names it
            endpoint = locate(settings, os.environ)
            server, key_variable = endpoint.host, endpoint.key_variable
    read = prices.charged(Usage(input=1000), settings)
    written = prices.charged(Usage(output=1000), settings)
    is_priced = not (result.usage.unpriced or read.estimated)
    return TrialReport(
        runtime=settings.runtime,
        model=settings.model,
        command=settings.command,
        server=server,
        key_variable=key_variable,
        roles=[user.name for user in trial.users if user.purpose is ModelUse.ROLE],
        fallback_of=[user.name for user in trial.users if user.purpose is ModelUse.FALLBACK],
        triage=any(user.purpose is ModelUse.TRIAGE for user in trial.users),
        ok=not result.problem,
        result=result,
        input_price=round(read.usd * 1000, 4) if is_priced else None,
        output_price=round(written.usd * 1000, 4) if is_priced else None,
    )


def _record(workspace: Workspace, trials: Sequence[Trial], results: Sequence[TrialResult]) -> None:
    """Note what passed, and commit what was spent so that it counts against the day's cap."""
    passed = _passed(workspace)
    for trial, result in zip(trials, results, strict=True):
        passed.pop(_identity(trial.settings), None)
        if not result.problem:
            passed[_identity(trial.settings)] = workspace.now().timestamp()
    with suppress(OSError):
        workspace.repo.local.save(_PASSED, passed)
    usage = sum((result.usage for result in results), Usage())
    if not (usage.tokens or usage.usd):
        return
    message = Message(id=new_id(), conversation=_CONVERSATION, by=DISPATCHER, kind=MessageKind.ANSWER, usage=usage)

    def book(draft: Draft) -> None:
        if draft.get(Message, message.id) is None:
            draft.describe(DISPATCHER, f"book the cost of trying the models: {usage.cost()}")
            draft.put(message)

    try:
        workspace.transact(book)
    except CoveyError as error:
        workspace.warn(f"The cost, {usage.cost()}, is not recorded. {error}")


def run(workspace: Workspace, trials: Sequence[Trial]) -> list[TrialReport]:
    """What an interrupted run has spent is recorded too."""
    reached = cap_reached(workspace)
    if reached:
        raise CoveyError(f"No model was tried. {reached}", "Raise the cap, or try tomorrow.")
    team = _saved_team(workspace)
    guard = workspace.guard(team)
    private = PrivateFolders(workspace.root, workspace.repo.common, trees_home())
    stop = threading.Event()

    def attempt(trial: Trial) -> TrialResult:
        if stop.is_set():
            return TrialResult(problem="It was not tried.")
        if isinstance(trial.settings, Role):
            result = try_role(trial.settings, private, team.confined_writers, stop.is_set)
        else:
            result = try_triage(trial.settings)
        return replace(result, problem=guard.redact(result.problem))

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        attempts = [pool.submit(attempt, trial) for trial in trials]
        try:
            results = [each.result() for each in attempts]
        finally:
            stop.set()
            ended = [TrialResult(problem="It broke off.") if each.exception() else each.result() for each in attempts]
            _record(workspace, trials, ended)
    return [_report(trial, result) for trial, result in zip(trials, results, strict=True)]
