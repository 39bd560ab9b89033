"""`covey import`: the author's files become committed transcripts, all of them or none."""

import json

import pytest

from covey.checks.book.unreadable import not_text
from covey.engine.importing import archives, placing
from covey.errors import BadInput, Refused
from covey.mcp.file_tools import ImportTool
from covey.operations import importing
from covey.operations.views import import_view
from covey.operations.views.spans import plain
from covey.protocol.speech.reader import read_speech
from tests.support.sources import chatgpt, claude, docx, zipped

SRT = "1\n00:00:01,000 --> 00:00:03,000\nMarta: Woda szła\n\n2\n00:00:03,000 --> 00:00:05,000\nnocą.\n"
LIFE = [
    chatgpt("Powódź w Opolu", "Woda szła nocą.\n\nMarta: uciekaj", "Co dalej?"),
    chatgpt("Wyniki badań", "Boli mnie kolano", day="2026-05-01"),
]


class Author:
    def __init__(self, team, folder):
        self.team, self.folder = team, folder

    def has(self, name, data):
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(data, list):
            data = json.dumps(data)
        file.write_bytes(data if isinstance(data, bytes) else data.encode())
        return file

    def imports(self, *files, **options):
        return plain(import_view.imported(importing.import_files(self.team.ws, files, **options)))

    def transcripts(self):
        assert self.team.git("status", "--porcelain") == ""
        paths = self.team.git("ls-files", "zapisy").splitlines()
        return {path.removeprefix("zapisy/"): self.team.read(path) for path in paths}


@pytest.fixture
def make_author(make_team, tmp_path):
    return lambda **settings: Author(make_team({"lead": "true"}, **settings), tmp_path / "Downloads")


@pytest.fixture
def author(make_author):
    return make_author()


@pytest.mark.parametrize("remote", [False, True])
def test_importing_commits_and_importing_again_changes_nothing(make_author, remote):
    author = make_author(remote=remote)
    files = [author.has("Rozmowa z Martą.srt", SRT), author.has("list.docx", docx("Droga Marto,", "wracam."))]
    assert "zapisy/list.md" in author.imports(*files)
    assert author.transcripts() == {
        "rozmowa-z-marta.md": "[00:00:01] Marta: Woda szła nocą.\n",
        "list.md": "Droga Marto,\n\nwracam.\n",
    }
    head = author.team.head()
    assert "already" in author.imports(*files)
    assert author.team.head() == head


def test_a_transcript_that_the_author_has_edited_or_renamed_is_not_imported_again(author):
    files = [author.has("a.srt", SRT), author.has("b.txt", "List.")]
    author.imports(*files)
    author.team.write("zapisy/a.md", "Marta Sowa: Woda szła nocą.\n")
    author.team.git("mv", "zapisy/b.md", "zapisy/list.md")
    author.team.commit("Tidy")
    author.imports(*files)
    assert author.transcripts() == {"a.md": "Marta Sowa: Woda szła nocą.\n", "list.md": "List.\n"}


def test_files_with_one_name_do_not_overwrite_each_other_or_the_author_s(author):
    author.team.write("zapisy/a.md", "Moje.\n")
    author.imports(author.has("1/a.txt", "Jeden."), author.has("2/A.txt", "Dwa."))
    author.imports(author.has("1/a.txt", "Trzy."))
    author.team.commit("Mine")
    assert author.transcripts() == {"a.md": "Moje.\n", "a-2.md": "Jeden.\n", "a-3.md": "Dwa.\n", "a-4.md": "Trzy.\n"}


def test_markdown_that_lies_in_the_folder_of_transcripts_is_committed_where_it_is(author):
    author.team.write("zapisy/Moje notatki.md", "# Most\r\n")
    author.imports(author.team.root / "zapisy")
    assert author.transcripts() == {"Moje notatki.md": "# Most\r\n"}


def test_a_folder_gives_each_recording_once_and_names_what_it_passed_over(author):
    author.has("a.srt", SRT.replace("Marta: ", ""))
    author.has("a.txt", "Woda szła\nnocą.\n")
    for name in ("a.mp3", ".DS_Store", "~$a.docx", "old/b.doc"):
        author.has(name, b"\0\1")
    told = author.imports(author.folder)
    assert author.transcripts() == {"a.md": "[00:00:01] Woda szła nocą.\n"}
    assert "a.mp3" in told and "b.doc" in told and "DS_Store" not in told


