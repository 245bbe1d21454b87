"""Redraws docs/report.png. Run `python docs/screenshot.py`, with Chromium on the PATH."""

import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import rsql

DOCS = Path(__file__).parent

report = rsql.table(DOCS.parent / "datasets" / "penguins.csv", "species").analyze().to_html()
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
    page.set_viewport_size({"width": 1080, "height": 800})
    page.set_content(report)
    last = page.locator("section").nth(1).bounding_box()
    top = {"x": 0, "y": 0, "width": 1080, "height": last["y"] + last["height"] + 20}
    page.screenshot(path=DOCS / "report.png", clip=top, full_page=True)
