"""A pluggy wrapper hook sees what the other plugins offer, and may change it."""

import types

import attrs
import pytest

import textmargin as tm


@attrs.frozen
class Twice:
    def from_dots(self, dots, left_sq, right_sq):
        return 2 * dots


@tm.hookimpl(wrapper=True)
def renaming():
    offers = yield
    kept = [{name: x for name, x in offer.items() if name != "sigmoid"} for offer in offers]
    return [*kept, {"twice": Twice}]


@tm.hookimpl(hookwrapper=True)
def old_style():
    offers = (yield).get_result()
    for offer in offers:
        offer.pop("sigmoid", None)
    offers.append({"twice": Twice})


def registry_with(*hooks):
    registry = tm.Registry.discover()
    for hook in hooks:
        plugin = types.ModuleType("plugin")
        plugin.textmargin_kernels = hook
        registry.register(plugin, "theirs", "1.0")
    return registry


def origins(registry):
    return {entry.name: entry.distribution for entry in registry.entries("kernel")}


@pytest.mark.parametrize("hook", [renaming, old_style])
def test_a_wrapper_adds_and_removes_and_the_rest_keep_their_origin(hook):
    registry = registry_with(hook)
    expected = origins(tm.Registry.discover()) | {"twice": "theirs"}
    del expected["sigmoid"]
    assert (origins(registry), registry.failures) == (expected, [])


def test_wrappers_nest_in_pluggys_order():
    @tm.hookimpl(wrapper=True)
    def only_twice():
        return [offer for offer in (yield) if "twice" in offer]

    assert origins(registry_with(renaming, only_twice)) == {"twice": "theirs"}


def test_a_wrapper_that_fails_spares_the_rest():
    @tm.hookimpl(wrapper=True)
    def failing():
        yield
        raise RuntimeError("no licence")

    with pytest.warns(tm.TextmarginWarning, match="theirs.*no licence"):
        assert origins(registry_with(failing)) == origins(tm.Registry.discover())


def test_a_wrapper_that_forgets_to_return_is_told_so():
    @tm.hookimpl(wrapper=True)
    def forgetful():
        yield

    with pytest.warns(tm.TextmarginWarning, match="theirs.*must return"):
        assert "rbf" in origins(registry_with(forgetful))
