"""`covey mcp`, spoken to by the official client."""

import os
import sys

import anyio
import pytest
import typer
from mcp import Client, StdioServerParameters

from covey.cli.main import app
from covey.mcp.tool_kinds import TurnTool
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import Task
from tests.support.attached import KRYTYK, orders, verb
from tests.support.runs import VERBS, open_run
from tests.support.team import until


def talk(folder, options, conversation, env=None):
    async def run():
        args = ["-m", "covey", "-C", str(folder), "mcp", *options]
        async with Client(
            StdioServerParameters(command=sys.executable, args=args, env=dict(env or os.environ))
        ) as client:

            async def use(name, /, fails=False, **arguments):
                result = await client.call_tool(name, arguments)
                assert result.is_error == fails, result.content[0].text
                return result.content[0].text

            await conversation(use, {tool.name for tool in (await client.list_tools()).tools})

    anyio.run(run)


@pytest.mark.heavy
def test_a_client_completes_a_turn(make_team):
    team = make_team({"krytyk": KRYTYK}, remote=True)
    session = team.clone("session")

    async def conversation(use, tools):
        assert {"ja", "inbox", "done"} <= tools and "approve" not in tools
        assert "Call `ja` again" in await use("ja", wait_seconds=0)
        assert "no turn" in await use("done", fails=True)
        team.add("Read chapter 3")
        session.write("raporty/0.md", "Begun earlier\n")
        assert "Read chapter 3" in await use("ja")
        session.write("raporty/1.md", "Fine\n")
        team.append("SKRZYNKA.md", "- @krytyk And 4\n")
        team.ws.catch_up()
        assert "And 4" in await use("done", fails=True)
        assert "unknown field" in await use("done", fails=True, sumary="It is read")
        await use("done", summary="It is read", include=["raporty/0.md"])

    talk(session.root, ["--role", "Krytyk"], conversation)
    assert orders(team) == [("krytyk", "Read chapter 3", "done")]
    assert (team.subjects()[-1], team.read("raporty/1.md")) == ("[KR] It is read", "Fine\n")
    assert team.read("raporty/0.md") == "Begun earlier\n"


@pytest.mark.heavy
def test_inside_a_managed_run_it_serves_that_runs_verbs(tmp_path):
    async def conversation(use, tools):
        assert tools == {name for name, *_ in VERBS}
        await use("note", text="Halfway")

    with open_run(tmp_path, runtime="command", command="true") as run:
        talk(run.tree, [], conversation, run.env)
    assert run.calls == [("note", {"text": "Halfway"})]


@pytest.mark.heavy
def test_every_tool_of_the_desk_works_and_a_long_turn_outlives_it(make_team, tmp_path):
    slow = f"for n in $(seq 600); do [ -e {tmp_path}/go ] && break; sleep 0.1; done"
    asks = 'grep -q 1998 || exec covey ask "Which year?"; mkdir -p out; echo 1998 > out/year'
    team = make_team({"redaktor": {"command": asks, "approval": True}, "krytyk": KRYTYK, "sklad": slow})
    team.write("zapisy/Rozmowa 1.md", "Zażółć\n")

    async def conversation(call, tools):
        async def use(name, /, **arguments):
            tools.discard(name)
            return await call(name, **arguments)

        assert "done" not in tools
        assert "Did you mean `krytyk`" in await use("say", fails=True, text="@krytk read")
        assert "Name the files" in await use("save", fails=True, files=[])
        await use("save", files=["zapisy"], message="A transcript")
        assert team.subjects()[-1] == "[autor] A transcript"
        assert "already in zapisy/" in await use("import", files=["zapisy"])
        assert "chapter" in (await use("book")).lower()
        assert "chapter" in (await use("build_book", fails=True)).lower()
        await use("forbid", name="Wojdyłło")
        assert "forbidden name" in await use("say", text="Przyszedł Wojdyłło", fails=True)
        id = await use("add_task", title="Sprawdź rok")
        await use("ja")
        assert "Which year?" in await use("status")
        await use("answer", id=id, text="1998")
        await use("ja", role="redaktor")
        await use("approve", id=id)
        assert team.read("out/year") == "1998\n"
        for name, arguments in [("show_task", {"id": id}), ("list_tasks", {"state": "done"}), ("board", {})]:
            assert "Sprawdź rok" in await use(name, **arguments)
        assert "redaktor" in await use("log") and "redaktor" in await use("report", since="1h")
        for name, arguments in [("log", {"id": "out/year"}), ("blame", {"file": "out/year"})]:
            assert team.task(id).turn in await use(name, **arguments)
        await use("undo", turn=team.task(id).turn, files=["out/year"])
        assert not (team.root / "out/year").exists()
        assert "empty" in await use("say", text="-", fails=True)
        await use("say", text="@krytyk Przeczytaj")
        assert "Przeczytaj" in await use("inbox")
        id = team.records(Task, state="open")[0].id
        await use("edit_task", id=id, title="Przeczytaj jutro")
        other = await use("add_task", title="Najpierw to", role="krytyk")
        assert "before “Przeczytaj jutro”" in await use("reorder_task", id=other, other=id)
        await use("cancel_task", id=other)
        assert "cancelled" in await use("dismiss", id=other)
        for name, arguments, state in [
            ("cancel_task", {"id": id}, "cancelled"),
            ("retry_task", {"id": id}, "open"),
            ("move", {"task": id, "column": "cancelled"}, "cancelled"),
        ]:
            await use(name, **arguments)
            assert team.task(id).state == state
        await use("pause", role="krytyk")
        assert "paused" in await use("ja", role="krytyk", fails=True)
        await use("resume", role="krytyk")
        assert "krytyk has the keyboard" in await use("ja", role="krytyk", order="Read")
        assert verb(team, "done").code == 3
        await use("release")
        assert team.holder() == "dyspozytor"
        await use("event", key="mail:1", text="Hello")
        assert "goes next" in await use("wake", role="krytyk")
        await use("chain", roles="krytyk,redaktor", order="Read on", queue=True)
        assert "change" in (await use("changes")).lower()
        assert "nothing" in await use("drop_change", id="nothing", fails=True)
        assert team.records(Event) and team.records(Chain)
        assert tools == set()
        await use("add_task", title="--help $(me)", role="sklad", priority=1)
        assert "goes on by itself" in await use("ja", role="sklad", wait_seconds=0)

    talk(team.root / "roles", ["--desk"], conversation)
    (tmp_path / "go").touch()
    until(lambda: ("sklad", "--help $(me)", "done") in orders(team))


def test_every_tool_that_starts_turns_is_a_line_that_the_command_accepts():
    samples = {str: "-1 x", int: 7, bool: True, tuple[str, ...]: ("a", "b")}
    for tool in TurnTool.__subclasses__():
        given = {name: samples[kind] for name, kind in tool.__annotations__.items() if name != "wait_seconds"}
        command, line = typer.main.get_command(app), tool(**given).command_line()
        while hasattr(command, "get_command"):
            command = command.get_command(None, line.pop(0))
        parsed = command.make_context("covey", line).params
        for name, value in given.items():
            assert parsed[name] in (value, (value,), [value], list(value) if type(value) is tuple else value), tool


def test_it_says_whose_verbs_it_needs(make_team):
    assert "--desk" in make_team({"redaktor": "true"}).covey("mcp", code=2).stderr
