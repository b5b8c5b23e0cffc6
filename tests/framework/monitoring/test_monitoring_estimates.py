"""Each estimator of `monitor`, on simulated scores whose truth is known."""

from collections import Counter

import numpy as np
import pytest
from scipy import sparse, stats

from textmargin.data.corpus import Corpus
from textmargin.data.families import Relations
from textmargin.data.labels import Schema
from textmargin.data.shortlist import Shortlist, column_counts
from textmargin.errors import DataError
from textmargin.model.calibration import Calibration
from textmargin.model.reference import Reference, Signs, doubt_counts
from textmargin.model.word_counts import WordCounts, count_words, hashes_of, words_in
from textmargin.monitoring import accuracy, drift, shares
from textmargin.monitoring.periods import periods_of

WORDS = [a + b + c for a in "abcdef" for b in "ghijk" for c in "lmnopqrstu"]
ZIPF = 1 / np.arange(1, len(WORDS) + 1) / np.sum(1 / np.arange(1, len(WORDS) + 1))


def summaries(scores, truth, calibration, schema):
    return Reference.of(scores, truth, calibration, schema, np.arange(len(scores)), None, 0.05)


def word_counts(texts):
    return WordCounts.of(texts, Relations.of_corpus(Corpus(texts)))


class World:
    """A document's own categories score `lead` above the others, in noise of unit variance."""

    def __init__(self, usual, lead=2.5, held_out=3000, seed=0, single=True):
        self.rng, self.usual, self.lead = np.random.default_rng(seed), np.array(usual), lead
        self.schema = Schema([f"c{n}" for n in range(len(usual))], single, not single)
        scores, truth = self.draw(held_out)
        truth = sparse.csr_array(truth)
        calibration = Calibration.fit(scores, truth, self.schema)
        self.reference = summaries(scores, truth, calibration, self.schema)

    def draw(self, size, mix=None, lead=None, bias=0.0):
        mix = self.usual if mix is None else np.array(mix)
        if self.schema.single:
            truth = np.eye(len(mix), dtype=bool)[self.rng.choice(len(mix), size, p=mix)]
        else:
            truth = self.rng.random((size, len(mix))) < mix
        lead = np.reshape(self.lead if lead is None else lead, (-1, 1))
        scores = self.rng.normal(size=truth.shape) + lead * (truth - 0.5) + bias
        return Shortlist.whole(scores.astype(np.float32)), truth

    def signs(self, scores):
        return Signs.of(scores, self.schema, self.reference.usual_scores)

    def alarm(self, scores):
        signs, names = self.signs(scores), self.schema.names
        tally = drift.category_tally(
            self.reference, names, column_counts(signs.guesses), len(signs)
        )
        doubt = doubt_counts(self.reference.doubt(signs), np.ones(len(signs)))
        return drift.find_drift(self.reference, doubt, tally, None, 0.05)

    def estimates(self, scores, words=None):
        """The shares, the count and the accuracy."""
        signs, reference = self.signs(scores), self.reference
        counts, chances = column_counts(signs.guesses), reference.chances(signs, self.schema)
        found = shares.corrected_shares(
            reference, self.schema, chances, reference.doubt(signs), words, 1
        )
        estimate = accuracy.estimate_accuracy(reference, signs.margin, found.shift, 0, 0)
        return found, counts / len(signs), estimate


def texts(rng, size):
    return [" ".join(row) for row in rng.choice(WORDS, (size, 6), p=ZIPF)]


@pytest.mark.parametrize(("held_out", "size"), [(40, 3), (40, 5000), (300, 300), (2000, 20)])
def test_at_most_one_sample_in_twenty_raises_the_alarm(held_out, size):
    worlds = (World([0.1] * 10, held_out=held_out, seed=seed) for seed in range(100))
    alarms = sum(bool(world.alarm(world.draw(size)[0]).signs) for world in worlds)
    assert alarms <= stats.binom.ppf(0.95, 100, 0.05)


def test_a_huge_sample_does_not_reveal_the_folds():
    world = World([0.6, 0.2] + [0.025] * 8, held_out=20_000)
    scores = world.draw(100_000)[0]
    assert world.alarm(scores.with_scores(1.15 * scores.scores)).signs == []


def test_nor_those_of_a_weak_model_that_nearly_always_gives_one_answer():
    world, bias = World([0.85, 0.15], lead=0.6), np.array([1.8, 0], np.float32)
    scores, truth = world.draw(20_000, bias=bias)
    truth = sparse.csr_array(truth)
    calibration = Calibration.fit(scores, truth, world.schema)
    world.reference = summaries(scores, truth, calibration, world.schema)
    scores = world.draw(100_000)[0]
    assert world.alarm(scores.with_scores(1.15 * scores.scores + bias)).signs == []


