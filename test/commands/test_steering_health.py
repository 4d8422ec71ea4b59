"""The verdict, as the steering node's first diagnostic."""

import pytest
from drives import demo
from predicting import Core, rejecting_late

from driver_tl_ros.signals.checks.check import SignalCheck

health = pytest.importorskip("driver_tl_ros.nodes.steering_health")


def test_an_unconfirmed_sign_is_a_warning_and_a_correction_is_stated():
    signals = health.signals(Core().feed(demo(0, 1)).status, ["navigation: turned round"])
    assert signals.level == health.WARN and signals.message.startswith("the sign and scale")
    assert "corrected: navigation: turned round" in signals.message


def test_a_rejection_is_an_error_then_a_warning_for_a_while(monkeypatch):
    monkeypatch.setattr(SignalCheck, "update", rejecting_late)
    core, seen = Core(), []
    for span in ((0, 25), (25, 28), (28, 35), (35, 61)):
        seen.append(health.signals(core.feed(demo(*span)).status, []))
    assert [each.level for each in seen] == [health.OK, health.ERROR, health.WARN, health.OK]
    assert "withheld until 5 s ago" in seen[2].message and seen[3].values["ticks withheld"] == 40
