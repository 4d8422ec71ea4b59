from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from log_files import DATE, degrees_of, frames_of, write_frames
from scipy.ndimage import gaussian_filter1d

from driver_tl_ros import read_samples
from driver_tl_ros.cli.convert import convert
from driver_tl_ros.errors import UserError
from driver_tl_ros.recordings.merging import Motions, match
from driver_tl_ros.samples import Navigation, Steering


def converted(*files, **options):
    convert(list(map(Path, files)), Path("bag"), overrides=["steering.dbc:=car.dbc"], **options)
    samples = list(read_samples("bag"))
    return [[each for each in samples if isinstance(each, kind)] for kind in (Steering, Navigation)]


def wandering(seconds, seed):
    times = np.arange(0, seconds, 0.1)
    noise = np.random.default_rng(seed).normal(0, 1, (2, len(times)))
    speed, steering = gaussian_filter1d(noise, 8)
    return pd.DataFrame({"time": times, "steering": steering / 10, "speed": 15 + 5 * speed})


def test_a_can_log_and_an_export_on_another_clock_become_one_drive(table):
    write_frames("car.blf", frames_of(table))
    latitude, longitude = degrees_of(table)
    heading = 90 - np.degrees(table["yaw"])
    export = table.assign(
        time=table["time"] + 4321.37, lat=latitude, lon=longitude, heading=heading
    )
    export[["time", "lat", "lon", "heading", "speed", "yaw_rate"]][30:].to_csv("ins.csv")
    wheel, poses = converted("car.blf", "ins.csv")
    assert len(wheel) == len(table) and all(each.fix and not each.reckoned for each in poses)
    expected = DATE + table["time"][30:].to_numpy()
    assert [each.time for each in poses] == pytest.approx(expected, abs=0.03, rel=0)


def test_the_parts_of_a_split_log_follow_each_other():
    drive = wandering(60, 0).eval(f"time = time + {DATE}")
    drive[:300].to_csv("a.csv")
    drive[300:].to_csv("b.csv")
    assert np.array(converted("b.csv", "a.csv")[0]) == pytest.approx(
        drive.to_numpy()[:, :2], abs=1e-5, rel=0
    )


def test_different_drives_are_refused_unless_the_offset_is_given():
    wandering(120, 0)[["time", "steering"]].to_csv("a.csv")
    wandering(120, 1).to_csv("b.csv")
    with pytest.raises(UserError, match="--offset"):
        converted("a.csv", "b.csv")
    assert not Path("bag").exists()
    wheel, poses = converted("a.csv", "b.csv", offsets=[-7.5])
    assert wheel[0].time - poses[0].time == pytest.approx(7.5)
    with pytest.raises(UserError, match="exists"):
        converted("a.csv")


def test_a_planted_offset_and_drift_are_recovered():
    drive = wandering(1200, 2)
    own = 55.5 + drive["time"] * (1 + 3e-4)
    first, second = (Motions(map(Steering, t, drive["steering"])) for t in (drive["time"], own))
    found = match(second, first)
    assert (own + found.shift(own) - drive["time"]).abs().max() < 0.03
