"""Rules for the source that no linter holds."""

import ast
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("driver_tl_ros", "simulation", "benchmarks", "launch", "test")
SOURCES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for folder in FOLDERS
    for path in (ROOT / folder).rglob("*.py")
}


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for path, text in SOURCES.items():
        for statement in ast.parse(text).body:
            if isinstance(statement, ast.ClassDef):
                places[statement.name].append(path)
    assert len(places) > 100
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_only_the_public_api_of_rclpy_is_used():
    private = re.compile(r"rclpy\.impl|\b_rclpy\b|\.handle\.")
    assert [p for p, text in SOURCES.items() if "rclpy" in text and private.search(text)] == []
