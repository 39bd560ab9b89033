from pathlib import Path

import pytest


@pytest.fixture
def canary(scrubbed):
    """A file in the home folder. Code that runs with the user's rights deletes it."""
    path = Path.home() / "canary"
    path.write_text("yellow-bird")
    return path
