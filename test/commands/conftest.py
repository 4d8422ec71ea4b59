import sys

import pytest
from drives import demo, scaled

from driver_tl_ros.cli.main import main
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.samples import Navigation


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Returns the exit code or message, and what was printed."""
    monkeypatch.chdir(tmp_path)
    for library in ("OMP", "OPENBLAS", "MKL"):
        monkeypatch.setenv(f"{library}_NUM_THREADS", "1")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["driver-tl", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def bags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    write_bag(folder / "good" / "a", demo(0, 60))
    write_bag(folder / "good" / "b<script>", demo(400, 460), storage="sqlite3")
    write_bag(folder / "mirrored", scaled(demo(0, 60), -1))
    write_bag(folder / "degrees", scaled(demo(0, 60), 57.3))
    write_bag(folder / "blind", [each for each in demo(0, 5) if isinstance(each, Navigation)])
    write_bag(
        folder / "late",
        [(s.time, s._replace(time=s.time + 18 * isinstance(s, Navigation))) for s in demo(0, 30)],
    )
    return folder
