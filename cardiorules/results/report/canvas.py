"""Drawing in SVG. Every plot is as wide as a phone's screen, so that its text is never scaled down."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from markupsafe import Markup

WIDTH = 340
FONT_SIZE = 12
LINE_HEIGHT = 16
INK = "#1c2126"
GREY = "#5f6872"
FAINT = "#d5dae0"
RED = "#b3261e"
BLUE = "#23609e"
DASHED = "4 3"
_MOST_LINES = 8
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class Scale(NamedTuple):
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)


class Canvas:
    """Collects the shapes of one plot. Positions are in pixels from the top left."""

    def __init__(self) -> None:
        self._shapes: list[Markup] = []

    def _add(self, tag: str, content: str = "", **attributes: str | float) -> None:
        pairs = Markup("").join(
            Markup(' {}="{}"').format(name.replace("_", "-"), value if isinstance(value, str) else f"{value:.1f}")
            for name, value in attributes.items()
        )
        self._shapes.append(Markup("<{0}{1}>{2}</{0}>").format(tag, pairs, _NOT_IN_XML.sub(" ", content)))

    def text(self, x: float, y: float, text: str, anchor: str = "start", colour: str = INK) -> None:
        """Write one line of `text` on the baseline `y`, with its `anchor` (start, middle or end) at `x`."""
        self._add("text", text, x=x, y=y, text_anchor=anchor, fill=colour)

    def paragraph(self, x: float, y: float, text: str, colour: str = INK) -> float:
        """Write a `text` below `y`, from `x` to the right edge, on as many lines as it needs. Returns the last `y`."""
        lines = list(_wrapped(text, WIDTH - x))
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES - 1 :] = ["\N{HORIZONTAL ELLIPSIS}"]
        for line in lines:
            y += LINE_HEIGHT
            self.text(x, y, line, colour=colour)
        return y

    def line(self, points: Iterable[tuple[float, float]], colour: str, width: float = 1, dashes: str = "none") -> None:
        """Join some `points` with straight lines."""
        listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self._add("polyline", points=listed, fill="none", stroke=colour, stroke_width=width, stroke_dasharray=dashes)

    def dot(self, x: float, y: float, colour: str) -> None:
        """Mark an estimate."""
        self._add("circle", cx=x, cy=y, r=3.5, fill=colour)

    def to_svg(self, height: float, title: str) -> Markup:
        """The plot as an element that also stands alone as a file. `title` is what a screen reader says."""
        opening = Markup(
            '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" role="img" '
            'font-family="Arial, Helvetica, sans-serif" font-size="{2}"><title>{3}</title>'
        ).format(WIDTH, math.ceil(height), FONT_SIZE, _NOT_IN_XML.sub(" ", title))
        return opening + Markup("").join(self._shapes) + Markup("</svg>")


def text_width(text: str) -> float:
    """About how wide a line of `text` is. It errs on the wide side, since the reader's font is not known."""
    return FONT_SIZE * sum(map(_relative_width, text))


def _relative_width(letter: str) -> float:
    if letter in " .,:;()iljtfr'|/-":
        return 0.36
    if letter in "mwMW%@ωψφжшщмюыЖШЩМЮЫФ" or unicodedata.east_asian_width(letter) in "WF":
        return 1.05
    if letter.isupper():
        return 0.78
    return 0.6 if letter.isascii() else 0.68


def _wrapped(text: str, width: float) -> Iterator[str]:
    """Break a text at spaces, and within any word that is longer than a line."""
    line = ""
    for word in text.split():
        if line and text_width(f"{line} {word}") > width:
            yield line
            line = ""
        for letter in f" {word}" if line else word:
            if text_width(line + letter) > width:
                yield line
                line = ""
            line += letter
    yield line


def round_ticks(greatest: float, most_steps: int) -> list[float]:
    """Evenly spaced round values from 0 to at least `greatest`, in no more than `most_steps` steps."""
    power = 10.0 ** math.floor(math.log10(greatest / most_steps))
    step = next(power * multiple for multiple in (1, 2, 5, 10) if greatest <= most_steps * power * multiple * 1.000001)
    return [float(f"{place * step:.6g}") for place in range(math.ceil(greatest / step - 1e-6) + 1)]
