import json

import numpy as np
import pytest
from sklearn.svm import SVC

import textmargin as tm


def test_the_command_names_a_planted_mistake_by_the_users_columns(cli, tickets, tmp_path):
    labels = [each[0] for each in tickets.labels]
    labels[4], labels[0], labels[2] = "account", "", ""
    rows = enumerate(zip(tickets.texts, labels, strict=True))
    lines = (f"T{row};{text};{label};x{row % 2}\n" for row, (text, label) in rows)
    (path := tmp_path / "data.csv").write_text("id;body;team;label\n" + "".join(lines))
    flags = ["--label-column", "team", "--text-column", "body", "--learner", "linear-svm"]
    (found,) = json.loads(cli("audit", path, *flags, "--json").out)
    assert found.pop("suspicion") > 3
    assert found == {
        "row": 4,  # the two rows above it that have no label yet count too
        "id": "T4",
        "text": tickets.texts[4],
        "labels": ["account"],
        "suggested": ["shipping"],
    }
    line = cli("audit", path, *flags).out.splitlines()[-1].split()
    assert [line[0], *line[2:4]] == ["T4", "account", "shipping"]


def test_a_missing_and_a_needless_label_are_found(make_tickets):
    corpus = make_tickets(300, 1, multi_label=True)
    labels = [sorted(each) for each in corpus.labels]
    lacking, padded = labels.index(["account", "billing"]), labels.index(["shipping"])
    labels[lacking], labels[padded] = ["account"], ["billing", "shipping"]
    found = tm.audit(tm.Corpus(corpus.texts, labels), top=2, learner="linear-svm")
    assert {each["row"]: each["suggested"] for each in found} == {
        lacking: ["account", "billing"],
        padded: ["shipping"],
    }


def test_the_order_is_that_of_a_peers_held_out_scores():
    rng = np.random.default_rng(0)
    inside = np.arange(200) % 2 == 0
    vectors = np.c_[np.where(inside, 1, -1) + rng.normal(0, 0.1, 200), np.ones(200)]
    vectors[[10, 20, 31], 0] = -0.5, -1.5, 1
    corpus = tm.Corpus(vectors, np.where(inside, "in", "out"))
    found = tm.audit(corpus, learner="svm:C=1", kernel="linear")
    clean = np.setdiff1d(range(200), [10, 20, 31])
    peer = SVC(C=1, kernel="linear").fit(vectors[clean], inside[clean])
    margins = peer.decision_function(vectors) * np.where(inside, 1, -1)
    assert [each["row"] for each in found] == np.argsort(margins)[:3].tolist() == [20, 31, 10]


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
def test_a_categorys_only_document_is_not_a_suspect(tickets):
    corpus = tm.Corpus([*tickets.texts, "refund the invoice"], [*tickets.labels, ["legal"]])
    assert tm.audit(corpus, learner="linear-svm") == []


def test_too_few_folds_are_raised(tickets):
    labels = [*tickets.labels[:-1], ["billing"]]
    with pytest.warns(tm.TextmarginWarning, match="so it uses 5 folds"):
        found = tm.audit(tm.Corpus(tickets.texts, labels), learner="bayes", folds=1)
    assert [each["row"] for each in found] == [89]
    with pytest.raises(tm.ConfigError, match="at least 1"):
        tm.audit(tickets, top=0)
