"""`evaluate` and `export` on drivers with planted habits."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from planted import driven, weaving
from scipy.ndimage import gaussian_filter1d
from scipy.stats import ttest_1samp

from driver_tl_ros import Parameters, UserError, evaluate, read_features, replay, train_source
from driver_tl_ros.evaluation import report, rivals
from driver_tl_ros.evaluation.drivers import find, observe_all
from driver_tl_ros.evaluation.features import write_features
from driver_tl_ros.evaluation.findings import PREDICTORS, pooled
from driver_tl_ros.evaluation.study import Study, score_all
from driver_tl_ros.offline.fleet import Fleet
from driver_tl_ros.recordings.bags.standard import write_bag
from driver_tl_ros.samples import LaneChange
from driver_tl_ros.steering import source
from driver_tl_ros.steering.features import design, precision

DAY, EPOCH = 86400, 1.7e9
PERIODS = {"ann": 2.0, "=bo<b>": 5.0}  # s in which each driver swings the wheel to and fro
DRIVE = ["driver", "recording", "horizon"]
HERE = Fleet(jobs=1)


def command(folder, *arguments):
    line = [sys.executable, "-P" if sys.version_info >= (3, 11) else "-B", "-m", "driver_tl_ros"]
    return subprocess.run([*line, *arguments], cwd=folder, capture_output=True, text=True)


class Hold:
    def fit(self, X, y):
        self.outputs = y.shape[1]

    def predict(self, X):
        return np.zeros((len(X), self.outputs))


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Each driver's drive `z` was driven before their drive `a`."""
    folder = tmp_path_factory.mktemp("fleet")
    for number, (driver, period) in enumerate(PERIODS.items()):
        for day, name in enumerate("za"):
            angles = weaving(70, period, seed=2 * number + day)
            write_bag(folder / driver / name, driven(angles, start=EPOCH + day * DAY, ratio=18))
    return folder


