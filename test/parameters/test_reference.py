from pathlib import Path

from driver_tl_ros.parameters.reference import page


def test_the_reference_page_is_what_the_definitions_say():
    assert (Path(__file__).parents[2] / "docs" / "parameters.md").read_text() == page()
