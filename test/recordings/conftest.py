from pathlib import Path

import pytest
from log_files import DBC, drive_table


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("car.dbc").write_text(DBC)


@pytest.fixture(scope="session")
def table():
    return drive_table()
