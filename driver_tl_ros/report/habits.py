"""What was learnt about a driver, beside the source drivers."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median
from typing import Any

from driver_tl_ros.report.tables import Cell, Table
from driver_tl_ros.steering.habits import Habits, source_habits
from driver_tl_ros.steering.source import SourceModel

HABITS = {
    "duration": "A lane change takes, s",
    "peak_rate": "Its peak steering rate, °/s",
    "gap": "Gap to the vehicle ahead as it starts, s",
    "time_to_collision": "Turns out before reaching a slower vehicle, s",
    "bend_lead": "Turns in before a bend, s",
}


def habit_facts(driver: Habits, source: SourceModel) -> dict[str, Any]:
    others = {name: each._asdict() for name, each in source_habits(source).items()}
    return {"driver": driver._asdict(), "source": others}


def _shown(facts: dict[str, Any]) -> Iterator[tuple[str, float, dict[str, float]]]:
    """Each habit that the driver has shown: its label, its value, and the source drivers'."""
    for habit, label in HABITS.items():
        if (own := facts["driver"][habit]) is not None:
            others = {name: each[habit] for name, each in facts["source"].items()}
            yield label, own, {name: each for name, each in others.items() if each is not None}


def habit_dots(facts: dict[str, Any]) -> Iterator[list[tuple[str, float, float]]]:
    """For each row of the table, each driver's name, value and place in percent of the range."""
    for _, own, others in _shown(facts):
        dots = [*others.items(), ("This driver", own)]
        low, high = min(value for _, value in dots), max(value for _, value in dots)
        yield [(name, v, 100 * (v - low) / (high - low) if high > low else 50) for name, v in dots]


def habit_table(facts: dict[str, Any], simulated_source: bool) -> Table:
    """It has a row for each habit that the driver has shown."""
    rows: list[list[Cell]] = []
    for label, own, by_driver in _shown(facts):
        others = by_driver.values()
        spread = others and f"{median(others):.1f} ({min(others):.1f} to {max(others):.1f})"
        rows.append([label, f"{own:.1f}", spread or "unknown"])
    count = facts["driver"]["lane_changes"]
    note = (
        f"Medians over the driver's {count} stored lane change{'s' * (count != 1)}. Rates are "
        "those of a car with a steering ratio of 15. Gaps need objects, and bends a known road."
    )
    source = "Simulated source drivers" if simulated_source else "Source drivers"
    columns = ["Habit", "This driver", f"{source}: median (range)"]
    return Table("habits", "What was learnt about the driver", columns, rows, note)
