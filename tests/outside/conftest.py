import pytest

from tests.support.helpdesk import GitHub, Zammad


@pytest.fixture
def zammad():
    with Zammad() as system:
        yield system


@pytest.fixture
def github():
    with GitHub() as system:
        yield system
