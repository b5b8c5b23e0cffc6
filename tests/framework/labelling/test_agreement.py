"""Votes: reading them, merging them, and measuring how far they agree. Every voter is simulated."""

import csv
import itertools
import json
import logging
import random
import zipfile

import numpy as np
import pandas as pd
import pytest
from nltk.metrics.agreement import AnnotationTask

import textmargin as tm

WORDS = {
    "fees": ["invoice", "refund", "charge", "payment", "overdue", "price"],
    "post": ["parcel", "courier", "tracking", "delivery", "depot", "postcode"],
    "login": ["password", "username", "locked", "reset", "account", "token"],
}
NAMES = sorted(WORDS)
SKILLS = {"ann": 0.95, "bob": 0.6, "cy": 0.6}
# From Krippendorff's "Computing Krippendorff's Alpha-Reliability" (2011); 0 is no vote.
PUBLISHED = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, 0, 0, 0],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, 0, 3],
    [0, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, 0],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, 0],
]

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")


def nonsense(rng):
    return "".join(rng.choices("bcdfghklmnprstvz", k=6))


def tickets(count, seed=0, telling=True, most=1):
    """Each text with its true labels. Unless it is `telling`, it says nothing of those."""
    rng = random.Random(seed)
    truth = {}
    for _ in range(count):
        labels = sorted(rng.sample(NAMES, rng.randint(1, most)))
        topics = labels if telling else [rng.choice(NAMES)]
        words = [x for name in topics for x in rng.sample(WORDS[name], 2)]
        truth[" ".join([*words, nonsense(rng), nonsense(rng)])] = labels
    return truth


def vote(rng, label, skill):
    return label if rng.random() < skill else rng.choice([x for x in NAMES if x != label])


def wide(truth, skills=SKILLS, seed=0):
    rng = random.Random(seed)
    rows = [
        {"text": text, **{who: vote(rng, label, skill) for who, skill in skills.items()}}
        for text, (label,) in truth.items()
    ]
    return pd.DataFrame(rows)


def long(table):
    return table.melt("text", var_name="who", value_name="label").dropna()


def accuracy(found, truth):
    pairs = zip(found.texts, found.labels, strict=True)
    return np.mean([sorted(labels) == truth[text] for text, labels in pairs])


def by_text(found):
    return dict(zip(found.texts, found.labels, strict=True))


def test_alpha_is_the_published_one():
    rows = [
        {"text": f"unit {'x' * unit}", "who": who, "label": value}
        for who, values in enumerate(PUBLISHED)
        for unit, value in enumerate(values, 1)
        if value
    ]
    assert tm.agreement(rows, annotator_column="who").alpha == pytest.approx(0.743, abs=5e-4)
    found = tm.agreement(rows, annotator_column="who", order="1<2<3<4<5")
    assert found.alpha == pytest.approx(0.815, abs=5e-4) and found["alpha_kind"] == "ordinal"


def test_alpha_overall_and_for_each_category_is_that_of_nltk():
    votes = long(wide(tickets(150))).sample(frac=0.7, random_state=0)
    found = tm.agreement(votes, annotator_column="who")

    def of_nltk(labels):
        return AnnotationTask(list(zip(votes["who"], votes["text"], labels, strict=True))).alpha()

    assert found.alpha == pytest.approx(of_nltk(votes["label"]))
    for name in NAMES:
        assert found.categories[name]["alpha"] == pytest.approx(of_nltk(votes["label"] == name))


def test_the_interval_of_alpha_covers_the_true_one():
    skills = dict.fromkeys("ab", 0.8)
    true = ((0.8**2 + 0.2**2 / 2) - 1 / 3) / (2 / 3)
    tables = (wide(tickets(80, seed), skills, seed) for seed in range(40))
    intervals = np.array([tm.agreement(x, vote_columns=["a", "b"]).interval for x in tables])
    assert np.mean((intervals[:, 0] < true) & (true < intervals[:, 1])) >= 0.85
    assert np.diff(intervals).mean() < 0.4


def test_the_reliable_voter_outweighs_the_others_and_the_text_adds_more():
    silent = tickets(1500, telling=False)
    table = wide(silent)
    found = tm.agreement(table, vote_columns=list(SKILLS))
    commonest = table[list(SKILLS)].mode(axis=1)[0]
    majority = np.mean([[x] == silent[text] for text, x in zip(table.text, commonest, strict=True)])
    assert majority < 0.85 and 0.9 < accuracy(found, silent) < 0.96
    for who, skill in SKILLS.items():
        assert found.sources[who]["accuracy"] == pytest.approx(skill, abs=0.06)
    telling = tickets(1500)
    assert accuracy(tm.agreement(wide(telling), vote_columns=list(SKILLS)), telling) > 0.98


