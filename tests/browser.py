"""A real Chromium for tests. Import the `page` fixture into a test module to use it."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

LOOPBACK = ("127.0.0.1", "localhost", "::1")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def is_outside(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "data", "blob", "about") and parts.hostname not in LOOPBACK


@contextmanager
def open_page(width=1400, height=900):
    """A page that reaches only files and loopback.

    `page.refused` lists the other addresses that it asked for, and `page.errors` its uncaught exceptions.
    """
    names = ("chromium", "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if chromium is None:
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": width, "height": height})
        page.refused, page.errors = [], []

        def refuse(route):
            page.refused.append(route.request.url)
            route.abort()

        page.context.route(is_outside, refuse)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        try:
            yield page
        finally:
            browser.close()


@pytest.fixture
def page():
    with open_page() as page:
        yield page
