"""From a chain's name, or a list of roles, to a chain that can be filed."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from covey.errors import BadInput
from covey.protocol.formats.text import fold, listed, one_line, suggest
from covey.protocol.layout import CONFIG
from covey.protocol.projects import membership
from covey.protocol.reviews.review import ROUNDS
from covey.protocol.settings.chains import ChainPlan, ChainStep, split_roles
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.chains import Chain
from covey.translation import later


class ChainOrder(Struct, frozen=True, kw_only=True):
    """A chain that is to be queued."""

    mandate: str
    name: str = ""
    """A name under `chains:`, if `plan` is not given."""
    plan: ChainPlan | None = None
    file: str = ""


def named(snapshot: Snapshot, name: str) -> ChainPlan:
    plans = snapshot.team.config.chains
    for known, plan in plans.items():
        if fold(known) == fold(name.strip()):
            return plan
    hint = f"The chains are: {', '.join(plans)}." if plans else f"{CONFIG} names none."
    raise BadInput(f"There is no chain `{one_line(name, 40)}`.", hint)


def typed_plan(snapshot: Snapshot, typed: str) -> ChainPlan:
    """For a name under `chains:`, or roles with commas."""
    plans = snapshot.team.config.chains
    if fold(typed.strip()) in map(fold, plans):
        return named(snapshot, typed)
    names = split_roles(typed)
    if not names:
        raise BadInput(
            later("A chain needs roles."), later("Give them with commas, or name a chain from {config}.", config=CONFIG)
        )
    if len(names) == 1 and plans and not snapshot.team.name(names[0]):
        hint = suggest(names[0], [*plans, *(role.name for role in snapshot.team.roles)])
        known = later("The chains are: {names}.", names=", ".join(plans))
        raise BadInput(later("There is no chain or role `{typed}`.", typed=names[0][:40]), hint or known)
    return ChainPlan(steps=tuple(ChainStep(role=name) for name in names))


def new_chain(snapshot: Snapshot, id: str, plan: ChainPlan, mandate: str, project: str = "") -> Chain:
    steps = tuple(replace(step, role=snapshot.team.role(step.role).name) for step in plan.steps)
    reviews = _reviews(snapshot, steps)
    required = _required_reviews(snapshot, steps)
    reviews = tuple(sorted({*reviews, *required}))
    rounds = ROUNDS if required and plan.rounds == 1 else plan.rounds
    chain = Chain(id=id, body=mandate, steps=steps, reviews=reviews, rounds=rounds, budget=plan.budget)
    return replace(chain, project=_project(snapshot, chain, project))


def _project(snapshot: Snapshot, chain: Chain, typed: str) -> str:
    config = snapshot.team.config
    project = membership.spelled_out(config, typed) if typed else membership.default_for(config, chain.body)
    if not config.projects:
        return ""
    if not project:
        raise BadInput(
            later("The chain names no project, and the team has {names}.", names=listed(list(config.projects))),
            later("Put `#NAME` in the first line of its order, or give `--project`."),
        )
    for step in chain.steps:
        membership.refuse_attached(snapshot.team.find(step.role), project)
    return project


def _required_reviews(snapshot: Snapshot, steps: Sequence[ChainStep]) -> list[int]:
    """The steps of the roles that the role of an earlier step names in `review:`."""
    team = snapshot.team
    named = [team.name(team.role(step.role).review) for step in steps]
    return [at for at, step in enumerate(steps) if step.role in named[:at]]


def _reviews(snapshot: Snapshot, steps: Sequence[ChainStep]) -> tuple[int, ...]:
    """The steps of the roles under `reviewers:`, but for those before which no other role has worked."""
    team = snapshot.team
    for name in team.config.reviewers:
        # The name of a role that was removed does no harm. A misspelt one would switch its reviews off.
        hint = "" if team.name(name) else suggest(name, [step.role for step in steps])
        if hint:
            typed = one_line(name, 40)
            raise BadInput(
                later("`reviewers` in {config} names `{typed}`, which is no role.", config=CONFIG, typed=typed), hint
            )
    reviewers = {team.name(name) for name in team.config.reviewers}
    first_writer = next((at for at, step in enumerate(steps) if step.role not in reviewers), 0)
    return tuple(at for at, step in enumerate(steps) if at > first_writer and step.role in reviewers)
