"""`export`: every tick's features and labels, as the learner and a user's model get them."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from driver_tl_ros.errors import MissingPackageError
from driver_tl_ros.evaluation.study import during
from driver_tl_ros.offline.destinations import OutputKind, check_file, head
from driver_tl_ros.offline.states import bag_states
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.recordings.reading import Recording
from driver_tl_ros.road.saving import open_tracker
from driver_tl_ros.steering.drive import observe
from driver_tl_ros.steering.features import UNITS
from driver_tl_ros.steering.horizons import HORIZONS

LABELS = [f"change_{horizon}" for horizon in HORIZONS]


def read_features(path: Path, parameters: Parameters) -> pd.DataFrame:
    drive = observe(
        list(bag_states(Recording(path, parameters), parameters)),
        parameters,
        open_tracker(parameters.roads, in_car=False),
    )
    return pd.DataFrame(
        {
            "time": drive.time.round(3),  # as in steering.csv
            **dict(zip(UNITS, drive.x.T, strict=True)),
            **dict(zip(LABELS, drive.change.T, strict=True)),
            "lane_change": during(drive.time, drive.lane_changes).astype(int),
            "scale": drive.scale,
        }
    )


def write_features(path: Path, out: Path, parameters: Parameters) -> int:
    """As Parquet if `out` ends in .parquet, and else as CSV. Returns the number of ticks."""
    parquet = out.suffix.lower() == ".parquet"
    if parquet and not find_spec("pyarrow"):
        raise MissingPackageError('Parquet needs pyarrow: install "driver_tl_ros[parquet]"')
    check_file(out, OutputKind("table of features", _is_export), [path])
    table = read_features(path, parameters)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=out.parent) as folder:
        new = Path(folder, "features")
        if parquet:
            table.to_parquet(new, index=False)
        else:
            table.assign(time=table["time"].map("{:.3f}".format)).to_csv(new, index=False)
        new.replace(out)
    return len(table)


def _is_export(path: Path) -> bool:
    try:
        parquet = head(path).startswith(b"PAR1")
        columns = (pd.read_parquet(path) if parquet else pd.read_csv(path, nrows=0)).columns
    except (ValueError, OSError, ImportError):
        return False
    return list(columns[-3:]) == [LABELS[-1], "lane_change", "scale"]
