"""What a report must look like in any browser, on a screen and on paper."""

import shutil
import subprocess

import pytest

# What reaches beyond the window, or is cut off within it.
OVERFLOWING = """[...document.querySelectorAll("html, .scrolls, .js-plotly-plot, .controls, #now")]
  .filter((each) => each.scrollWidth > each.clientWidth + 1)
  .map((each) => each.id || each.firstElementChild.className || each.tagName)"""

# Words from the top of each plot, and from its foot.
_PLOTS = (
    ("Steering wheel, °", "Speed, km/h", "Seconds into the drive"),
    ("Predicted path", "Metres to the right"),
    ("What the road ahead gained", "Change so far", "Seconds into the drive"),
    ("What learning gained", "Change so far", "Seconds into the drive"),
)


def assert_prints_whole(pdf, folder):
    """Each plot is on one page, and no column is cut off."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on PATH")
    (folder / "report.pdf").write_bytes(pdf)
    command = ["pdftotext", "-raw", folder / "report.pdf", "-"]
    text = subprocess.run(command, capture_output=True, check=True, encoding="utf-8").stdout
    pages = ["".join(page.split()) for page in text.split("\f")]
    for words in _PLOTS:
        top, *others = ("".join(each.split()) for each in words)
        (page,) = (each for each in pages if top in each)
        assert all(each in page for each in others), words
    for last_column in ("covers", "Finding", "region"):
        assert last_column in text
