"""The examples of the manual work as they are shown."""

import pytest

from tests.manual import pages
from tests.manual.scene import follow

WRITTEN = [page for page in pages.PAGES if page != pages.GENERATED]


@pytest.mark.heavy
@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.stem)
def test_page(page, tools):
    follow(page, tools)
