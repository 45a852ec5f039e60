"""Checks in a browser that nothing on a page is cut off, overlaps, or is too small to read."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

A4_WIDTH = 680
"""In pixels, between the report's margins."""
VIEWS = {"phone": (390, "screen", 11.5), "desktop": (1280, "screen", 11.5), "paper": (A4_WIDTH, "print", 10.5)}
"""Each with its width, its medium, and the smallest text in pixels. On paper that is 8 points."""

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

_FAULTS = """(smallest) => {
  const faults = [];
  const boxes = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const text = node.data.trim();
    const range = document.createRange();
    range.selectNodeContents(node);
    const lines = [...range.getClientRects()].filter((box) => box.width > 1);
    if (!text || !lines.length) continue;

    const parent = node.parentElement;
    const svg = parent.closest("svg");
    const scale = svg ? svg.getBoundingClientRect().width / svg.viewBox.baseVal.width : 1;
    if (parseFloat(getComputedStyle(parent).fontSize) * scale < smallest) faults.push(`too small: ${text}`);
    if (lines.length > 2 && text.length / lines.length < 3.5) faults.push(`a few letters a line: ${text}`);

    for (const word of node.data.matchAll(/(?<=^|\\s)[A-Za-z\\d.,%()]{2,12}(?=\\s|$)/g)) {
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      if (range.getClientRects().length > 1) faults.push(`a broken word: ${word[0]}`);
    }

    const frame = (parent.closest("svg, td, th") ?? document.body).getBoundingClientRect();
    for (const box of lines) {
      const isBeside = box.left < frame.left - 1 || box.right > Math.min(frame.right, innerWidth) + 1;
      if (isBeside || (svg && (box.top < frame.top - 1 || box.bottom > frame.bottom + 1))) faults.push(`cut: ${text}`);
      boxes.push({ box, text });
    }
  }
  boxes.sort((a, b) => a.box.top - b.box.top);
  boxes.forEach((a, place) => {
    for (const b of boxes.slice(place + 1)) {
      if (b.box.top > a.box.bottom - 3) break;
      const shared = Math.min(a.box.right, b.box.right) - Math.max(a.box.left, b.box.left);
      if (shared > 1) faults.push(`overlap: ${a.text} | ${b.text}`);
    }
  });
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
  return faults;
}"""


@contextmanager
def browser_page():
    """A page of headless Chromium."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET) as browser,
    ):
        yield browser.new_page()


def show_as(page, view):
    """Lay the page out for one of the `VIEWS`."""
    width, medium, _ = VIEWS[view]
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=medium)


def faults_of(page):
    """What is wrong with the page's layout, in all the `VIEWS`."""
    faults = []
    for view, (_, _, smallest) in VIEWS.items():
        show_as(page, view)
        faults += [f"{view}: {fault}" for fault in page.evaluate(_FAULTS, smallest)]
    return faults
