import signal

import pytest

from textmargin_plugins.web import hosting

REQUESTS = [x for x in signal.Signals if x.name in ("SIGINT", "SIGBREAK", "SIGTERM", "SIGHUP")]


@pytest.mark.parametrize("number", REQUESTS, ids=lambda number: number.name)
def test_every_request_to_stop_is_handled(number):
    handled = []
    before = signal.signal(number, lambda *_: None)
    try:
        with hosting.on_stop_signals(lambda given, _: handled.append(given)):
            signal.raise_signal(number)
    finally:
        signal.signal(number, before)
    assert handled == [number]
