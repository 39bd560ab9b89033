"""A software team, a support desk and model roles, against the servers that the tests use."""

import json
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks import corpus
from benchmarks.feature_book import Prose
from benchmarks.feature_doors import Measured, command, pages, timed
from covey.operations import ja
from tests.support import desk, scripted_agent
from tests.support.api_roles import APIS, KEY
from tests.support.helpdesk import Zammad
from tests.support.model_server import ModelServer, call
from tests.support.pulls import GitHubProject, Person
from tests.support.team import Team, settle

PROJECT_FILES = 1000
PULL_REQUESTS = 5
TICKETS = 20
MANUALS = 20
MEMORIES = 200
_CODER = {"command": "echo $COVEY_TASK > src/$COVEY_TASK; echo Done", "writes": ["src/**"], "sandbox": False}
_ROOMY = "budgets: {day: {turns: 1000}, dispatch: {turns: 1000}}\n"


def _repository(folder: Path, files: int) -> Path:
    corpus.git(folder.parent, "init", "-q", folder.name)
    corpus.commit_all(folder, {f"src/part{n // 25}/file{n}.txt": f"value {n}\n" * 20 for n in range(files)})
    corpus.git(folder, "clone", "-q", "--bare", ".", f"{folder}.git")
    return Path(f"{folder}.git")


def project(scratch: Path, size: int) -> Iterator[Measured]:
    bare = _repository(scratch / "shop", PROJECT_FILES * size)
    init = ("init", "started", "--team", "software", "--project", bare, "--runtime", "openai", "--model", "gpt-5")
    yield command("init --project", scratch, *init, expected="is set up")
    with ExitStack() as stack:
        forge = stack.enter_context(GitHubProject(bare))
        team = forge.team(partial(Team.create, scratch / "team", stack), {"coder": _CODER}, _ROOMY)
        first, *_ = [team.add(f"Change {n}") for n in range(PULL_REQUESTS * size)]
        team.dispatch()
        assert len(forge.pulls) == PULL_REQUESTS * size
        with team.dispatcher() as dispatcher:

            def poll() -> str:
                forge.requests.clear()
                team.clock.advance(minutes=2)
                settle(dispatcher)
                return " ".join(request.path for request in forge.requests)

            poll()
            yield timed("A quiet round over the pull requests", "dispatcher", poll, "check-runs")
            moved = Person(scratch / "person", str(bare)).push("main", "other", "text")
            yield timed("A round that merges the base into all", "dispatcher", poll)
            assert len(corpus.git(bare, "branch", "--contains", moved, "covey/*").split()) == len(forge.pulls)
        yield command("change list", team.root, "change", "list", expected=first)
        yield command("change show", team.root, "change", "show", first, expected=f"src/{first}")
        yield command("change publish", team.root, "change", "publish", first, expected="/pull/")
        yield command("status, with changes", team.root, "status", expected="pull")
        yield command("report, with changes", team.root, "report", expected="Change")
        yield from pages(team.root, {"Today, with changes": "/", "A change's turn": f"/turns/{first}"})


def support_desk(scratch: Path, size: int) -> Iterator[Measured]:
    prose = Prose()
    with ExitStack() as stack:
        zammad = stack.enter_context(Zammad())
        team = desk.desk_team(partial(Team.create, scratch / "desk", stack), zammad, desk.DIRECT)
        for n in range(MANUALS * size):
            team.write(f"knowledge/{n}.md", f"# {n}\n\n{prose.sentences(200)}\n")
        team.write("knowledge/printer.md", "Open the tray to clear a paper jam.\n")
        for n in range(MEMORIES * size):
            team.write(f"memory/support/2026-01/{n}.md", prose.sentences(2))
        team.commit("Manuals and memories")
        long_ticket, *_ = [zammad.open(prose.sentences(6)) for _ in range(TICKETS * size)]
        for n in range(5 * size):
            zammad.write(long_ticket, f"{prose.sentences(10)}\nJan Kowalski, +48 601 234 {n:03}, jan{n}@example.org")

        yield timed("The first poll of a help desk", "dispatcher", partial(desk.later, team))
        assert len(desk.states(team)) == TICKETS * size
        yield timed("A quiet poll", "dispatcher", partial(desk.later, team))
        yield timed("A long ticket's brief, indexing manuals", "verb", lambda: ja.go(team.ws, "support").brief, "Jan")
        verb = partial(command, "manuals", team.root, "manuals", "--as", "support")
        yield verb("paper jam", expected="Open the tray")
        yield command("recall", team.root, "recall", "--as", "support", prose.sentence(), expected=" ")
        desk.act(team, "reply", text="Open the tray.")
        desk.act(team, "remember", text="Trays jam.")
        yield command("done, screened for personal data", team.root, "done", "--as", "support", "Sent", expected="done")
        desk.later(team)
        assert desk.mails(zammad) == ["Open the tray."]
        yield command("outbox", team.root, "outbox", expected="sent")


def model_roles(scratch: Path, size: int) -> Iterator[Measured]:
    """A whole `covey ja` whose model is done at once. What grows is the files in its brief."""
    os.environ.update(ANTHROPIC_API_KEY=KEY, OPENAI_API_KEY=KEY)
    script = scratch / "script.json"
    script.write_text(json.dumps([[["tool", "done", {"summary": "Read"}]]]))
    agent = shlex.join([sys.executable, "-S", scripted_agent.__file__, str(script)])
    prose = Prose()
    files = {f"out/{n}.md": prose.sentences(300) for n in range(20 * size)}
    with ExitStack() as stack:
        server = stack.enter_context(ModelServer(call("done", summary="Read")))
        runtimes = {
            "anthropic": APIS["messages"] | {"base_url": server.url},
            "openai": APIS["responses"] | {"base_url": server.url},
            "acp": {"runtime": "acp", "command": agent, "sandbox": False},
        }
        roles = {name: settings | {"context": {"list": "/out/"}} for name, settings in runtimes.items()}
        team = Team.create(scratch / "models", stack, roles, files=files)
        for name in roles:
            yield command(f"One turn on {name}", team.root, "ja", name, "Read", expected=f"{name} done")
