"""Starting a chain, and steering those that there are."""

from starlette.requests import Request

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import caps, chains, stalls
from covey.operations.report_page import chain_line
from covey.protocol.formats.text import one_line
from covey.protocol.tasks.chains import CapReached, ChainState
from covey.protocol.tasks.task import Task
from covey.translation import _
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Action, Form, Values
from covey.web.task_page import CONTROL_WORDS
from covey.web.team_actions import typed_limits

STEPS = 5
"""So many roles can be chosen in the form."""


def chains_page(workspace: CachedWorkspace, request: Request) -> Values:
    listed = chains.listed(workspace)
    with workspace.look() as snapshot:
        config = snapshot.team.config
        running = [chain for chain in listed if chain.state is ChainState.RUNNING]
        steps = {chain.id: task for chain in running if (task := snapshot.get(Task, chain.task))}
        why = stalls.here(workspace, snapshot).why
        return {
            "chains": listed,
            "steps": steps,
            "stalls": {id: why(task) for id, task in steps.items()},
            "plans": config.chains,
            "projects": list(config.projects),
            "caps": caps.in_force(snapshot),
            "most_steps": STEPS,
            **CONTROL_WORDS,
        }


def _rounds(form: Form) -> int | None:
    typed = form["rounds"].strip()
    if typed and not (typed.isdecimal() and len(typed) < 5 and int(typed)):
        raise BadInput(_("`{typed}` is not a number of rounds.").format(typed=one_line(typed, 20)))
    return int(typed) if typed else None


def _no_budget_left() -> BadInput:
    return BadInput(_("The chain's budget or the day's cap is used up. Raise it, and the chain can run."))


def start(workspace: Workspace, form: Form) -> str:
    roles = form["plan"] or ",".join(filter(None, (form[f"step{number}"] for number in range(1, STEPS + 1))))
    if not (roles and form["text"].strip()):
        raise BadInput(_("A chain needs an order, and at least one role."))
    rounds = _rounds(form)
    is_here = not form["elsewhere"]
    if form["trial"] and is_here:
        chains.try_models(workspace, roles)
    try:
        started = chains.start(
            workspace,
            roles,
            form["text"],
            rounds=rounds,
            until=form["until"],
            budget=typed_limits(form),
            here=is_here,
            project=form["project"],
        )
    except CapReached:
        raise _no_budget_left() from None
    return _("Chain {id} is filed: {roles}.").format(id=started.chain.id, roles=" → ".join(started.chain.roles))


def resume(workspace: Workspace, form: Form) -> str:
    try:
        chain = chains.resume(
            workspace, form["id"], rounds=_rounds(form), until=form["until"], budget=typed_limits(form)
        ).chain
    except CapReached:
        raise _no_budget_left() from None
    return _("Chain {id} goes on.").format(id=chain.id) if chain.state is ChainState.RUNNING else chain_line(chain)


def stop(workspace: Workspace, form: Form) -> str:
    chain = chains.stop(workspace, form["id"])
    return _("Chain {id} is not running any more.").format(id=chain.id)


ACTIONS: dict[str, Action] = {"/chains": start, "/chains/{id}/resume": resume, "/chains/{id}/stop": stop}
