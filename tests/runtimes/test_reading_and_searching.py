"""A role reads and finds what it needs without paying for the rest."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.errors import BadInput
from covey.runtimes.api import regular_expressions
from covey.runtimes.api.reading import Reader
from covey.runtimes.api.tree import RoleFiles
from covey.runtimes.contract import Tool
from tests.support.api_roles import tool_user
from tests.support.model_server import call
from tests.support.runs import make_role

SAID = [f"zwykłe zdanie numer {number}" for number in range(60)]
SAID[30:32] = ["woda przyszła w nocy i zabrała", "most koło młyna"]
TRANSCRIPTS = {
    "a.srt": lambda n, text: f"{n + 1}\r\n00:{n:02}:00,000 --> 00:{n:02}:04,000\r\nAnna: {text}\r\n\r\n",
    "a.vtt": lambda n, text: f"00:{n:02}:00.000 --> 00:{n:02}:04.000 align:start\n<v Anna>{text}</v>\n\n",
    "whisper.txt": lambda n, text: f"[00:{n:02}:00.000 --> 00:{n:02}:04.000]  {text}\n",
    "stamped.md": lambda n, text: f"[00:{n:02}:00] **Anna:** {text}\n\n",
    "meeting.txt": lambda n, text: f"Anna  00:{n:02}:00\n{text}\n\n",
}


@pytest.fixture
def reader(tmp_path):
    return Reader(RoleFiles(tmp_path, make_role(runtime="attached")), lambda: None)


@pytest.fixture(params=TRANSCRIPTS)
def transcript(request, tmp_path):
    file = tmp_path / request.param
    file.write_bytes("".join(TRANSCRIPTS[file.name](n, text) for n, text in enumerate(SAID)).encode())
    return file


def test_a_range_of_lines_comes_with_their_numbers(reader, tmp_path):
    (tmp_path / "a.py").write_text("one\n  two\n\nfour\nfive\n")
    assert reader.read_file("a.py", line=2, last=4) == "2\t  two\n\n4\tfour"
    assert "5 lines" in reader.read_file("a.py", line=9)
    with pytest.raises(BadInput, match="before"):
        reader.read_file("a.py", line=4, last=2)


def test_context_shows_each_line_once(reader, tmp_path):
    (tmp_path / "a.py").write_text("a\nhit\nb\nhit\nc\nd\ne\nhit\n")
    found = reader.search_files("hit", context=1)
    assert found == "a.py:1-5:\n1\ta\n2\thit\n3\tb\n4\thit\n5\tc\na.py:7-8:\n7\te\n8\thit"


def test_context_around_a_common_word_stays_within_a_page(reader, tmp_path):
    (tmp_path / "a.md").write_text("a hit in every line\n" * 5000)
    found = reader.search_files("hit", context=10**9)
    assert len(found) < 16_000
    assert "skip=" in found


def test_a_path_may_be_a_pattern(reader, tmp_path):
    (tmp_path / "src").mkdir()
    for name in ("src/a.py", "src/b.md", "[c].py"):
        (tmp_path / name).write_text("hit\n")
    assert reader.search_files("hit", "*.py") == "[c].py:1: hit\nsrc/a.py:1: hit"
    assert reader.search_files("hit", "src/*.md") == "src/b.md:1: hit"
    assert reader.search_files("hit", "[c].py") == "[c].py:1: hit"
    with pytest.raises(BadInput, match="No file matches"):
        reader.search_files("hit", "*.rs")


def test_regular_expressions(reader, tmp_path):
    (tmp_path / "a.md").write_text("W 1997 roku\nPOWÓDŹ\nw 97\n")
    assert reader.search_files(r"\d{4}|^powód\w$", regex=True) == "a.md:1: W 1997 roku\na.md:2: POWÓDŹ"
    assert reader.search_files("q*", regex=True) == "Nothing found."
    assert "regex" in reader.search_files("1997|powódź")


@pytest.mark.parametrize("pattern", ["(a", "a{99999999999999999999}", "(" * 900 + ")" * 900])
def test_a_bad_regular_expression_is_explained(reader, tmp_path, pattern):
    (tmp_path / "a.md").write_text("a")
    with pytest.raises(BadInput, match="not a valid regular expression"):
        reader.search_files(pattern, regex=True)


def test_an_explosive_regular_expression_is_stopped(reader, tmp_path, monkeypatch):
    monkeypatch.setattr(regular_expressions, "SECONDS", 0.2)
    (tmp_path / "a.md").write_text("a" * 60 + "!")
    with pytest.raises(BadInput, match="takes too long"):
        reader.search_files("(a+)+$", regex=True)


@pytest.mark.parametrize("query", [{"text": "zabrala MOST kolo"}, {"text": "zabrała most|brak", "regex": True}])
def test_a_phrase_is_found_across_cues_with_its_line_and_one_time(reader, transcript, query):
    line = next(n for n, text in enumerate(transcript.read_text().split("\n"), 1) if "zabrała" in text)
    found = reader.search_files(**query)
    assert found.startswith(f"{transcript.name}:{line}: [00:30:00] ")
    assert "w nocy i zabrała most koło młyna zwykłe" in found
    assert found.count("00:") == 1


def test_a_transcript_reads_as_speech(reader, transcript):
    read = reader.read_file(transcript.name)
    assert all(text in read for text in SAID)
    assert read.count("00:") < 10
    assert reader.read_file(transcript.name, raw=True).count("00:") >= 60
    around = reader.search_files("most koło", context=2)
    assert ("numer 29" in around, "numer 33" in around, "numer 34" in around) == (True, True, False)
    assert reader.count_words(transcript.name) == f"{transcript.name}: {len(' '.join(SAID).split())} words"


def test_a_time_can_be_searched_for(reader, transcript):
    assert "00:31:00" in reader.search_files("00:31:")


def test_a_time_that_was_spoken_is_kept_and_speakers_are_named(reader, tmp_path):
    cue = "00:00:0{0},000 --> 00:00:0{0},900\n{1}\n\n"
    (tmp_path / "a.srt").write_text(
        cue.format(1, "Anna: Była") + cue.format(2, "10:30 rano.") + cue.format(3, "Jan: Tak.")
    )
    assert reader.read_file("a.srt").endswith("2\t[00:00:01] Anna: Była 10:30 rano.\n8\t[00:00:03] Jan: Tak.")
    assert reader.search_files("rano") == "a.srt:5: [00:00:02] Anna: Była 10:30 rano. Jan: Tak."


PIECES = [
    "\n",
    "\n\n",
    "1\n",
    "00:00:01,000 --> 00:00:02,000",
    "[00:01] ",
    "Anna: ",
    "<v Jan>",
    "ß…",
    "ﬁ ",
    "hit ",
    " ",
]


@given(before=st.lists(st.sampled_from(PIECES)), after=st.lists(st.sampled_from(PIECES)), context=st.integers(0, 3))
def test_a_line_is_found_whatever_stands_around_it(tmp_path, before, after, context):
    reader = Reader(RoleFiles(tmp_path, make_role(runtime="attached")), lambda: None)
    for name in ("a.srt", "a.py"):
        (tmp_path / name).write_text("".join([*before, "\n\nthe needle.\nend\n", *after]))
        assert reader.search_files("needle", name, context=context).count("the needle.") == 1
        assert reader.read_file(name).count("the needle.") == 1


def test_a_log_keeps_its_times(reader, tmp_path):
    (tmp_path / "a.log").write_text("12:00:01 started\n" * 20)
    assert reader.read_file("a.log").count("12:00:01") == 20


def test_words_are_counted_by_file(reader, tmp_path):
    (tmp_path / "a.md").write_text("# Rozdział 1\n\n— Biało-czerwona — rzekł.\n")
    (tmp_path / "b.md").write_text("One two\n")
    assert reader.count_words("*.md") == "a.md: 4 words\nb.md: 2 words\nIn all: 6 words"


def test_a_folder_that_becomes_a_link_is_not_followed(reader, tmp_path, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "a.md").write_text("private")
    path = reader.tree.find("folder/a.md")
    os.symlink(outside, tmp_path / "folder")
    with pytest.raises(OSError):
        reader.tree.read(path)


def test_a_failed_call_cancels_only_verbs_that_change_something(tmp_path):
    with tool_user(tmp_path) as (run, use):
        run.verbs = [Tool(*verb[:3], reads_only=verb.name == "inbox") for verb in run.verbs]
        _, read = use(call("read_file", path="absent.md"), call("inbox"), call("done"))
    assert (read, run.calls) == ("ok", [("inbox", {})])
