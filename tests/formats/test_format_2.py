"""The folders `2` and `2-released` are workspaces of format 2, which 0.2.0 released. They are never edited."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from covey.operations import author
from covey.operations.doctor import examine
from covey.operations.doctor.finding import Area
from covey.protocol.heartbeats.beats import Beat
from covey.protocol.tasks import chain_queue
from covey.protocol.tasks.chain_plans import ChainOrder
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.task import Task
from covey.teams import originals
from tests.support.attached import ja, verb
from tests.support.desk import later
from tests.support.helpdesk import TOKEN, Zammad
from tests.support.team import Team

ROLES = {"redaktor": {"runtime": "attached"}, "worker": 'mkdir -p out; echo "$COVEY_TASK" >> out/log.txt'}
CONFIG = "chains: {one: [worker]}  # mine\n"


def queue_two_chains(team):
    for mandate in ("First", "Second"):
        team.ws.write(lambda draft, mandate=mandate: chain_queue.add(draft, ChainOrder(name="one", mandate=mandate)))


def attach_a_file(team):
    (file := team.root.parent / "note.txt").write_text("Attached words\n")
    team.covey("task", "add", "Read the note", "--role", "worker", "--attach", file)


def propose_an_undo(team):
    ja(team, "redaktor", "Undo that")
    assert verb(team, "undo", turn=team.turns()[0].id).code == verb(team, "done", summary="Proposed").code == 0


@pytest.mark.parametrize("act", [queue_two_chains, attach_a_file, propose_an_undo])
def test_the_format_is_raised_only_by_what_an_older_covey_would_misread(make_team, act):
    team = make_team(ROLES, CONFIG)
    before = team.read("covey.yaml")
    team.add(role="worker")
    team.dispatch()
    assert team.read("covey.yaml") == before
    act(team)
    assert team.read("covey.yaml") == before.replace("format: 1", "format: 2")
    assert team.git("status", "--porcelain") == ""


def test_the_team_carries_on_from_all_that_format_2_adds(tmp_path):
    with ExitStack() as opened:
        team = Team(shutil.copytree(Path(__file__).with_name("2"), tmp_path / "work"), opened)
        team.git("init", "-qb", "main", "--template=")
        team.commit("Start")
        assert examine(team.root)[Area.FILES] == []
        (proposal,) = [turn for turn in team.turns() if turn.is_undo]
        author.approve(team.ws, proposal.id)
        assert not (team.root / "out/log.txt").exists()

        (task,) = [task for task in team.records(Task) if task.attachments]
        read = f"mkdir -p out; cat {task.attachments[0]} >> out/read.txt || true"
        team.write("roles/worker.md", f"---\nruntime: command\ncommand: {read}\nwrites: [out/]\n---\n")
        team.dispatch()

        assert team.read("out/read.txt") == "Attached words\n"
        first, second = team.records(Chain)
        assert [turn.chain for turn in team.turns() if turn.chain] == [first.id, second.id]
        assert {task.state for task in team.records(Task)} == {"done"}


@pytest.mark.heavy
def test_the_team_carries_on_from_what_the_release_wrote(tmp_path, monkeypatch):
    """An agent's turn, a heartbeat's chain, a skill, the shipped files' record, and a ban and a filing that wait."""
    monkeypatch.setenv("DESK_TOKEN", TOKEN)
    with ExitStack() as opened:
        zammad = opened.enter_context(Zammad())
        zammad.open("It does not print")
        zammad.articles[-1]["created_at"] = "2027-01-02T18:30:57.767Z"
        team = Team(shutil.copytree(Path(__file__).with_name("2-released"), tmp_path / "work"), opened)
        team.write("covey.yaml", team.read("covey.yaml").replace("http://127.0.0.1:1", zammad.url))
        team.git("init", "-qb", "main", "--template=")
        team.commit("Start")
        assert examine(team.root)[Area.FILES] == []
        assert [turn.runtime for turn in team.turns() if turn.role == "agent"] == ["acp"]
        with team.ws.read() as snapshot:
            assert snapshot.team.role("support").skills == ("style",)
            assert "AGENTS.md" in originals.of_workspace(snapshot).files
            (beat,) = snapshot.find(Beat)
            assert [chain.id for chain in snapshot.find(Chain)] == [beat.chain]

        for proposal in ("m3ns9eej", "j9vv4t3v"):
            author.approve(team.ws, proposal)
        later(team)
        assert (zammad.tickets[81]["state"], zammad.tags) == ("closed", {81: {"spam"}})
        with team.ws.read() as snapshot:
            forbidden = team.root / Path(snapshot.team.config.names.forbidden_file).expanduser()
        assert forbidden.read_text() == "Jan Sikorski\n"
