"""`covey serve`."""

import os
import signal
import sys
import time
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from covey.cli import options, terminal
from covey.errors import BadInput

app = options.group()

TOKEN_VARIABLE = "COVEY_TOKEN"
_SHORTEST_TOKEN = 16


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    dispatch: Annotated[bool, typer.Option("--dispatch", help="Run a dispatcher too.")] = False,
    hooks_port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Also serve the webhooks alone, on this port.")
    ] = None,
    hooks_host: Annotated[str, typer.Option(help="The address that `--hooks-port` listens on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another host name that the page may be reached by; repeatable."),
    ] = None,
) -> None:
    """Serve the team's web page and its webhooks, and print a link that signs in.

    The token is new at each start, unless COVEY_TOKEN sets it.

    Example: `covey serve --dispatch`
    """
    terminal.actor().must_be_author("serve")  # the page acts as the author
    from secrets import token_urlsafe
    from urllib.parse import quote

    from covey.cli.live import LiveView
    from covey.engine.workspace import Workspace
    from covey.operations.dispatch import dispatcher
    from covey.web import app as apps
    from covey.web.auth import LOOPBACK
    from covey.web.cached_workspace import CachedWorkspace
    from covey.web.server import address, listen, serving

    workspace = terminal.workspace()
    screen = LiveView(workspace.named_zone())
    names = allow_host or []
    chosen = os.environ.get(TOKEN_VARIABLE, "").strip()
    if chosen and len(chosen) < _SHORTEST_TOKEN and (names or host not in LOOPBACK):
        raise BadInput(
            f"{TOKEN_VARIABLE} is too short for a page that other machines can reach.",
            f"Use at least {_SHORTEST_TOKEN} random characters, or unset it.",
        )
    token = chosen or token_urlsafe(24)
    with workspace.read() as snapshot:
        _ = snapshot.team.config
    with suppress(KeyboardInterrupt), ExitStack() as running:
        whole = apps.whole(workspace, running.enter_context(CachedWorkspace(workspace.root)), token, [host, *names])
        served = [(whole, running.enter_context(listen(host, port)))]
        # A lasting token does not belong in a service's log.
        link = f"?token={quote(token)}" if not chosen or sys.stdout.isatty() else f" (sign in with {TOKEN_VARIABLE})"
        lines = [f"The page: {address(served[0][1])}/{link}"]
        if hooks_port is not None:
            served.append((apps.hooks_alone(workspace), running.enter_context(listen(hooks_host, hooks_port))))
            lines.append(f"Webhooks alone: {address(served[1][1])}/hooks/<source>")
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        for application, listener in served:
            running.enter_context(serving(application, listener))
        terminal.show("\n".join(lines))
        sys.stdout.flush()
        if dispatch:
            screen.run(dispatcher(running.enter_context(Workspace(workspace.root)), screen.say))
        else:
            terminal.tell("No dispatcher runs here; `--dispatch` adds one. Ctrl-C stops.")
            while True:
                time.sleep(3600)
