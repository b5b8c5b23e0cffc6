"""Options as plugin authors declare them."""

import sys
import types

import attrs
import pytest

import textmargin as tm
from textmargin.testing import check_component

POSTPONED = """
import typing
from typing import TYPE_CHECKING
import attrs
import textmargin as tm
if TYPE_CHECKING:
    import typing as t
    from collections.abc import Sequence
    from decimal import Decimal
    from pathlib import Path
    from typing import Literal
    import numpy as np

@attrs.frozen
class Base:
    size: int = tm.option(3, "A size.", at_least=1)

@attrs.frozen
class Kernel(Base):
    table: np.ndarray | None = None
    unknown: Decimal | None = None
    limit: int | None = tm.option(None, "A limit.", above=0)
    counts: Sequence[int] = tm.option((), "Some counts.", above=0)
    mode: Literal["fast", "exact"] = "fast"
    quoted: "float" = tm.option(1.0, "A factor.", above=0)
    place: Path | str = "here"
    partly: int | np.integer | None = tm.option(None, "Partly unknown.", above=0)
    aliased: t.Optional[int] = tm.option(None, "Wholly unknown.", above=0)
    share: Decimal | None = tm.option(None, "Unknown, but bounded.", above=0)
    rate: Decimal = 0.5
    old: typing.List = attrs.Factory(list)
    pair: tuple[int, str] = (1, "a")
    seed: int = 0

    def from_dots(self, dots: np.ndarray, left_sq: np.ndarray, right_sq: np.ndarray) -> np.ndarray:
        return dots
"""


# Python 3.14 postpones annotations unasked.
FIRST_LINES = ["from __future__ import annotations", *[""] * (sys.version_info >= (3, 14))]


@pytest.fixture(params=FIRST_LINES)
def build(monkeypatch, request):
    monkeypatch.setitem(sys.modules, "postponed", module := types.ModuleType("postponed"))
    exec(request.param + POSTPONED, vars(module))
    (registry := tm.Registry()).add("kernel", "k", module.Kernel)
    return lambda options: registry.build("kernel", f"k:{options}")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("size", "5", 5),
        ("limit", "5", 5),
        ("limit", "none", None),
        ("counts", "1 2", (1, 2)),
        ("mode", "EXACT", "exact"),
        ("quoted", "2", 2.0),
        ("place", "7", "7"),
        ("unknown", "1.50", "1.50"),
        ("partly", "5", 5),
        ("aliased", "5", 5),
        ("aliased", "none", None),
        ("old", "a b", ["a", "b"]),
        ("share", "0.5", 0.5),
        ("rate", "2", 2.0),
        ("pair", "2 b", (2, "b")),
        ("seed", "9007199254740993", 2**53 + 1),
        ("seed", "1e3", 1000),
    ],
)
def test_names_imported_only_for_type_checking_leave_options_their_types(build, name, text, value):
    built = getattr(build(f"{name}={text}"), name)
    assert (built, type(built)) == (value, type(value))


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("size=-5", "'size' must be at least 1, not -5"),
        ("size=five", "'size' must be a whole number"),
        ("limit=-5", "'limit' must be above 0, not -5"),
        ("counts=1 -5", "'counts' must be above 0, not -5"),
        ("mode=slow", "one of fast, exact"),
        ("partly=-5", "'partly' must be above 0, not -5"),
        ("aliased=-5", "'aliased' must be above 0, not -5"),
        ("share=-5", "'share' must be above 0, not -5"),
        ("pair=1 a b", "'pair' must be a list of 2"),
    ],
)
def test_and_their_validation(build, option, message):
    with pytest.raises(tm.ConfigError, match=message):
        build(option)


@attrs.frozen
class FirstWords:
    """Its options are named as the methods of optional abilities are."""

    count: int = tm.option(6, "How many words to keep.", at_least=1)
    recognises: bool = True
    why_empty: str = ""

    def tokens(self, text):
        return text.split()[: self.count]


@attrs.frozen
class Scaled:
    dimension: int = 2
    block: int = 64
    text_block: int = 1

    def from_dots(self, dots, left_sq, right_sq):
        return self.dimension * dots


def test_an_option_is_not_taken_for_the_method_of_its_name(tickets):
    check_component("tokenizer", FirstWords)
    check_component("kernel", Scaled)
    model = tm.train(tickets, tokenizer=FirstWords(count=7), kernel=Scaled())
    assert model.vectors("refund parcel login price courier email reset invoice").nnz == 7
    assert model.predict("refund the invoice") == [["billing"]]
    assert model.info()["categories"]["billing"]["vc_bound"] > 3


def test_a_required_option_is_asked_for():
    needy = attrs.make_class("Needy", {"path": attrs.field(type=str)})
    needy.tokens = FirstWords.tokens
    (registry := tm.Registry()).add("tokenizer", "needy", needy)
    assert registry.entry("tokenizer", "needy").describe()["options"]["path"]["required"]
    with pytest.raises(tm.ConfigError, match="'path' is required"):
        registry.build("tokenizer", "needy")
