"""The car: CommonRoad's single-track model behind a steering column."""

from __future__ import annotations

import math
from dataclasses import dataclass

from vehiclemodels.vehicle_dynamics_st import vehicle_dynamics_st
from vehiclemodels.vehicle_parameters import setup_vehicle_parameters

STEP = 0.01  # seconds
CRAWL = 2.0  # m/s; below it the tyres do not slip, and their equations are too stiff for STEP


@dataclass(frozen=True)
class Model:
    commonroad_id: int  # 1 Ford Escort, 2 BMW 320i, 3 VW Vanagon
    wheelbase: float
    ratio: float
    understeer: float  # radians at the tyre per m/s² sideways

    def wheel_angle_per_curvature(self, speed: float) -> float:
        return self.ratio * (self.wheelbase + self.understeer * speed**2)


class Car:
    def __init__(self, model: Model, x: float, y: float, yaw: float, speed: float) -> None:
        self.x, self.y, self.yaw, self.speed = x, y, yaw, speed
        self.yaw_rate = self.slip = 0.0
        self._model = model
        self._body = body = setup_vehicle_parameters(model.commonroad_id)
        stretch = model.wheelbase / (body.a + body.b)
        body.a, body.b, body.I_z = body.a * stretch, body.b * stretch, body.I_z * stretch**2

    def step(self, wheel_angle: float, acceleration: float) -> None:
        # CommonRoad's tyres steer neutrally, so understeer is modelled as give in the column.
        curvature = wheel_angle / self._model.wheel_angle_per_curvature(self.speed)
        if self.speed < CRAWL:
            self.yaw_rate, self.slip = curvature * self.speed, curvature * self._body.b
        else:
            tyre = curvature * self._model.wheelbase
            state = [self.x, self.y, tyre, self.speed, self.yaw, self.yaw_rate, self.slip]
            *_, turning, slipping = vehicle_dynamics_st(state, [0.0, acceleration], self._body)
            self.yaw_rate += turning * STEP
            self.slip += slipping * STEP
        self.x += self.speed * math.cos(self.yaw + self.slip) * STEP
        self.y += self.speed * math.sin(self.yaw + self.slip) * STEP
        self.yaw += self.yaw_rate * STEP
        self.speed = max(self.speed + acceleration * STEP, 0.0)
