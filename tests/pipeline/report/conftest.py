import os
import shutil

import pytest

from tests.support import cli

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the page's tests need chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    # Not for the whole session: Playwright's event loop would be in the way of other tests' asyncio.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails on any console error, any dialog, and any request but for the page itself."""
    pages, faults = [], []

    def visit(file, fragment="", **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.partition("#")[0] == file.as_uri() or faults.append(sent.url))
        page.goto(f"{file.as_uri()}#{fragment}")
        page.locator("#view > *").first.wait_for()
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def report():
    def report(run, *options, exit_code=0):
        file = run.with_suffix(".html")
        result = cli("report", run, "--out", file, *options)
        assert result.exit_code == exit_code, result.output
        return file

    return report
