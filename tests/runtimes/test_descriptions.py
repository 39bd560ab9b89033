"""Each runtime is described once, and its module fits the description."""

import pytest

from covey.protocol.settings.role import Runtime
from covey.protocol.settings.runtimes import RUNTIMES, VENDORS
from covey.runtimes.drivers import driver


def test_every_runtime_has_a_description():
    assert set(RUNTIMES) == set(Runtime)


@pytest.mark.parametrize("runtime", [runtime for runtime in Runtime if runtime is not Runtime.ATTACHED])
def test_a_runtimes_module_fits_its_description(runtime):
    module, description = driver(runtime), RUNTIMES[runtime]
    assert callable(module.start) and callable(module.unready)
    assert hasattr(module, "logged_in") == (description.program is not None)
    assert runtime.is_model == (description.vendor is not None or description.is_agent)


def test_a_vendor_is_named_like_the_runtime_that_calls_its_api():
    assert [RUNTIMES[vendor.name].api for vendor in VENDORS] == list(VENDORS)