def test_a_rare_category_is_not_inflated_by_everybodys_slips():
    rng = random.Random(0)
    truth = {
        f"{nonsense(rng)} hello": ["spam" if rng.random() < 0.1 else "ham"] for _ in range(3000)
    }
    other = {"spam": "ham", "ham": "spam"}
    rows = [
        {"text": text, **{who: x if rng.random() < 0.85 else other[x] for who in "abc"}}
        for text, (x,) in truth.items()
    ]
    majority = 0.85**3 + 3 * 0.85**2 * 0.15
    assert accuracy(tm.agreement(rows, vote_columns=list("abc")), truth) > majority - 0.01


def test_the_layout_and_order_of_votes_do_not_matter():
    table = wide(tickets(200), dict.fromkeys("abcd", 0.7))
    by_columns = [tm.agreement(table, vote_columns=list(x)) for x in ("abcd", "dbca")]
    assert by_columns[0].labels == by_columns[1].labels
    rows = [long(table).sample(frac=1, random_state=seed) for seed in range(2)]
    first, second = (tm.agreement(each, annotator_column="who") for each in rows)
    assert first.to_dict() == second.to_dict() and by_text(first) == by_text(second)
    assert first.alpha == pytest.approx(by_columns[0].alpha)


def test_a_rule_that_says_nothing_has_not_voted_no():
    truth = tickets(600, telling=False)
    table = wide(truth, {"ann": 0.6, "bob": 0.6})
    table["rule"] = [
        "fees" if truth[x] == ["fees"] and n % 2 else None for n, x in enumerate(truth)
    ]
    table.loc[:49, ["ann", "bob"]] = None
    found = tm.agreement(table, vote_columns=["ann", "bob", "rule"])
    assert found.sources["rule"]["votes"] == table["rule"].count()
    fired = table["rule"].notna()
    assert np.mean([x == ["fees"] for x in itertools.compress(found.labels, fired)]) > 0.8
    assert all(found.labels[row] == (["fees"] if fired[row] else []) for row in range(50))


def test_a_label_column_outranks_the_votes_and_shows_who_is_reliable():
    truth = tickets(400, telling=False)
    table = wide(truth, {"good": 0.95, "bad": 0.4})
    table["team"] = [x if row < 80 else None for row, (x,) in enumerate(truth.values())]
    found = tm.agreement(table, vote_columns=["good", "bad"], label_column="team")
    assert found.labels[:80] == list(truth.values())[:80]
    assert found.sources["good"]["accuracy"] > 0.85 and found.sources["bad"]["accuracy"] < 0.55
    assert accuracy(found, truth) > 0.92
    # Unless it is named or is called "label", no other column is taken for the labels.
    assert tm.read(table, vote_columns=["bad"]).labels == [[x] for x in table["bad"]]


@pytest.mark.parametrize("a_row_for_each_label", [False, True])
def test_several_labels_each(a_row_for_each_label):
    truth = tickets(500, most=2)
    rng = random.Random(0)
    rows = []
    for (text, labels), who in itertools.product(truth.items(), "abc"):
        given = [x for x in NAMES if (x in labels) != (rng.random() < 0.1)] or labels
        cells = given if a_row_for_each_label else ["|".join(given)]
        rows += [{"text": text, "who": who, "label": cell} for cell in cells]
    found = tm.agreement(rows, annotator_column="who")
    assert found["alpha_kind"] == "by category" and 0.55 < found.alpha < 0.75
    assert accuracy(found, truth) > 0.96
    assert all(0.7 < own["accuracy"] < 0.83 for own in found.sources.values())
    assert not tm.train(rows, annotator_column="who", learner="linear-svm").single_label


def test_with_several_labels_a_rule_for_one_category_is_silent_on_the_others():
    truth = tickets(200, most=2)
    rows = [
        {"text": text, "ann": "|".join(labels), "rule": "fees" if "fees" in labels else None}
        for text, labels in truth.items()
    ]
    rows += [
        {"text": "only the rule", "rule": "fees"},
        {"text": "odd", "ann": "post", "rule": "fees"},
    ]
    corpus = tm.read(rows, vote_columns=["ann", "rule"])
    assert corpus.labels[:200] == list(truth.values()) and "post" in corpus.labels[201]
    assert np.flatnonzero(corpus.resolve().partly_judged).tolist() == [200]


