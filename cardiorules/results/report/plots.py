"""The three kinds of plot: forests, curves of risk over time, and calibration."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from cardiorules.results.report.canvas import (
    BLUE,
    DASHED,
    FAINT,
    GREY,
    INK,
    LINE_HEIGHT,
    RED,
    WIDTH,
    Canvas,
    Scale,
    round_ticks,
    text_width,
)
from cardiorules.results.wording.numbers import count, ratio
from cardiorules.runtime.values import Json

_WIDEST_RATIO = 100
"""A forest's axis reaches no further than this from 1, so that one huge ratio does not squeeze the rest."""
_PLOT_HEIGHT = 150
_GAP = 8


class ForestRow(NamedTuple):
    """One effect under its label. A row without an effect is a heading."""

    label: str
    effect: Json | None = None
    colour: str = INK


def forest(rows: Sequence[ForestRow], axis_title: str, among: Sequence[ForestRow]) -> Markup:
    """The effects of `rows` on a log scale that suits all those `among` which they stand.

    An arrow marks the end of an interval that lies beyond the axis.
    """
    effects = [row.effect for row in among if row.effect]
    ends = [end for effect in effects for end in (effect["value"], *effect["interval"]) if end]
    ends = [0.9, 1.25, *(end for end in ends if 1 / _WIDEST_RATIO <= end <= _WIDEST_RATIO)]
    low = math.log(min(ends) / 1.1)
    high = math.log(max(ends) * 1.1)
    figures_width = max((text_width(ratio(effect)) for effect in effects), default=0)
    scale = Scale(low, high, 12, max(WIDTH - figures_width - 12, WIDTH / 4))

    canvas = Canvas()
    y = 0.0
    for row in rows:
        y = canvas.paragraph(0, y if row.effect else y + _GAP, row.label, row.colour)
        if row.effect:
            y += LINE_HEIGHT
            _draw_effect(canvas, row.effect, scale, y - 4, row.colour)
            canvas.text(WIDTH, y, ratio(row.effect), "end", row.colour)
            y += 4

    y += 4
    canvas.line([(scale.start, y), (scale.end, y)], GREY)
    for tick in _ratio_ticks(scale):
        x = scale(math.log(tick))
        canvas.line([(x, y), (x, y + 4)], GREY)
        canvas.text(x, y + LINE_HEIGHT, f"{tick:g}", "middle", GREY)
    y = canvas.paragraph(0, y + LINE_HEIGHT + 2, axis_title, GREY)
    return canvas.to_svg(y + 5, axis_title)


def _draw_effect(canvas: Canvas, effect: Json, scale: Scale, y: float, colour: str) -> None:
    canvas.line([(scale.start, y), (scale.end, y)], FAINT, width=0.5)
    canvas.line([(scale(0), y - 7), (scale(0), y + 7)], GREY)
    low, high = effect["interval"]
    if effect["value"] is None and not low:
        return
    logs = [_log(end) for end in (effect["value"], low, high)]
    estimate, left, right = (scale(min(max(log, scale.low), scale.high)) for log in logs)
    if low is not None:
        canvas.line([(left, y), (right, y)], colour, width=1.5)
    for x, is_beyond, inwards in ((left, logs[1] < scale.low, 5), (right, logs[2] > scale.high, -5)):
        if is_beyond and low is not None:
            canvas.line([(x + inwards, y - 4), (x, y), (x + inwards, y + 4)], colour, width=1.5)
    if scale.low <= logs[0] <= scale.high:
        canvas.dot(estimate, y, colour)


def _log(end: float | None) -> float:
    """The logarithm of a ratio, where None is infinite."""
    if end is None:
        return math.inf
    return math.log(end) if end else -math.inf


def _ratio_ticks(scale: Scale) -> list[float]:
    """The densest series of round ratios whose labels do not touch."""
    for multiples in ((1, 1.5, 2, 3, 5), (1, 2, 5), (1, 3), (1,)):
        ticks = [multiple * 10.0**power for power in range(-2, 3) for multiple in multiples]
        ticks = [tick for tick in ticks if scale.low - 1e-9 <= math.log(tick) <= scale.high + 1e-9]
        gaps = [
            scale(math.log(right)) - scale(math.log(left)) - text_width(f"{left:g}{right:g}") / 2
            for left, right in pairwise(ticks)
        ]
        if min(gaps, default=_GAP) >= _GAP:
            return ticks
    return [1]


def _draw_share_axis(canvas: Canvas, ticks: Sequence[float], x: Scale, top: float) -> Scale:
    """Draw an upright axis of shares with its grid, and return its scale."""
    y = Scale(0, ticks[-1], top + _PLOT_HEIGHT, top)
    for tick in ticks:
        canvas.line([(x.start, y(tick)), (x.end, y(tick))], FAINT if tick else GREY)
        canvas.text(x.start - 6, y(tick) + 4, f"{100 * tick:g}%", "end", GREY)
    return y


