"""The report's charts, as SVG. They show rules by number, so no text from the data reaches them."""

import io
import threading
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Concatenate, ParamSpec

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from cardiorules.runtime.arrays import Floats

Arguments = ParamSpec("Arguments")
Points = tuple[Floats, Floats]

_FINDING, _SIGNIFICANT, _OTHER = "#b3261e", "#4a7fb5", "#c3c9d0"
# matplotlib's settings are global.
_lock = threading.Lock()


def _chart(draw: Callable[Concatenate[Axes, Arguments], None]) -> Callable[Arguments, Markup]:
    @wraps(draw)
    def as_svg(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Markup:
        style = {
            "svg.fonttype": "none",
            "svg.hashsalt": draw.__name__,
            "font.size": 9,
            "axes.spines.top": False,
            "axes.spines.right": False,
        }
        with _lock, rc_context(style):  # type: ignore[arg-type]
            figure, text = Figure(figsize=(4.2, 3.3), layout="constrained"), io.StringIO()
            draw(figure.subplots(), *args, **kwargs)
            figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        return Markup("<svg" + text.getvalue().partition("<svg")[2])

    return as_svg


@_chart
def forest(axes: Axes, estimates: Floats, lows: Floats, highs: Floats) -> None:
    ends = np.concatenate([estimates, lows, highs, [1]])
    ends = ends[np.isfinite(ends) & (ends > 0)]
    left, right, rows = ends.min() / 1.2, ends.max() * 1.2, np.arange(1, len(estimates) + 1)
    axes.figure.set_size_inches(8.4, 0.75 + 0.24 * len(rows))  # type: ignore[union-attr]
    axes.axvline(1, color="#555", linewidth=0.8, linestyle="--")
    axes.hlines(rows, lows.clip(left, right), highs.clip(left, right), color=_FINDING)
    endless = np.isinf(estimates)
    axes.plot(estimates[~endless], rows[~endless], "s", color=_FINDING)
    axes.plot(np.full(endless.sum(), right), rows[endless], ">", color=_FINDING, clip_on=False)
    axes.set(xscale="log", xlim=(left, right), ylim=(len(rows) + 0.6, 0.4), yticks=rows, ylabel="Finding")
    axes.set_xlabel("Relative risk against all other patients, with its 95% interval")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7) if right / left < 100 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


@_chart
def scatter(
    axes: Axes, labels: tuple[str, str], layers: Sequence[tuple[str, Points]], findings: Points, diagonal: bool = False
) -> None:
    for (name, points), colour in zip(layers, (_OTHER, _SIGNIFICANT)[-len(layers) :], strict=True):
        axes.plot(
            *points, ".", color=colour, markersize=3 if len(points[0]) > 150 else 7, label=name, markeredgewidth=0
        )
    for number, (x, y) in enumerate(zip(*findings, strict=True), 1):
        if np.isfinite(x + y):
            circle = {"boxstyle": "circle,pad=0.2", "color": _FINDING}
            axes.plot(x, y, alpha=0)
            axes.text(
                x, y, str(number), color="white", ha="center", va="center", size=7, bbox=circle, zorder=99 - number
            )
    if diagonal:
        axes.axline((0, 0), slope=1, color="#555", linewidth=0.8, linestyle="--")
    axes.set(xlabel=labels[0], ylabel=labels[1], xlim=(0, None), ylim=(0, min(axes.get_ylim()[1], 1.05)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0 if axis.get_view_interval()[1] > 0.15 else 1))
    axes.legend(
        frameon=False, markerscale=2, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, handletextpad=0, borderaxespad=0
    )
