"""Judgements are added, never overwritten, and a blank for one category teaches nothing of it."""

import csv
import io
import json
import random
import sys

import numpy as np
import pytest

import textmargin as tm
from textmargin.sources import Annotator, Judgement

WORDS = {
    "fees": ["invoice", "refund", "charge", "payment", "overdue", "price"],
    "post": ["parcel", "courier", "tracking", "delivery", "depot", "postcode"],
    "login": ["password", "username", "locked", "reset", "account", "token"],
}
FILLER = ["please", "today", "again", "thanks", "hello", "about", "still", "really"]


def documents(count, seed):
    rng = random.Random(seed)
    for _ in range(count):
        names = rng.sample(sorted(WORDS), rng.choice([1, 2]))
        words = [x for name in names for x in rng.sample(WORDS[name], 3)] + rng.sample(FILLER, 3)
        rng.shuffle(words)
        yield " ".join(words), names


def write(path, rows, header=("text", *WORDS)):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def table(path, whole, partial, seed=0):
    """In the partial rows nobody has looked for `post`, as if it had been added later."""
    rows = []
    for number, (text, names) in enumerate(documents(whole + partial, seed)):
        cells = {name: int(name in names) for name in WORDS}
        rows.append([text, *(cells | ({"post": ""} if number < partial else {})).values()])
    random.Random(0).shuffle(rows)
    return write(path, rows)


def recall_of_post(model):
    texts = [text for text, names in documents(200, 9) if "post" in names and len(names) == 2]
    return np.mean(["post" in labels for labels in model.predict(texts)])


@pytest.mark.parametrize(
    ("judgements", "expected"),
    [
        ([], ((), False, None)),
        ([Judgement(["a"]), Judgement(["b"])], (["b"], True, None)),
        ([Judgement(["a"]), Judgement(labelled=None)], (["a"], True, None)),
        ([Judgement(["a"]), Judgement(labelled=None, is_correction=True)], ((), False, None)),
        ([Judgement(["a", "b"]), Judgement(["c"], True, ["b"])], (["c", "a"], True, None)),
        ([Judgement(["a"], True, ["b"]), Judgement(["b"], True, ["c"])], (["b", "a"], True, ["c"])),
        ([Judgement(["a"]), Judgement(["b"], True, [], is_correction=True)], (["b"], True, [])),
    ],
)
def test_the_latest_word_on_each_category_counts(judgements, expected):
    assert Judgement.resolve(judgements)[:3] == expected


def test_a_blank_beside_zeros_is_not_judged(tmp_path):
    rows = [["one", 1, 0], ["two", 0, 1], ["three", 1, ""], ["four", "", 0], ["five", "", ""]]
    path = write(tmp_path / "a.csv", rows, ["text", "a", "b"])
    labels = tm.read(path).resolve()
    assert isinstance(labels, tm.Labels) and isinstance(labels.schema, tm.Schema)
    assert labels.marks.toarray().T.tolist() == [[1, 0, 1, 0, 0], [0, 1, 0, 0, 0]]
    assert labels.judged_for(0).tolist() == [True, True, True, False, False]
    assert labels.judged_for(1).tolist() == [True, True, False, True, False]
    assert labels.partly_judged.tolist() == [False, False, True, True, False]
    assert tm.read(path).subset([3, 0, 1]).resolve().judged_for(0).tolist() == [False, True, True]
    assert tm.read(path, blank_labels="none").resolve().judged_for(1).all()


@pytest.mark.parametrize("tick", ["1", "x", "yes"])
def test_where_nobody_writes_no_a_blank_is_no(tick, tmp_path):
    rows = [["one", tick, ""], ["two", "", tick], ["three", tick, tick]]
    corpus = tm.read(write(tmp_path / "a.csv", rows, ["text", "a", "b"]), label_column=["a", "b"])
    assert corpus.labels == [["a"], ["b"], ["a", "b"]]
    assert not corpus.resolve().partly_judged.any()


