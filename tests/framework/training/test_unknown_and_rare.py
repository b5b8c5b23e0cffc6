"""Categories that training never saw, and those that it hardly saw."""

import random

import numpy as np
import pytest

import textmargin as tm
from textmargin_plugins.decisions.balanced import Balanced


def two_categories(rng, common, rare):
    """The rare one is ranked well, yet nearly always scores below 0."""
    own = np.append(rng.normal(-1, 0.08, common), rng.normal(-0.55, 0.15, rare))
    truth = np.arange(common + rare) >= common
    return np.column_stack([-own, own]).astype(np.float32), np.column_stack([~truth, truth])


def test_a_rare_category_is_raised_until_it_is_found():
    rng = np.random.default_rng(0)
    rule = Balanced().fit(*two_categories(rng, 3000, 9), True)
    scores, truth = two_categories(rng, 30_000, 500)
    adjusted = rule.adjust(scores)
    given = adjusted.argmax(axis=1) == 1
    assert given[truth[:, 1]].mean() > 0.6 and given[truth[:, 0]].mean() < 0.003
    assert ((adjusted[:, 1] > 0) == given).all()


@pytest.mark.parametrize("loss", [0, 0.003, 0.02])
def test_it_gives_up_no_more_accuracy_than_allowed(loss):
    rng = np.random.default_rng(0)
    labels = rng.choice(4, 5000, p=[0.8, 0.1, 0.07, 0.03])
    truth = np.eye(4, dtype=bool)[labels]
    scores = rng.normal(size=truth.shape) + truth + np.log(truth.mean(axis=0))
    adjusted = Balanced(loss).fit(scores, truth, True).adjust(scores)
    before, after = (np.mean(x.argmax(axis=1) == labels) for x in (scores, adjusted))
    assert before - after <= loss and (loss < 0.02 or before - after > 0.01)


def test_categories_of_like_size_are_left_alone():
    assert (
        not Balanced().fit(*two_categories(np.random.default_rng(0), 200, 100), True).values.any()
    )


def test_a_precision_declines_what_is_unlike_the_data_until_calibrated(make_tickets, invent):
    model = tm.train(make_tickets(300, 0), learner="linear-svm", precision=0.9)
    strange = [f"{' '.join(invent.words(6, n))} invoice refund" for n in range(50)]
    assert model.classify(strange).abstained.all()
    assert model.classify(make_tickets(300, 1)).abstained.mean() < 0.12
    traffic = make_tickets(300, 2)
    traffic.texts = [f"{' '.join(invent.words(3, n))} {x}" for n, x in enumerate(traffic.texts)]
    calibrated = tm.calibrate(model, traffic)
    assert calibrated.classify(traffic).abstained.mean() < model.classify(traffic).abstained.mean()


@pytest.fixture(scope="module")
def intents(public_data):
    """A model of 30 intents, new texts of those, and texts of the others."""
    train, test = (
        tm.read(public_data / f"benchmarks/clinc150/{part}.jsonl.gz") for part in ("train", "test")
    )
    rng = random.Random(3)
    known = set(rng.sample(train.categories, 30))

    def rows(corpus, are_known):
        return [row for row, (x,) in enumerate(corpus.labels) if (x in known) == are_known]

    model = tm.train(train.subset(rows(train, True)), precision=0.97)
    return model, test, rows(test, True), rng.sample(rows(test, False), 300)


def test_a_precision_holds_with_a_tenth_of_unknown_intents(intents):
    model, test, familiar, unknown = intents
    assert 1 - model.classify(test.subset(familiar)).abstained.mean() >= 0.88
    with pytest.warns(tm.TextmarginWarning, match="never seen"):
        found = tm.evaluate(model, test.subset(familiar + unknown[:100]))
    assert found["answered"]["precision"] >= 0.95


@pytest.mark.parametrize("count", [0, 100, 300])
def test_monitor_counts_them_as_wrong(intents, count):
    model, test, familiar, unknown = intents
    traffic = test.subset(familiar + unknown[:count])
    guessed = model.classify(traffic).guessed_labels
    true = np.mean([x == y for x, y in zip(guessed, traffic.labels, strict=True)])
    assert tm.monitor(model, traffic.texts).estimated_accuracy == pytest.approx(true, abs=0.03)


@pytest.mark.parametrize("seed", [10, 11])
def test_nine_spam_messages_among_three_thousand(public_data, seed):
    sms = tm.read(public_data / "raw/sms/SMSSpamCollection")
    order = random.Random(seed).sample(range(len(sms)), len(sms))
    spam, ham = ([row for row in order if sms.labels[row] == [x]] for x in ("spam", "ham"))
    model = tm.train(sms.subset(spam[:9] + ham[:2991]))
    found = tm.evaluate(model, sms.subset(spam[9:] + ham[2991:])).categories
    assert found["spam"]["recall"] > 0.5 and found["ham"]["recall"] > 0.995
