import collections
import csv
import json
import random
from pathlib import Path

import attrs
import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

import textmargin as tm
from textmargin.labelling.discovery import entry
from textmargin.labelling.discovery.naming import Description, names_for
from textmargin.reports._map import group_map

QUICK = "--learner", "linear-svm"
SAVED = Path(__file__).parents[1] / "model/saved_models"
GARDEN = ["roses", "compost", "hedge", "lawn", "seeds", "watering", "tulips", "pruning"]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def topics(corpus):
    return [label for (label,) in corpus.labels]


def drawn(words, size, joiner=" "):
    rng = random.Random(0)
    return [joiner.join(rng.sample(words, 4)) for _ in range(size)]


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def read_csv(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def rows(tickets):
    """Its `category` is not the labels, though a reader would take it for them."""
    texts = [*tickets.texts, "", "ωψ"]
    table = [
        {"id": f"{n:03}", "category": ["web", "phone"][n % 2], "text": text, "suggested": "hi"}
        for n, text in enumerate(texts)
    ]
    write_csv("data.csv", table)
    return table


@pytest.mark.parametrize("n", [None, 3])
def test_the_groups_are_the_topics(n, tickets):
    found = tm.discover(tickets.texts, n)
    assert adjusted_rand_score(topics(tickets), found.labels) == 1
    for group in found.groups:
        own = [tickets.texts[int(x) - 1] for x in group["ids"]]
        others = set(" ".join(set(tickets.texts) - set(own)).split())
        assert group["size"] == len(own) == 30 and set(group["examples"]) <= set(own)
        assert all(set(term.split()) - others for term in group["terms"][:4])
        assert group["name"] == " / ".join(group["terms"][:2])


@pytest.mark.parametrize(
    ("first", "second", "joiner"),
    [
        ("发票 退款 价格 优惠 收据 付款", "快递 包裹 地址 仓库 海关 送达", "，"),
        (
            "gebühr rechnung zahlung preis beleg rabatt",
            "paket zoll lager bote straße karton",
            " der ",
        ),
    ],
)
def test_other_languages_are_named_by_whole_words(first, second, joiner):
    texts = drawn(first.split(), 30, joiner) + drawn(second.split(), 20, joiner)
    found = tm.discover(texts, 2)
    assert [group["size"] for group in found.groups] == [30, 20]
    for group, words in zip(found.groups, (first, second), strict=True):
        assert all(term.split()[0] in words.split() for term in group["terms"][:2])


def test_neither_order_nor_workers_change_the_groups(make_tickets, monkeypatch):
    monkeypatch.setattr(entry, "_SAMPLED_TEXTS", 1100)
    texts = make_tickets(1300, seed=2).texts
    forward = tm.discover(texts, 7, jobs=1)
    assert tm.discover(texts[::-1], 7, jobs=2).labels == forward.labels[::-1]


def test_what_is_not_in_the_sample_joins_the_nearest_group(make_tickets):
    corpus, seen = make_tickets(1500, seed=3), []

    class Spy:
        def cluster(self, points, n, context):
            seen.append(points.vectors.shape[0])
            return tm.Registry.discover().build("clusterer", "spectral").cluster(points, n, context)

    found = tm.discover(corpus, 3, memory="2MB", clusterer=Spy())
    assert 100 < seen[0] < 200
    assert adjusted_rand_score(topics(corpus), found.labels) == 1


def test_an_embedder_joins_texts_that_share_no_term():
    @attrs.frozen
    class Meaning:
        def embed(self, texts, context):
            return np.eye(2)[[int(text[0] in "αβγδ") for text in texts]]

    texts = ["aa", "αα", "bb", "ββ", "cc", "γγ", "dd", "δδ"]
    found = tm.discover(texts, 2, embedder=Meaning())
    assert sorted(group["ids"] for group in found.groups) == [list("1357"), list("2468")]


def test_only_without_a_number_is_anything_left_over(tickets):
    texts = [*tickets.texts, "", "ωψ", *["不在办公室"] * 5, tickets.texts[0].upper()]
    found = tm.discover(texts)
    assert found.left_over == ["91", "92"] and found.labels[-1] == found.labels[0]
    assert [group["size"] for group in found.groups] == [31, 30, 30, 5]
    ids = [int(x) for group in tm.discover(texts, 3).groups for x in group["ids"]]
    assert sorted(ids) == list(range(1, len(texts) + 1))


def test_few_texts():
    texts = [
        "my card is lost",
        "I lost my card",
        "exchange rate wrong",
        "the exchange rate",
        "zebra",
    ]
    found = tm.discover(texts)
    assert sorted(group["ids"] for group in found.groups) == [["1", "2"], ["3", "4"]]
    assert tm.discover(texts[:1]).left_over == ["1"]
    with pytest.warns(tm.TextmarginWarning, match="of which 5"):
        assert len(set(tm.discover(texts * 2, 9).labels)) == 5
    for nothing in ([], ["", " "]):
        with pytest.raises(tm.DataError, match="no text"):
            tm.discover(nothing)


@pytest.mark.parametrize("bad", [{"n": 0}, {"n": 2.5}, {"target": "team"}, {"learner": "svm"}])
def test_a_bad_setting_is_refused(bad, tickets):
    with pytest.raises(tm.ConfigError, match=next(iter(bad))):
        tm.discover(tickets, **bad)


def test_frames_and_vectors(tickets):
    frame = pd.DataFrame({"id": [f"T{n}" for n in range(90)], "body": tickets.texts})
    assert ["T0", "T3"] in [group["ids"][:2] for group in tm.discover(frame).groups]
    vectors = np.tile(np.eye(3), (10, 1)) + np.random.default_rng(0).random((30, 3)) / 9
    assert adjusted_rand_score([0, 1, 2] * 10, tm.discover(vectors, 3).labels) == 1


def test_no_name_is_part_of_another():
    terms = [["a", "b"], ["b", "a"], ["a", "bc", "d"], ["a", "b"], ["a"], [], []]
    names = names_for([Description(own) for own in terms])
    assert sum(x in y for x in names for y in names) == len(names) == 7


@pytest.mark.parametrize("beside", [[], ["data.csv"]])
@pytest.mark.parametrize("heading", ["group", "team"])
def test_train_takes_the_edited_csv(beside, heading, rows, cli):
    found = json.loads(cli("discover", "data.csv", "-o", "groups.csv", "--json").out)
    written = read_csv("groups.csv")
    assert [{key: row[key] for key in rows[0]} for row in written] == rows
    assert {row["id"]: row["group"] for row in written if row["group"]} == {
        x: group["name"] for group in found["groups"] for x in group["ids"]
    }
    sheet = Path("groups.csv").read_text("utf-8").replace(",group,", f",{heading},")
    for row, name in zip(written, ["money", "post", ""], strict=False):
        sheet = sheet.replace(row["group"], name)
    Path("groups.csv").write_text(sheet, "utf-8")
    assert cli("train", *beside, "groups.csv", "-o", "m.tm", *QUICK).code == 0
    model = tm.load("m.tm")
    assert (model.categories, model.info()["documents"]) == (["money", "post"], 60)
    assert model.predict(["refund my invoice"]) == [["money"]] and model.single_label
    assert "would be lost" in cli("discover", "data.csv", "-o", "groups.csv").err


@pytest.mark.filterwarnings("ignore:.*neither text nor a label")
def test_a_workbook_is_merged_and_struck_through(rows, cli):
    assert cli("discover", "data.csv", "-n", 5, "-o", "groups.xlsx").code == 0
    assert cli("discover", "data.csv", "-o", "groups.xlsx").code == 0  # nobody had changed it
    book = openpyxl.load_workbook("groups.xlsx")
    cells = book.active["E"][1:]
    for number, cell in enumerate(cells[:90]):
        if number % 3 == 2:
            cell.font = openpyxl.styles.Font(strike=True)
        else:
            cell.value = "orders" if number else "first"
    book.save("groups.xlsx")
    sheet = tm.Worksheet("groups.xlsx")
    tally = collections.Counter(map(tuple, sheet.corpus.labels))
    assert tally == {("orders",): 59, ("first",): 1, (): 32} and sheet.corpus.labelled.sum() == 60
    sheet.write("labelled.csv", {0: ["first"], 2: ["login"]})
    assert tm.read("labelled.csv").categories == ["first", "login"]
    assert read_csv("labelled.csv")[0].items() >= rows[0].items()


def test_a_sheet_that_lost_rows_is_not_replaced(rows, cli):
    cli("discover", "data.csv", "-o", "groups.csv")
    write_csv("groups.csv", read_csv("groups.csv")[:-1])
    assert "would be lost" in cli("discover", "data.csv", "-o", "groups.csv").err


@pytest.mark.parametrize(
    ("flags", "own_column"),
    [
        ("--label-column team", {}),
        ("--target size --target team", {}),
        ("--level-column area --level-column team", {}),
        ("--label-column tags", {}),
        ("--label-column path --path-separator /", {}),
        ("", {"label": "stale"}),
    ],
)
def test_only_what_a_model_lacks_is_grouped(flags, own_column, make_tickets, cli):
    known = make_tickets(150, seed=4)
    old = [
        {
            "text": text,
            "team": x,
            "area": x[0],
            "size": str(n % 2),
            "tags": f"{x}|{x[0]}",
            "path": f"{x[0]}/{x}",
            "label": x,
        }
        for n, (text, x) in enumerate(zip(known.texts, topics(known), strict=True))
    ]
    write_csv("old.csv", old)
    texts = drawn(GARDEN, 20) + known.texts[:40]
    write_csv("new.csv", [{"text": text, **own_column} for text in texts])
    train = "train", "old.csv", "-o", "m.tm", *QUICK, *flags.split()
    assert cli(*train, "--folds", 3).code == 0
    target = ["--target", "team"] if "target" in flags else []
    done = cli("discover", "new.csv", "--model", "m.tm", *target, "-n", 1, "-o", "g.csv", "--json")
    found = json.loads(done.out)
    (group,) = found["groups"]
    assert group["ids"][:20] == [str(n) for n in range(1, 21)] and group["size"] <= 22
    assert found["covered"] == 60 - group["size"] and len(read_csv("g.csv")) == group["size"]
    assert cli(*train, "g.csv").code == 0
    model = tm.load("m.tm")
    garden, bill = model.targets.get("team", model).predict(["roses hedge", "invoice refund"])
    assert ("/" in group["name"]) != ("/" in flags)
    assert garden == [group["name"]] and any("billing" in label for label in bill)


def test_an_old_model_says_what_it_cannot_tell():
    with pytest.warns(tm.TextmarginWarning, match="only its scores"):
        found = tm.discover(drawn(GARDEN, 10), 1, model=tm.load(SAVED / "v1-linear.tm"))
    assert found.covered < 10


def test_the_report_keeps_text_as_text(tickets, cli):
    texts = [f"<script id={n}>alert({n})</script> {text}" for n, text in enumerate(tickets.texts)]
    write_csv("data.csv", [{"text": text} for text in texts])
    done = cli("discover", "data.csv", "-n", 3, "--report", "groups.html")
    page = Path("groups.html").read_text("utf-8")
    assert "3 groups with 90 of 90 documents." in done.out
    assert page.count("<circle") == 3 and page.count("<script") == 1
    # Each group has five typical texts, and one more in the table.
    assert page.count("&lt;script id=") == 18


def test_circles_on_the_map_do_not_overlap_and_like_ones_are_near(make_tickets):
    found = tm.discover(make_tickets(300, seed=5), 18)
    x, y, radii = np.array([circle[:3] for circle in group_map(found).circles]).T
    distances, pairs = np.hypot(x - x[:, None], y - y[:, None]), np.triu_indices(18, 1)
    assert (distances - radii - radii[:, None])[pairs].min() > 0
    assert np.corrcoef(distances[pairs], found.likeness[pairs])[0, 1] < -0.5


def test_terms_alone_beat_k_means_on_real_queries(public_data):
    """k-means on the same runs of characters gets about 57 % of clinc150."""
    corpus = tm.read(public_data / "benchmarks/clinc150/test.jsonl.gz")
    table = contingency_matrix(topics(corpus), tm.discover(corpus, 150).labels)
    assert table[linear_sum_assignment(table, maximize=True)].sum() > 0.62 * len(corpus)
