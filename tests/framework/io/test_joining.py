"""Plain files that have some of the same rows."""

import pandas as pd
import pytest

import textmargin as tm


def table(size=40):
    rows = [[f"T{n}", f"ticket about {'x' * n} thing", "ab"[n % 2]] for n in range(size)]
    return pd.DataFrame(rows, columns=["id", "text", "label"])


@pytest.fixture
def save(tmp_path):
    def saved(frame, name):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return saved


def test_a_later_row_with_the_same_id_and_text_corrects_or_withdraws(save, cli, tmp_path):
    fixes = table().iloc[[0, 1, 2, 3]].assign(label=["c", None, "a", "c"])
    fixes.loc[3, "text"] = "another text under a used id"
    files = [save(table(), "data.csv"), save(fixes, "fixes.csv")]
    corpus = tm.read(files)
    assert corpus.labels[:4] == [["c"], [], ["a"], ["b"]] and len(corpus) == 41
    assert corpus.labelled[:3].tolist() == [True, False, True]
    assert [x.labels for x in tm.stream(files)][:2] == [("c",), ()]
    result = cli("train", *files, "--learner", "bayes", "-o", tmp_path / "m.tm")
    assert "1 documents were corrected" in result.err


def test_each_target_is_corrected_only_by_a_file_that_has_it(save):
    data = table().assign(urgency=["low", "low", "high", "high"] * 10)
    fixes = data.iloc[:2].assign(urgency="now").drop(columns="label")
    files = [save(data, "data.csv"), save(fixes, "fixes.csv")]
    model = tm.train(files, targets=["label", "urgency"], learner="bayes")
    assert model.targets["label"].training.support.tolist() == [20, 20]
    assert model.targets["urgency"].training.support.tolist() == [20, 18, 2]


def test_a_file_that_is_not_labelled_yet_withdraws_nothing(save):
    files = [save(table(10), "labelled.csv"), save(table().assign(label=None), "all.csv")]
    corpus = tm.read(files)
    assert (len(corpus), corpus.labelled.sum()) == (40, 10)
    cleared = save(table(2).assign(label=None), "cleared.csv")
    assert tm.read([files[0], cleared]).labelled.sum() == 8


def test_without_ids_both_labels_stay_and_the_user_is_told(save):
    data = table().drop(columns="id")
    files = [save(data, "data.csv"), save(data.iloc[:4].assign(label="c"), "fixes.csv")]
    with pytest.warns(tm.TextmarginWarning, match="fixes.csv gives 4 texts other labels"):
        assert len(tm.read(files)) == 44


@pytest.mark.parametrize("columns", [["id", "text", "label"], ["text", "label"]])
def test_files_of_the_same_documents_that_disagree_are_refused_and_each_cure_works(
    columns, save, tmp_path
):
    ann = table()[columns]
    bob = ann.iloc[4:].copy()
    bob.loc[[4, 5], "label"] = ["b", "a"]
    files = [save(ann, "ann.csv"), save(bob, "bob.csv")]
    with pytest.raises(
        tm.DataError, match=r"36 of the same texts, and label 2 .* correction, or two"
    ):
        tm.read(files)
    found = tm.agreement(files, output=tmp_path / "merged.csv")
    assert (found["documents"], found["compared"], found["differing"]) == (40, 36, 2)
    assert len(tm.read(tmp_path / "merged.csv").only_labelled()) == 40
    named = [save(ann.assign(who="ann"), "a.csv"), save(bob.assign(who="bob"), "b.csv")]
    assert len(tm.read(named, annotator_column="who")) == 40


def test_a_file_of_true_labels_outranks_a_file_of_votes(save):
    votes = pd.concat([table().assign(who=who) for who in ("ann", "bob")])
    files = [save(table(3).assign(label="c"), "gold.csv"), save(votes, "votes.csv")]
    corpus = tm.read(files, annotator_column="who")
    assert len(corpus) == 40 and corpus.labels.count(["c"]) == 3