@pytest.fixture(scope="module")
def study(fleet):
    pytest.importorskip("sklearn")
    page = (Path(__file__).parents[2] / "docs/evaluate.md").read_text()
    (fleet / "mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    (fleet / "cy.csv").write_text("not,a\ndrive,at all\n")
    ended = command(fleet, "evaluate", *PERIODS, "cy.csv", "--out", "out", "--model", "mine:make")
    assert (fleet / "out/evaluation.csv").exists(), ended.stderr
    return ended, pd.read_csv(fleet / "out/evaluation.csv")


def test_every_predictor_is_scored_on_the_same_ticks(study):
    _, table = study
    assert list(table)[:5] == ["driver", "recording", "predictor", "horizon", "mse_over_hold"]
    assert set(table["predictor"]) == {*PREDICTORS, "mine:make"}
    assert not table.duplicated([*DRIVE, "predictor"]).any() and (table["mse_over_hold"] > 0).all()
    assert (table.groupby(DRIVE)["ticks"].nunique() == 1).all()
    assert set(table.query("predictor == 'own-profile'")["recording"]) == {"a"}


def test_the_planted_habits_are_found(study):
    later = study[1].query("horizon == 0.5 and recording == 'a'")
    error = later.pivot(index="driver", columns="predictor", values="mse_over_hold")
    for better, worse in (
        ("adapted", "source"),
        ("ridge", "source"),
        ("own-profile", "adapted"),
        ("own-profile", "stranger-profile"),
    ):
        assert (error[better] < error[worse]).all(), error


def test_a_bad_recording_is_named_and_names_stay_text(study, fleet):
    ended, table = study
    page = (fleet / "out/report.html").read_text()
    assert ended.returncode == 1 and "Left out: cy.csv" in ended.stdout and "cy.csv" in page
    assert "<b>" not in page and "=bo&lt;b&gt;" in page and "'=bo<b>" in set(table["driver"])
    for name in ("accuracy", "gain_by_minutes", "gain_by_profile"):
        assert "LineCollection" in (fleet / f"out/{name}.svg").read_text()  # the error bars
        assert (fleet / f"out/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_its_figures_are_a_replay_s_and_it_replaces_only_its_own_files(fleet, tmp_path):
    for _ in range(2):
        table = evaluate(fleet / "ann/z", tmp_path, predictors="adapted", models={"$^$": Hold})
    ours = table.pivot(index="horizon", columns="predictor", values="mse_over_hold")
    assert set(ours) == {"built-in", "adapted", "$^$"} and (ours["$^$"] == 1).all()
    for each in replay(fleet / "ann/z")["scores"]:
        assert ours["adapted"][each["horizon"]] == pytest.approx(each["mse_over_hold"], rel=0.01)
    (tmp_path / "report.html").write_text("<!DOCTYPE html>mine")
    with pytest.raises(UserError, match=r"report\.html exists"):
        evaluate(fleet / "ann/z", tmp_path)


def test_a_model_is_shown_neither_the_driver_s_future_nor_a_copy_of_it(fleet, tmp_path):
    calls = []

    class Peeking(Hold):
        def fit(self, X, y):
            super().fit(X, y)
            calls.append(("fit", X))

        def partial_fit(self, X, y):
            calls.append(("partial_fit", X))

        def predict(self, X):
            """The next row of a batch holds the angle in 0.1 s."""
            calls.append(("predict", X))
            return super().predict(X) + np.diff(X[:, :1], axis=0, append=X[-1:, :1])

    (tmp_path / "copy").symlink_to(fleet / "ann/z")
    drivers = [fleet / "ann/z", tmp_path / "copy", fleet / "ann/a"]
    table = evaluate(drivers, predictors="source", models={"peeking": Peeking})
    assert (table.query("predictor == 'peeking'")["mse_over_hold"] == 1).all()

    angles = read_features(drivers[0]).iloc[:, 1].to_numpy()
    tick = {angle: index for index, angle in enumerate(angles.astype(np.float32).tolist())}
    latest, learnt = -1, 0
    for call, X in calls:
        ticks = [tick[each] for each in X[:, 0].astype(np.float32).tolist() if each in tick]
        if call == "fit" and latest >= 0:
            break  # the next driver's turn
        assert not (call == "fit" and ticks)
        if call == "predict":
            latest = max(ticks, default=latest)
        elif call == "partial_fit":
            assert max(ticks) + 30 <= latest + 1
            learnt += len(ticks)
    assert learnt > 500


def test_a_named_source_does_not_hold_the_drive_that_it_is_scored_on(fleet, tmp_path):
    errors = []
    for name, recordings in {"leaky": "ann", "sound": "ann/a"}.items():
        train_source([fleet / recordings], tmp_path / name)
        parameters = Parameters(source=str(tmp_path / name))
        table = evaluate(fleet / "ann/z", None, parameters, predictors="built-in")
        errors.append(table["mse_over_hold"].to_numpy())
    assert errors[0] == pytest.approx(errors[1], rel=1e-6)


def test_a_dask_cluster_gives_the_same_table(fleet):
    distributed = pytest.importorskip("distributed")
    paths, study = [fleet / "ann/a", fleet / "ann/z"], Study(Parameters(), ["adapted"])
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        here, there = (
            report.evaluate(paths, None, study, each).by_drive
            for each in (HERE, Fleet(cluster=cluster.scheduler_address))
        )
    pd.testing.assert_frame_equal(here, there, check_exact=True)


def test_a_broken_model_is_named_and_costs_no_other_predictor(fleet):
    class Flat(Hold):
        def predict(self, X):
            return np.zeros(len(X))

    with pytest.warns(UserWarning, match=r"flat on z, z: predict gave the shape"):
        table = evaluate(fleet / "ann/z", predictors="ridge", models={"flat": Flat})
    assert set(table["predictor"]) == {"built-in", "ridge"}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"models": "absent:make"}, "model absent:make: .*No module named 'absent'"),
        ({"models": "builtins:dict"}, "needs fit and predict"),
        ({"models": {"ridge": Hold}}, "has that name"),
        ({"predictors": "rigde"}, "no predictor 'rigde'"),
        ({"start": "paper"}, "source or built-in"),
        ({"roads": "all"}, "default, none, others"),
        ({}, "nowhere"),
    ],
)
def test_mistakes_are_named(options, named):
    with pytest.raises(UserError, match=named):
        evaluate("nowhere", **options)


def test_each_driver_counts_once_in_an_interval():
    ratios = pd.DataFrame({"driver": [*"aaabc"], "ratio": [0.25, 0.5, 1.0, 0.8, 0.9]})
    logs = np.log([0.5, 0.8, 0.9])
    mean, low, high = np.log(pooled(ratios))
    assert mean == pytest.approx(logs.mean())
    assert [ttest_1samp(logs, end).pvalue for end in (low, high)] == pytest.approx([0.05, 0.05])
    assert str(pooled(ratios[:3])) == "0.500"


@pytest.mark.parametrize("name", ["features.csv", "features.parquet"])
def test_the_export_joins_the_replay_s_table(fleet, tmp_path, name):
    if parquet := name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    for _ in range(2):
        assert write_features(fleet / "ann/z", tmp_path / name, Parameters()) > 600
    table = (pd.read_parquet if parquet else pd.read_csv)(tmp_path / name)
    pd.testing.assert_frame_equal(table, read_features(fleet / "ann/z"))
    replay(fleet / "ann/z", tmp_path / "out")
    published = pd.read_csv(tmp_path / "out/steering.csv")
    for horizon, rows in published.groupby("horizon"):
        both = rows.merge(table, on="time")
        assert len(both) == len(rows) == len(table)
        change = both["measured"] - both["hold"]
        assert np.allclose(both[f"change_{horizon}"], change, atol=1e-6, equal_nan=True)


