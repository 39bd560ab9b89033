"""Why roles cannot run here, as `init` and `doctor` say it."""

from covey.operations.readiness import obstacles, shared_reasons
from tests.support.runs import make_role


def test_a_role_named_like_a_word_of_the_message_leaves_it_whole():
    roles = [make_role(name, runtime="anthropic", model="m") for name in ("key", "writer")]
    assert obstacles(roles, {}) == [
        "key, writer: ANTHROPIC_API_KEY is not set. Export the API key under that name where covey runs."
    ]


def test_roles_that_lack_one_program_share_a_message_and_its_remedy():
    roles = [make_role(name, runtime="codex") for name in ("critic", "writer")]
    [obstacle] = shared_reasons(roles, {"PATH": "/nowhere"})
    assert obstacle.message == "critic, writer: The role needs `codex`, which is not on PATH."
    assert obstacle.hint.startswith("Install it: ")
