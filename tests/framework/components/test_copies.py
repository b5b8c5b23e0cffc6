"""A copy of a registry, as scikit-learn makes for each fit, has what was registered by hand."""

import copy
import pickle

import attrs
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

import textmargin as tm
from textmargin.sklearn import TextClassifier


@attrs.frozen
class Splitting:
    def tokens(self, text):
        return text.split()


class Offering:
    @tm.hookimpl
    def textmargin_tokenizers(self):
        return {"split": Splitting}

    @tm.hookimpl
    def textmargin_presets(self):
        return {"mine": {"tokenizer": "split", "learner": "bayes"}}


class Replacing:
    @tm.hookimpl(wrapper=True)
    def textmargin_tokenizers(self):
        offers = yield
        return [{"words": Splitting, "chars": each["chars"]} for each in offers if "words" in each]


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
@pytest.mark.parametrize(
    ("plugin", "origin", "names"),
    [
        (Offering(), (), ["chars", "porter", "split", "words"]),
        (Offering(), ("mine", "1.0"), ["chars", "porter", "split", "words"]),
        (Replacing(), (), ["chars", "words"]),
    ],
)
def test_a_copy_of_a_copy_has_the_same_entries(copied, plugin, origin, names):
    registry = tm.Registry.discover()
    registry.register(plugin, *origin)
    twin = copied(copied(registry))
    assert [entry.name for entry in twin.entries("tokenizer")] == names
    for kind in ("tokenizer", "preset", "learner"):
        assert twin.entries(kind) == registry.entries(kind)


def test_a_search_uses_registered_components(tickets):
    registry = tm.Registry.discover()
    registry.register(Offering())
    estimator = clone(TextClassifier(preset="mine", registry=registry))
    search = GridSearchCV(estimator, {"weighting": ["tf", "binary"]}, cv=2, error_score="raise")
    search.fit(tickets.texts, [labels[0] for labels in tickets.labels])
    assert search.best_estimator_.model_.config.features[0].tokenizer == Splitting()
