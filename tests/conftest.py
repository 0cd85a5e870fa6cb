from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.needs import missing
from tests.support.server import Server

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _state_folder(tmp_path_factory):
    """The watcher's second journals stay out of the home folder."""
    with pytest.MonkeyPatch.context() as patched:
        patched.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def shared_data():
    """Other people's measurements, which lie beside the project and never in it."""
    if not SHARED_DATA.is_dir():
        missing("the real data are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One embedded service, shared by the tests that do it no harm."""
    with Server(tmp_path_factory.mktemp("service"), concurrency=1) as running:
        yield running


@pytest.fixture(scope="session")
def api(server):
    return server.api