def curves(figures: Json, horizon: float, title: str, risk_name: str, unit: str) -> Markup:
    """A rule's risk over time beside that of the others, above the numbers at risk.

    Args:
        figures: The rule's `curves`.
        horizon: The time to mark.
        title: Who meets the rule.
        risk_name: The title of the upright axis.
        unit: The title of the time axis.
    """
    times = figures["times"]
    sides = (("covered", title, RED, "none"), ("others", "The others", BLUE, DASHED))
    canvas = Canvas()
    top = 0.0
    for _, name, colour, dashes in sides:
        canvas.line([(0, top + 12), (20, top + 12)], colour, 2, dashes)
        top = canvas.paragraph(26, top, name, colour)
    top = canvas.paragraph(0, top + 4, risk_name, GREY) + 14

    widest = max(text_width(count(figures[side]["at_risk"][0])) for side, *_ in sides)
    widest = max(widest, text_width(f"{times[-1]:,g}"))
    x = Scale(0, times[-1] or 1, max(44, 26 + widest / 2), WIDTH - widest / 2 - 2)
    greatest_risk = max(filter(None, figures["covered"]["risk"] + figures["others"]["risk"]), default=1)
    y = _draw_share_axis(canvas, round_ticks(greatest_risk, 5), x, top)
    if horizon <= x.high:
        canvas.line([(x(horizon), y.start), (x(horizon), y.end)], GREY, dashes="1 3")
    for side, _, colour, dashes in sides:
        known = [(time, risk) for time, risk in zip(times, figures[side]["risk"], strict=True) if risk is not None]
        canvas.line([(x(time), y(risk)) for time, risk in _as_steps(known)], colour, 2, dashes)

    ticks = _time_ticks(times, most=min(int((x.end - x.start) // (widest + _GAP)), 6))
    for tick in ticks:
        canvas.line([(x(tick), y.start), (x(tick), y.start + 4)], GREY)
        canvas.text(x(tick), y.start + LINE_HEIGHT + 2, f"{tick:,.10g}", "middle", GREY)
    bottom = canvas.paragraph(x.start, y.start + LINE_HEIGHT + 2, unit, GREY)
    bottom = canvas.paragraph(0, bottom + 2, "Number at risk", GREY)
    for side, _, colour, dashes in sides:
        bottom += LINE_HEIGHT
        canvas.line([(0, bottom - 4), (20, bottom - 4)], colour, 2, dashes)
        for tick in ticks:
            canvas.text(x(tick), bottom, count(figures[side]["at_risk"][times.index(tick)]), "middle", colour)
    return canvas.to_svg(bottom + 5, f"{risk_name}: {title}")


def _as_steps(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The corners of a staircase that keeps each risk until the next time."""
    corners = list(points[:1])
    for (_, risk), (next_time, next_risk) in pairwise(points):
        corners += [(next_time, risk), (next_time, next_risk)]
    return corners


def _time_ticks(times: Sequence[float], most: int) -> list[float]:
    """Evenly spaced round times among those that have numbers at risk, in about `most` steps or fewer."""
    for steps in range(max(most, 1), 0, -1):
        ticks = [tick for tick in round_ticks(times[-1] or 1, steps) if tick <= times[-1]]
        if all(tick in times for tick in ticks):
            return ticks
    return [times[0]]


def calibration(groups: Sequence[Json], predicted_name: str, observed_name: str, with_diagonal: bool) -> Markup:
    """Observed against predicted risk in some `groups`, perhaps with the line on which the two are equal."""
    groups = [group for group in groups if group["observed"] is not None]
    most_predicted = max((group["predicted"] for group in groups), default=0) or 1
    most_observed = max((group["interval"][1] or group["observed"] for group in groups), default=0) or 1
    if with_diagonal:
        most_predicted = most_observed = max(most_predicted, most_observed)

    canvas = Canvas()
    top = canvas.paragraph(0, 0, observed_name, GREY) + 14
    ticks = round_ticks(most_predicted, 5)
    x = Scale(0, ticks[-1], 44, WIDTH - 22)
    y = _draw_share_axis(canvas, round_ticks(most_observed, 5), x, top)
    for tick in ticks:
        canvas.line([(x(tick), y.start), (x(tick), y.start + 4)], GREY)
        canvas.text(x(tick), y.start + LINE_HEIGHT + 2, f"{100 * tick:g}%", "middle", GREY)
    if with_diagonal:
        canvas.line([(x.start, y.start), (x.end, y.end)], GREY, dashes=DASHED)
    for group in groups:
        at = x(group["predicted"])
        canvas.line([(at, y(end)) for end in group["interval"] if end is not None], RED)
        canvas.dot(at, y(group["observed"]), RED)
    bottom = canvas.paragraph(x.start, y.start + LINE_HEIGHT + 2, predicted_name, GREY)
    return canvas.to_svg(bottom + 5, f"{observed_name} against {predicted_name}")
