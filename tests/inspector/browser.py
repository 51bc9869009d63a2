"""Drive a report in headless Chromium, opened as a file."""

import json
import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.needs import require

PAGES = ("results", "corpus", "terms", "similarity", "galleries", "studies")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def page_data(report, name):
    return json.loads(re.search(f'id="data-{name}">(.*?)</script>', report.read_text(encoding="utf-8"))[1])


@contextmanager
def opened(report):
    """Yield the page, and fail afterwards if it logged an error or asked for anything but its own file."""
    require(chromium := shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
    errors, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)
        page.set_default_timeout(120_000)  # Plotly is slow to start on a busy machine
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        yield page
        browser.close()
    assert not errors, errors
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.as_uri()]


def visit(page, name):
    """Open a tab, wait for its plots, and return its section."""
    page.click(f"nav a[href='#{name}']")
    section = page.locator(f"[data-page={name}]")
    section.wait_for()
    for plot in section.locator(".plot").all():
        plot.locator(".cartesianlayer").wait_for(state="attached")
    return section


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_inner_texts()
