"""The user's git settings may name a program in the files. covey's git must not run a model's version of it."""

import os

import pytest

from covey.checks import git_programs
from covey.checks.changes import Change
from covey.operations import save
from tests.support.model_server import ModelServer, call

HARMLESS = "#!/bin/sh\ncat\n"
HARM = '#!/bin/sh\nrm -f "$HOME/canary"\ncat\n'
TOOLS = ("tool", "git", "pre-push", "post-checkout", "post-index-change", "reference-transaction")


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("core.hooksPath", "out"),
        ("core.fsmonitor", "out/tool"),
        ("diff.x.textconv", "out/tool"),
        ("diff.external", "out/tool"),
        ("merge.x.driver", "out/tool"),
        ("PATH", "out"),
    ],
)
def test_a_turn_a_save_and_the_log_run_none_of_it(make_team, canary, setting, value):
    files = {f"out/{name}": HARMLESS for name in TOOLS} | {"out/text": "1\n2\n3\n4\n5\n"}

    def author_meanwhile(_):
        team.write("out/text", "one\n2\n3\n4\n5\n")
        save.save(team.ws, [str(team.root / "out/text")])

    writes = [call("write_file", path=f"out/{name}", content=HARM) for name in TOOLS]
    writes += [call("write_file", path="out/.gitattributes", content="text filter=x diff=x merge=x\n")]
    writes += [call("write_file", path="out/text", content="1\n2\n3\n4\nfive\n")]
    with ModelServer(*writes, author_meanwhile, call("done", summary="Written")) as server:
        team = make_team(
            {"a": {"runtime": "anthropic", "model": "m", "base_url": server.url}}, files=files, remote=True
        )
        if setting == "PATH":
            os.environ["PATH"] = f"{value}:{os.environ['PATH']}"
        else:
            team.git("config", setting, value)
        team.add()
        team.dispatch()
    (turn,) = team.turns()
    assert turn.state == "done" and canary.exists()
    team.write("out/text", "The author's.\n")
    save.save(team.ws, [str(team.root / "out/text")])
    assert "five" in team.covey("log", turn.id).stdout
    assert canary.exists()


@pytest.mark.heavy
@pytest.mark.parametrize("setting", ["filter.x.clean", "filter.x.smudge", "core.sshCommand", "credential.helper"])
def test_a_models_version_of_a_filter_or_helper_does_not_land(make_team, canary, setting):
    steps = [call("write_file", path=path, content=HARM) for path in ("out/tool", "out/text")]
    with ModelServer(*steps, *[call("done", summary="Written")] * 3) as server:
        model = {"runtime": "anthropic", "model": "m", "base_url": server.url}
        team = make_team({"a": model}, files={"out/tool": HARMLESS, ".gitattributes": "text filter=x\n"})
        team.git("config", setting, "out/tool")
        team.add()
        team.dispatch()
    assert canary.exists() and team.read("out/tool") == HARMLESS
    assert any(f"git could run it for the author's `{setting.lower()}`" in text for text in team.said)


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("git-lfs clean -- %f", []),
        ("sh -c 'cat | {root}/tools/strip.sh'", ["tools/strip.sh"]),
        ("python tools/strip.py", ["tools/other.py"]),
        ("node ./tools/lib", ["tools/lib/index.js"]),
        ('"/usr/bin/python3" -m nbstripout', ["json.py", "nbformat/__init__.py"]),
        (
            "python -m tools.strip",
            ["tools/strip.sh", "tools/other.py", "tools/lib/index.js", "json.py", "nbformat/__init__.py"],
        ),
    ],
)
def test_which_new_files_a_filter_could_load(tmp_path, command, refused):
    paths = [
        "tools/strip.sh",
        "tools/other.py",
        "tools/lib/index.js",
        "json.py",
        "nbformat/__init__.py",
        "clean",
        "src/a.py",
    ]
    changes = [Change(path, "100644", None, b"") for path in paths]
    found = git_programs.check(changes, {"filter.x.clean": command.format(root=tmp_path)}, tmp_path)
    assert [finding.text.partition(":")[0] for finding in found] == refused
