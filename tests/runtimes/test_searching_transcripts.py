import json

import pytest

from benchmarks.transcript_formats import FORMATS, SPEAKERS, Cue
from covey.runtimes.api.reading import Reader
from covey.runtimes.api.tree import RoleFiles
from tests.support.runs import make_role

SAID = ["Woda przyszła w nocy", "i zabrała most.", "Widział to Wywiałkiewicz", "ze swojego okna."]
CUES = [Cue(3 * n, SPEAKERS[n // 2], text) for n, text in enumerate(SAID)]


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "zapisy").mkdir()
    return Reader(RoleFiles(tmp_path, make_role(runtime="attached")), lambda: None)


@pytest.mark.parametrize("name", FORMATS)
def test_a_phrase_across_cues_is_found_and_read_once(reader, tmp_path, name):
    path = f"zapisy/a.{FORMATS[name].suffix}"
    (tmp_path / path).write_text(FORMATS[name].write(CUES))
    assert reader.search_files("w nocy i zabrała").count("Woda przyszła w nocy i zabrała most.") == 1
    assert reader.read_file(path).count("zabrała") == 1


def test_json_on_one_line_is_read_page_by_page(reader, tmp_path):
    (tmp_path / "zapisy/a.json").write_text(FORMATS["WhisperX json"].write(CUES))
    reader.page = 80
    assert "line=3. The file has 4 lines." in reader.read_file("zapisy/a.json")
    assert "ze swojego okna" in reader.read_file("zapisy/a.json", line=3)


def test_other_json_is_shown_as_it_is(reader, tmp_path):
    (tmp_path / "package.json").write_text('{"name": "shop"}')
    assert reader.read_file("package.json") == '1\t{"name": "shop"}'


def test_a_chat_export_is_searched_as_speech(reader, tmp_path):
    message = {"sender": "human", "created_at": "2026-03-01T14:05:00Z", "text": "Woda przyszła\nw nocy."}
    export = [{"uuid": "1", "name": "Powódź", "created_at": message["created_at"], "chat_messages": [message]}]
    (tmp_path / "zapisy/conversations.json").write_text(json.dumps(export))
    assert reader.search_files("przyszła w nocy").endswith("[2026-03-01 14:05] Autor: Woda przyszła w nocy.")


@pytest.mark.parametrize("name", ["Whisper txt", "Whisper json"])
def test_transcripts_are_read_through_the_corrections(reader, tmp_path, name):
    path = f"zapisy/a.{FORMATS[name].suffix}"
    (tmp_path / path).write_text(FORMATS[name].write(CUES))
    (tmp_path / "kanon").mkdir()
    (tmp_path / "kanon/poprawki.md").write_text("- Wywiałkiewicz → Wywiałkowicz\n")
    assert "Wywiałkiewicz" not in reader.read_file(path)
    assert "kiewicz" in reader.read_file(path, raw=True)
    for sought in ("Wywiałkowicz", "Wywiałkiewicz"):
        assert "Widział to Wywiałkowicz" in reader.search_files(sought, "zapisy")
