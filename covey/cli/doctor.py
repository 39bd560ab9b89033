"""`covey doctor`."""

from covey.cli import options, terminal

app = options.group()


@app.command()
def doctor() -> None:
    """Check the workspace's files."""
    with terminal.workspace().read() as snapshot:
        terminal.show(f"{len(snapshot.team.roles)} roles can be read.")
