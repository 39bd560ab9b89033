"""A role sees what its piece of work has changed, each change once, and what it said last time."""

import re

import pytest

from covey.operations import chains
from tests.support.model_server import ModelServer, call
from tests.support.waiting import ATTACHED, act, api_role, begin

pytestmark = pytest.mark.slow

TESTS = """\
@pytest.mark.skip("needs a printer")
def test_receipt():
    assert receipt()

{filler}
def test_discount():
    assert total([10], discount=1) == 9
"""
OLD_TESTS = TESTS.format(filler="# …\n" * 10)
NEW_TESTS = OLD_TESTS.replace("def test_discount", '@pytest.mark.skip("flaky")\ndef test_discount')
WRITER = ATTACHED | {"writes": ["src/**"]}
CHAPTER = "\n\n".join(" ".join(f"word{line}x{n}" for n in range(100)) for line in range(50)) + "\n"


def start_chain(team, *roles):
    chains.start(team.ws, ",".join(roles), "Do the job", rounds=3)


def turn(team, role, files=None, summary="Done", **verdict):
    """One whole turn. Returns its brief."""
    brief = begin(team, role)
    for path, text in (files or {}).items():
        team.write(path, text)
    act(team, "done", summary=summary, **verdict)
    return brief


def section(brief, title):
    return brief.partition(f"## {title}")[2].partition("\n## ")[0]


def test_the_reviewers_first_request_shows_a_newly_skipped_test(make_team):
    generated = "".join(f"value_{n} = {n}\n" for n in range(3000))
    with ModelServer(call("fail", reason="A test is skipped")) as server:
        files = {"src/test_shop.py": OLD_TESTS, "src/a_table.py": generated}
        team = make_team({"a": WRITER, "b": api_role(server, writes=[])}, files=files)
        start_chain(team, "a", "b")
        turn(team, "a", {"src/test_shop.py": NEW_TESTS, "src/a_table.py": generated.replace("=", "= 1 +")})
        team.dispatch()
    brief = server.requests[0].body["messages"][-1]["content"]
    assert '+@pytest.mark.skip("flaky")' in brief and "needs a printer" not in brief
    assert len(brief) < 20_000 and '`more` with part="changes"' in brief and "covey more" not in brief
    assert "more" in [tool["function"]["name"] for tool in server.requests[0].body["tools"]]


def test_a_second_review_gets_six_edits_once_and_its_own_findings(make_team):
    team = make_team({"a": WRITER, "b": ATTACHED})
    start_chain(team, "a", "b")
    turn(team, "a", {"src/01.md": CHAPTER})
    first = turn(team, "b", {"out/01.md": "The ferry has no name.\n"}, "Not yet\n\nThe ending drags.", next="a")
    assert "src/01.md (new, +5,000 " in first and "word0x0" not in first
    revised = re.sub(r"\bword([1-6])x50\b", r"edit\1", CHAPTER)
    rewrite = turn(team, "a", {"src/01.md": revised}, "Revised")
    assert rewrite.count("The ferry has no name.") == rewrite.count("The ending drags.") == 1
    second = begin(team, "b")
    for number in range(1, 7):
        assert second.count(f"edit{number}") == section(second, "Changed since").count(f"edit{number}") == 1
    assert "The ending drags." in section(second, "Your last report")
    assert second.count("The ending drags.") == second.count("The ferry has no name.") == 1
    assert len(second) < len(CHAPTER) / 10


def test_earlier_changes_stay_apart_from_new_ones_and_the_authors_edits_show(make_team):
    team = make_team({"a": WRITER, "b": ATTACHED}, files={"src/test_shop.py": OLD_TESTS})
    start_chain(team, "a", "b")
    turn(team, "a", {"src/test_shop.py": NEW_TESTS})
    turn(team, "b", next="a")
    turn(team, "a", {"src/shop.py": "rate = 1\n"})
    team.write("src/shop.py", "rate = 23\n")
    team.write("src/other.py", "unrelated = True\n")
    team.commit("By hand")
    brief = begin(team, "b")
    assert "rate = 23" in section(brief, "Changed since") and "unrelated" not in brief
    assert brief.count('skip("flaky")') == section(brief, "Changed up to your last turn").count('skip("flaky")') == 1


def test_a_roles_own_commit_counts_as_its_work(make_team):
    team = make_team({"a": WRITER, "b": ATTACHED})
    start_chain(team, "a", "b")
    begin(team)
    team.write("src/shop.py", "rate = 23\n")
    team.commit("[A] Set the rate")
    act(team, "done")
    assert "rate = 23" in begin(team, "b")


def test_work_that_awaits_approval_is_not_shown_to_another_role(make_team):
    team = make_team({"a": WRITER | {"approval": True}, "b": ATTACHED})
    team.add(role="a")
    begin(team)
    act(team, "delegate", title="Review it", role="b")
    turn(team, "a", {"src/shop.py": "rate = 23\n"})
    assert "rate = 23" not in begin(team, "b")


def test_delegated_work_shows_its_diff_and_other_work_does_not(make_team):
    team = make_team({"a": WRITER, "b": ATTACHED})
    team.add(role="a")
    team.add("Something else", role="a", priority=1)
    turn(team, "a", {"src/other.py": "unrelated = True\n"})
    begin(team)
    act(team, "delegate", title="Review it", role="b")
    assert "unrelated" not in turn(team, "a", {"src/shop.py": "rate = 23\n"})
    brief = begin(team, "b")
    assert "rate = 23" in brief and "unrelated" not in brief


def test_a_continued_run_sees_the_diff_of_its_work_that_has_not_landed(make_team):
    steps = [call("write_file", path="out/a.py", content="half = 1\n"), call("list_files"), call("done")]
    with ModelServer(*steps) as server:
        team = make_team({"a": api_role(server, max_turns=1)})
        team.add()
        team.dispatch()
    briefs = [request.body["messages"][1]["content"] for request in server.requests]
    assert "half = 1" not in briefs[0] and "half = 1" in section(briefs[-1], "Changed")


def test_a_secret_that_was_removed_is_not_shown_in_a_diff(make_team, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "invented-value-4711")
    team = make_team({"a": WRITER, "b": ATTACHED}, "secrets: [SHOP_KEY]\n", {"src/a.md": "Use invented-value-4711.\n"})
    start_chain(team, "a", "b")
    turn(team, "a", {"src/a.md": "Use invented-value-here.\n"})
    brief = begin(team, "b")
    assert "[secret]" in brief and "4711" not in brief


def test_all_that_is_cut_can_be_read_page_by_page(make_team):
    team = make_team({"a": WRITER, "b": ATTACHED}, files={"src/a.py": ""})
    start_chain(team, "a", "b")
    code = "".join(f"value_{n} = 1\n" for n in range(4000))
    turn(team, "a", {"src/a.py": code}, "Done\n\n" + "".join(f"Point {n}.\n" for n in range(900)))
    read = begin(team, "b")
    assert len(read) < 22_000
    assert "covey more changes" in team.covey("more", "nothing", "--as", "b", code=2).stderr
    for part in re.findall(r"`covey more (\S+)`", read):
        for page in range(1, 10):
            text = act(team, "more", part=part, page=page)
            read += text
            if f"--page {page + 1}`" not in text:
                break
    assert all(read.count(f"value_{n} = 1") == 1 for n in range(0, 4000, 7))
    assert all(read.count(f"Point {n}.") == 1 for n in range(900))
