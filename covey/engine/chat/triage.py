"""Runs the cheap steps of the chat. They need no keyboard: each is claimed by a commit of its own."""

import os
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from covey.checks.guard import Guard
from covey.engine.dispatch import taking_back
from covey.engine.dispatch.plan import Plan
from covey.engine.turns import spending
from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.protocol.chat import prompts, triage
from covey.protocol.chat.message import Message, MessageKind
from covey.protocol.chat.triage import TriageReply
from covey.protocol.formats.text import new_id
from covey.protocol.settings.role import RuntimeSettings
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.team import budget
from covey.protocol.team.team import Team
from covey.runtimes import prices
from covey.runtimes.api import one_answer
from covey.runtimes.api.endpoint import locate
from covey.store.repo_paths import digest, try_lock

ASK_SECONDS = 30.0
_MAX_TOKENS = 2000
"""Room for a model that reasons before it writes its few sentences."""
_LIVENESS = timedelta(seconds=1)
_AFTER_FAILURE = timedelta(seconds=10)
_LANDING_SECONDS = 120.0
"""How long a reply that is paid for waits for the author's merge or rebase."""


class Question(NamedTuple):
    step: Message
    settings: RuntimeSettings
    prompt: prompts.Prompt
    guard: Guard


def unready(workspace: Workspace, team: Team) -> str:
    """Why this machine cannot ask the triage model, or commit what it says."""
    try:
        if team.config.triage:
            locate(team.config.triage.runtime_settings, os.environ)
    except CoveyError as error:
        return str(error)
    return str(workspace.guard(team).problem or "") if team.config.names.forbidden_file else ""


def _ask(question: Question) -> TriageReply:
    redact = question.guard.redact
    try:
        text, usage = one_answer.ask(question.settings, *question.prompt, _MAX_TOKENS, ASK_SECONDS)
    except one_answer.NoAnswer as error:
        return TriageReply(problem=redact(str(error)), usage=error.usage)
    reply = TriageReply(text) if question.step.kind is MessageKind.RESULT else triage.decided(text)
    return replace(reply, text=redact(reply.text), usage=usage)


class Triager:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._say = say
        self._failed: dict[str, datetime] = {}
        self._began = workspace.now()

    def _lock(self, step: Message) -> Path:
        """Held by whoever works on the step in this clone, and freed by the system if they die."""
        return self._workspace.repo.state / f"chat-{digest(step.id)}.lock"

    def free_at(self, snapshot: Snapshot, step: Message) -> datetime:
        """When this process may take the step, or should look again."""
        path = self._lock(step)
        if path.exists():
            lock = try_lock(path)
            if not lock:
                return snapshot.now + _LIVENESS
            lock.close()
        if step.runner and step.runner.partition("-")[0] != self._workspace.clone:
            allowed = timedelta(seconds=ASK_SECONDS + snapshot.team.config.grace)
            return taking_back.first_seen(self._workspace, f"chat {step.runner}") + allowed
        return self._failed.get(step.id, snapshot.now)

    def plan(self, snapshot: Snapshot) -> Plan:
        steps = [(step, self.free_at(snapshot, step)) for step in triage.due(snapshot)]
        jobs = {f"chat {step.id}": partial(self.take, step) for step, moment in steps if moment <= snapshot.now}
        return Plan(jobs, min((moment for _, moment in steps if moment > snapshot.now), default=None))

    def take(self, step: Message) -> None:
        """Claim the step, ask the model and commit what follows. Nothing happens if another is quicker."""
        self._failed[step.id] = self._workspace.now() + _AFTER_FAILURE
        path = self._lock(step)
        lock = try_lock(path)
        if lock:
            with lock:
                self._run(step)
                path.unlink(missing_ok=True)
        self._failed.pop(step.id, None)

    def _capped(self, snapshot: Snapshot, step: Message) -> str:
        """The caps that only this clone can judge: with its running turns' cost, and that of this dispatch."""
        running = spending.running(self._workspace.repo)
        caps = budget.shared(snapshot, snapshot.team.find(step.by), self._workspace.clone, self._began)
        return triage.capped(cap.with_running(running) for cap in caps)

    def _run(self, seen: Message) -> None:
        workspace = self._workspace
        runner = f"{self._workspace.clone}-{new_id(6)}"

        def claim(draft: Draft) -> Question | Message | None:
            team = draft.team
            before = draft.get(Message, seen.id)
            step = triage.claim(draft, seen, runner, unready(workspace, team) or self._capped(draft, seen))
            if step and team.config.triage:
                prompt = prompts.prompt(draft, step)
                settings = team.config.triage.runtime_settings
                # This stays charged if the process is killed before the reply.
                most = prices.charged(prices.at_most(sum(map(len, prompt)), _MAX_TOKENS), settings)
                step = draft.put(replace(step, expected=step.expected | {runner: most}))
                return Question(step, settings, prompt, workspace.guard(team))
            after = draft.get(Message, seen.id)
            return after if after != before else None

        found = workspace.transact(claim)
        if isinstance(found, Question):
            finish = partial(triage.finish, claimed=found.step, outcome=_ask(found))
            found = workspace.transact(finish, patience=_LANDING_SECONDS)
        if found and (found.body or found.remark):
            self._say(f"{found.by} in chat: {found.body} {found.remark}".strip())


def start(workspace: Workspace, say: Callable[[str], None]) -> Triager:
    return Triager(workspace, say)
