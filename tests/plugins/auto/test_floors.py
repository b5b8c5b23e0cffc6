"""What training with no options must reach on real text, from a twelfth of each training set.

Each floor lies between what `auto` gave when it was set and what a linear SVM on words gives,
which is about where a broken search would end.
"""

import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")


def evaluated(folder):
    whole = tm.read(folder / "train.jsonl.gz")
    return tm.evaluate(tm.train(whole.subset(range(0, len(whole), 12))), folder / "test.jsonl.gz")


def test_short_texts_of_one_label(public_data):
    assert evaluated(public_data / "benchmarks/banking77").accuracy >= 0.72  # 0.744 and 0.700


def test_long_texts_of_several_labels(public_data):
    evaluation = evaluated(public_data / "benchmarks/reuters")
    assert evaluation.micro["f1"] >= 0.815  # 0.844 and 0.784
    assert evaluation.macro["f1"] >= 0.33  # 0.378 and 0.248
