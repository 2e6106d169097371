"""One look for every figure: colour-blind-safe, and written as PNG and SVG."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hypograph.files import replacing

# Okabe and Ito's palette.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#555555", "#B8A800")
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.6,
    # A label with two dollar signs is text, and no formula.
    "text.parse_math": False,
    "svg.hashsalt": "hypograph",
}


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def legend_below(axis: Any, columns: int) -> None:
    """For a panel whose lines may run anywhere."""
    axis.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=columns, columnspacing=1)


@contextmanager
def panels(
    path: Path, count: int, columns: int = 3, width: float = 3.7, height: float = 2.8
) -> Iterator[list[Any]]:
    """Yield `count` axes, then save the figure as `path` with both endings."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    columns = min(columns, count)
    rows = math.ceil(count / columns)
    with matplotlib.rc_context(_STYLE | {"axes.prop_cycle": cycler(color=COLOURS)}):
        figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
        yield [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        for ending in ("png", "svg"):
            with replacing(f"{path}.{ending}") as scratch:
                metadata = {"Date": None} if ending == "svg" else None
                figure.savefig(scratch, dpi=200, metadata=metadata)
                figure.set_layout_engine("none")