def test_neighbours_on_a_scale_or_in_a_hierarchy_support_each_other():
    """Three votes for three labels are a tie by count, but two of them are nearly the same."""
    near = {"a/x": "a/y", "a/y": "a/x", "b/x": "b/y", "b/y": "b/x"}
    rng = random.Random(0)
    rows = []
    for _ in range(600):
        label = rng.choice(sorted(near))
        given = [near[label] if rng.random() < 0.25 else label for _ in range(3)]
        rows.append({"text": nonsense(rng), **dict(zip("pqr", given, strict=True))})
    ties = list(itertools.permutations(["a/x", "a/y", "b/x"]))
    rows += [{"text": nonsense(rng), **dict(zip("pqr", x, strict=True))} for x in ties]
    settings = {"vote_columns": list("pqr"), "path_separator": "/"}
    found = tm.agreement(rows, **settings)
    assert all(x.startswith("a/") for (x,) in found.labels[600:])
    assert {tuple(x["categories"]) for x in found["confused"][:2]} == {
        ("a/x", "a/y"),
        ("b/x", "b/y"),
    }
    assert tm.train(rows, learner="linear-svm", **settings).schema.tree is not None


def test_no_estimate_rests_on_what_the_text_settled(tmp_path, caplog):
    """Where two voters differ, the text picks the right one. The estimate must not gain by it."""
    table = wide(tickets(900), {"a": 0.75, "b": 0.75})
    settings = {"learner": "linear-svm", "folds": 5}
    with caplog.at_level(logging.INFO, "textmargin"):
        model = tm.train(table, vote_columns=["a", "b"], **settings)
    differing = int((table.a != table.b).sum())
    assert (
        f"900 were merged from the votes of 2 sources, which differ on {differing}" in caplog.text
    )
    by_votes = tm.read(table, vote_columns=["a", "b"])
    plain = tm.train(tm.Corpus(by_votes.texts, by_votes.labels), **settings)
    assert model.info()["estimate"] == plain.info()["estimate"]
    assert model.info()["estimate"]["accuracy"] < 0.8
    test = tickets(300, 1)
    lead = [np.sort(x.scores(list(test)))[:, -1].mean() for x in (model, plain)]
    assert lead[0] > lead[1] + 0.1  # it has learnt from cleaner labels
    tm.agreement(table, vote_columns=["a", "b"], output=tmp_path / "merged.csv")
    assert tm.train(tmp_path / "merged.csv", **settings).info()["estimate"]["accuracy"] < 0.8
    assert tm.evaluate(model, tmp_path / "merged.csv").accuracy < 0.8


@pytest.mark.parametrize("ending", ["csv", "xlsx", "jsonl"])
@pytest.mark.parametrize("layout", ["wide", "long"])
def test_one_person_settles_the_disputes_on_a_sheet(layout, ending, tmp_path, cli):
    table = wide(tickets(120, telling=False), {"a": 0.7, "b": 0.7})
    data = tmp_path / "votes.csv"
    (table if layout == "wide" else long(table)).assign(channel="mail").to_csv(data, index=False)
    flags = ["--vote-column", "a", "--vote-column", "b"]
    flags = flags if layout == "wide" else ["--annotator-column", "who"]
    path = tmp_path / f"merged.{ending}"
    assert "alpha:" in cli("agreement", data, *flags, "-o", path).out
    rows = read_rows(path)
    assert len(rows) == 120 and list(rows[0])[-4:-1] == ["label", "confidence", "votes"]
    assert rows[0]["channel"] == "mail" and "who" not in rows[0]
    differs = [len(set(json.loads(row["votes"]).values())) > 1 for row in rows]
    assert differs == sorted(differs, reverse=True)
    rows[0]["label"] = "other"
    rows[1]["label"] = ""
    pd.DataFrame(rows).to_csv(settled := tmp_path / "settled.csv", index=False)
    for files in ([settled], [data, settled, *flags], [settled, data, *flags]):
        result = cli("train", *files, "--learner", "linear-svm", "-o", tmp_path / "m.tm")
        assert "1 documents were corrected; 118 were merged" in result.err
        categories = tm.load(tmp_path / "m.tm").info()["categories"]
        assert categories["other"]["support"] == 1
        assert sum(own["support"] for own in categories.values()) == 119
    assert cli("agreement", data, *flags, "-o", settled).code == 2