@pytest.mark.filterwarnings("ignore")
def test_a_category_that_was_added_after_a_thousand_rows(tmp_path):
    rows = [[f"text {n}", n % 2, int(n % 3 == 0), ""] for n in range(1100)]
    rows += [["late one", 0, 0, 1], ["late two", 1, 0, 0]]
    labels = tm.read(write(tmp_path / "a.csv", rows), label_column=list(WORDS)).resolve()
    assert np.flatnonzero(labels.judged_for(labels.names.index("login"))).tolist() == [1100, 1101]


def test_a_key_that_is_left_out_is_a_blank_cell():
    dense = [{"text": "one", "a": 1, "b": 0}, {"text": "two", "a": 0, "b": 1}]
    labels = tm.read([*dense, {"text": "three", "a": 1}]).resolve()
    assert labels.partly_judged.tolist() == [False, False, True]
    sparse = [{"text": "one", "a": 1}, {"text": "two", "b": 1}]
    assert not tm.read(sparse, label_column=["a", "b"]).resolve().partly_judged.any()


@pytest.mark.parametrize("order", [1, -1])
def test_files_whose_columns_of_categories_differ_are_refused(order, tmp_path):
    old = write(tmp_path / "old.csv", [["one", 1, 0], ["two", 0, 1]], ["text", "fees", "post"])
    new = write(tmp_path / "new.csv", [["three", 1, 0, 1], ["four", 0, 1, 0]])
    with pytest.raises(tm.DataError, match=r"new.csv has the 0/1 column 'login', but .*old.csv"):
        tm.read([old, new][::order])
    assert tm.read([old, new], label_column=["fees", "post"]).categories == ["fees", "post"]


@pytest.mark.filterwarnings("ignore")
def test_compare_measures_only_the_wholly_judged(tmp_path):
    found = tm.compare(table(tmp_path / "a.csv", whole=80, partial=200), folds=2)
    assert found["documents"] == 80 and set(found.learners) == {"linear-svm", "svm"}
    assert found.learners["linear-svm"]["categories"]["post"] > 0.9


@pytest.mark.parametrize("learner", ["auto", "linear-svm", "svm"])
def test_a_blank_does_not_teach_no(learner, tmp_path):
    path = table(tmp_path / "a.csv", whole=80, partial=600)
    with pytest.warns(tm.TextmarginWarning, match="600 of 680 documents have a blank"):
        model = tm.train(path, learner=learner, folds=3)
    assert recall_of_post(model) > 0.95
    assert model.info()["estimate"]["documents"] == 80
    model.save(tmp_path / "m.tm")
    assert recall_of_post(tm.load(tmp_path / "m.tm")) > 0.95


def test_taking_the_blanks_for_no_is_what_would_lose_the_category(tmp_path):
    path = table(tmp_path / "a.csv", whole=80, partial=600)
    assert recall_of_post(tm.train(path, learner="linear-svm", blank_labels="none")) < 0.3


@pytest.mark.filterwarnings("ignore")
def test_documents_that_were_each_judged_for_one_category(tmp_path):
    rows = []
    for number, (text, names) in enumerate(documents(450, 0)):
        asked = list(WORDS)[number % 3]
        rows.append([text, *(int(asked in names) if name == asked else "" for name in WORDS)])
    path = write(tmp_path / "a.csv", rows)
    model = tm.train(path, label_column=list(WORDS))
    assert recall_of_post(model) > 0.95
    assert "judged for every category" in model.info()["no_estimate"]
    with pytest.raises(tm.DataError, match="leaves none for measuring"):
        tm.evaluate(model, path)
    with pytest.raises(tm.ConfigError, match=r"'bayes.*cannot learn from documents that have"):
        tm.train(path, label_column=list(WORDS), learner="bayes")


def test_with_one_label_each_a_yes_settles_the_rest(tmp_path):
    rows = [[text, *(int(name == names[0]) for name in WORDS)] for text, names in documents(60, 0)]
    rows += [["refund the invoice", 1, "", ""], ["something else", 0, "", ""]]
    with pytest.warns(tm.TextmarginWarning, match="1 of 62 documents are not labelled yet"):
        model = tm.train(write(tmp_path / "a.csv", rows), learner="bayes")
    assert model.single_label and model.info()["documents"] == 61


