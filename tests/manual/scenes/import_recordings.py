import json

from tests.support.sources import chatgpt, zipped
from tests.support.team import git


def arrange(scene):
    scene.write("marta.srt", "1\n00:12:05,000 --> 00:12:09,000\nMarta: The water came at night and took the bridge.\n")
    conversations = [
        chatgpt("The river", "The ferry stopped in the autumn.", "What happened next?"),
        chatgpt("Test results", "Are these normal?", "Yes.", day="2026-05-01"),
    ]
    scene.write("chatgpt-export.zip", zipped({"conversations.json": json.dumps(conversations)}))
    yield
    committed = git(scene.folder / "book", "ls-files", "zapisy").split()
    assert committed == ["zapisy/2026-03-01-the-river.md", "zapisy/README.md", "zapisy/marta.md"]
