"""Which kind of recording a file is."""

from __future__ import annotations

from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.bags.bag import FILE_NAME, MAGICS, Bag
from driver_tl_ros.recordings.can_logs.log import BLF, CANDUMP, CanLog, MdfCanLog
from driver_tl_ros.recordings.tables.columns import ColumnFile
from driver_tl_ros.recordings.tables.mdf import MdfChannels

Log = Bag | CanLog | ColumnFile

TEXT_TABLES, PARQUET, MDF = (".csv", ".tsv", ".txt"), (".parquet", ".pq"), (".mf4", ".mdf")
CAN_READERS = {
    ".log": CANDUMP,
    ".candump": CANDUMP,
    ".asc": "ASCReader",
    ".blf": BLF,
    ".trc": "TRCReader",
}
KINDS = (
    "a ROS bag (a folder, .mcap, .db3 or .bag), a table (.csv, .tsv, .txt or .parquet), a CAN log "
    "(.log from `candump -l`, .asc, .blf or .trc, or any of them as .gz), or MDF (.mf4 or .mdf)"
)


def open_log(path: Path | str, inputs: Inputs) -> Log:
    """`demo` is the built-in drive. Of MDF with frames and channels, a DBC chooses the frames."""
    file = Path(path).expanduser()
    if str(path) != "demo" and not file.exists():
        raise UserError(f"there is no recording at {file}")
    if (
        str(path) == "demo"
        or file.is_dir()
        or file.name == "metadata.yaml"
        or FILE_NAME.fullmatch(file.name)
    ):
        return Bag(path)
    if not file.is_file():
        raise UserError(f"{file} is not a plain file, and a recording is read more than once")
    with file.open("rb") as opened:
        start = opened.read(16)
    suffix = file.suffix.lower()
    if not start:
        raise UserError(f"{file} is empty")
    if start.startswith(MAGICS):
        return Bag(file)
    if reader := CAN_READERS.get(Path(file.stem).suffix.lower() if suffix == ".gz" else suffix):
        return CanLog(file, reader)
    if suffix in MDF:
        channels = MdfChannels(file)
        frames = channels.has_frames and (inputs.steering.dbc or not channels.columns)
        return MdfCanLog(file) if frames else channels
    # pandas takes a third of a second to import, which only these should pay.
    if suffix in PARQUET:
        from driver_tl_ros.recordings.tables.parquet import ParquetTable

        return ParquetTable(file)
    if suffix in TEXT_TABLES:
        from driver_tl_ros.recordings.tables.text import TextTable

        return TextTable(file)
    raise UserError(f"{file} is no known kind of recording, which is {KINDS}")