def test_the_export_replaces_no_other_file(fleet, tmp_path):
    assert command(tmp_path, "export", fleet / "ann/z", "--out", "new.csv").returncode == 0
    assert (tmp_path / "new.csv").read_text().startswith("time,")
    (tmp_path / "log.csv").write_text("time,steering\n")
    with pytest.raises(UserError, match="exists and is not a table of features"):
        write_features(fleet / "ann/z", tmp_path / "log.csv", Parameters())


def test_other_drivers_passes_help_and_a_driver_s_own_do_not_count(tmp_path):
    """Everyone steers alike on one road, which only its memory can foretell."""
    bends = gaussian_filter1d(np.random.default_rng(5).normal(size=600), 20)
    for number, driver in enumerate(("ann", "bo")):
        hands = gaussian_filter1d(np.random.default_rng(number).normal(0, 0.2, 600), 2, order=2)
        angles = bends + hands  # without noise of its own, a pass would count as a copy
        write_bag(tmp_path / driver, driven(angles, start=EPOCH + number * DAY))

    def error(roads, *drivers):
        paths = [tmp_path / each for each in drivers]
        table = evaluate(paths, predictors="built-in", start="built-in", roads=roads)
        return table.query("horizon == 3 and driver == 'ann'")["mse_over_hold"].item()

    blind = error("none", "ann")
    assert error("others", "ann", "bo") < 0.7 * blind
    assert error("others", "ann") == pytest.approx(blind)


def test_lane_changes_and_minutes_are_scored_apart(fleet):
    """The model is exact, but for a planted error within one labelled lane change."""
    (drive,) = observe_all(find([fleet / "ann/z"], HERE), Parameters(), HERE)[0]["z"]
    time, x = drive.observed.time, drive.observed.x
    changing = (time >= time[300]) & (time <= time[349])
    answers = np.nan_to_num(drive.observed.change) + 0.01 * changing[:, None]
    answers = dict(zip(map(bytes, x), answers / drive.observed.scale[:, None], strict=True))

    class Oracle(Hold):
        def predict(self, X):
            return [answers.get(bytes(row), np.zeros(self.outputs)) for row in X]

    drive = drive._replace(lane_changes=[LaneChange(time[300], time[349], 1)])
    scores, _ = score_all({"z": [drive]}, Study(Parameters(), ["built-in"], {"o": Oracle}), HERE)
    found = scores.query("predictor == 'o' and horizon == 1").set_index(["scope", "part", "bin"])
    for part, ticks in {
        ("lane changes", "whole drive", 0): 50,
        ("all driving", "minutes", 0): 600,
        ("all driving", "lane changes seen", 0): 350,
    }.items():
        assert found["ticks"][part] == ticks
        assert found["mse"][part] == pytest.approx(0.01**2 * 50 / ticks)
    assert found["mse"]["all driving", "minutes", 1] == pytest.approx(0)


def test_ridge_is_scikit_learn_s_with_a_penalty_for_each_horizon_and_forgetting(monkeypatch):
    linear_model = pytest.importorskip("sklearn.linear_model")
    monkeypatch.setattr(rivals, "RIDGE_SOURCE_ROWS", [1e-12] * 4)
    monkeypatch.setattr(rivals, "RIDGE_PENALTIES", [1e-4, 1e-3, 1e-3, 0.1])
    monkeypatch.setattr(rivals, "RIDGE_MEMORY", 200.0)
    monkeypatch.setattr(source, "OUTLIER", np.inf)
    model = source.load()
    rows = model.rows[np.isfinite(model.rows.y).all(axis=1)].thinned(400)
    inputs, start = design(rows.x), rivals.OnlineRidge.of(model)
    ours = start.update(rows[:200]).update(rows[200:]).predict(rows.x).mean
    before, weights = start.predict(rows.x).mean, precision(rows.x) * np.repeat([1 / np.e, 1], 200)
    for step, penalty in ((0, rivals.RIDGE_PENALTIES[0]), (-1, rivals.RIDGE_PENALTIES[-1])):
        theirs = linear_model.Ridge(penalty, fit_intercept=False)
        theirs.fit(inputs.linear, (rows.y - before)[:, step], weights)
        assert np.allclose(ours[:, step], before[:, step] + theirs.predict(inputs.linear))
