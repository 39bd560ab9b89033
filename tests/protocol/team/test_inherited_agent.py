import pytest

from covey.protocol.team.team import Team


@pytest.mark.parametrize(
    ("runtime", "own", "env", "reads"),
    [
        ("runtime: acp\ncommand: mine --acp", "", ("PROJECT",), ("~/.mine",)),
        ("runtime: acp\ncommand: mine --acp", "env: [OTHER]", ("OTHER",), ("~/.mine",)),
        ("runtime: claude-code", "", (), ()),
    ],
)
def test_a_subagent_gets_what_its_inherited_agent_needs_for_its_account(runtime, own, env, reads):
    heads = {"lead": f"{runtime}\nenv: [PROJECT]\nreads: [~/.mine]", "helper": f"name: helper\n{own}"}
    files = {f"roles/{name}.md": f"---\n{head}\n---\nWork.\n".encode() for name, head in heads.items()}
    helper = Team(b"format: 1\nlead: lead", files).role("helper")
    assert (helper.env, helper.reads) == (env, reads)
