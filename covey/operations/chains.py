"""Starting, resuming, stopping and listing chains."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError
from covey.protocol.formats.text import counted, new_id, one_line
from covey.protocol.formats.times import moment_after
from covey.protocol.inbox import intake
from covey.protocol.settings.budgets import Cap
from covey.protocol.settings.chains import parse_cap
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog, chain_plans, chain_waits, chains
from covey.protocol.tasks.chains import Cause, Chain, ChainState
from covey.protocol.tasks.task import State, Task
from covey.protocol.team import budget, holds
from covey.protocol.team.permissions import may_write
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Turn
from covey.protocol.words import recording
from covey.translation import _, joined, later

LISTED = 20
_NAMED = 3


class Summary(Struct, frozen=True, kw_only=True):
    id: str
    mandate: str
    roles: list[str]
    state: ChainState
    round: int
    rounds: int
    role: str
    """Whose step it is, or would be after a resume."""
    task: str
    cause: Cause | None
    reason: str
    """Why it ended, or what it waits for."""
    created: datetime
    ended: datetime | None
    until: datetime | None
    turns: int
    usage: Usage
    budget: Cap = Cap()
    is_over_budget: bool = False
    next_round: int = 1
    """The round in which it would go on."""
    dismissed: bool = False


class Started(Struct, frozen=True):
    chain: Summary
    warnings: list[str]
    """What could hold the chain up, and what it overtakes."""
    caps: str
    """A sentence on where the chain ends at the latest."""

    @property
    def notes(self) -> list[str]:
        """All that the author should know before walking away."""
        return [*self.warnings, self.caps]


def _last_begun_round(chain: Chain) -> int:
    """A chain that ended with its round already points to the next one."""
    follows_a_step = chain.cause in (Cause.FULFILLED, Cause.UNCHANGED, Cause.HANDED_OVER)
    is_between_rounds = follows_a_step and chain.step == 0 and chain.round > 1
    return min(chain.round - 1 if is_between_rounds else chain.round, chain.rounds)


def summary(snapshot: Snapshot, chain: Chain) -> Summary:
    used = budget.spent("", "", chain.budget, snapshot.find(Turn, key=f"chain:{chain.id}"))
    return Summary(
        id=chain.id,
        mandate=chain.body,
        roles=[step.role for step in chain.steps],
        state=chain.state,
        round=_last_begun_round(chain),
        rounds=chain.rounds,
        role=chain.role,
        task=chain.task,
        cause=chain.cause,
        reason=chain.reason or chain_waits.waiting(snapshot, chain),
        created=chain.created,
        ended=chain.ended,
        until=chain.until,
        turns=used.turns,
        usage=used.used,
        budget=chain.budget,
        is_over_budget=bool(used.reached()),
        next_round=chain.round,
        dismissed=chain.dismissed,
    )


def start(
    workspace: Workspace,
    roles: str,
    mandate: str,
    *,
    rounds: int | None = None,
    until: str = "",
    budget: str = "",
    here: bool = False,
    project: str = "",
) -> Started:
    """File a chain: `roles` is a list with commas, or a name under `chains:`. Nothing is filed if it cannot run.

    With `here`, this machine must be able to run every step. The commit that files it proves the right to push.
    """
    workspace.actor.must_be_author("chain")
    mandate = backlog.clean(mandate)
    if not mandate:
        raise BadInput("A chain needs a mandate.", f'Say what to do: covey chain {one_line(roles, 80)} "…"')
    workspace.catch_up()
    workspace.refuse_secrets_and_names(mandate, "the mandate")
    id = new_id()

    def change(draft: Draft) -> Started:
        chain = chain_plans.new_chain(draft, id, chain_plans.typed_plan(draft, roles), mandate, project)
        chain = _prepared(workspace, draft, chain, rounds, until, budget, here)
        return _started(draft, chains.start(draft, chain))

    return workspace.transact(change)


def resume(
    workspace: Workspace, id: str, *, rounds: int | None = None, until: str = "", budget: str = "", here: bool = False
) -> Started:
    """`rounds` and `budget` are new totals."""

    workspace.actor.must_be_author("chain")

    def change(draft: Draft) -> Started:
        chain = _prepared(workspace, draft, _lookup(draft, id), rounds, until, budget, here)
        return _started(draft, chains.resume(draft, chain))

    return workspace.write(change)


def try_models(workspace: Workspace, roles: str) -> None:
    """Try the models of a chain that have not passed a trial lately. Raises `CoveyError` if one needs mending."""
    from covey.operations.doctor import live

    trials = live.not_passed_lately(workspace, live.plan(workspace, live.chain_roles(workspace, roles, "")))
    if not trials or live.cap_reached(workspace):
        return
    failed = [each for each in live.run(workspace, trials) if each.roles and not (each.ok or each.result.limited)]
    no_tools = _("The model does not use its tools.")
    faults = [f"{', '.join(each.roles)}: {each.result.problem or no_tools}" for each in failed]
    if faults:
        raise CoveyError("\n  ".join([_("A model does not work, so the chain was not started."), *faults]))


def stop(workspace: Workspace, id: str) -> Summary:
    workspace.actor.must_be_author("chain")
    return workspace.write(lambda draft: summary(draft, chains.stop(draft, _lookup(draft, id))))


def show(workspace: Workspace, id: str) -> Summary:
    with workspace.read() as snapshot:
        return summary(snapshot, _lookup(snapshot, id))


def listed(workspace: Workspace) -> list[Summary]:
    """The running chains, then the latest others."""
    with workspace.look() as snapshot:
        found = [*snapshot.find(Chain, state=ChainState.RUNNING), *snapshot.find(Chain, newest=True, limit=LISTED)]
        return [summary(snapshot, chain) for chain in dict.fromkeys(found)]


def _lookup(snapshot: Snapshot, id: str) -> Chain:
    return backlog.by_prefix(snapshot, Chain, id, "covey chain --list")


def _prepared(
    workspace: Workspace, draft: Draft, chain: Chain, rounds: int | None, until: str, cap: str, here: bool
) -> Chain:
    """The chain with the command's limits, once it is known that it can run."""
    if rounds is not None and rounds < chain.round:
        raise BadInput(later("--rounds is the chain's total, and must be at least {round}.", round=chain.round))
    chain = replace(
        chain,
        rounds=rounds or chain.rounds,
        until=moment_after(draft.now, until, draft.team.config.local_zone) if until else chain.until,
        budget=parse_cap(cap, chain.budget) if cap else chain.budget,
    )
    faults = list(dict.fromkeys(_faults(workspace, draft, chain, here)))
    if faults:
        raise CoveyError(joined("\n  ", [later("The chain cannot run, so nothing was filed."), *faults]))
    intake.free_from_author(draft)
    draft.set_aside()
    return chain


