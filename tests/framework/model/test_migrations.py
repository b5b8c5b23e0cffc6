"""Files from an older format, and state from an older or newer version of a plugin."""

import pickle
from pathlib import Path

import attrs
import numpy as np
import pytest

import textmargin as tm
from textmargin.sklearn import TextVectorizer

SAVED = Path(__file__).parent / "saved_models"
BUNDLED = tm.Registry.discover()
WRAPPED = {"weighting": "tfidf", "learner": "rocchio", "decision": "threshold:value=0.25"}


def release(kind, version):
    """A registry with a version of a plugin. Each version wraps the last one's state in its own."""
    inner = BUNDLED.build(kind, WRAPPED[kind])

    class Fitted:
        def __init__(self, fitted):
            self.fitted = fitted

        def __getattr__(self, name):
            return getattr(self.fitted, name)

        def state(self):
            state = self.fitted.state()
            for number in range(2, version + 1):
                state = {f"v{number}": state}
            return state

    @attrs.frozen
    class Component:
        def fit(self, *given):
            return Fitted(inner.fit(*given))

        def restore(self, state):
            for number in range(version, 1, -1):
                state = state[f"v{number}"]
            return Fitted(inner.restore(state))

        if version > 1:
            state_version = version

            def migrate(self, state, older):
                return {f"v{older + 1}": state}

    registry = tm.Registry.discover()
    registry.add(kind, "theirs", Component)
    return registry


def saved_with(kind, version, corpus, path):
    model = tm.train(corpus, registry=release(kind, version), **WRAPPED | {kind: "theirs"})
    model.save(path)
    return model


@pytest.mark.parametrize("kind", WRAPPED)
@pytest.mark.parametrize("version", [1, 2, 3])
def test_older_state_is_migrated_a_version_at_a_time(kind, version, tagged_tickets, tmp_path):
    expected = saved_with(kind, version, tagged_tickets, tmp_path / "m.tm").scores(tagged_tickets)
    newest = release(kind, 3)
    tm.load(tmp_path / "m.tm", newest).save(tmp_path / "again.tm")
    for name in ("m.tm", "again.tm"):
        assert np.array_equal(tm.load(tmp_path / name, newest).scores(tagged_tickets), expected)


@pytest.mark.parametrize("kind", WRAPPED)
@pytest.mark.parametrize("installed", [1, 2])
def test_newer_state_says_to_upgrade(kind, installed, tagged_tickets, tmp_path):
    saved_with(kind, 3, tagged_tickets, tmp_path / "m.tm")
    message = f"{kind} 'theirs' saved version 3 .* only up to {installed}; upgrade"
    with pytest.raises(tm.PluginError, match=message):
        tm.load(tmp_path / "m.tm", release(kind, installed))


@pytest.mark.parametrize("version", [1, 2])
def test_a_vectorizers_state_is_migrated_too(version, tickets):
    fitted = TextVectorizer(weighting="theirs", registry=release("weighting", version))
    expected = fitted.fit_transform(tickets.texts).toarray()
    upgraded = TextVectorizer()
    upgraded.__setstate__(fitted.__getstate__() | {"registry": release("weighting", 3)})
    assert np.array_equal(upgraded.transform(tickets.texts).toarray(), expected)


def test_format_1_keeps_its_calibration_and_is_saved_as_the_newest(tmp_path):
    model = tm.load(SAVED / "v1-linear.tm")
    model.save(tmp_path / "m.tm")
    for each in (model, tm.load(tmp_path / "m.tm"), pickle.loads(pickle.dumps(model))):
        answers = each.classify(["Refunds for my invoices?", "A lost parcel, 包裹", ""])
        # As the release that wrote the file gave them.
        expected = [[0.9615, 0.3028], [0.1059, 0.9615], [0.5949, 0.9615]]
        assert answers.probabilities == pytest.approx(np.array(expected), abs=1e-4)
        assert each.layout is None
