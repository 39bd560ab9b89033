"""Turns that are taken in this process, to bring a task into a wait quickly."""

import os

from covey.engine.turns.attached.with_commands import AttachedTurn
from covey.operations import role_verbs
from covey.protocol.alerts import attention
from covey.protocol.tasks import backlog
from covey.protocol.turns import claiming
from covey.protocol.turns.turn import open_turns

ATTACHED = {"runtime": "attached"}


def api_role(server, **more):
    os.environ["OPENAI_API_KEY"] = "invented"
    return {"runtime": "openai", "model": "gpt-6.2-sol", "api": "chat", "base_url": f"{server.url}/v1"} | more


def begin(team, name="a"):
    """Start or join the turn of an attached role, and return its brief."""

    def claim(draft):
        role = draft.team.role(name)
        pick = claiming.Pick(role, backlog.next_for(draft, role))
        return open_turns(draft).get("") or (pick.task and claiming.claim(draft, pick, ""))

    turn = team.ws.write(claim)
    assert turn and turn.role == name
    return AttachedTurn(team.ws, turn).begin()


def act(team, verb, **arguments):
    reply = role_verbs.act(lambda: team.ws, verb, arguments)
    text, code = reply.text, reply.code
    assert code == 0, text
    return text


def parked(team, key=None, verb="block", **arguments):
    """A new task of role `a` whose turn has ended with the verb."""
    id = team.add(role="a")
    begin(team)
    act(team, verb, key=key, **arguments)
    return id


def needs(team):
    with team.ws.look() as snapshot:
        return attention.needs(snapshot)
