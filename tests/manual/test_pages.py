"""The examples of the manual work as they are shown."""

import pytest

from tests.manual import files, pages
from tests.manual.scene import follow

WRITTEN = [page for page in pages.PAGES if page != pages.GENERATED]


@pytest.mark.heavy
@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.stem)
def test_page(page, tools):
    for block in pages.blocks(page):
        assert block.action, f"{block.place}: nothing tests this block. tests/manual/pages.py lists the ways."
        if block.action == "valid":
            files.validate_alone(block.notes["valid"], block.text)
    follow(page, tools)
