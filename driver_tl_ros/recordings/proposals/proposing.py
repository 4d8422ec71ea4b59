"""The settings that a recording of any kind suggests for itself."""

from __future__ import annotations

import copy
from collections.abc import Iterable

from driver_tl_ros.parameters.inputs import Inputs
from driver_tl_ros.recordings.bags.bag import Bag
from driver_tl_ros.recordings.kinds import Log
from driver_tl_ros.recordings.proposals.columns import from_columns
from driver_tl_ros.recordings.proposals.frames import from_frames
from driver_tl_ros.recordings.proposals.series import Proposal
from driver_tl_ros.recordings.tables.columns import ColumnFile
from driver_tl_ros.signals.messages.catalog import CAN


def propose(log: Log, inputs: Inputs) -> Iterable[Proposal]:
    if isinstance(log, ColumnFile):
        # A copy, so that the columns which are only tried leave no notes on their cells.
        return from_columns(copy.deepcopy(log), inputs)
    frames = not isinstance(log, Bag) or any(each.msgtype in CAN for each in log.topics.values())
    return from_frames(log, inputs) if frames and inputs.steering.dbc else ()
