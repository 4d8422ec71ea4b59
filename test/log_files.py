"""One simulated drive, written as tables, CAN logs and MDF files by other libraries."""

import math

import can
import cantools
import numpy as np
import pandas as pd
from honest_drives import winding

from driver_tl_ros.samples import Navigation, Steering

DATE = 1_700_000_000.0
# A command, a rate and an engine's speed lie beside the measurements. Sizes have their signs apart.
DBC = """VERSION ""
BO_ 100 ASSIST: 8 X
 SG_ STEER_ANGLE_CMD : 0|16@1- (0.01,0) [0|0] "deg" X
 SG_ ENGINE_SPEED : 16|16@1+ (1,0) [0|0] "" X
BO_ 200 WHEEL: 8 X
 SG_ STEER_ANGLE_RATE : 16|12@1+ (0.5,0) [0|0] "deg" X
 SG_ RATE_SIGN : 14|1@1+ (1,0) [0|1] "" X
 SG_ ANGLE : 0|13@1+ (0.05,0) [0|0] "deg" X
 SG_ BIT_13 : 13|1@1+ (1,0) [0|1] "" X
BO_ 300 BRAKES: 8 X
 SG_ TURNING : 7|14@0+ (0.01,0) [0|0] "deg/s" X
 SG_ BIT_8 : 8|1@0+ (1,0) [0|1] "" X
 SG_ V : 23|16@0+ (0.01,0) [0|0] "km/h" X
"""


def drive_table(seconds=30, rate=20):
    samples = winding(seconds, rate=rate)
    table = pd.DataFrame(
        [s[:6] for s in samples if isinstance(s, Navigation)], columns=Navigation._fields[:6]
    )
    wheel = np.array([s for s in samples if isinstance(s, Steering)])
    return table.assign(steering=np.interp(table["time"], *wheel.T))


def degrees_of(table, latitude=48.0, longitude=11.0):
    from pymap3d import enu2geodetic

    return enu2geodetic(table["x"].to_numpy(), table["y"].to_numpy(), 0, latitude, longitude, 0)[:2]


def frames_of(table, start=DATE, channel=0):
    database = cantools.database.load_string(DBC, "dbc", strict=False)
    angles = np.degrees(table["steering"].to_numpy())
    rates, commands = np.gradient(angles, table["time"]), np.roll(angles, -2)
    for row, angle, rate, command in zip(table.itertuples(), angles, rates, commands, strict=True):
        turning = math.degrees(row.yaw_rate)
        for number, values in (
            (100, (command, 100 * row.speed)),
            (200, (abs(rate), rate < 0, abs(angle), angle < 0)),
            (300, (abs(turning), turning < 0, 3.6 * row.speed)),
        ):
            names = {
                100: ("STEER_ANGLE_CMD", "ENGINE_SPEED"),
                200: ("STEER_ANGLE_RATE", "RATE_SIGN", "ANGLE", "BIT_13"),
                300: ("TURNING", "BIT_8", "V"),
            }[number]
            data = database.encode_message(
                number, dict(zip(names, map(float, values), strict=True)), strict=False
            )
            yield can.Message(start + row.time, number, False, data=data, channel=channel)


def write_frames(path, frames):
    """MDF as bus loggers write it, with no decoded channel."""
    with can.Logger(path) as logger:
        for frame in frames:
            logger(frame)
    return path


def write_channels(path, channels):
    """`channels` holds times, values and a unit by name. Each gets a group of its own."""
    from asammdf import MDF, Signal

    with MDF() as mdf:
        for name, (times, values, unit) in channels.items():
            mdf.append(Signal(np.asarray(values), np.asarray(times), unit, name))
        mdf.header.start_time = pd.Timestamp(DATE, unit="s", tz="UTC").to_pydatetime()
        mdf.save(path)
    return path
