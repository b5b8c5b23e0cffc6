import csv
import json

import numpy as np
import openpyxl
import pytest

import textmargin as tm


@pytest.fixture
def pool(tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with open("pool.csv", "w", newline="") as file:
        rows = ([f"T{n}", text, "=1+1"] for n, text in enumerate(tickets.texts))
        csv.writer(file).writerows([["id", "message", "source"], *rows])
    return dict(zip(tickets.texts, np.ravel(tickets.labels).tolist(), strict=True))


def partly(corpus, count):
    return tm.Corpus(corpus.texts, corpus.labels[:count] + [None] * (len(corpus) - count))


@pytest.mark.parametrize("sampler", ["margin", "diverse", "random"])
@pytest.mark.parametrize("count", [0, 1, 12])
def test_picks_are_unlabelled_different_and_repeatable(tickets, sampler, count):
    doubled = tm.Corpus([*tickets.texts, *tickets.texts, ""], [*tickets.labels * 2, None])
    picks = tm.suggest(partly(doubled, count), n=20, sampler=sampler)
    texts = {doubled.texts[row] for row in picks}
    assert len(texts) == 20 and texts.isdisjoint([*tickets.texts[:count], ""])
    assert picks == tm.suggest(partly(doubled, count), n=20, sampler=sampler)


def test_a_given_model_decides_the_margin(tickets, make_tickets):
    model, texts = tm.train(tickets, learner="linear-svm"), make_tickets(60, 5).texts
    top = np.sort(model.scores(texts), axis=1)
    picks = tm.suggest(texts, model, 5, sampler="margin:rare=0,among=1,max_similarity=1")
    assert picks == np.argsort(top[:, -1] - top[:, -2])[:5].tolist()


def test_too_few_and_none(tickets):
    with pytest.warns(tm.TextmarginWarning, match="only 3 different"):
        assert sorted(tm.suggest(partly(tickets, 87))) == [87, 88, 89]
    with pytest.raises(tm.DataError, match="no unlabelled text"):
        tm.suggest(tickets)


def test_a_sheet_goes_to_a_person_and_back(cli, pool):
    with open("names.txt", "w") as file:
        file.write("account\nbilling\nshipping\n")
    earlier = []
    for name in ("first.xlsx", "second.xlsx"):
        done = cli(
            "suggest", "pool.csv", *earlier, "-n", 12, "-o", name, "--categories", "names.txt"
        )
        assert done.code == 0, done.err
        book = openpyxl.load_workbook(name)
        header, *rows = book.active.rows
        assert [cell.value for cell in header] == [
            "id",
            "message",
            "source",
            "suggested",
            "label",
            "textmargin_key",
        ]
        assert {(row[2].value, row[2].data_type, row[4].value) for row in rows} == {
            ("=1+1", "s", None)
        }
        assert all(bool(row[3].value) == bool(earlier) for row in rows)
        (choices,) = book.active.data_validations.dataValidation
        assert str(choices.sqref) == "E2:E13"
        for row in rows[:-1]:
            row[4].value = pool[row[1].value]
        book.save(name)
        earlier.append(name)
    trained = cli("train", "pool.csv", *earlier, "-o", "m.tm", "--label-column", "label")
    assert "inflated" in trained.err and tm.load("m.tm").info()["documents"] == 22
    assert tm.evaluate(tm.load("m.tm"), tm.Corpus(list(pool), list(pool.values()))).accuracy > 0.9


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_rows_left_blank_in_a_sheet_are_not_in_no_category(cli, pool, tagged_tickets, suffix):
    pairs = zip(tagged_tickets.texts, tagged_tickets.labels, strict=True)
    with open("old.jsonl", "w") as file:
        file.write("\n".join(json.dumps({"message": text, "teams": x}) for text, x in pairs))
    cli("train", "old.jsonl", "-o", "m.tm", "--learner", "bayes")
    assert cli("suggest", "pool.csv", "--model", "m.tm", "-n", 5, "-o", f"next.{suffix}").code == 0
    model = tm.train(["old.jsonl", f"next.{suffix}"], learner="bayes")
    assert model.info()["documents"] == 120


def test_json_has_a_line_for_each(cli, pool):
    lines = [json.loads(x) for x in cli("suggest", "pool.csv", "-n", 4, "--json").out.splitlines()]
    assert [list(pool)[int(line["id"][1:])] for line in lines] == [line["text"] for line in lines]
    assert len(lines) == 4


def test_an_order_is_not_ignored_in_silence(tickets):
    with pytest.warns(tm.TextmarginWarning, match="has no effect on which documents"):
        tm.suggest(tickets.texts, n=3, order="low<high")