def test_texts_of_no_category_and_a_new_mix_raise_it():
    world = World([0.05] * 20, lead=4.5)
    strange = np.where(np.arange(1000) < 130, 0, 4.5)
    assert world.alarm(world.draw(1000, lead=strange)[0]).signs == ["doubt"]
    found = world.alarm(world.draw(1000, [0.24] + [0.04] * 19)[0])
    assert found.signs == ["categories"] and found.categories[0]["name"] == "c0"
    assert found.categories[0]["now"] == pytest.approx(0.24, abs=0.04)


def test_the_test_of_doubt_agrees_with_fishers():
    for doubtful in range(8, 25):
        chance = stats.fisher_exact([[doubtful, 60 - doubtful], [20, 180]], "greater").pvalue
        found = drift.doubt_rose(np.array([180, 20]), np.array([60 - doubtful, doubtful]), 0.01)
        assert found == (chance < 0.01) or 0.001 < chance < 0.01


def test_only_words_that_moved_raise_it():
    rng, alarms = np.random.default_rng(0), 0
    for held_out, size in [(30, 1000), (300, 300), (1000, 10)] * 10:
        stored = word_counts(texts(rng, held_out))
        tally = drift.word_tally(stored, count_words(texts(rng, size)), size, [])
        alarms += tally.alarming(0.05, 1, 0).any()
    assert alarms <= 3
    now = [x.replace("agl", "") + " outage" * (n < 40) for n, x in enumerate(texts(rng, 500))]
    tally = drift.word_tally(stored, count_words(now), 500, WORDS)
    moves = tally.moves(tally.alarming(0.01, 1.5, 0.001), 1e-9)
    assert [(move["name"], move["now"]) for move in moves] == [("agl", 0), ("outage", 0.08)]


def test_no_word_of_under_three_families_is_stored():
    stored = word_counts(["Ann 4711 pays"] * 3 + ["bob pays", "Bob  pays late", "we pay"])
    assert stored.hashes.tolist() == hashes_of(["pays"]).tolist()
    # Families of 3, 1, 1 and 1 are as 6 × 6 / (9 + 1 + 1 + 1) = 3 texts, of which "pays" has 2.5.
    assert stored.texts == 3 and stored.counts.tolist() == [2]
    assert words_in("किताब, 送餐慢 x2 ٣") == {"किताब", "送餐", "餐慢", "x"}


@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize("share", [0.05, 0.8])
def test_shares_are_corrected(share, single):
    world = World([0.35, 0.65], lead=1.7 if single else 2.4, held_out=8000, single=single)
    scores, truth = world.draw(8000, [share, 1 - share])
    found, counted, estimate = world.estimates(scores)
    assert abs(found.share[0] - share) < 0.02 < 0.05 < abs(counted[0] - share)
    right = (world.schema.choose(scores.scores) == truth).all(axis=1)
    assert estimate == pytest.approx(right.mean(), abs=0.025)


@pytest.mark.parametrize(
    ("held_out", "size", "lead"), [(200, 2000, 2), (2000, 50, 2), (500, 500, 1)]
)
def test_the_intervals_of_shares_hold(held_out, size, lead):
    mix, covered = np.array([0.1, 0.3, 0.6]), []
    for seed in range(40):
        world = World([0.5, 0.3, 0.2], lead, held_out, seed)
        found = world.estimates(world.draw(size, mix)[0])[0]
        covered.append((found.low <= mix) & (mix <= found.high))
        assert found.share.sum() == pytest.approx(1) and (found.high - found.low).max() < 0.6
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize(
    ("lead", "now", "bias"), [(0.4, 0.4, 0.3), (4.5, 1.5, 0.8)], ids=["weak model", "changed texts"]
)
def test_an_unsafe_correction_of_shares_is_held_back(lead, now, bias, monkeypatch):
    world = World([0.1] * 10, lead)
    scores = world.draw(3000, lead=now, bias=bias * np.eye(10)[0])[0]
    found, counted, _ = world.estimates(scores)
    assert found.share[0] < counted[0] + 0.01
    monkeypatch.setattr(shares, "_ramp", lambda *_: 1)
    assert world.estimates(scores)[0].share[0] > counted[0] + 0.05


