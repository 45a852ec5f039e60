"""Reads a report back: its sentences, its tables and the values that its plots draw."""

import base64
import csv
import io
import math
import re
from xml.etree import ElementTree

from markupsafe import Markup

_NUMBER = re.compile(r"(?<![\w.])([<>] ?)?(-?\d[\d,]*(?:\.(\d+))?)(%?)")
_SVG = "{http://www.w3.org/2000/svg}"


def disagreements(text, values):
    """Where the numbers of a text, in order, are not these values rounded. A None among them must not be printed."""
    values = [value for value in values if value is not None]
    printed = list(_NUMBER.finditer(text))
    if len(printed) != len(values):
        return [f"{text!r} has {len(printed)} numbers, for {values}"]
    pairs = zip(printed, values, strict=True)
    return [f"{text!r} has {number[0]} for {value}" for number, value in pairs if not _agrees(number, value)]


def _agrees(number, value):
    bound, digits, decimals, percent = number.groups()
    shown = float(digits.replace(",", ""))
    value *= 100 if percent else 1
    if bound:
        return value < shown if bound[0] == "<" else value >= shown
    return abs(shown - value) <= 0.5 * 10 ** -len(decimals or "") + 1e-9


def _plain(html):
    return Markup(html).striptags()


class Report:
    """The page of a report."""

    def __init__(self, html):
        self.html = html
        self.text = _plain(re.sub(r"<(style|script)>.*?</\1>", "", html, flags=re.DOTALL))
        self.first_screen = _plain(html[html.index("<header>") : html.index("</section>")])
        self.facts = {name: _plain(fact) for name, fact in re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", html)}
        links = re.findall(r'<a download="([^"]+)" href="data:[^,]+,([^"]+)"', html)
        self.files = {name: base64.b64decode(content) for name, content in links}
        items = re.findall(r'<li class="\w+">(.*?)</li>', html, re.DOTALL)
        self.findings = [list(map(_plain, re.findall(r"<(?:h3|p)[^>]*>(.*?)</(?:h3|p)>", item))) for item in items]
        """For each, its heading and its paragraphs."""

    def table(self, name):
        """A table's rows by heading, from its file. They must be what the page shows."""
        headings, *rows = csv.reader(io.StringIO(self.files[f"{name}.csv"].decode("utf-8-sig")))
        body = re.search(rf'<table id="{name}".*?<tbody>(.*?)</tbody>', self.html, re.DOTALL)[1]
        shown = [_plain(cell) for cell in re.findall(r"<t[hd] [^>]*>(.*?)</t[hd]>", body)]
        assert shown == [cell.removeprefix("'") for row in rows for cell in row]
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def plot(self, name):
        """A plot from its file, which must be the one that the page shows."""
        assert self.files[f"{name}.svg"].decode() in self.html
        return Plot(self.files[f"{name}.svg"])


class Plot:
    """The shapes of a plot."""

    def __init__(self, svg):
        root = ElementTree.fromstring(svg)
        self.texts = [(one.text or "", one.attrib) for one in root.iter(f"{_SVG}text")]
        self.dots = [(float(one.get("cx")), float(one.get("cy"))) for one in root.iter(f"{_SVG}circle")]
        self.lines = [
            ([tuple(map(float, point.split(","))) for point in one.get("points").split()], one.attrib)
            for one in root.iter(f"{_SVG}polyline")
        ]

    def rows_of_labels(self):
        """The centred labels, a list for each height from the top, each label with its position."""
        rows = {}
        for text, place in self.texts:
            if place["text-anchor"] == "middle":
                rows.setdefault(float(place["y"]), []).append((_value(text), float(place["x"])))
        return [rows[height] for height in sorted(rows)]

    def across(self, x, is_log=False):
        """The value at a position, by the labels of the horizontal axis."""
        ticks = [(math.log(value) if is_log else value, at) for value, at in self.rows_of_labels()[0]]
        value = _read_off(ticks, x)
        return math.exp(value) if is_log else value

    def up(self, y):
        """The value at a height, by the labels of the upright axis, which stand 4 pixels below their lines."""
        labels = [(text, place) for text, place in self.texts if place["text-anchor"] == "end"]
        return _read_off([(_value(text), float(place["y"]) - 4) for text, place in labels], y)

    def lines_of_width(self, width):
        """The points of each line that is so wide."""
        return [points for points, style in self.lines if float(style["stroke-width"]) == width]


def _value(label):
    return float(label.replace(",", "").removesuffix("%")) / (100 if label.endswith("%") else 1)


def _read_off(ticks, position):
    (first, first_at), (last, last_at) = ticks[0], ticks[-1]
    return first + (position - first_at) / (last_at - first_at) * (last - first)