def read_rows(path):
    if path.suffix == ".jsonl":
        return list(map(json.loads, path.read_text().splitlines()))
    if path.suffix == ".xlsx":
        return pd.read_excel(path, engine="calamine").to_dict("records")
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("with_data", [True, False])
def test_filled_copies_of_one_sheet_are_votes_in_any_order(with_data, tmp_path, cli):
    truth = tickets(400, telling=False)
    pd.DataFrame({"text": list(truth)}).to_csv(data := tmp_path / "data.csv", index=False)
    assert cli("suggest", data, "-n", 300, "-o", tmp_path / "sheet.csv").code == 0
    rng = random.Random(0)
    copies = []
    for who, skill in SKILLS.items():
        sheet = pd.DataFrame(read_rows(tmp_path / "sheet.csv"))
        sheet["label"] = [vote(rng, truth[text][0], skill) for text in sheet.text]
        sheet.sample(frac=1, random_state=len(copies)).to_csv(tmp_path / f"{who}.csv", index=False)
        copies.append(tmp_path / f"{who}.csv")
    orders = [[data] * with_data + list(x) for x in itertools.permutations(copies)]
    first, *others = (tm.read(files).only_labelled() for files in orders)
    assert len(first) == 300 and accuracy(first, truth) > 0.88
    assert all((x.texts, x.labels) == (first.texts, first.labels) for x in others)
    result = cli("train", *orders[-1], "--learner", "linear-svm", "-o", tmp_path / "m.tm")
    assert "300 were merged from the votes of 3 sources" in result.err
    assert "changed the labels of 0" not in result.err
    assert tm.agreement(orders[0]).sources[str(copies[0])]["accuracy"] > 0.85


def label_studio(table):
    def annotation(who, label):
        result = [{"from_name": "topic", "value": {"choices": [label]}}]
        return {"completed_by": who, "result": result}

    return [
        {"id": n, "data": {"text": text}, "annotations": list(map(annotation, SKILLS, labels))}
        for n, (text, *labels) in enumerate(table.to_numpy().tolist())
    ]


def exports(table):
    """Each tool's files, as names and records."""
    votes = long(table.reset_index(drop=True))
    ids = {text: n for n, text in enumerate(table.text)}
    rows = votes.to_numpy().tolist()
    options = [{"id": name} for name in NAMES]
    return {
        "label-studio": {"a.jsonl": label_studio(table)},
        "label-studio-min": {
            "a.jsonl": [
                {"text": text, "id": ids[text], "topic": x, "annotator": who, "annotation_id": n}
                for n, (text, who, x) in enumerate(rows)
            ]
        },
        "doccano": {
            f"{who}.jsonl": [
                {"id": ids[text], "text": text, "label": [x], "Comments": []}
                for text, x in zip(table.text, table[who], strict=True)
            ]
            for who in SKILLS
        },
        "older-doccano": {
            "a.jsonl": [
                {
                    "id": ids[text],
                    "text": text,
                    "annotations": [{"label": x, "user": n} for n, x in enumerate(labels)],
                }
                for text, *labels in table.to_numpy().tolist()
            ]
        },
        "prodigy": {
            "a.jsonl": [
                {"text": text, "_input_hash": ids[text], "options": options, "accept": [x]}
                | {"answer": "accept", "_annotator_id": who}
                for text, who, x in rows
            ]
        },
    }


@pytest.mark.parametrize("tool", exports(wide(tickets(1))))
def test_the_annotators_of_a_labelling_tool_vote(tool, tmp_path):
    table = wide(tickets(200, telling=False))
    for name, records in exports(table)[tool].items():
        (tmp_path / name).write_text("\n".join(map(json.dumps, records)))
    expected = tm.read(table, vote_columns=list(SKILLS))
    assert by_text(tm.read(tmp_path / "*.jsonl")) == by_text(expected)
    found = tm.agreement(tmp_path / "*.jsonl")
    assert (found["documents"], found["votes"], len(found.sources)) == (200, 600, 3)