@pytest.mark.parametrize("bias", [0.0, 2.0], ids=["rare ones too often", "too seldom"])
def test_a_weak_model_has_the_shares_of_unchanged_texts_however_it_leans(bias):
    mix = np.array([0.7, 0.2, 0.1])
    world = World(mix, lead=0.5)
    lean = np.array([bias, 0, 0], np.float32)
    scores, truth = world.draw(5000, bias=lean)
    truth = sparse.csr_array(truth)
    calibration = Calibration.fit(scores, truth, world.schema)
    world.reference = summaries(scores, truth, calibration, world.schema)
    found, counted, _ = world.estimates(world.draw(5000, bias=lean)[0])
    assert found.share == pytest.approx(mix, abs=0.02)
    assert abs(counted[0] - mix[0]) > 0.15


def test_a_word_that_new_shares_cannot_explain_stops_the_correction():
    world, rng = World([0.5, 0.5], lead=1.2), np.random.default_rng(0)
    scores = world.draw(2000, bias=np.array([0.8, 0]))[0]
    stored, counts = word_counts(texts(rng, 1000)), count_words(texts(rng, 2000))
    plain, signed = (
        world.estimates(scores, drift.word_tally(stored, counts + Counter(more), 2000, []))
        for more in ({}, {"regards": 2000})
    )
    assert signed[0].trust == 0
    assert signed[0].share[0] < signed[1][0] < 0.75 < plain[0].share[0]


def test_accuracy_follows_a_shift_to_harder_texts():
    world = World([0.1] * 10, lead=4)
    pool, truth = world.draw(40_000)
    margins = np.diff(np.sort(pool.scores)[:, -2:])[:, 0]
    rows = world.rng.random(len(margins)) < np.exp(-margins)
    right = truth[rows, pool.scores[rows].argmax(axis=1)].mean()
    assert world.reference.accuracy - right > 0.06
    assert abs(world.estimates(pool[rows])[2] - right) < 0.35 * (world.reference.accuracy - right)


@pytest.mark.parametrize(("size", "truth"), [(5, 0.9), (30, 0.97), (200, 0.6)])
def test_the_interval_from_labelled_rows_holds(size, truth):
    found = [
        accuracy.measure_accuracy(np.arange(size) < right, np.arange(size))
        for right in range(size + 1)
    ]
    holds = [each["low"] <= truth <= each["high"] for each in found]
    assert 0.95 <= stats.binom.pmf(range(size + 1), size, truth) @ holds < 1
    exact = stats.binomtest(3, size).proportion_ci()
    assert (found[3]["low"], found[3]["high"]) == pytest.approx(tuple(exact))


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["2024-02-29T23:30:00-02:00", "2024-01-15", "2024-03-02"], ["2024-01", "2024-03"]),
        (["13/01/2024", "01/02/2024", ""], ["2024-01", "2024-02", "no date"]),
        (["30/Sep/21 17:20", "01/Oct/21 09:00"], ["2021 Q3", "2021 Q4"]),
        ([1704067200, 1706745600.5], ["2024-01", "2024-02"]),
        (["1704067200000", "1704153600000"], ["2024-01-01", "2024-01-02"]),
        ([45292, 45323.25], ["2024-01", "2024-02"]),
        ([20240131, 20240201], ["2024-01", "2024-02"]),
        (["202401", "202402"], ["2024-01", "2024-02"]),
        (["2024-W05", "2024-W04"], ["2024-01-22", "2024-01-29"]),
        (["Q1 2024", "2024Q2"], ["2024 Q1", "2024 Q2"]),
        (["2024-03-01 09:10", "2024-03-01 10:10"], ["2024-03-01 09:00", "2024-03-01 10:00"]),
        ([2023, 2024], ["2023", "2024"]),
        ([10, 9], ["9", "10"]),
        (["2024-03-01"], ["2024-03-01"]),
    ],
)
def test_times_as_files_have_them(cells, names):
    periods = periods_of(cells, list(map(str, range(len(cells)))), "when")
    assert list(periods) == names
    assert sorted(np.concatenate(list(periods.values()))) == list(range(len(cells)))


def test_periods_are_few_and_large_and_doubtful_dates_are_refused():
    days = (np.datetime64("2024-01-01") + np.arange(2100) // 30).astype(str).tolist()
    periods = periods_of(days, days, "when")
    assert [len(rows) for rows in periods.values()] == [210] * 10
    assert next(iter(periods)) == "week of 2024-01-01"
    for cells, words in [
        (["03/04/2024", "04/05/2024"], "'when' are ambiguous: 03/04/2024"),
        (["240102", "240203"], "'when' are ambiguous"),
        (["2024-01-01", "soon"], "document b: 'soon' in 'when' is not a date"),
    ]:
        with pytest.raises(DataError, match=words):
            periods_of(cells, ["a", "b"], "when")
