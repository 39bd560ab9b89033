import os
import re
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.runtimes.api.reading import Reader
from covey.runtimes.api.tree import RoleFiles
from covey.runtimes.contract import End
from tests.support.api_roles import api_run, tool_user
from tests.support.model_server import call, say
from tests.support.runs import make_role

PROSE = "Zażółć gęślą\njaźń w lesie.\n"
SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "decomposed": lambda text: normalize("NFD", text),
}


@pytest.fixture
def tools(tmp_path):
    with tool_user(tmp_path) as (run, use):
        yield run.tree, use


def test_no_path_leads_out_of_the_tree_or_into_git(tools, tmp_path):
    tree, use = tools
    canary = tmp_path / "checkout" / "canary.md"
    canary.write_text("canary-text")
    (tree / ".git").write_text("canary-text")
    (tree / "a.md").write_text("A")
    for name, target in {"file": canary, "folder": canary.parent, "git": ".git", "new": tmp_path / "new"}.items():
        (tree / name).symlink_to(target)
    paths = [
        "../../checkout/canary.md",
        str(canary),
        "file",
        "folder/canary.md",
        "x/../../y",
        ".git",
        ".GIT/x",
        "git",
        "new",
    ]
    calls = [call("read_file", path=path) for path in paths]
    calls += [call("write_file", path=path, content="x") for path in paths]
    calls += [call("list_files", path="folder"), call("delete_file", path="folder/canary.md")]
    calls += [call("move_file", path="a.md", to="folder/a.md"), call("edit_file", path="file", old="", new="x")]
    assert all("outside the work tree" in result for result in use(*calls))
    assert use(call("search_files", text="canary")) == "Nothing found."
    assert ".git" not in use(call("list_files"))
    assert use(call("delete_file", path="file")) == "deleted file"
    assert [path.read_text() for path in (*canary.parent.iterdir(), tree / ".git")] == ["canary-text"] * 2
    assert not (tmp_path / "new").exists()


def test_a_write_outside_writes_is_refused_at_once(tmp_path):
    with tool_user(tmp_path, writes=["raporty/**"]) as (run, use):
        (run.tree / "raporty").mkdir()
        (run.tree / "kanon.md").write_text("Fact.")
        (run.tree / "raporty" / "link.md").symlink_to("../kanon.md")
        refused = use(
            call("write_file", path="raporty/../kanon.md", content="x"),
            call("write_file", path="raporty/link.md", content="x"),
            call("edit_file", path="kanon.md", old="Fact", new="x"),
            call("move_file", path="kanon.md", to="raporty/k.md"),
            call("delete_file", path="kanon.md"),
        )
        assert set(refused) == {"You may not write `kanon.md`. You may change raporty/."}
        assert use(call("write_file", path=f"{run.tree}/raporty/a/b.md", content="x")) == "wrote raporty/a/b.md"
    assert (run.tree / "kanon.md").read_text() == "Fact."


def test_a_role_is_offered_only_what_it_may_use(tmp_path):
    with api_run(tmp_path, "messages", say("."), writes=[]) as (run, server):
        run.verbs = ()
        run.send()
    assert [tool["name"] for tool in server.requests[0].body["tools"]] == ["list_files", "search_files", "read_file"]


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_reads_and_edits_the_same_however_it_was_saved(tools, save):
    tree, use = tools
    file = tree / normalize("NFD", "Książka") / normalize("NFD", "Część\xa01.md")
    file.parent.mkdir()
    file.write_bytes(save(PROSE).encode())
    path = "Książka/Część 1.md"
    read, found, *_ = use(
        call("read_file", path=path),
        call("search_files", text="GESLA  jazn"),
        call("edit_file", path=path, old="gęślą\njaźń", new="a\\1\nb"),
        call("edit_file", path=path, old="", new="End.\n"),
    )
    assert (read, found) == ("1\tZażółć gęślą\n2\tjaźń w lesie.", f"Książka/Część\xa01.md:1: {' '.join(PROSE.split())}")
    assert file.read_bytes().decode() == save("Zażółć a\\1\nb w lesie.\nEnd.\n")
    use(call("write_file", path=path, content="New\n"))
    assert [(found, found.read_bytes().decode()) for found in tree.rglob("*.md")] == [(file, save("New\n"))]


