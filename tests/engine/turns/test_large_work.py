"""A large file is never held whole, and one that only moves or goes is not read, whichever way the work comes."""

import random
import subprocess

import pytest

from covey.engine.turns.briefs import changes
from covey.engine.turns.managed import shell_setup
from covey.errors import Refused
from covey.operations import author, log, save, undo
from covey.protocol.turns.turn import Result
from covey.store.git.command import PIECE_BYTES, Git, Pipe
from tests.support import page, projects
from tests.support.team import git
from tests.support.undoing import turn, writers
from tests.support.ways import WAYS, Attempt, Managed

pytestmark = pytest.mark.heavy

BINARY = b"\0" + random.Random(0).randbytes(9 << 20)
TOKEN = b" ghp_" + b"Q7w3Zr9K" * 5 + b" "
NAMES = "names: {forbidden: [Wywiałkowicz]}\n"


class Reads:
    """How many bytes came from git in one answer at most, and how many in streams."""

    def __init__(self, monkeypatch):
        self.largest = self.streamed = 0
        take, attempt, stream = Pipe.take, Git.attempt, Git.stream

        def taking(pipe, size):
            self.largest = max(self.largest, size)
            return take(pipe, size)

        def attempting(*args, **options):
            done = attempt(*args, **options)
            self.largest = max(self.largest, len(done.out))
            return done

        def streaming(*args, **options):
            for piece in stream(*args, **options):
                self.streamed += len(piece)
                yield piece

        monkeypatch.setattr(Pipe, "take", taking)
        monkeypatch.setattr(Git, "attempt", attempting)
        monkeypatch.setattr(Git, "stream", streaming)

    @property
    def held_nothing_whole(self):
        return self.largest <= PIECE_BYTES + 1

    @property
    def read_nothing(self):
        return self.held_nothing_whole and not self.streamed


@pytest.fixture
def reads(monkeypatch):
    return Reads(monkeypatch)


def size(team, path):
    return int(team.git("cat-file", "-s", f"main:{path}", check=False) or 0)


def doing(role, line):
    """The role's next turn runs this shell line where its files are."""
    if isinstance(role, Managed):
        (role.folder / "role.sh").write_text(f"mkdir -p out; {line}; echo Done")
        role.team.add()
        role.team.dispatch()
    else:
        role._write = lambda root, files: (
            type(role)._write(role, root, files),
            subprocess.run(f"mkdir -p out; {line}", shell=True, cwd=root, check=True),
        )
        role.team.add()
        role.begin()
        role.told = role.hand_in(Attempt({}))
    return role.team.turns()[-1]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_bytes(BINARY)
    return tmp_path / "source"


@pytest.mark.parametrize("way", WAYS)
def test_a_binary_is_added_in_pieces_and_then_moved_and_deleted_unread(make_team, tmp_path, source, reads, way):
    role = way(make_team, tmp_path, files={"scripts/checks/todo": ""}, config=NAMES)
    team = role.team
    assert doing(role, f"cp {source} out/a.bin").state is Result.DONE
    assert size(team, "out/a.bin") == len(BINARY) and reads.held_nothing_whole
    reads.streamed = 0
    for line, left in (
        ("mv out/a.bin out/b.bin", len(BINARY)),
        ("chmod +x out/b.bin", len(BINARY)),
        ("rm out/b.bin", 0),
    ):
        assert doing(role, line).state is Result.DONE
        assert size(team, "out/b.bin") == left and reads.read_nothing, line


@pytest.mark.parametrize("way", WAYS)
def test_a_key_deep_in_a_binary_is_refused(make_team, tmp_path, source, reads, way):
    cut = 7 * PIECE_BYTES - 10
    source.write_bytes(BINARY[:cut] + TOKEN + BINARY[cut:])
    role = way(make_team, tmp_path, files={"scripts/checks/todo": ""})
    taken = doing(role, f"cp {source} out/a.bin")
    assert taken.state is not Result.DONE and "GitHub token" in taken.body + role.told and reads.held_nothing_whole


