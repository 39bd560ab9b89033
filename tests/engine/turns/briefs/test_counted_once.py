"""A brief lists files with their words, and counts each version once."""

from covey.engine.turns.briefs.context_files import word_counts
from covey.store import word_counts as counting
from covey.store.git import listing


def test_only_a_new_version_is_counted_and_a_damaged_record_is_made_again(make_team, monkeypatch):
    files = {"out/1.md": "One two.\n", "out/2.md": "Three.\n", "out/3.png": b"\0PNG", "out/4.pdf": "%PDF-1.4 obj"}
    team = make_team({"a": "true"}, files=files)
    counted = []
    count = counting.word_count
    monkeypatch.setattr(counting, "word_count", lambda text: counted.append(text) or count(text))

    def listed():
        counted.clear()
        objects = team.ws.store.objects
        return word_counts(objects, listing.selected(objects, team.head(), ["/out/"])).text

    assert listed() == "- out/1.md (2 words)\n- out/2.md (1 word)\n- out/3.png\n- out/4.pdf"
    team.write("out/2.md", "Three four five.\n")
    team.commit("Longer")
    now = listed()
    assert now == "- out/1.md (2 words)\n- out/2.md (3 words)\n- out/3.png\n- out/4.pdf"
    assert counted == ["Three four five.\n"]

    for damage in ("[1, 2]", '{"a": "b"}', "{"):
        team.ws.repo.local.path("word-counts").write_text(damage)
        assert listed() == now
