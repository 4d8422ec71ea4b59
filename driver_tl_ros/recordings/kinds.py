"""Which kind of recording a file is, and which recordings a folder stands for."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings import can_logs
from driver_tl_ros.recordings.bags.bag import FILE_NAME, MAGICS, Bag, series
from driver_tl_ros.recordings.columns import ColumnFile
from driver_tl_ros.recordings.mdf import MdfChannels

Log = Bag | can_logs.CanLog | ColumnFile

PARQUET, MDF = (".parquet", ".pq"), (".mf4", ".mdf")
CAN_LOGS = {".asc": can_logs.Asc, ".blf": can_logs.Blf, ".trc": can_logs.Trc}
TEXT = (".csv", ".tsv", ".txt", ".dat", ".vbo", ".log", ".candump")  # told apart by their content
KINDS = (
    "a ROS bag (a folder, .mcap, .db3 or .bag), a table (.csv, .tsv, .txt, .vbo or .parquet), a "
    "CAN log (candump's .log, SavvyCAN's .csv, .asc, .blf or .trc, or any of them as .gz), or MDF "
    "(.mf4 or .mdf)"
)
DEPTH = 4  # of folders, as in car/driver/day/bag
# The logs in a folder. The suffixes left out are mostly those of notes and of programs' logs.
SUFFIXES = {*TEXT, *PARQUET, *MDF, *CAN_LOGS} - {".txt", ".dat", ".log"}
# A folder that holds one of these sets of files is our own output.
RESULTS = (
    {"summary.json", "report.html"},
    {"summary.csv", "summary.md"},
    {"evaluation.csv", "report.html"},
)


def open_log(path: Path | str, inputs: Inputs) -> Log:
    """`demo` is the built-in drive. Of MDF with frames and channels, a DBC chooses the frames."""
    file = Path(path).expanduser()
    if str(path) == "demo":
        return Bag(path)
    if not file.exists():
        raise UserError(f"there is no recording at {file}")
    if file.is_dir() or file.name == "metadata.yaml" or FILE_NAME.fullmatch(file.name):
        return Bag(path)
    if not file.is_file():
        raise UserError(f"{file} is not a plain file, and a recording is read more than once")
    with file.open("rb") as opened:
        start = opened.read(16)
    if not start:
        raise UserError(f"{file} is empty")
    if start.startswith(MAGICS):
        return Bag(file)
    packed = file.suffix.lower() == ".gz"
    suffix = (Path(file.stem) if packed else file).suffix.lower()
    if suffix in CAN_LOGS:
        return CAN_LOGS[suffix](file)
    head = can_logs.head_lines(file) if suffix in TEXT else []
    for kind in can_logs.Candump, can_logs.Gvret, can_logs.Asc:
        if kind.fits(head):
            return kind(file)
    if packed or suffix not in (*TEXT, *PARQUET, *MDF):
        raise UserError(f"{file} is no known kind of recording, which is {KINDS}")
    if suffix in MDF:
        channels = MdfChannels(file)
        frames = channels.has_frames and (inputs.steering.dbc or not channels.columns)
        return can_logs.MdfCanLog(file) if frames else channels
    # pandas takes a third of a second to import, which only tables should pay.
    from driver_tl_ros.recordings import tables

    if suffix in PARQUET:
        return tables.ParquetTable(file)
    vbo = suffix == ".vbo" or {"[header]", "[column names]"} & {s.lower().strip() for s in head}
    return tables.VboTable(file) if vbo else tables.TextTable(file)


def recordings_in(path: Path) -> list[Path]:
    """The bags in a folder and its subfolders, else its tables and logs, else the path itself."""
    if not path.is_dir():
        return [path]
    return _bags(path, DEPTH) or _logs(path, DEPTH) or [path]


def bags_in(path: Path) -> list[Path]:
    """The bags in a folder and its subfolders, or else the path itself."""
    return (_bags(path, DEPTH) if path.is_dir() else []) or [path]


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """A name for each that is fit for a folder. Those that are alike keep their folders' names."""
    parts = [(*path.resolve().parent.parts[1:], _stem(path.resolve())) for path in paths]
    names = [each[-1] for each in parts]
    if len(set(names)) < len(names):
        shared = len(os.path.commonprefix([each[:-1] for each in parts]))  # noqa: RUF071
        names = ["_".join(each[shared:]) for each in parts]
    if len(set(names)) < len(names):
        names = [f"{number}_{name}" for number, name in enumerate(names, 1)]
    return names


def _stem(path: Path) -> str:
    known = path.suffix.lower() in SUFFIXES
    return (path.stem if known else FILE_NAME.sub(r"\1", path.name)) or "bag"


def _entries(folder: Path) -> list[Path]:
    """Without what is hidden, and without the folders that a replay has filled."""

    def is_results(entry: Path) -> bool:
        names = {each.name.removesuffix(".previous") for each in entry.iterdir()}
        return any(names >= each for each in RESULTS)

    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    return [entry for entry in entries if not (entry.is_dir() and is_results(entry))]


def _logs(folder: Path, depth: int) -> list[Path]:
    entries = _entries(folder)
    below = [log for each in entries if depth and each.is_dir() for log in _logs(each, depth - 1)]
    return below + [
        each
        for each in entries
        if each.is_file() and (each.suffix.lower() in SUFFIXES or each.match("candump*.log"))
    ]


def _bags(folder: Path, depth: int) -> list[Path]:
    if (folder / "metadata.yaml").exists():
        return [folder]
    entries = _entries(folder)
    below = [bag for each in entries if depth and each.is_dir() for bag in _bags(each, depth - 1)]
    files = [each for each in entries if FILE_NAME.fullmatch(each.name) and each.is_file()]
    # Files named drive_0, drive_1 and so on are the parts of one split recording.
    recordings = {series(file.name) for file in files}
    return below + ([folder] if len(recordings) == 1 and not below else files)