def test_what_shows_a_move_does_not_read_the_file(make_team, reads):
    team = writers(make_team, files={"out/a.bin": BINARY, "out/gone.bin": BINARY + b"."})
    moved = turn(team, "mv out/a.bin out/b.bin; rm out/gone.bin; echo Moved")
    # With only their starts left, git can tell their sizes, and fails if it reads them through.
    for path in ("out/a.bin", "out/gone.bin"):
        oid = team.git("rev-parse", f"{moved.base}:{path}")
        file = team.root / ".git/objects" / oid[:2] / oid[2:]
        file.chmod(0o644)
        file.write_bytes(file.read_bytes()[: 2 * PIECE_BYTES])
    detail = log.detail(team.ws, moved.id)
    remarks = {each.edit.path: each.remarks for each in detail.differences}
    assert remarks == {"out/b.bin": "renamed from out/a.bin", "out/gone.bin": "deleted, binary or very large"}
    assert "Binary files a/out/gone.bin and /dev/null differ" in detail.diff
    with team.ws.read() as snapshot:
        guard = team.ws.guard(snapshot.team)
    in_brief = changes.compare(team.ws.store.objects, guard, log.work_of(team.ws, moved)[1])
    assert {each.edit.path: each.remarks for each in in_brief} == remarks
    assert "renamed from" in team.covey("log", "out/b.bin").stdout + team.covey("log", moved.id).stdout
    team.covey("report")
    with page.visitor(team) as client:
        for path in ("/", "/night", f"/turns/{moved.id}", "/files/out", "/versions/out/b.bin"):
            assert client.get(path).status_code == 200, path
        assert reads.read_nothing
        assert client.get("/files/out/b.bin").status_code == 200  # it looks whether the file is a picture
        assert reads.held_nothing_whole and reads.streamed == PIECE_BYTES


def test_an_undo_moves_a_file_back_unread_and_screens_one_that_it_restores(make_team, reads):
    team = writers(make_team, files={"out/a.bin": BINARY, "out/key.bin": BINARY + TOKEN})
    moved = turn(team, "mv out/a.bin out/b.bin")
    undo.undo(team.ws, moved.id)
    assert size(team, "out/a.bin") == len(BINARY) and reads.read_nothing
    deleted = turn(team, "rm out/key.bin")
    with pytest.raises(Refused, match="GitHub token"):
        undo.undo(team.ws, deleted.id)
    assert reads.held_nothing_whole


def test_a_check_of_the_users_own_still_gets_the_earlier_version(make_team, source, reads):
    check = f'#!/bin/sh\ncmp "$COVEY_BEFORE/out/a.bin" {source}\n'
    team = writers(make_team, files={"out/a.bin": BINARY, "scripts/checks/same": check})
    turn(team, "mv out/a.bin out/b.bin")
    assert size(team, "out/b.bin") == len(BINARY) and reads.held_nothing_whole


def test_a_saved_file_is_screened_in_pieces(make_team, reads):
    team = make_team({"a": "true"}, remote=True)
    team.write("film.bin", BINARY + TOKEN)
    with pytest.raises(Refused, match="GitHub token"):
        save.save(team.ws, [str(team.root / "film.bin")])
    team.write("film.bin", BINARY)
    save.save(team.ws, [str(team.root / "film.bin")])
    assert git(team.remote, "cat-file", "-s", "main:film.bin") == str(len(BINARY)) and reads.held_nothing_whole


def test_a_projects_binary_is_shelved_approved_and_bundled_in_pieces(make_team, tmp_path, source, reads):
    shop = projects.Repository(tmp_path)
    coder = projects.coder(f"cp {source} a.bin", approval=True)
    team = make_team({"coder": coder}, config=projects.projects(shop=shop))
    id = team.add()
    team.dispatch()
    author.approve(team.ws, id)
    team.dispatch()
    assert projects.changed_files(team, id) == ["a.bin"] and reads.held_nothing_whole


def test_the_history_of_a_shell_reads_a_file_once_and_masks_its_key(make_team, reads, monkeypatch):
    monkeypatch.setattr(shell_setup, "has_shell", lambda role: True)
    team = make_team({"a": "true"}, files={"a.bin": BINARY})
    with team.ws.read() as snapshot:
        role = snapshot.team.roles[0]
    copy = shell_setup.history(team.ws, role)
    copy.update(team.head())
    assert reads.held_nothing_whole
    reads.largest = 0
    team.git("mv", "a.bin", "b.bin")
    team.commit("Move it")
    copy.update(team.head())
    assert reads.largest < 10_000
    team.write("c.bin", BINARY[: PIECE_BYTES - 10] + TOKEN + BINARY[:PIECE_BYTES])
    team.commit("Add a key")
    command = ["git", "--git-dir=.", "cat-file", "blob", f"{copy.update(team.head())}:c.bin"]
    shown = subprocess.run(command, cwd=copy.objects.parent, capture_output=True, check=True).stdout
    assert b"[secret]" in shown and TOKEN not in shown