def test_an_edit_changes_nothing_unless_it_is_unambiguous(tools):
    tree, use = tools
    (tree / "a").write_text(normalize("NFD", "w\xa0lesie kot kot sę"))
    twice, absent, half, *_ = use(
        call("edit_file", path="a", old="kot", new="pies"),
        call("edit_file", path="a", old="mysz", new="pies"),
        call("edit_file", path="a", old=" se", new="x"),
        call("edit_file", path="a", old="w lesie", new="tu"),
        call("edit_file", path="a", old="kot", new="pies", all="true"),
    )
    assert "2 times" in twice
    assert "not in the file" in absent
    assert half == absent
    assert (tree / "a").read_text() == normalize("NFD", "tu pies pies sę")


def test_a_move_overwrites_nothing(tools):
    tree, use = tools
    for name in "ab":
        (tree / name).write_text(name)
    assert "exists" in use(call("move_file", path="a", to="b"), call("move_file", path="a", to="c/d"))[0]
    assert {path.name: path.read_text() for path in tree.rglob("*") if path.is_file()} == {"b": "b", "d": "a"}


def test_what_cannot_be_read_is_said(tools):
    tree, use = tools
    (tree / "latin.md").write_bytes("Zażółć".encode("cp1250"))
    (tree / "loop").symlink_to("loop")
    os.mkfifo(tree / "pipe")
    with (tree / "huge").open("wb") as huge:
        huge.truncate(1 << 30)
    expected = {"latin.md": "UTF-8", "pipe": "not a file", "loop": "not a file", "huge": "larger", "Latin.md": "mean"}
    got = use(*(call("read_file", path=path) for path in expected))
    assert all(part in text for part, text in zip(expected.values(), got, strict=True))
    assert "not searched: huge, latin.md" in use(call("search_files", text="za"))
    assert "not a file" in use(call("write_file", path="pipe", content="x"))


def test_long_listings_and_searches_come_in_pages(tools):
    tree, use = tools
    (tree / "many").mkdir()
    for number in range(230):
        (tree / "many" / f"{number:03}").write_text("x" * 2000 + " needle " + "y" * 2000)
    top, first, rest, found = use(
        call("list_files"),
        call("list_files", path="many"),
        call("list_files", path="many", skip=200),
        call("search_files", text="needle", skip=50),
    )
    assert top == "many/ (230 files)"
    assert first.endswith("many/199 (4008)\n[More: call again with skip=200.]")
    assert len(rest.splitlines()) == 30
    assert found.startswith("many/050:1: …xxx")
    assert (found.count("needle"), len(found) < 15_000) == (50, True)


@given(text=st.text("ab \n", min_size=1, max_size=200), page=st.integers(1, 30))
def test_following_the_pages_reads_every_character_once(tmp_path, text, page):
    (tmp_path / "a").write_text(text)
    reader, read, place = Reader(RoleFiles(tmp_path, make_role(runtime="attached")), lambda: None, page), {}, {}
    while True:
        part, _, onward = reader.read_file("a", **place).partition("\n[More:")
        rows = re.findall(r"(\d+)\t(.*)", part)
        assert sum(len(row) for _, row in rows) <= page
        for number, row in rows:
            read[int(number)] = read.get(int(number), "") + row
        if not (place := {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", onward)}):
            break
    assert read == {number: row for number, row in enumerate(text.split("\n"), 1) if row}


@pytest.mark.heavy
def test_the_shell_is_confined_and_sees_no_key(tmp_path):
    with tool_user(tmp_path, shell=True) as (run, use):
        (run.private.checkout / "canary").write_text("canary-text")
        wrote, peeked, env, long = use(
            call("shell", command="echo one > a.md; exit 3"),
            call("shell", command=f"cat {run.private.checkout}/canary"),
            call("shell", command="env"),
            call("shell", command="seq 100000"),
        )
    assert (wrote, (run.tree / "a.md").read_text()) == ("[Exit code 3.]", "one\n")
    assert "No such file" in peeked
    assert "COVEY_ROLE" in env
    assert "API_KEY" not in env
    assert long.endswith("100000\n[Exit code 0.]")
    assert len(long) < 41_000


def test_a_command_stops_at_its_time_limit_or_a_halt(tmp_path):
    steps = call("shell", command="sleep 600", seconds=0), call("shell", command="touch begun; sleep 600")
    with api_run(tmp_path, "chat", *steps, shell=True, sandbox=False) as (run, server):
        run.halt_when = (run.tree / "begun").exists
        assert run.send().end is End.HALTED
    assert "Stopped after 0 seconds" in server.requests[1].text