def test_measuring_leaves_them_out(tmp_path):
    model = tm.train(table(tmp_path / "a.csv", 200, 0), learner="linear-svm")
    with pytest.warns(tm.TextmarginWarning, match="70 of 100 documents have a blank"):
        found = tm.evaluate(model, table(tmp_path / "b.csv", 30, 70, seed=1))
    assert found.documents == 30 and found.accuracy > 0.9


@pytest.mark.parametrize("ending", ["csv", "jsonl", "xlsx"])
def test_converting_and_labelling_keep_what_was_not_judged(ending, tmp_path, cli):
    path = table(tmp_path / "a.csv", whole=10, partial=20)
    assert cli("convert", path, "-o", tmp_path / f"b.{ending}").code == 0
    sheet = tm.Worksheet(path)
    judged = {row: each[-1].labels for row, each in sheet.judgements().items()}
    assert len(judged) == 10
    sheet.write(tmp_path / f"c.{ending}", judged)
    before = tm.read(path).resolve()
    for name in "bc":
        after = tm.read(tmp_path / f"{name}.{ending}").resolve()
        assert after.names == before.names and (after.marks != before.marks).nnz == 0
        for column in range(3):
            assert np.array_equal(after.judged_for(column), before.judged_for(column))
    refused = cli("convert", path, "--to", "fasttext")
    assert refused.code == 2 and "--blank-labels none" in refused.err and not refused.out


@pytest.mark.filterwarnings("ignore")
def test_a_sheet_adds_its_judgement_to_the_files(tmp_path, cli):
    rows = [[text, names[0]] for text, names in documents(90, 0)]
    path = write(tmp_path / "a.csv", rows, ["text", "label"])
    sheet = tmp_path / "fix.csv"
    assert cli("audit", path, "--learner", "bayes", "--top", 1, "-o", sheet).code == 0
    with open(sheet, newline="", encoding="utf-8-sig") as file:
        header, row = csv.reader(file)
    before = row[header.index("label")]
    row[header.index("label")] = "other"
    corpus = tm.read([path, write(sheet, [row], header)])
    place = corpus.labels.index(["other"])
    first, second = corpus.judgements.of(place)
    assert (list(first.labels), first.annotator) == ([before], Annotator(str(path)))
    assert (list(second.labels), second.annotator) == (["other"], Annotator(str(sheet)))
    assert second.is_correction and not first.is_correction


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_a_pipe_serves_every_target(kind, tmp_path, monkeypatch, cli):
    records = [
        {"text": text, "team": names[0], "topics": "|".join(names) if number % 9 else ""}
        for number, (text, names) in enumerate(documents(120, 0))
    ]
    path = tmp_path / f"a.{kind}"
    if kind == "csv":
        write(path, [list(record.values()) for record in records], list(records[0]))
    else:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))

    def run(command, data, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
        result = cli(*command, data, *arguments)
        assert result.code == 0, result.err
        return result.out.replace(str(path), "stdin")

    targets = ["--target", "team", "--target", "topics"]
    method = ["--learner", "linear-svm", "--folds", 3]
    run(["train"], "-", *targets, *method, "-o", tmp_path / "both.tm")
    for name, own in tm.load(tmp_path / "both.tm").targets.items():
        alone = tm.train(path, targets=[name], text_column="text", learner="linear-svm", folds=3)
        assert (own.schema, own.layout) == (alone.schema, alone.layout)
        assert own.training.support.tolist() == alone.training.support.tolist()
    for command, arguments in [
        (["evaluate", tmp_path / "both.tm"], ["--json"]),
        (["inspect"], [*targets, "--json"]),
    ]:
        assert run(command, "-", *arguments) == run(command, path, *arguments)
    assert run(["suggest"], "-", "--target", "topics", "--target", "team", "-n", 3)
