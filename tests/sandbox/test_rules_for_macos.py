"""What srt is told on macOS, where its rules differ from those on Linux."""

import json
import sys
from pathlib import Path

import pytest

from covey.protocol.settings.network import PUBLIC_REGISTRIES
from covey.sandbox import srt
from covey.sandbox.mounts import Access


@pytest.fixture
def home(scrubbed):
    return Path.home().resolve()


@pytest.fixture
def settings(monkeypatch, home):
    def settings(view, network=False):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "darwin")
            plan = srt.command_line([], view, home / "tree", network)[-1]
        return json.loads(plan)["settings"]

    return settings


def test_a_link_on_the_way_to_a_program_can_be_followed(settings, home):
    (home / "python-3.12.4/bin").mkdir(parents=True)
    (home / "python-3.12").symlink_to("python-3.12.4")
    allowed = settings({home / "python-3.12/bin": Access.READ})["filesystem"]["allowRead"]
    assert set(allowed) == {str(home / name) for name in ("python-3.12", "python-3.12/bin", "python-3.12.4/bin")}


def test_what_is_hidden_in_the_tree_cannot_be_written_whatever_its_name(settings, home):
    files = settings({home / "tree": Access.WRITE, home / "tree/notes[1]": Access.EMPTY})["filesystem"]
    assert f"{home}/tree/notes?1?" in set(files["denyRead"]) & set(files["denyWrite"])


def test_reading_a_folder_around_all_trees_does_not_hide_the_roles_own(settings, home):
    view = {home / "all": Access.READ, home / "all/trees": Access.EMPTY, home / "all/trees/own": Access.WRITE}
    denied = settings(view)["filesystem"]["denyRead"]
    assert f"{home}/all/tree[s]" in denied and f"{home}/all/trees" not in denied


@pytest.mark.parametrize(
    ("network", "reached"), [(False, False), (("example.org",), False), (PUBLIC_REGISTRIES, True), (True, True)]
)
def test_the_service_that_checks_certificates_needs_the_whole_network_or_a_registry(settings, network, reached):
    assert settings({}, network)["enableWeakerNetworkIsolation"] is reached
