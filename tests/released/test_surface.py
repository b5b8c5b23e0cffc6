"""Every name, argument, flag, option and JSON key that was released is still there."""

import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
def test_nothing_released_has_gone():
    released = {x for path in HERE.glob("surface-*.txt") for x in path.read_text().splitlines()}
    assert "textmargin train --kernel" in released
    present = runpy.run_path(str(HERE / "surface.py"))["surface"]()
    assert sorted(released - set(present)) == []
