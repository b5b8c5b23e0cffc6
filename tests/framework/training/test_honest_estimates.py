import json

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import LeaveOneGroupOut, PredefinedSplit, cross_val_predict
from sklearn.svm import LinearSVC

import textmargin as tm
from textmargin.evaluating.significance import paired_test

LINEAR = "linear-svm:tol=1e-4"


@pytest.fixture(scope="module")
def frame():
    """Each project has its own jargon, and its own period; half the texts have a shared word."""
    rng, rows = np.random.default_rng(0), []
    for row in range(240):
        project, label = row // 60, "ab"[row % 2]
        words = ["cdefghij"[2 * project + row % 2] * 5, *(f"w{n}" for n in rng.integers(0, 40, 4))]
        words += [f"shared{label}"] * (rng.random() < 0.4)
        when = pd.Timestamp("2021-01-01") + pd.Timedelta(days=row)
        rows.append(
            {
                "text": " ".join(words),
                "label": label,
                "project": f"p{project}",
                "when": f"{when:%d/%b/%y %H:%M}",
            }
        )
    return pd.DataFrame(rows).sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.fixture
def path(frame, tmp_path):
    frame.to_csv(tmp_path / "issues.csv", index=False)
    return tmp_path / "issues.csv"


def scikit_learns(model, frame, splitter, rows=slice(None)):
    vectors, svc = model.vectors(frame), LinearSVC(tol=1e-6)
    given = cross_val_predict(svc, vectors, frame["label"], cv=splitter, groups=None)
    return np.mean((given == frame["label"])[rows])


def test_groups_decide_the_folds(frame):
    mixed, grouped = (
        tm.train(frame, learner=LINEAR, folds=4, label_column="label", **x)
        for x in ({}, {"group_column": "Project"})
    )
    splits = list(LeaveOneGroupOut().split(frame, groups=frame["project"]))
    estimate = grouped.info()["estimate"]
    assert estimate["accuracy"] == pytest.approx(scikit_learns(grouped, frame, splits), abs=0.005)
    assert mixed.info()["estimate"]["accuracy"] > 0.95 > 0.8 > estimate["accuracy"]
    own = tm.train(frame, learner=LINEAR, folds=splits).info()["estimate"]
    assert own["accuracy"] == estimate["accuracy"] and own["split"] == "in your own folds"


def test_by_time_only_the_latest_are_tested(frame):
    model = tm.train(frame, learner=LINEAR, folds=4, time_column="when")
    late = (frame["project"] == "p3").to_numpy()
    expected = scikit_learns(model, frame, PredefinedSplit(late.astype(int)), late)
    assert model.info()["estimate"]["documents"] == 60
    assert model.info()["estimate"]["accuracy"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("flag", "column"), [("--group-column", "project"), ("--time-column", "when")]
)
def test_every_command_follows_the_column(cli, path, tmp_path, flag, column):
    trained = cli(
        "train",
        path,
        "-o",
        tmp_path / "m.tm",
        flag,
        column,
        "--learner",
        "auto:seconds=1",
        "--folds",
        4,
    )
    assert f"by '{column}'" in trained.out and "baseline:" in trained.out
    assert tm.load(tmp_path / "m.tm").info()["estimate"]["accuracy"] < 0.95
    compared = json.loads(
        cli("compare", path, flag, column, "--learner", LINEAR, "--json", "--folds", 4).out
    )
    assert compared["learners"][LINEAR]["accuracy"] < 0.95 and column in compared["split"]
    audits = (
        cli("audit", path, *x, "--learner", LINEAR, "--json", "--top", 200, "--folds", 4)
        for x in ([], [flag, column])
    )
    plain, honest = (json.loads(each.out) for each in audits)
    assert len(plain) < 10 < len(honest)


def test_copies_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    texts, labels = [f"word{n} other{n}" for n in range(100)], list(rng.choice(["a", "b"], 100))
    corpus = tm.Corpus(texts + [f" {text.upper()}" for text in texts], labels * 2)
    estimate = tm.train(corpus, learner=LINEAR, folds=5).info()["estimate"]
    assert estimate["accuracy"] < 0.65 and not estimate["beats_baseline"]
    assert tm.compare(corpus, LINEAR).learners[LINEAR]["accuracy"] < 0.65


def test_one_text_in_each_category_gives_no_estimate(cli, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nlate parcel,post\nrefund me,money\n")
    said = cli("train", tmp_path / "a.csv", "-o", tmp_path / "m.tm").out
    assert "estimate:  none is possible" in said and "0.0%" not in said
    assert tm.load(tmp_path / "m.tm").info()["weak_categories"] == ["money", "post"]


def test_a_category_that_is_not_learnt_is_named(tickets):
    strays = ["red kettle", "blue piano", "green ladder"]
    corpus = tm.Corpus(tickets.texts + strays, tickets.labels + [["odd"]] * 3)
    assert tm.train(corpus, learner="bayes", folds=3).info()["weak_categories"] == ["odd"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"group_column": "project", "time_column": "when"}, "not both"),
        ({"group_column": "team"}, "has no column 'team'; it has 'text', 'label'"),
        ({"group_column": ["project"]}, "takes a column's name"),
        ({"time_column": "project"}, "is not a date"),
        ({"folds": [0, 1]}, "each of the 240"),
    ],
)
def test_refusals(frame, settings, cause):
    with pytest.raises(tm.TextmarginError, match=cause):
        tm.train(frame, **settings)


