"""What a car's own sensors add to a window, as inputs of the network. Unknown is always zero."""

from __future__ import annotations

import numpy as np

from driver_tl_ros.samples import Array
from driver_tl_ros.trajectory.tracking.windows import Report, Windows


def perception_inputs(windows: Windows, velocity: Array) -> tuple[list[Array], list[Array]]:
    """Vectors and scalars, each (n, k), for windows whose smoothed `velocity` is (n, 1).

    Most are differences from that velocity, so that the correction they call for is linear.
    """
    reported, ego, road = windows.reported, windows.ego, windows.road
    trust_velocity, trust_heading = windows.trust[:, :1], windows.trust[:, 1:]
    speed = np.abs(velocity) + 1

    def part(report: Report) -> Array:
        return reported[:, report, None]

    stated, heading = part(Report.VELOCITY), part(Report.HEADING)
    turning = (heading * part(Report.EARLIER_HEADING).conj()).imag
    heading = heading * np.sign(heading.real)
    distance = np.abs(ego[:, :1])
    directions = road[:, 1:]
    confidence = np.abs(directions)
    vectors = [
        trust_velocity * 1.5 * (stated - velocity),
        trust_velocity * 4 * (stated - part(Report.EARLIER_VELOCITY)),
        trust_velocity * 1.5 * part(Report.BIAS),
        trust_heading * 2 * part(Report.SLIP),
        ego[:, :1] / 25,
        ego[:, 1:2] / 10,
        (ego[:, 1:2] - velocity) * (distance > 0) / 3,
        ego[:, 2:] * 1.5,
        road[:, :1] / 3,
    ]
    scalars = [
        windows.trust,
        trust_heading * -2 * (velocity * heading.conj()).imag,
        trust_heading * 3 * speed * turning,
        trust_heading * 3 * heading.imag,
        distance / 30,
        2 * confidence,
        (directions * velocity.conj()).imag,
        (directions[:, 1:] * directions[:, :-1].conj()).imag * speed,
        3 * directions[:, ::2].imag,
        windows.unmoved[:, None].clip(max=6) / 2,
    ]
    return vectors, scalars