def test_named_annotators_do_not_see_each_other_and_their_outputs_are_votes(tmp_path):
    truth = tickets(60)
    given = [x if row < 6 else None for row, (x,) in enumerate(truth.values())]
    pd.DataFrame({"text": list(truth), "label": given}).to_csv(
        data := tmp_path / "d.csv", index=False
    )
    seeds = {row: [x] for row, x in enumerate(given[:6])}
    ann, bob = tmp_path / "ann.csv", tmp_path / "bob.xlsx"
    tm.Worksheet(data, annotator="Ann").write(
        ann, seeds | {0: ["changed"], 10: ["fees"], 11: ["post"]}
    )
    sheet = tm.Worksheet(ann, annotator="Bob")
    assert sorted(sheet.judgements()) == list(range(6))
    assert sorted(tm.Worksheet(ann, annotator="Ann").judgements()) == [*range(6), 10, 11]
    tm.Worksheet(data, annotator="Bob").write(
        bob, seeds | {10: ["fees"], 11: ["login"], 12: ["post"]}
    )
    assert [row["annotator"] for row in read_rows(ann)[:12:10]] == ["Ann", "Ann"]
    for files in ([ann, bob], [bob, ann], [data, bob, ann]):
        found = tm.agreement(files)
        assert (found["votes"], found["compared"], found["differing"]) == (5, 2, 1)
        assert set(found.sources) == {"Ann", "Bob"} and len(found.labels) == 60
        assert [found.labels[row] for row in (0, 1, 10, 12)] == [
            ["changed"],
            seeds[1],
            ["fees"],
            ["post"],
        ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "has labels from two sources"),
        ({"annotator_column": "whom"}, "has no column 'whom'"),
        ({"annotator_column": "partly"}, "has labels but no annotator"),
        ({"vote_columns": ["who", "nobody"]}, "has no column 'nobody' of votes"),
        ({"vote_columns": ["who", "who"]}, "names a column twice"),
        ({"vote_columns": ["who"], "annotator_column": "who"}, "not both"),
        ({"vote_columns": ["who"], "label_column": "who"}, "both votes and the labels"),
    ],
)
def test_refusals(settings, message):
    votes = long(wide(tickets(10)))
    votes["partly"] = ["ann", None] * 15
    with pytest.raises(tm.TextmarginError, match=message):
        tm.agreement(votes, **settings)


def estimates(cli, *arguments):
    result = cli("train", *arguments, "--learner", "linear-svm", "--folds", 3, "-o", "m.tm")
    assert result.code == 0, result.err
    assert "labels: 0 documents were corrected" in result.err
    return [line for line in result.out.splitlines() if line.startswith(("data:", "estimate:"))]


@pytest.mark.parametrize(
    ("for_sheet", "for_training"),
    [
        ("--target label", "--target area --target label"),
        ("--target label", "--target label --target area"),
        ("--level-column area --level-column label",) * 2,
    ],
)
def test_an_unchanged_sheet_changes_no_estimate(
    cli, tmp_path, monkeypatch, for_sheet, for_training
):
    monkeypatch.chdir(tmp_path)
    table = long(wide(tickets(150)))
    table["area"] = np.where(table["label"] == "login", "online", "shop")
    table.to_csv("votes.csv", index=False)
    voting = "votes.csv", "--annotator-column", "who"
    assert cli("agreement", *voting, *for_sheet.split(), "-o", "sheet.csv").code == 0
    flags = for_training.split()
    assert estimates(cli, *voting, "sheet.csv", *flags) == estimates(cli, *voting, *flags)
    if "level" in for_sheet:
        assert "a column for each level" in cli("train", "sheet.csv", "-o", "flat.tm").err
    else:  # one voter's area does not pass for the document's
        disputed = table.groupby("text")["area"].nunique() > 1
        assert pd.read_csv("sheet.csv")["area"].isna().sum() == disputed.sum() > 0


def test_an_outvoted_label_does_not_take_a_retired_ones_place():
    table = wide(tickets(90), dict.fromkeys(SKILLS, 1.0))
    table.loc[table.index[table["cy"] == "login"][:8], "cy"] = "fees"
    model = tm.train(
        table, vote_columns=list(SKILLS), label_map={"login": ""}, learner="linear-svm"
    )
    assert model.info()["documents"] == (table["ann"] != "login").sum()


def test_a_glob_reaches_each_persons_file_in_an_archive(tmp_path):
    table = wide(tickets(40))
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for who in SKILLS:
            rows = table[["text", who]].rename(columns={who: "label"})
            archive.writestr(f"{who}.jsonl", rows.to_json(orient="records", lines=True))
    found = tm.agreement(tmp_path / "export.zip" / "*.jsonl")
    assert found.alpha == pytest.approx(tm.agreement(table, vote_columns=list(SKILLS)).alpha)