def coin_tosses(seed, size=300):
    """Nothing here tells the label but the weight, which a new document does not have."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2, size)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 6)) for _ in range(2000)]
    return pd.DataFrame(
        {
            "text": [" ".join(rng.choice(words, 8)) + " the same" for _ in labels],
            "label": labels,
            "weight": np.where(labels, 40, 1),
            "team": rng.choice(words[:40], size),
            "day": pd.date_range("2024-01-01", periods=size),
        }
    )


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
@settings(max_examples=40)
@given(
    seed=st.integers(0, 1000),
    copies=st.booleans(),
    options=st.fixed_dictionaries(
        {"learner": st.sampled_from(["linear-svm", "linear-svm:contrast=0.8,C=9", "svm"])},
        optional={
            "weight_column": st.just("weight"),
            "tokenizer": st.sampled_from(["words:min_df=2", "words:ngrams=2", "chars"]),
            "weighting": st.sampled_from(["bm25", "tf"]),
            "selector": st.just("chi2:k=200"),
            "feature_columns": st.just("team"),
            "unlabelled": st.just(coin_tosses(1001, 100)["text"].tolist()),
        },
    ),
    split=st.sampled_from([{}, {"group_column": "team"}, {"time_column": "day"}]),
)
def test_on_random_labels_no_mix_of_options_beats_the_baseline(seed, copies, options, split):
    frame = coin_tosses(seed)
    frame = pd.concat([frame, frame[:150]], ignore_index=True) if copies else frame
    model = tm.train(frame, text_column="text", label_column="label", folds=3, **options, **split)
    estimate = model.info()["estimate"]
    # Four standard errors of a cross-validated coin toss, whose variance is twice the binomial's.
    assert estimate["accuracy"] < 0.5 + 4 * (2 * 0.25 / estimate["documents"]) ** 0.5


@pytest.mark.parametrize("learner", ["linear-svm", "auto:seconds=1"])
def test_weights_that_follow_the_labels_do_not_reach_held_out_documents(learner):
    how = {"text_column": "text", "label_column": "label", "weight_column": "weight"}
    model = tm.train(coin_tosses(0, 600), learner=learner, folds=5, **how)
    assert model.info()["estimate"]["accuracy"] < 0.57


def test_a_tuners_luck_does_not_pass_for_beating_the_baseline():
    how = {"text_column": "text", "label_column": "label", "weight_column": "weight"}
    models = (tm.train(coin_tosses(seed, 150), **how) for seed in (*range(6), 1000))
    assert not any(model.info()["estimate"]["beats_baseline"] for model in models)


def test_weights_that_sum_to_1_are_as_no_weights(tickets):
    corpus = tm.Corpus(tickets.texts, tickets.labels, columns={"share": [1 / 90] * 90})
    weighted = tm.train(corpus, learner=LINEAR, weight_column="share")
    plain = tm.train(tickets, learner=LINEAR)
    assert weighted.scores(tickets) == pytest.approx(plain.scores(tickets), abs=1e-3)


def test_the_paired_test_takes_a_group_as_one_observation():
    first, second = np.random.default_rng(0).random((2, 40)) < [[0.8], [0.5]]
    alone = paired_test(first, second)["p_value"]
    assert paired_test(first, second, np.arange(40))["p_value"] == pytest.approx(alone)
    repeated = paired_test(first.repeat(25), second.repeat(25), np.arange(40).repeat(25))
    assert repeated["p_value"] == pytest.approx(alone)


def test_on_noise_in_groups_compare_seldom_finds_a_difference():
    def least_p(seed):
        rng = np.random.default_rng(seed)
        topics, labels = rng.normal(size=(30, 8)), rng.integers(0, 2, 30)
        vectors = np.abs(topics.repeat(20, 0) + rng.normal(0, 0.05, (600, 8)))
        corpus = tm.Corpus(vectors, labels.repeat(20), columns={"g": np.arange(30).repeat(20)})
        result = tm.compare(corpus, ["rocchio", "knn:k=1", "bayes"], folds=2, group_column="g")
        tests = filter(None, (row["paired_test"] for row in result.learners.values()))
        return min(test["p_value"] for test in tests)

    assert sum(least_p(seed) < 0.05 for seed in range(10)) <= 1


def test_a_few_corrections_alone_do_not_replace_a_model(tickets):
    old = tm.train(tickets, learner=LINEAR)
    with pytest.raises(tm.DataError, match=r"only these 4 and lose account.*earlier data too"):
        tm.train(tickets.subset([0, 1, 3, 4]), config=old)
    assert len(tm.train(tickets.subset(range(9)), config=old).categories) == 3
    assert tm.train(tm.Corpus(["red", "blue"], ["a", "b"]), config=old).categories == ["a", "b"]


@attrs.frozen
class Memory:
    answers: dict

    def adjust(self, scores):
        recalled = [self.answers.get(row.tobytes(), row) for row in scores]
        return np.reshape(recalled, scores.shape).astype(np.float32)

    def state(self):
        return {}


@attrs.frozen
class Memorising:
    """A decision that is always right about the documents that it was fitted on."""

    needs_scores = True

    def fit(self, scores, truth, single_label):
        return Memory({row.tobytes(): own - 0.5 for row, own in zip(scores, truth, strict=True)})

    def restore(self, state):
        return Memory({})


def test_a_decision_is_not_judged_on_the_documents_that_it_was_fitted_on(frame):
    coin_tosses = np.random.default_rng(1).choice(["a", "b"], len(frame)).tolist()
    corpus = tm.Corpus(frame["text"].tolist(), coin_tosses)
    model = tm.train(corpus, learner=LINEAR, decision=Memorising(), folds=3)
    assert 0.35 < model.info()["estimate"]["micro_f1"] < 0.65
