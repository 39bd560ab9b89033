"""Starting an agent and a session without sending a prompt, to see whether it works and is logged in."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import acp

from covey.errors import CoveyError
from covey.protocol.settings.agents import agent_of
from covey.protocol.settings.role import Role
from covey.runtimes.acp import failures, launching
from covey.runtimes.acp.connection import START_SECONDS, AgentConnection
from covey.runtimes.acp.home import AgentHome
from covey.runtimes.contract import End
from covey.runtimes.environment import scrubbed
from covey.runtimes.headless.wiring import session_folder
from covey.sandbox.private_folders import PrivateFolders


async def _open_and_close(
    connection: AgentConnection, launch: launching.AgentLaunch, place: launching.AgentPlace
) -> None:
    try:
        await asyncio.wait_for(connection.open(launch, place), START_SECONDS)
    finally:
        await connection.close()


def problem(role: Role, environ: Mapping[str, str], checkout: Path) -> CoveyError | None:
    """The agent is confined as in a turn, with an empty work tree."""
    agent = agent_of(role.command)
    connection = AgentConnection(agent, object())
    with session_folder() as folder, TemporaryDirectory(prefix="covey-") as trees:
        tree = Path(trees, "tree")
        scratch = Path(trees, "scratch")
        tree.mkdir()
        scratch.mkdir()
        private = PrivateFolders(checkout, checkout / ".git", Path(trees))
        place = launching.AgentPlace(role, tree, scratch, private, scrubbed(role, environ))
        home = AgentHome(Path(folder), agent)
        try:
            asyncio.run(_open_and_close(connection, launching.prepare(agent, place, home), place))
        except CoveyError as error:
            return error
        except acp.RequestError as error:
            text = failures.described(str(error), error.data)
            if failures.meaning(error.code, text) is End.REJECTED:
                return CoveyError(f"{agent.title} is not logged in: {text}", failures.account_remedy(role))
            return CoveyError(f"{agent.title} does not start a session: {text}", f"Try `{role.command}` yourself.")
        except (OSError, ValueError):
            return CoveyError(
                f"{agent.title} does not answer in the Agent Client Protocol. {connection.last_errors}".strip(),
                "Check `command:`. If the program needs more of your files, name them in `reads:`.",
            )
        finally:
            home.return_login()
    return None
