"""Going from one paragraph to the next does not walk the history again."""

from covey.operations import passages, reading
from covey.store.git import file_changes


def test_history_is_walked_once_for_each_version(make_team, monkeypatch):
    team = make_team({}, files={"a.md": "The ferry left.\n\nThe bridge came.\n"})
    walks = []
    walk = file_changes.change_sets
    monkeypatch.setattr(file_changes, "change_sets", lambda *arguments: walks.append(1) or walk(*arguments))

    def words_on(line):
        (paragraph,) = passages.history(team.ws, reading.require(team.ws, "a.md"), line, line).paragraphs
        return paragraph.credit.words

    assert [words_on(1), words_on(3)] == ["The ferry left.", "The bridge came."]
    assert len(walks) == 1
    team.write("a.md", "The ferry sank.\n")
    team.commit("Edit")
    assert words_on(1) == "The ferry sank."
