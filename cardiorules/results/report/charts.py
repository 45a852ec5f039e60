"""The report's charts, as SVG. They show rules by number, so no text from the data reaches them."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from cardiorules.runtime.arrays import Floats

_FINDING_COLOUR = "#b3261e"
_FAILED_COLOUR = "#6b737c"
_LAYER_COLOURS = ("#c3c9d0", "#4a7fb5")
"""From back to front. A single layer gets the front colour."""
_GUIDE_LINE: dict[str, Any] = {"color": "#555", "linewidth": 0.8, "linestyle": "--"}
_MOST_LARGE_DOTS = 150

# matplotlib's settings are global.
_lock = threading.Lock()


class Points(NamedTuple):
    """The coordinates of some rules in a scatter plot."""

    x: Floats
    y: Floats


class Layer(NamedTuple):
    """Rules that are drawn in one colour, and their name in the legend."""

    name: str
    points: Points


def forest(estimates: Floats, lows: Floats, highs: Floats, failed: Sequence[bool]) -> Markup:
    """A forest plot of the findings' relative risks, on a log scale.

    Args:
        estimates: Each finding's relative risk. An infinite one, or 0, is drawn as an arrow at the edge.
        lows: The lower ends of their intervals.
        highs: The upper ends of their intervals.
        failed: Whether each failed on the held-out rows, and is drawn in grey.
    """
    ends = np.concatenate([estimates, lows, highs, [1]])
    ends = ends[np.isfinite(ends) & (ends > 0)]
    left = ends.min() / 1.2
    right = ends.max() * 1.2
    rows = np.arange(1, len(estimates) + 1)
    ticks_a_decade = (1, 1.5, 2, 3, 5, 7) if right / left < 100 else (1,)

    with _figure("forest", width=8.4, height=0.75 + 0.24 * len(rows)) as figure:
        axes = figure.subplots()
        axes.axvline(1, **_GUIDE_LINE)
        for row, estimate, low, high, has_failed in zip(rows, estimates, lows, highs, failed, strict=True):
            colour = _colour_of(has_failed)
            axes.hlines(row, np.clip(low, left, right), np.clip(high, left, right), color=colour)
            marker = {0: "<", np.inf: ">"}.get(estimate, "s")
            axes.plot(np.clip(estimate, left, right), row, marker, color=colour, clip_on=False)
        axes.set(xscale="log", xlim=(left, right), ylim=(len(rows) + 0.6, 0.4), yticks=rows, ylabel="Finding")
        axes.set_xlabel("Relative risk of each rule alone against the others, with its 95% interval")
        axes.xaxis.set_major_locator(LogLocator(subs=ticks_a_decade))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        return _as_svg(figure)


def scatter(
    x_label: str,
    y_label: str,
    layers: Sequence[Layer],
    findings: Points,
    failed: Sequence[bool],
    diagonal: bool = False,
) -> Markup:
    """A scatter plot of rules, with shares on both axes.

    Args:
        x_label: The title of the horizontal axis.
        y_label: The title of the vertical axis.
        layers: One or two sets of rules to draw as dots, from back to front.
        findings: The rules to draw as numbered circles. One with a NaN is left out, and keeps its number.
        failed: Whether each finding failed on the held-out rows, and is drawn in grey.
        diagonal: Whether to draw the line on which the two shares are equal.
    """
    with _figure("scatter", width=4.2, height=3.3) as figure:
        axes = figure.subplots()
        for layer, colour in zip(layers, _LAYER_COLOURS[-len(layers) :], strict=True):
            size = 3 if len(layer.points.x) > _MOST_LARGE_DOTS else 7
            axes.plot(*layer.points, ".", color=colour, markersize=size, label=layer.name, markeredgewidth=0)
        _draw_numbered(axes, findings, failed)
        if diagonal:
            axes.axline((0, 0), slope=1, **_GUIDE_LINE)

        _, top = axes.get_ylim()
        axes.set(xlabel=x_label, ylabel=y_label, xlim=(0, None), ylim=(0, min(top, 1.05)))
        for axis in (axes.xaxis, axes.yaxis):
            _, greatest = axis.get_view_interval()
            axis.set_major_formatter(PercentFormatter(1, decimals=0 if greatest > 0.15 else 1))
        axes.legend(
            frameon=False,
            markerscale=2,
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=2,
            handletextpad=0,
            borderaxespad=0,
        )
        return _as_svg(figure)


def _colour_of(has_failed: bool) -> str:
    return _FAILED_COLOUR if has_failed else _FINDING_COLOUR


def _draw_numbered(axes: Axes, findings: Points, failed: Sequence[bool]) -> None:
    """Draw each finding as its number in a circle, the earlier ones on top."""
    for number, (x, y, has_failed) in enumerate(zip(findings.x, findings.y, failed, strict=True), 1):
        if not np.isfinite(x + y):
            continue
        circle = {"boxstyle": "circle,pad=0.2", "color": _colour_of(has_failed)}
        # Text does not widen the axes, but an invisible point does.
        axes.plot(x, y, alpha=0)
        axes.text(x, y, str(number), color="white", ha="center", va="center", size=7, bbox=circle, zorder=99 - number)


@contextmanager
def _figure(name: str, width: float, height: float) -> Iterator[Figure]:
    """A figure in the report's style, sized in inches. `name` seeds the SVG's ids, which are otherwise random."""
    style: dict[Any, Any] = {
        "svg.fonttype": "none",
        "svg.hashsalt": name,
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with _lock, rc_context(style):
        yield Figure(figsize=(width, height), layout="constrained")


def _as_svg(figure: Figure) -> Markup:
    """The figure as an `<svg>` element, without the XML prologue or any metadata."""
    document = io.StringIO()
    figure.savefig(document, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = document.getvalue()
    return Markup(text[text.index("<svg") :])
