import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PRESS_CTRL_C = """
import ctypes, sys
system = ctypes.windll.kernel32
system.FreeConsole()
assert system.AttachConsole(int(sys.argv[1]))
system.SetConsoleCtrlHandler(None, True)
assert system.GenerateConsoleCtrlEvent(0, 0)
"""


@pytest.fixture(scope="session")
def stopping():
    """`ask(process)` sends SIGTERM, or on Windows Ctrl-C. Start the process with `options`."""
    if sys.platform != "win32":
        return SimpleNamespace(options={}, ask=lambda process: process.send_signal(signal.SIGTERM))

    def press_ctrl_c(process):
        subprocess.run([sys.executable, "-c", _PRESS_CTRL_C, str(process.pid)], check=True)

    # This gives it a console of its own, since Ctrl-C reaches every process of one.
    options = {"creationflags": subprocess.CREATE_NO_WINDOW}
    return SimpleNamespace(options=options, ask=press_ctrl_c)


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
