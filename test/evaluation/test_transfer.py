"""The paper's protocol, on drivers whose lane changes are planted."""

import pytest
from planted import driven, weaving

from driver_tl_ros import LaneChange, Parameters, UserError
from driver_tl_ros.evaluation.datasets.drives import Drive
from driver_tl_ros.offline.fleet import Fleet

pytest.importorskip("sklearn")
from driver_tl_ros.evaluation.papers import transfer

HERE = Fleet(jobs=1)


def drive(name, seed, lost):
    """Eight labelled manoeuvres, of which the first `lost` have no signals."""
    labels = [LaneChange(1010.0 + 10 * n, 1014.0 + 10 * n, 1) for n in range(8)]
    samples = [each for each in driven(weaving(95, 4.0, seed)) if each.time > 1007 + 10 * lost]
    return Drive(name, name, samples, labels)


def test_manoeuvres_without_believed_signals_are_not_counted(tmp_path, monkeypatch):
    drives = [drive("ann", 0, lost=2), drive("bo", 1, lost=0), drive("cy", 2, lost=3)]
    monkeypatch.setattr(transfer.simulated, "load", lambda seed: drives)
    tables = {
        each.name: each for each in transfer.run_simulated([], tmp_path, Parameters(), 1, HERE)
    }
    assert tables["left_out"].rows == [["cy has 5 lane changes, and a driver needs 6"]]
    curve = tables["one_source_driver"]
    mse = {row[1]: row[2] for row in curve.rows if row[0] == "0.1 s"}
    assert "(82 samples)" in curve.columns[2] and len(mse) == 7
    assert max(mse["default"], mse["online ridge"]) < 0.2 * mse["hold last value"]


def test_folders_of_tables_are_read(tmp_path):
    rows = [f"{n / 10},{angle},15" for n, angle in enumerate(weaving(20, 4.0, 0))]
    for name in ("ann", "bo"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.csv").write_text("\n".join(["time,steering,speed", *rows]))
    with pytest.raises(UserError, match="two drivers: ann has 0 lane changes"):
        transfer.run_urban([tmp_path / "ann", tmp_path / "bo"], tmp_path, Parameters(), 1, HERE)