@pytest.mark.parametrize(
    "paragraphs",
    [
        ("0:0:3.0 --> 0:0:4.250\nMarta Sowa\nWoda szła nocą.", "0:0:5.90 --> 0:0:7.480\nJan Lis\nA most?"),
        ("\nMarta Sowa   0:03\nWoda szła nocą.", "\nJan Lis   0:05\nA most?"),
    ],
)
def test_a_meeting_app_s_word_export_is_read_as_speech(author, paragraphs):
    author.imports(author.has("a.docx", docx(*paragraphs)))
    first, second = author.transcripts()["a.md"].split("\n\n")
    assert first.endswith("03] Marta Sowa: Woda szła nocą.") and second.endswith("05] Jan Lis: A most?\n")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("b.m4a", b"\0", "recording.*Whisper"),
        ("b.jpg", b"\0", "picture.*OCR"),
        ("b.doc", b"\0", r"Save it as \.docx"),
        ("b.xyz", b"\0", "format.*srt"),
        ("b.txt", "Żółć".encode("cp1250"), "not UTF-8.*--encoding cp1250"),
        ("b.txt", "Żółć".encode("utf-16"), "not UTF-8.*--encoding utf-16"),
        ("b.txt", " \n", "no text"),
        ("b.json", '{"colour": 1}', "JSON"),
        ("conversations.json", json.dumps(LIFE)[:200], "JSON"),
        ("b.zip", zipped({"a.txt": "a"}), "no conversations.json.*Unpack"),
        ("b.zip", b"PK", "damaged"),
    ],
)
def test_one_bad_file_is_named_and_nothing_is_imported(author, name, data, cause):
    with pytest.raises(BadInput, match=f"{name}.*{cause}"):
        author.imports(author.has("a.srt", SRT), author.has(name, data))
    assert author.transcripts() == {}


def test_an_encoding_is_used_only_for_files_that_are_not_utf8(author):
    files = [author.has("a.txt", "Żółć".encode("cp1250")), author.has("b.txt", "Łódź")]
    with pytest.raises(BadInput, match="no encoding"):
        author.imports(*files, encoding="polish")
    author.imports(*files, encoding="cp1250")
    assert author.transcripts() == {"a.md": "Żółć\n", "b.md": "Łódź\n"}


