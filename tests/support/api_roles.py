"""An API role in front of the scripted model, on any of the three APIs."""

import os
from contextlib import contextmanager

from tests.support.model_server import ModelServer, say, together
from tests.support.runs import open_run

KEY = "invented-key-4711"
APIS = {
    "messages": {"runtime": "anthropic", "model": "claude-sonnet-5-6"},
    "responses": {"runtime": "openai", "model": "gpt-6.2-sol", "api": "responses"},
    "chat": {"runtime": "openai", "model": "gpt-6.2-sol", "api": "chat"},
}


@contextmanager
def api_run(folder, api, *steps, **settings):
    os.environ.update(ANTHROPIC_API_KEY=KEY, OPENAI_API_KEY=KEY)
    with ModelServer(*steps) as server:
        defaults = APIS[api] | {"base_url": server.url, "writes": ["**"]}
        with open_run(folder, **defaults | settings) as run:
            yield run, server


def results(run):
    return [text for kind, text in run.transcript if kind == "result"]


@contextmanager
def tool_user(folder, **settings):
    """The run, and a function that has the model make some calls and returns their results."""
    with api_run(folder, "chat", **settings) as (run, server), run.session() as session:

        def use(*calls):
            run.transcript.clear()
            server.play(together(*calls), say("Done."))
            session.send("Work.")
            return results(run) if len(calls) > 1 else results(run)[0]

        yield run, use
