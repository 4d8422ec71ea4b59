import numpy as np
import pytest
import typer

from driver_tl_ros.evaluation.datasets.drives import dead_reckoned
from driver_tl_ros.recordings.bags.standard import write_bag
from simulation.realism.__main__ import main
from simulation.realism.statistics import FREQUENCIES, WheelLog, by_kind, reversals

TIMES = np.arange(0, 120, 0.1)


def weaving(degrees, speed):
    return WheelLog(degrees * np.sin(np.pi * TIMES), np.full(len(TIMES), speed))


@pytest.mark.parametrize(
    ("degrees", "speed", "kind"),
    [
        (3, 10, "Lane keeping, slow"),
        (3, 25, "Lane keeping, fast"),
        (20, 25, "Bends, fast"),
        (90, 5, "Turns"),
    ],
)
def test_a_sine_has_the_statistics_that_calculus_gives(degrees, speed, kind):
    ((found, statistics),) = by_kind([weaving(degrees, speed)]).items()
    assert found == kind
    assert statistics.rate == pytest.approx(degrees * np.pi / np.sqrt(2), rel=0.01)
    assert statistics.reversals == pytest.approx(60)
    assert statistics.autocorrelation[[5, 10]] == pytest.approx([0, -0.9], abs=0.04)
    assert FREQUENCIES[statistics.spectrum.argmax()] == pytest.approx(0.5)
    power = 10 ** (statistics.spectrum / 10)
    assert power.sum() * FREQUENCIES[0] == pytest.approx(degrees**2 / 2, rel=0.1)


def test_small_movements_and_a_standing_car_do_not_count():
    assert reversals(np.array([0, 0.9, 0, 2, 1.5, 3, 1.9, 2.5, 0, 5])) == 2
    assert not by_kind([weaving(20, 0)])


def test_a_gap_in_a_log_is_not_taken_for_driving():
    times = np.append(TIMES, TIMES + 1000)
    angles, speeds = (
        np.column_stack([times, each]) for each in (0.05 * np.sin(times), 10 + 0 * times)
    )
    (statistics,) = by_kind([WheelLog.resampled(angles, speeds)]).values()
    assert statistics.minutes == pytest.approx(3.7, abs=0.1)


def test_the_command_sets_logs_beside_bags(tmp_path):
    real, ours = weaving(3, 10), weaving(4, 12)
    table = np.column_stack([TIMES, np.radians(real.angles), real.speeds])
    np.savetxt(
        tmp_path / "log.csv", table, delimiter=",", header="time,steering,speed", comments=""
    )
    with pytest.raises(typer.BadParameter, match="holds no drivers"):
        main(tmp_path, tmp_path / "drivers", tmp_path / "out")
    samples = dead_reckoned(
        TIMES + 1000, np.radians(ours.angles), 0 * TIMES, ours.speeds, 0 * TIMES
    )
    write_bag(tmp_path / "drivers/ann/town", samples)
    main(tmp_path, tmp_path / "drivers", tmp_path / "out")
    text = (tmp_path / "out/realism.md").read_text()
    assert "| real | 1.8 | 10 | 6.6 | 60 |" in text
    assert "| simulated | 1.8 | 12 | 8.8 | 60 |" in text
    assert (tmp_path / "out/realism.png").is_file()
