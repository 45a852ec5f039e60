"""The report in headless Chromium: on a phone, on a desktop and on paper."""

import csv
import io
from xml.etree import ElementTree

import pytest

from tests.report.jobs import GREEK, KINDS, ruleset_of
from tests.report.layout import browser_page, faults_of, show_as
from tests.support import needs_servers

pytestmark = needs_servers


@pytest.fixture(scope="module")
def page():
    with browser_page() as page:
        yield page


def open_report(page, kind, folder):
    file = folder / "report.html"
    file.write_text(ruleset_of(kind).to_html())
    page.goto(file.as_uri())
    return file.as_uri()


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_cut_off_overlaps_or_is_too_small(page, kind, tmp_path):
    open_report(page, kind, tmp_path)
    assert faults_of(page) == []


@pytest.mark.parametrize(
    ("style", "fault"),
    [
        ("svg { width: 50% }", "too small"),
        ("td { white-space: nowrap; letter-spacing: 1em }", "cut"),
        ("p { line-height: 0.4 }", "overlap"),
        ("h1 { width: 2em }", "a broken word"),
    ],
)
def test_the_check_of_the_layout_can_fail(page, style, fault, tmp_path):
    open_report(page, "no HDL", tmp_path)
    page.add_style_tag(content=style)
    assert any(fault in found for found in faults_of(page))


def test_it_loads_nothing_and_saves_sorts_and_prints(page, tmp_path):
    events = []
    for kind in ("dialog", "pageerror", "console", "request"):
        page.on(kind, lambda event, kind=kind: events.append((kind, getattr(event, "url", str(event)))))
    address = open_report(page, "odd names", tmp_path)
    show_as(page, "desktop")
    assert events == [("request", address)]

    def saved(name):
        with page.expect_download() as download:
            page.click(f'a[download="{name}"]')
        assert download.value.suggested_filename == name
        return download.value.path().read_bytes()

    rows = list(csv.reader(io.StringIO(saved("baseline.csv").decode("utf-8-sig"))))
    assert f"{GREEK.replace('_', ' ')}: yes" in [row[0] for row in rows]
    assert "Number at risk" in ElementTree.fromstring(saved("curves-1.svg")).itertext()

    for descending in (True, False):
        page.get_by_role("button", name="Events with it").click()
        events_seen = [int(text.split()[0]) for text in page.locator("#rules td:nth-child(2)").all_inner_texts()]
        assert len(set(events_seen)) > 1
        assert events_seen == sorted(events_seen, reverse=descending)
    assert [event for event in events if event[0] != "request"] == []

    show_as(page, "paper")
    assert all(row.is_visible() for row in page.locator("#rules tr").all())
    assert 3 <= page.pdf(format="A4").count(b"/Type /Page\n") <= 10
