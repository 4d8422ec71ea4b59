import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# A script's background job ignores Ctrl-C, and the programs that a test starts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

DATA = Path(os.environ.get("DRIVER_TL_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    """No test touches the user's own learnt state."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return tmp_path / "state" / "driver_tl_ros"


@pytest.fixture(autouse=True)
def wide_terminal(monkeypatch):
    """pytest's workers inherit 80 columns, at which tables wrap."""
    monkeypatch.setenv("COLUMNS", "200")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings, which are not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the real recordings are absent: name their folder in DRIVER_TL_DATA")
    return DATA
