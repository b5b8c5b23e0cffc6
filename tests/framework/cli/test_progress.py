import sys

import pytest

from textmargin.cli import output
from textmargin.protocols import progress


@pytest.mark.parametrize(
    ("terminal", "delay", "shown"), [(True, -1, True), (True, 1e9, False), (False, -1, False)]
)
def test_a_bar_shows_only_for_slow_work_on_a_terminal(capsys, monkeypatch, terminal, delay, shown):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr(output, "_SECONDS_BEFORE_BAR", delay)
    with output.messages_on_stderr(), progress("[their] work", 7) as advance:
        advance(2)
        advance(3)
        print("a result")
    out, err = capsys.readouterr()
    assert (out, "[their] work" in err) == ("a result\n", shown)
