import json
import os
from pathlib import Path

import pytest

from covey.operations.doctor import examine
from covey.protocol.settings.role import Runtime
from covey.protocol.turns.turn import Result, Turn
from tests.support.team import role_file

CLAUDE = {"runtime": "anthropic", "model": "claude-sonnet-4-5", "command": "", "sandbox": False}


def found(team):
    findings = [finding for area in examine(team.root).values() for finding in area]
    assert all(finding.remedy and "doctor` again" not in finding.remedy for finding in findings), findings
    return [f"{finding.level}: {finding.text} {finding.remedy}" for finding in findings]


def expect(team, *wanted):
    """Each is a level and words of exactly one finding, and there is no other finding."""
    lines = found(team)
    for level, *words in wanted:
        fitting = [line for line in lines if line.startswith(level) and all(word in line for word in words)]
        assert len(fitting) == 1, (words, lines)
    assert len(lines) == len(wanted), lines


def test_a_sound_workspace_has_no_findings(make_team):
    team = make_team({"worker": "cd . && true"}, remote=True)
    team.add()
    assert json.loads(team.covey("doctor", "--json").stdout) == {
        "ok": True,
        "checked": ["git", "files", "settings", "machine", "work"],
        "findings": [],
    }


def test_warnings_exit_0_and_nothing_is_written(make_team):
    team = make_team({"worker": "true"}, remote=True)
    team.add()
    team.write("notes.txt", "mine")
    team.write("tasks/new.md", "Read it")

    def state():
        return team.git("for-each-ref"), team.git("status", "--porcelain"), team.git("ls-remote", "origin")

    before = state()
    assert "warning: Uncommitted, and so unseen by managed roles: notes.txt" in team.covey("doctor").stdout
    assert state() == before


def test_outside_a_workspace_it_says_how_to_make_one(make_team, tmp_path):
    team = make_team({})
    assert "covey init" in team.covey("doctor", cwd=tmp_path, code=1).stdout
    team.git("rm", "-q", "covey.yaml")
    team.commit("Leave")
    expect(team, ("error", "no covey workspace", "covey init"))


def test_transcripts_that_cannot_be_read_are_named_when_saved_and_later(make_team):
    team = make_team({"worker": "true"})
    (folder := team.root / "zapisy").mkdir()
    for name in ("a.docx", "b.docx", "a.mp3"):
        (folder / name).write_bytes(b"PK\0\xff")
    (folder / "b.txt").write_bytes("Zażółć".encode("cp1250"))
    said = team.covey("save", "zapisy").stderr
    assert "a.docx is not plain text" in said and "b.txt:1" in said
    expect(team, ("warning", "zapisy/a.docx", "covey import"), ("warning", "zapisy/b.txt:1", "UTF-8"))


def test_a_missing_git_is_named(make_team):
    team = make_team({})
    os.environ["PATH"] = "/nonexistent"
    expect(team, ("error", "git is not installed"))


def test_broken_settings_hide_no_other_finding(make_team):
    team = make_team({"worker": "true", "writer": CLAUDE}, files={"tasks/a.md": "---\nstate: x\n---\nA"})
    team.append("covey.yaml", "budget: 5\n")
    team.append("STAN.md", "Klawiatura: autor\n")
    assert list(examine(team.root)) == ["files", "machine"]
    expect(
        team,
        ("error", "covey.yaml:5", "`budgets`"),
        ("error", "STAN.md:6", "second"),
        ("error", "tasks/a.md:2"),
        ("error", "writer", "ANTHROPIC_API_KEY"),
    )


def test_files_are_judged_as_they_are_saved(make_team):
    key = "sk-ant-api03-" + "aB3" * 12
    broken = {"tasks/mended.md": "---\n", "tasks/broken.md": "---\n", "roles/mended.md": "Nothing"}
    team = make_team({"worker": "true"}, files=broken | {"scripts/checks/lint.sh": "true", "Heartbeat.md": ""})
    team.write("tasks/mended.md", "---\ntitle: A\nprority: 1\ncustomer: B\n---\n")
    team.write("roles/mended.md", role_file({"command": "true", "colour": "red"}))
    team.write("roles/new.md", "Łódź".encode("cp1250"))
    team.write("memory/worker/a.md", f"The key is {key}")
    team.write("SKRZYNKA.md", "```\n")
    team.write("STAN.md", "Klawiatura: wroker\n")
    expect(
        team,
        ("error", "tasks/broken.md", "never ends"),
        ("warning", "tasks/mended.md:3", "`priority`"),
        ("warning", "roles/mended.md", "colour"),
        ("error", "roles/new.md", "UTF-8"),
        ("error", "memory/worker/a.md", "Anthropic key"),
        ("error", "SKRZYNKA.md:1", "fence"),
        ("error", "STAN.md:1", "Did you mean `worker`"),
        ("warning", "chmod +x scripts/checks/lint.sh"),
        ("warning", "rename it to HEARTBEAT.md"),
    )
    assert key not in str(found(team))


