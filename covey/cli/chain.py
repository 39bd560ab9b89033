"""`covey chain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from covey.cli import options, terminal, trials
from covey.cli.options import Json
from covey.errors import BadInput, CoveyError, Refused

if TYPE_CHECKING:
    from covey.operations.chains import Started, Summary

app = options.group()


@app.command()
def chain(
    roles: Annotated[
        str,
        typer.Argument(
            metavar="[ROLES|NAME]", show_default=False, help="Roles separated by commas, or a chain in covey.yaml."
        ),
    ] = "",
    order: Annotated[str, typer.Argument(show_default=False, help="What to do; `-` reads standard input.")] = "",
    rounds: Annotated[
        int | None, typer.Option(min=1, metavar="N", show_default=False, help="Go through the roles up to N times.")
    ] = None,
    until: Annotated[
        str, typer.Option(metavar="HH:MM", show_default=False, help="Start no step after this time.")
    ] = "",
    budget: Annotated[
        str, typer.Option(metavar="CAP", show_default=False, help="5 (US dollars), '200k tokens' or '12 turns'.")
    ] = "",
    project: Annotated[
        str, typer.Option(metavar="NAME", show_default=False, help="The project to work on, or `workspace`.")
    ] = "",
    queue: Annotated[bool, typer.Option("--queue", help="Only queue the chain, for `covey dispatch` to run.")] = False,
    resume: Annotated[
        str, typer.Option(metavar="ID", show_default=False, help="Continue that chain where it stopped.")
    ] = "",
    stop: Annotated[str, typer.Option(metavar="ID", show_default=False, help="Stop that chain now.")] = "",
    listing: Annotated[bool, typer.Option("--list", help="Show the running chains and the latest others.")] = False,
    json: Json = False,
) -> None:
    """Have several roles work on one order, one after the other. Each gets the report of the one before.

    Example: `covey chain piszacy-claude,krytyk "Write chapter 3" --rounds 3 --until 07:00`
    """
    from covey.operations import chains
    from covey.operations.report_page import chain_line

    given = [choice for choice in (roles, resume, stop, listing) if choice]
    if len(given) != 1:
        raise BadInput("Give ROLES and an ORDER, or one of --resume ID, --stop ID and --list.")
    workspace = terminal.workspace()
    if listing:
        _list(chains.listed(workspace), json)
        return
    if stop:
        stopped = chains.stop(workspace, stop)
        if json:
            terminal.show_json(stopped)
        else:
            terminal.show(chain_line(stopped))
        return
    mandate = "" if resume else terminal.text_or_stdin(order)
    if (resume or mandate.strip()) and not (queue or json):
        trials.offer(roles, resume)
    if resume:
        started = chains.resume(workspace, resume, rounds=rounds, until=until, budget=budget, here=not queue)
    else:
        started = chains.start(
            workspace, roles, mandate, rounds=rounds, until=until, budget=budget, here=not queue, project=project
        )
    if not queue:
        _run(started, json)
        return
    terminal.tell(
        "\n".join([*started.notes, "Queued: `covey dispatch` runs it, and so do roles on `covey ja --wait`."])
    )
    if json:
        terminal.show_json(started.chain)
    else:
        terminal.show(started.chain.id)


def _list(found: "list[Summary]", json: bool) -> None:
    from covey.operations.report_page import chain_line
    from covey.protocol.formats.text import one_line

    if json:
        terminal.show_json(found)
        return
    for each in found:
        terminal.show(f"{each.id}  {' → '.join(each.roles)}: {one_line(each.mandate, 60)}", "bold")
        terminal.show(f"  {chain_line(each)}")
    if not found:
        terminal.tell("There are no chains yet.")


def _run(started: "Started", json: bool) -> None:
    from covey.cli import live
    from covey.engine.dispatch.keep_awake import kept_awake
    from covey.operations import chains, dispatch
    from covey.operations.report_page import chain_line
    from covey.protocol.tasks.chains import Cause, ChainState

    workspace = terminal.workspace()
    screen = live.LiveView(workspace.named_zone(), aside=json)
    id = started.chain.id
    screen.say("\n".join([f"Chain {id}: {' → '.join(started.chain.roles)}", *started.notes]))
    dispatcher = dispatch.dispatcher(workspace, screen.say, chain=id)
    with kept_awake() as awake:
        screen.say(
            "This machine is kept from idle sleep; a closed lid still suspends it."
            if awake
            else "covey cannot keep this machine awake. If it sleeps, the chain goes on when it wakes."
        )
        screen.run(dispatcher)
    ended = chains.show(workspace, id)
    if json:
        terminal.show_json(ended)
    going_on = f"`covey chain --resume {id}` goes on."
    if ended.state is ChainState.RUNNING:
        going_on = f"It stays queued for any dispatcher. {going_on} `covey chain --stop {id}` ends it."
    screen.say(
        f"{chain_line(ended)}\n" + ("`covey report` has the rest." if ended.state is ChainState.FINISHED else going_on)
    )
    if ended.cause is Cause.REFUSED:
        raise typer.Exit(Refused.code)
    if ended.cause in (None, Cause.FAILED, Cause.BUDGET, Cause.CANCELLED):
        raise typer.Exit(CoveyError.code)
