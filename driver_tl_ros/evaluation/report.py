"""`evaluate`, from paths to its folder of results, and the files that a study may replace."""

from __future__ import annotations

import csv
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd

from driver_tl_ros import __version__
from driver_tl_ros.errors import UserError
from driver_tl_ros.evaluation import drivers as reading, figures, findings
from driver_tl_ros.evaluation.rivals import new_model
from driver_tl_ros.evaluation.study import Study, score_all
from driver_tl_ros.offline.destinations import (
    EARLIER,
    FolderKind,
    OutputKind,
    beginning_with,
    filling_folder,
    head,
)
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.offline.replay import OUTPUTS
from driver_tl_ros.report.tables import Table, inert

REPORT = "report.html"
_FIGURE = OutputKind(
    "figure of an evaluation", lambda path: figures.CREATOR.encode() in path.read_bytes()
)
FILES = {
    REPORT: beginning_with("report of an evaluation", "<!DOCTYPE html>\n<!-- driver-tl evaluate"),
    "evaluation.csv": beginning_with("table of an evaluation", "driver,recording,predictor,"),
    "scores.csv": beginning_with("table of an evaluation", "driver,recording,group,"),
    **{f"{name}.{suffix}": _FIGURE for name in figures.CAPTIONS for suffix in ("svg", "pdf")},
}


class Evaluation(NamedTuple):
    by_drive: pd.DataFrame  # as in evaluation.csv
    notes: list[str]  # on what was compared
    headlines: list[str]
    tables: list[Table]
    problems: list[str]  # why each recording or run was left out


def evaluate(
    paths: Sequence[Path], out: Path | None, study: Study, fleet: Fleet, roads: str = "default"
) -> Evaluation:
    _check(study)
    with filling_folder(out, FILES) if out else nullcontext() as folder:
        listed = reading.find(paths, fleet)
        drivers, unread = reading.observe_all(listed, study.parameters, fleet, roads)
        scores, failed = score_all(drivers, study, fleet)
        evaluation = Evaluation(
            findings.by_drive(scores),
            _notes(drivers, scores, study, roads),
            findings.headlines(scores),
            findings.tables(scores),
            unread + failed,
        )
        if folder:
            _write(folder, evaluation, scores)
    return evaluation


def _check(study: Study) -> None:
    """Before any time goes into reading."""
    if unknown := set(study.predictors) - set(findings.PREDICTORS):
        choices = ", ".join(findings.PREDICTORS)
        raise UserError(f"there is no predictor {min(unknown)!r}; choose from {choices}")
    if study.start not in (findings.SOURCE, findings.BUILT_IN):
        raise UserError(f"learning starts from source or built-in, not {study.start!r}")
    for name, make in study.models.items():
        try:
            if name in findings.PREDICTORS:
                raise UserError("a built-in predictor has that name")
            new_model(make)
        except UserError as error:
            raise UserError(f"model {name}: {error}") from error


def _notes(
    drivers: Mapping[str, list[reading.StudiedDrive]],
    scores: pd.DataFrame,
    study: Study,
    roads: str,
) -> list[str]:
    drives = [drive for own in drivers.values() for drive in own]
    minutes = sum(each.minutes for each in drives)
    lane_changes = sum(len(each.lane_changes) for each in drives)
    detected = any(each.lane_changes is each.observed.lane_changes for each in drives)
    groups = {each.group.partition(",")[0] for each in drives}
    alone = len(drivers) == 1
    sourceless = drivers.keys() - set(findings.only(scores, findings.SOURCE)["driver"])
    from_others = study.start == findings.SOURCE and len(sourceless) < len(drivers)
    notes = {
        f"Drivers: {len(drivers)}. Drives: {len(drives)}. Minutes: {minutes:.0f}. "
        f"Lane changes: {lane_changes}.": True,
        "Lane changes that no data set labels are the detector's.": detected,
        "Simulated drives are among them.": any(each.simulated for each in drives),
        **{reading.CAVEATS[name]: True for name in sorted(groups & reading.CAVEATS.keys())},
        f"built-in is the model {Path(study.parameters.source).name}.": study.parameters.source,
        "Learning starts from source, which is fitted to the other drivers.": from_others,
        f"No other driver could serve {', '.join(sorted(sourceless))}.": from_others and sourceless,
        "Learning starts from built-in.": not from_others,
        "A source of other drivers and a stranger's profile take a second driver.": alone,
        "A driver's own profile takes a second drive.": len(drives) == len(drivers),
        "No road ahead is used.": roads == "none",
        "Each drive knows the roads that the other drivers drove.": roads == "others",
    }
    return [note for note, holds in notes.items() if holds]


def _write(folder: Path, evaluation: Evaluation, scores: pd.DataFrame) -> None:
    shown = scores[scores["horizon"].isin(findings.SHOWN)]
    for name, table in (("evaluation.csv", evaluation.by_drive), ("scores.csv", shown)):
        text = {each: table[each].map(inert) for each in ("driver", "recording", "predictor")}
        table.assign(**text).to_csv(
            folder / name, index=False, float_format="%.6g", errors="replace"
        )
    drawn = {
        figures.CAPTIONS[name]: b64encode((folder / f"{name}.svg").read_bytes()).decode()
        for name in figures.draw(scores, folder)
    }
    template = Path(__file__).with_name(f"{REPORT}.j2").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True).render(
        evaluation._asdict(), figures=drawn, version=__version__
    )
    (folder / REPORT).write_text(page, encoding="utf-8", errors="replace")


def experiment_files(stems: Iterable[str]) -> FolderKind:
    """How to tell an experiment's files from anything else in `--out`."""
    kinds = {
        "md": OutputKind("table of this experiment", _is_table),
        "csv": OutputKind("table of this experiment", _is_table),
        "png": OutputKind("figure of this experiment", _is_figure),
        "json": beginning_with("list of this experiment's cases", '[\n {\n  "setting":'),
    }
    return {f"{stem}.{suffix}": kind for stem in stems for suffix, kind in kinds.items()}


def _is_table(path: Path) -> bool:
    """A table is saved both as Markdown and as CSV, with the same columns."""
    stem, earlier = path.name.partition(".")[0], EARLIER if path.suffix == EARLIER else ""
    pair = [path.with_name(f"{stem}.{suffix}{earlier}") for suffix in ("md", "csv")]
    if not all(each.is_file() for each in pair) or OUTPUTS["summary.csv"].recognises(pair[1]):
        return False
    markdown, table = (head(each).decode(errors="replace").splitlines() for each in pair)
    columns = next(csv.reader(table[:1]), [])
    return markdown[2:3] == [f"| {' | '.join(columns)} |"]


def _is_figure(path: Path) -> bool:
    return b"Matplotlib" in head(path) and any(map(_is_table, path.parent.glob("*.md*")))
