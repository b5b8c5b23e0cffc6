import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import LeaveOneGroupOut, PredefinedSplit, cross_val_predict
from sklearn.svm import LinearSVC

import textmargin as tm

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