def test_an_export_over_the_limit_is_refused(author, monkeypatch):
    monkeypatch.setattr(archives, "MAX_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(BadInput, match="more than 1 MiB"):
        author.imports(author.has("a.zip", zipped({"conversations.json": bytes(2 << 20)})))


def test_an_export_is_listed_and_only_what_is_chosen_is_imported(make_author):
    author = make_author(config="timezone: Europe/Warsaw\n")
    parts = {f"x/conversations-00{n}.json": json.dumps([chat]) for n, chat in enumerate(LIFE)}
    export = author.has("export.zip", zipped(parts | {"user.json": "{}"}))
    listed = author.imports(export)
    assert "Powódź w Opolu" in listed and "2026-05-01" in listed and "--match" in listed
    with pytest.raises(BadInput, match="None of the 2"):
        author.imports(export, match=["opolu"], since="2026-04-01")
    assert author.transcripts() == {}
    author.imports(export, match=["POWODZ"])
    assert author.transcripts() == {
        "2026-03-01-powodz-w-opolu.md": "# Powódź w Opolu\n\n[2026-03-01 11:01] Autor: Woda szła nocą.\n\n"
        "[2026-03-01 11:01] Autor: Marta: uciekaj\n\n[2026-03-01 11:02] ChatGPT: Co dalej?\n"
    }
    assert "powodz" not in author.imports(export, since="2026-04-01")
    assert author.imports(export, every=True).count("already") == 2


def test_an_unpacked_export_gives_only_its_conversations(author):
    author.has("conversations.json", [claude("Most", "Woda szła nocą.")])
    author.has("users.json", "[]")
    author.has("uploads/wyniki.txt", "Kolano")
    author.imports(author.folder)
    assert list(author.transcripts()) == ["2026-03-01-most.md"]


def test_a_conversation_that_went_on_grows_and_never_loses_words(author):
    for messages in (["Raz"], ["Raz", "Dwa", "Trzy"], ["Raz", "Dwa"], ["Raz"], ["Raz", "Inaczej"]):
        author.imports(author.has("conversations.json", [claude("Most", *messages)]))
    last_words = {name: text.split()[-1] for name, text in author.transcripts().items()}
    assert last_words == {"2026-03-01-most.md": "Trzy", "2026-03-01-most-2.md": "Inaczej"}


def test_a_secret_is_masked_in_the_text_and_the_name(author):
    key = "ghp_" + "a1B2c3" * 6
    told = author.imports(author.has("conversations.json", [claude(key, f"Klucz to {key} chyba")]))
    assert "[secret]" in told
    assert author.transcripts()["2026-03-01-secret.md"].endswith("Klucz to [secret] chyba\n")
    assert "a1b2c3" not in (told + author.team.git("log", "-p")).lower()


def test_a_forbidden_name_gets_in_only_where_the_settings_allow_it(make_author):
    strict = make_author(config="names: {forbidden: [Wojdyłło]}\n")
    files = [strict.has("a.srt", SRT), strict.has("list.txt", "Przyszedł Wojdyłło.")]
    about = strict.has("conversations.json", [claude("Dom Wojdyłły", "Byłam u Wojdyłłów.")])
    told = strict.imports(*files, about, strict.has("z wojdyllo.txt", "Tak."))
    assert told.count("replaced with [name]") == 2
    assert strict.transcripts() == {
        "a.md": "[00:00:01] Marta: Woda szła nocą.\n",
        "list.md": "Przyszedł [name].\n",
        "z-name.md": "Tak.\n",
        "2026-03-01-dom-name.md": "# Dom [name]\n\n[2026-03-01 10:01] Autor: Byłam u [name].\n",
    }
    assert "wojdy" not in strict.team.git("log", "-p", "--format=%B", "--", ":!covey.yaml").lower()
    assert strict.imports(*files, about).count("already") == 3
    lenient = make_author(config="names: {forbidden: [Wojdyłło], forbidden_except: [zapisy/]}\n")
    lenient.imports(*files, lenient.has("Wojdyłło.txt", "Tak."))
    assert lenient.transcripts()["list.md"] == "Przyszedł Wojdyłło.\n"
    assert "wojdy" not in lenient.team.git("log", "--format=%B").lower()


def test_a_source_imported_before_a_ban_is_not_imported_again(author):
    file = author.has("list.txt", "Przyszedł Wojdyłło.")
    author.imports(file)
    author.team.write("covey.yaml", author.team.read("covey.yaml") + "names: {forbidden: [Wojdyłło]}\n")
    author.team.commit("Ban")
    assert "already" in author.imports(file)


@pytest.mark.parametrize("damaged", [{"title": "Most", "mapping": 7}, {"title": "Most"}])
def test_a_damaged_conversation_is_named_and_the_others_can_be_chosen(author, damaged):
    export = author.has("conversations.json", [damaged, LIFE[1]])
    assert "conversation 1 (Most) is damaged" in author.imports(export)
    with pytest.raises(BadInput, match=r"Most\) is damaged"):
        author.imports(export, match=["most"])
    with pytest.raises(BadInput, match=r"(?s)is damaged.*Nothing was imported"):
        author.imports(author.has("alone/conversations.json", [{"mapping": 7}]))
    assert author.transcripts() == {}
    assert "is damaged" in author.imports(export, match=["wyniki"])
    assert list(author.transcripts()) == ["2026-05-01-wyniki-badan.md"]


@pytest.mark.parametrize("bad", ["zapisy/a.md", "zapisy/b.txt"])
def test_a_refusal_stops_the_markdown_in_place_and_the_rest_alike(make_author, monkeypatch, bad):
    monkeypatch.setattr(placing, "MAX_FILE_BYTES", 6)
    author = make_author(config="names: {forbidden: [Wojdyłło]}\n")
    for path, text in {"zapisy/a.md": "Raz.", "zapisy/b.txt": "Dwa.", bad: "Wojdyłło."}.items():
        author.team.write(path, text)
    with pytest.raises((Refused, BadInput), match=r"a\.md.*forbidden name|b\.txt holds more than"):
        author.imports(author.team.root / "zapisy")
    assert author.team.git("ls-files", "zapisy") == ""


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_a_private_key_is_masked_whole(author, gap):
    body = "Ab3dEf6h" * 8
    key = gap.join(["-----BEGIN " + "PRIVATE KEY-----", body, body, "-----END " + "PRIVATE KEY-----"])
    author.imports(author.has("conversations.json", [claude("Most", f"Oto\n{key}\nkoniec")]), author.has("a.txt", key))
    assert "Ab3dEf6h" not in author.team.git("log", "-p")


def test_the_command_and_the_chat_client_s_tool(author):
    export = author.has("conversations.json", LIFE)
    assert "Wyniki badań" in ImportTool(files=(str(export),)).run(author.team.ws)
    assert "Imported Wyniki badań" in author.team.covey("import", export, "--match", "wyniki").stdout
    assert "Imported Powódź" in ImportTool(files=(str(export),), all=True).run(author.team.ws)


def test_an_imported_conversation_reads_back_as_the_same_speakers_words(author):
    author.imports(author.has("conversations.json", LIFE[:1]))
    ((name, text),) = author.transcripts().items()
    said = [(line.speaker, line.text) for line in read_speech(name, text) if line.speaker]
    assert said == [("Autor", "Woda szła nocą."), ("Autor", "Marta: uciekaj"), ("ChatGPT", "Co dalej?")]


def test_a_document_among_the_transcripts_is_no_longer_called_unreadable_once_imported(author):
    root, path = author.team.root, "zapisy/Mój list.docx"
    author.team.write(path, docx("Droga Marto"))
    assert list(not_text(root, [path]))
    author.imports(root / path)
    assert not list(not_text(root, [path]))
