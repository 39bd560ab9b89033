"""`covey init --language` sets the book's language with no edit of YAML."""

import shutil
from contextlib import ExitStack

import pytest

from covey.errors import BadInput
from covey.operations import init
from covey.protocol.turns.brief import standing_orders
from covey.teams.template import Template
from tests.support.team import Team


def test_every_role_is_told_it_and_a_second_run_changes_it(tmp_path):
    with ExitStack() as opened:
        team = Team(tmp_path / "book", opened)
        init.init(init.survey(team.root), Template.BOOK, language="PL")
        with team.ws.look() as snapshot:
            assert all("language is `pl`" in standing_orders(snapshot, role) for role in snapshot.team.roles)
        before = team.read("covey.yaml")
        assert "covey.yaml" in team.covey("init", "--language", "de_at").stdout
        assert team.read("covey.yaml") == before.replace("language: pl", "language: de-AT")
        assert "Nothing was changed" in team.covey("init", "--language", "de-AT").stdout
        assert team.git("status", "--porcelain") == ""


def test_a_word_that_is_no_code_makes_nothing(tmp_path):
    with pytest.raises(BadInput, match="--language: `Polish` is not a language code such as pl"):
        init.init(init.survey(tmp_path / "book"), Template.BOOK, language="Polish")
    assert not (tmp_path / "book").exists()


def test_init_says_how_to_install_the_typesetters(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    notes = " ".join(init.init(init.survey(tmp_path / "book"), Template.BOOK).notes)
    assert "Pandoc" in notes and "Typst" in notes and "install" in notes


def test_a_code_that_no_language_has_is_refused(tmp_path):
    with pytest.raises(BadInput, match="no language has the code `xx`"):
        init.init(init.survey(tmp_path / "book"), Template.BOOK, language="xx")