def test_settings_that_cannot_work(make_team):
    team = make_team(
        {
            "writer": {"command": "true", "tag": "W", "voice": "warm", "env": ["MISSING"], "signal": "x"},
            "other": {"command": "no-such-program --now", "tag": "w"},
        },
        config="lead: writter\nnames: {forbidden_file: gone.txt}\ntriage: claude-haiku-4-5\n"
        "chains: {a: [ghost, {role: writer, expect: [book/a.md]}]}\n"
        "sources: {zammad: {token_env: ZAMMAD}}\n",
    )
    os.environ["COVEY_NOTIFY"] = "not an address"
    expect(
        team,
        ("error", "lead", "Did you mean `writer`"),
        ("error", "chains.a", "`ghost`"),
        ("error", "must hand in book/a.md"),
        ("error", "gone.txt"),
        ("error", "needs `url:`"),
        ("error", "`no-such-program` is not found"),
        ("warning", "ZAMMAD is not set"),
        ("warning", "Triage", "ANTHROPIC_API_KEY"),
        ("warning", "share the tag W"),
        ("warning", "`warm`"),
        ("warning", "MISSING"),
        ("warning", "`signal` has no effect"),
        ("warning", "COVEY_NOTIFY"),
    )


def test_permissions_that_grant_less_than_they_seem_to(make_team):
    flaws = {
        "book\\**": "backslash",
        "*.{md,txt}": "braces",
        "a/** b/**": "several patterns",
        "../book/**": "outside",
        ".*": "no wildcard",
        "Book/**": "`book`",
    }
    sound = ["**", "book/Rozdział 1.md", "scripts/**", ".github/**", "STAN.md", "tasks/**", "!*.tmp", "new/"]
    team = make_team({"a": {"command": "true", "writes": [*flaws, *sound]}}, files={"book/a.md": ""})
    expect(team, *(("warning", f"`{pattern}` in", why) for pattern, why in flaws.items()))


def test_a_model_without_a_price_or_a_sandbox(make_team):
    os.environ["ANTHROPIC_API_KEY"] = "invented-key"
    fallback = {"runtime": "openai", "model": "gpt-5"}
    team = make_team({"a": CLAUDE | {"model": "cloud-9", "shell": True}, "b": CLAUDE | {"fallback": fallback}})
    expect(team, ("warning", "`cloud-9`"), ("warning", "no sandbox"), ("warning", "fallback of b", "OPENAI_API_KEY"))


def test_history_shows_what_is_going_badly(make_team):
    os.environ["ANTHROPIC_API_KEY"] = "invented-key"
    waits = {"a1": "zammad:ticket:1", "b2": "invoice:7", "c3": "autor", "d4": "order:2"}
    files = {f"tasks/{id}.md": f"---\nid: {id}\nstate: blocked\nwait: {key}\n---\nA" for id, key in waits.items()}
    files["events/a.md"] = "---\nid: e1\nkey: order:1\nstate: routed\n---\n"
    files["HEARTBEAT.md"] = "- every: 1m title: Look\n- every: 1d title: Other role: ghost\n"
    team = make_team({"writer": CLAUDE, "other": "true"}, files=files)
    team.append("SKRZYNKA.md", "- @writr read this\n")

    def history(draft):
        for n, (role, state) in enumerate([("writer", Result.CONTINUED)] * 3 + [("other", Result.CONTINUED)]):
            draft.put(Turn(id=f"t{n}", role=role, task="a1", state=state, runtime=Runtime.COMMAND))

    team.ws.write(history)
    expect(
        team,
        ("warning", "3 of the last 3 turns of writer ran out of steps", "max_turns"),
        ("warning", "a1 waits for `zammad:ticket:1`", "sources:"),
        ("warning", "b2 waits for `invoice:7`", "covey event"),
        ("warning", "covey answer c3"),
        ("warning", "calls a model every 1m"),
        ("error", "HEARTBEAT.md:2", "`ghost`"),
        ("warning", "nobody takes"),
    )


@pytest.mark.parametrize("trouble", ["away", "read-only", "rewound", "unpushed"])
def test_trouble_with_the_remote(make_team, trouble):
    team = make_team({"worker": "true"}, remote=True)
    team.add()
    if trouble == "away":
        team.remote.rename(Path(f"{team.remote}.moved"))
        expect(team, ("error", "cannot be reached"))
    elif trouble == "read-only":
        team.git("config", "remote.origin.pushurl", f"{team.remote}.missing")
        expect(team, ("error", "not pushed to"))
    elif trouble == "rewound":
        team.git("push", "-qf", "origin", "main~:main")
        expect(team, ("error", "rewound"))
    else:
        team.write("a.txt", "a")
        team.commit("Mine")
        expect(team, ("warning", "git push origin main"))
