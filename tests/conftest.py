"""Every test runs with a scratch HOME and a scrubbed environment. Only heavy tests can use bubblewrap."""

import gc
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "covey", derandomize=True, deadline=None, max_examples=50, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("covey")

TOOLS = Path(os.environ.get("COVEY_TEST_TOOLS", Path(__file__).parents[1] / ".cache" / "tools"))


def pytest_configure():
    # Imports make millions of objects that stay, and the default threshold has them searched again and again.
    gc.set_threshold(10_000)
    # A shell's background job ignores Ctrl-C, and so would every process to which a test sends it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # likewise under nohup


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait."""
    return (yield) + 1


@pytest.fixture(scope="session")
def no_sandbox(tmp_path_factory):
    """A folder for PATH that hides bubblewrap behind one that cannot start."""
    folder = tmp_path_factory.mktemp("no-sandbox")
    (folder / "bwrap").write_text("#!/bin/sh\necho 'only tests marked heavy have it' >&2\nexit 1\n")
    (folder / "bwrap").chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def homes(tmp_path_factory):
    """Kept apart, because pytest lists its own folder each time that it adds to it."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def scrubbed(request, homes, no_sandbox):
    path = [str(Path(sys.executable).parent), "/usr/bin", "/bin"]
    heavy = request.node.get_closest_marker("heavy")
    if not heavy:
        path.insert(1, str(no_sandbox))
    saved = dict(os.environ)
    os.environ.clear()
    os.environ.update(
        HOME=mkdtemp(dir=homes),
        PATH=os.pathsep.join(path),
        LANG="C.UTF-8",
        GIT_CONFIG_NOSYSTEM="1",
        DBUS_SYSTEM_BUS_ADDRESS="unix:path=/nonexistent",  # a chain asks the system not to sleep
        PYTEST_CURRENT_TEST=saved.get("PYTEST_CURRENT_TEST", ""),
    )
    os.environ["XDG_STATE_HOME"] = f"{os.environ['HOME']}/state"  # or the work trees would be left in /var/tmp
    if not heavy:
        os.environ["SSL_CERT_DIR"] = "/nonexistent"  # or each HTTP client reads all of the system's certificates
    yield
    os.environ.clear()
    os.environ.update(saved)


@pytest.fixture(scope="session")
def tools():
    """The folder that the scripts in .ci/tools/ install the heavy components into."""
    return TOOLS


@pytest.fixture
def make_team(tmp_path, scrubbed):
    """`make_team({"name": "shell line" or {settings}}, config="", files={}, remote=False)`."""
    from tests.support.team import Team

    with ExitStack() as opened:
        yield lambda *args, **kwargs: Team.create(Path(mkdtemp(dir=tmp_path)) / "work", opened, *args, **kwargs)


@pytest.fixture
def server():
    """A model's server. Until a test has it `play` something else, the model finishes at once."""
    from tests.support.model_server import ModelServer, call

    with ModelServer(call("done", summary="Finished")) as server:
        yield server


@pytest.fixture
def model(server):
    """The settings of a role that runs on `server`."""
    return {"runtime": "openai", "model": "gpt-6.2-sol", "base_url": server.url}


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    """The installed commands of the first release and of this checkout."""
    from tests.support.installs import CHECKOUT, install, install_first_release

    return install_first_release(tmp_path_factory.mktemp("first")), install(CHECKOUT, tmp_path_factory.mktemp("now"))
