"""Teams that chat through a scripted model."""

import json

from covey.operations import chat
from tests.support.model_server import say

ANSWERS = "echo 'Chapter 3 has 4,100 words.'"


def triage_on(server, model="claude-haiku-4-5", more=""):
    return f"triage:\n  model: {model}\n  base_url: {server.url}\n{more}"


def decide(action, reply="On it.", task=None):
    return say(json.dumps({"action": action, "reply": reply, "task": task}))


def messages(team, conversation="writer"):
    return chat.read(team.ws, conversation).messages


def kinds(team, conversation="writer"):
    return [message.kind for message in messages(team, conversation)]


def talk(team, text, conversation="writer", **options):
    """Send a message, have it triaged, and return the conversation's last message."""
    chat.send(team.ws, conversation, text, **options)
    chat.reply(team.ws, conversation)
    return messages(team, conversation)[-1]
