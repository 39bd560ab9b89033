"""Every request pays for covey's own text and tool definitions."""

import json
import re

import pytest

from covey.engine.turns.verbs import table
from covey.engine.turns.verbs.base import as_tool
from tests.support.model_server import ModelServer, call

ONLY_WITHOUT_FILE_TOOLS = ("read", "search")
ONLY_ON_TICKETS = ("ticket", "reply", "file_ticket", "manuals")
NEVER_ON_TICKETS = ("undo", "queue", "chapters")


def tokens_at_most(text):
    """Within 1% of o200k_base for such text, and 5% is added. `benchmarks.tokens` counts with the tokenizer itself."""
    return 1.05 * len(re.findall(r"_?[^\W\d_]{1,9}|\d{1,3}|[^\w\s]{1,4}|\n+", text))


def first_requests(make_team, *commands, **settings):
    with ModelServer(call("done", summary="Done.")) as server:
        model = {"runtime": "anthropic", "model": "claude-sonnet-5-6", "base_url": server.url, "command": ""}
        team = make_team({"lead": model | settings, "other": "true"})
        for command in commands:
            team.covey(*command)
        team.dispatch()
    return [request.body for request in server.requests if len(request.body["messages"]) == 1]


def size_with_every_verb(body, never_offered):
    offered = [*(tool["name"] for tool in body["tools"]), *ONLY_WITHOUT_FILE_TOOLS]
    assert not set(offered) & set(never_offered)
    further = [as_tool(name, verb) for name, verb in table.VERBS.items() if name not in (*offered, *never_offered)]
    tools = body["tools"] + [{"name": t.name, "description": t.description, "input_schema": t.schema} for t in further]
    texts = [block["text"] for block in (*body["system"], *body["messages"][0]["content"])]
    return tokens_at_most("\n".join([json.dumps(tools, separators=(",", ":")), *texts]))


@pytest.mark.heavy
def test_with_every_tool_and_verb_they_stay_under_2000_tokens(make_team):
    """A task is about a ticket or it is not, and each kind has verbs that the other never gets."""
    chain = ("chain", "other,lead", "Go", "--rounds", "2", "--queue")
    event = ("event", "ticket:1", "Help", "--role", "lead")
    bodies = first_requests(make_team, chain, event, shell=True, sandbox=False)
    on_ticket = next(body for body in bodies if "ticket:1" in json.dumps(body["messages"]))
    in_chain = next(body for body in bodies if body is not on_ticket)
    assert size_with_every_verb(in_chain, ONLY_ON_TICKETS) < 2000
    assert size_with_every_verb(on_ticket, NEVER_ON_TICKETS) < 2000


def test_the_tools_and_the_system_text_are_the_same_in_a_chain_and_outside_one(make_team):
    chain = ("chain", "other,lead", "Go", "--queue")
    first, second = first_requests(make_team, ("task", "add", "A task", "--role", "lead"), chain)
    assert (first["tools"], first["system"]) == (second["tools"], second["system"])