def _faults(workspace: Workspace, snapshot: Snapshot, chain: Chain, here: bool) -> Iterator[str]:
    from covey.engine.dispatch.readiness import unready

    for step in chain.steps:
        role = snapshot.team.role(step.role)
        why = unready(workspace, snapshot, role) if here else None
        if why:
            yield f"{role.name}: {why}"
        for path in unmet(role, step.expect):
            yield later(
                "{role} must hand in {path}, which `writes` in roles/{role}.md does not allow.",
                role=role.name,
                path=path,
            )


def unmet(role: Role, expected: Sequence[str]) -> Iterator[str]:
    """What the role must hand in and may not write."""
    for path in expected:
        is_one_file = "/" in path and not path.endswith("/") and not set(path) & set("*?[!")
        if not role.writes or (is_one_file and not may_write(role, path.lstrip("/"))):
            yield path


def _passed_over(snapshot: Snapshot) -> list[str]:
    """A note on the open tasks that the chain overtakes. It may need what they would have written."""
    with_words = recording.tasks_of_lead(snapshot)
    backlog_tasks = snapshot.find(Task, state=State.OPEN)
    others = (task for task in backlog_tasks if not task.chain and not task.urgent and task not in with_words)
    named = [f"“{one_line(task.title, 50)}” ({task.role})" for task in islice(others, _NAMED + 1)]
    if not named:
        return []
    listed = ", ".join(named[:_NAMED])
    if len(named) > _NAMED:
        listed += " and more"
    return [f"The chain goes before what is in the backlog, which `covey dispatch` runs: {listed}."]


def _started(snapshot: Snapshot, chain: Chain) -> Started:
    from covey.protocol.turns.claiming import explain

    zone = snapshot.team.config.local_zone
    roles = {step.role: snapshot.team.role(step.role) for step in chain.steps}
    notes = [
        f"It depends on {name}, which is attached: have it waiting on `covey ja {name} --wait`."
        for name, role in roles.items()
        if role.runtime is Runtime.ATTACHED
    ]
    notes += [explain(hold, zone) for hold in holds.active(snapshot) if hold.role in (*roles, holds.EVERYONE)]
    notes += _passed_over(snapshot)
    behind = chains.queued_behind(snapshot).get(chain.id)
    if behind:
        notes.append(f"`covey dispatch` runs what is queued behind it: {counted(len(behind), 'chain')}.")
    cap = chain.budget
    limits = [counted(chain.rounds, "round")]
    if cap.usd is not None:
        limits.append(f"${cap.usd:g}")
    if cap.tokens is not None:
        limits.append(f"{cap.tokens:,} tokens")
    if cap.turns is not None:
        limits.append(f"{cap.turns} turns")
    if chain.until:
        limits.append(f"no new step after {chain.until.astimezone(zone):%a %H:%M}")
    return Started(summary(snapshot, chain), list(dict.fromkeys(notes)), f"Caps on the chain: {'; '.join(limits)}.")
