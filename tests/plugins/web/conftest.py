import os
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
    """Chromium, or the program that TEXTMARGIN_BROWSER names, such as firefox-esr."""
    name = os.environ.get("TEXTMARGIN_BROWSER", "chromium")
    if (program := shutil.which(name)) is None:
        pytest.skip(f"{name} is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        if "firefox" in name:
            browser = playwright.firefox.launch(executable_path=program, channel="moz-firefox")
        else:
            browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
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
