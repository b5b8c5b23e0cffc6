import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import textmargin as tm


def test_scores_are_the_classifiers_own(tickets):
    model = tm.train(tickets, learner="sklearn:params=C=3 fit_intercept=false solver=lbfgs")
    vectors = model.vectors(tickets)
    peer = LogisticRegression(C=3, fit_intercept=False).fit(vectors, np.ravel(tickets.labels))
    np.testing.assert_allclose(model.scores(tickets), peer.decision_function(vectors), atol=1e-4)


@pytest.mark.parametrize("name", ["LinearSVC", "GaussianNB", "DecisionTreeClassifier"])
def test_single_and_multi_label(name, tickets, tagged_tickets):
    for corpus in (tickets, tickets.subset(r for r in range(90) if r % 3), tagged_tickets):
        model = tm.train(corpus, learner=f"sklearn:classifier={name}")
        assert tm.evaluate(model, corpus)["micro"]["f1"] > 0.85


@pytest.fixture
def data(tickets, tmp_path):
    rows = zip(tickets.texts, tickets.labels, strict=True)
    (tmp_path / "data.csv").write_text("text,label\n" + "".join(f"{t},{x[0]}\n" for t, x in rows))
    return tmp_path / "data.csv"


def test_stands_in_compare(cli, data):
    spec = "sklearn:classifier=ComplementNB,params=alpha=0.5"
    result = cli("compare", data, "--learner", spec, "--learner", "bayes", "--json")
    assert json.loads(result.out)["learners"][spec]["accuracy"] > 0.9


def test_saving_is_refused(cli, data, tmp_path):
    result = cli("train", data, "-o", tmp_path / "m.tm", "--learner", "sklearn")
    assert result.code == 2 and "cannot be kept in a model file" in result.err
    assert not (tmp_path / "m.tm").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("classifier=LinearSVM", "Did you mean 'LinearSVC'"),
        ("classifier=os.system", "no classifier"),
        ("classifier=VotingClassifier", "wraps other"),
        ("params=cost=1", "Invalid parameter 'cost'"),
        ("params=C", "key=value"),
        ("params=C=-1", "'C' parameter"),
    ],
)
def test_mistakes_are_named(tickets, options, cause):
    with pytest.raises(tm.ConfigError, match=cause):
        tm.train(tickets, learner=f"sklearn:{options}")


def test_dense_vectors_keep_to_the_memory_budget(tickets):
    with pytest.raises(tm.ConfigError, match="dense"):
        tm.train(tickets, learner="sklearn:classifier=GaussianNB", memory="1kB")
