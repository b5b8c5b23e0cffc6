import numpy as np
import pytest

import textmargin as tm
from textmargin.components.building import build_config
from textmargin.components.defaults import fill_defaults
from textmargin.components.merging import merge_settings

REGISTRY = tm.Registry.discover()


def method(config=None, **keywords):
    asked = build_config(merge_settings(config, keywords, REGISTRY), REGISTRY)
    return fill_defaults(asked, REGISTRY, has_text=True).describe(REGISTRY)


def test_a_kernel_alone_implies_the_svm():
    assert method(kernel="poly")["learner"] == "svm"
    assert method(learner="svm")["kernel"] == "rbf"
    with pytest.raises(tm.ConfigError, match="takes no kernel"):
        method(learner="linear-svm", kernel="rbf")


def test_keywords_override_the_file_which_overrides_the_preset(tmp_path):
    path = tmp_path / "c.toml"
    path.write_text('preset = "paper"\nweighting = "bm25"\n[kernel]\nname = "poly"\ndegree = 3\n')
    assert method(path, weighting="binary") == {
        "features": "porter > binary",
        "learner": "svm:prune=1000",
        "kernel": "poly:degree=3",
        "decision": "threshold",
    }


def test_an_embedder_goes_beside_the_terms():
    assert method(preset="hybrid", learner="svm")["features"] == "1 x words > tfidf; 1 x onnx"


def test_another_learner_drops_the_presets_kernel():
    assert "kernel" not in method(preset="paper", learner="linear-svm")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('lerner = "svm"', r"c\.toml: unknown setting 'lerner'\. Did you mean 'learner'"),
        ("learner = ", r"not valid TOML.*"),
        (
            '[[features]]\ntokenizer = "words"\n[[features]]\ntokenizer = "char"',
            r"features\[1\].*'chars'",
        ),
        ("[[features]]\nweight = 0", "weight must be"),
        ("[learner]\nC = 1", "needs a 'name'"),
        ("folds = -1", "folds must be"),
        ('folds = 0\nlearner = "svm"\ndecision = "tuned"', "raise folds"),
    ],
)
def test_mistakes_in_a_file_name_their_place(tmp_path, content, message):
    (tmp_path / "c.toml").write_text(content)
    with pytest.raises(tm.ConfigError, match=message):
        method(tmp_path / "c.toml")


def test_blocks_are_normalised_apart_and_weighted(tickets):
    features = [{"tokenizer": "words", "weight": 4}, {"tokenizer": "chars", "weight": 3}]
    both = tm.train(tickets, features=features, learner="linear-svm").vectors(tickets).toarray()
    words = tm.train(tickets, learner="linear-svm").vectors(tickets).toarray()
    assert both[:, : words.shape[1]] == pytest.approx(0.8 * words)
    assert np.linalg.norm(both, axis=1) == pytest.approx(1)
