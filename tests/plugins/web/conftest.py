import shutil

import pytest

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# For one module only: while Playwright runs, no other test in the process can start an event loop.
@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A fresh tab. The test fails if a script throws, or the page breaks its security policy."""
    context, faults = browser.new_context(), []
    context.on("weberror", lambda error: faults.append(str(error.error)))
    context.on("console", lambda note: "Security Policy" in note.text and faults.append(note.text))
    yield context.new_page()
    context.close()
    assert not faults
