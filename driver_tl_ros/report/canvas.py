"""What the report's figures share: size, colours, legend, and their form as inline SVG."""

from __future__ import annotations

import io
from typing import Any

from matplotlib.figure import Figure

INK, GREY = "#1c2530", "#97a1ad"
BLUE, ORANGE, GREEN, PURPLE, YELLOW = "#1f77d0", "#e8862a", "#2c9e6b", "#8e62c9", "#d8c25a"
STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "driver_tl_ros",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.5,
    "lines.linewidth": 1.1,
    "path.simplify_threshold": 0.5,
}


def blank(height: float, rows: int = 1, columns: int = 1, **grid: Any) -> tuple[Figure, Any]:
    """A figure as wide as the page, and its panels."""
    figure = Figure(figsize=(11, height))
    margins = {"left": 0.065, "right": 0.99, "bottom": 0.5 / height, "top": 1 - 0.55 / height}
    return figure, figure.subplots(rows, columns, squeeze=False, gridspec_kw=margins | grid).ravel()


def svg(figure: Figure) -> str:
    """With one legend for all its panels."""
    entries = {
        name: line
        for axes in figure.axes
        for line, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="upper right", ncol=len(entries))
    text, undated = io.StringIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.savefig(text, format="svg", metadata=undated)
    return text.getvalue()[text.getvalue().index("<svg") :]
