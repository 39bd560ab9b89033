import os
from pathlib import Path

import pytest

from tests.support.srt import install_srt


@pytest.fixture
def canary(scrubbed):
    """A file in the home folder. Code that runs with the user's rights deletes it."""
    path = Path.home() / "canary"
    path.write_text("yellow-bird")
    return path


def pytest_generate_tests(metafunc):
    """Every heavy test here runs in both sandboxes."""
    if metafunc.definition.get_closest_marker("heavy"):
        metafunc.parametrize("sandbox_program", ["bubblewrap", "srt"], indirect=True)


@pytest.fixture(autouse=True)
def sandbox_program(request, tools, scrubbed):
    if getattr(request, "param", "") == "srt":
        install_srt(tools)
        os.environ["COVEY_SANDBOX"] = "srt"
