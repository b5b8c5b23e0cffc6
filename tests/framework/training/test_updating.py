"""Adding to a model without its old texts. The texts are invented."""

import itertools
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import textmargin as tm
from textmargin.features.terms import HiddenTerms
from textmargin.model.sketch import Sketch

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
SAVED = Path(__file__).parents[1] / "model" / "saved_models"
LINEAR = {"learner": "linear-svm", "folds": 3, "tokenizer": ["words", "chars:min_df=3"]}
TOPICS = ["ant", "bee", "cat", "dog", "eel", "fox"]


def words(count, seed):
    rng = random.Random(seed)
    return ["".join(rng.choices("bcdfghjklmnpqrtvwxz", k=6)) for _ in range(count)]


def texts_on(topics, each, seed):
    """Each has three of its topic's twenty words, among five that all topics share."""
    rng = random.Random(seed)
    labels = list(topics) * each
    parts = (rng.sample(words(20, x), 3) + rng.sample(words(300, "shared"), 5) for x in labels)
    return tm.Corpus([" ".join(rng.sample(own, 8)) for own in parts], labels)


def accuracy(model, corpus):
    return tm.evaluate(model, corpus).accuracy


def content(model):
    return pickle.loads(pickle.dumps(model)).__reduce__()[1][0]


@pytest.fixture(scope="module")
def model():
    return tm.train(texts_on(TOPICS[:4], 60, 0), **LINEAR)


def test_new_categories_are_learnt_and_old_ones_kept(model):
    new = tm.update(model, texts_on(TOPICS[4:], 60, 1))
    assert new.categories == TOPICS
    assert accuracy(new, texts_on(TOPICS, 40, 2)) > 0.95
    info = new.info()
    assert info["documents"] == 360
    assert info["updates"] == [{"model": model.version, "documents": 120, "categories": 2}]
    assert (info["estimate"]["update"], info["estimate"]["categories"]) == (1, 2)
    assert model.categories == TOPICS[:4]


def test_in_scope_and_monitor_know_a_new_category(model):
    traffic = tm.Corpus(texts_on(TOPICS, 60, 3).texts)
    assert tm.monitor(model, traffic).drifted
    new = tm.update(model, texts_on(TOPICS[4:], 60, 1))
    assert not tm.monitor(new, traffic).drifted
    eels = texts_on(["eel"], 50, 4)
    assert model.classify(eels).in_scope.mean() < 0.4 < 0.75 < new.classify(eels).in_scope.mean()


def test_one_correction_takes_effect_on_its_like_and_harms_little(model):
    text = " ".join([*words(20, "ant")[:2], "quokka", "wombat", "numbat"])
    assert model.predict(text) == [["ant"]]
    new = tm.update(model, tm.Corpus([text], ["bee"]))
    assert new.predict([text, f"{text} please"]) == [["bee"], ["bee"]]
    test = texts_on(TOPICS[:4], 100, 5)
    assert accuracy(new, test) >= accuracy(model, test) - 0.02
    assert new.info()["estimate"] == model.info()["estimate"]


def test_a_sheet_of_mistakes_neither_lowers_the_estimate_nor_the_confidence(model):
    wrong = texts_on(TOPICS[:4], 10, 6)
    new = tm.update(model, tm.Corpus(wrong.texts, wrong.labels[1:] + wrong.labels[:1]))
    assert new.info()["estimate"] == model.info()["estimate"]
    assert new._first.answerer.calibration == model._first.answerer.calibration


def test_many_small_updates_keep_the_size_and_the_calibration(model):
    new = model
    for seed in range(30):
        new = tm.update(new, texts_on(TOPICS[:4], 6, 10 + seed))
    retrained = tm.train(texts_on(TOPICS[:4], 240, 0), **LINEAR)
    assert len(content(new)) < 1.3 * len(content(retrained))
    found = tm.evaluate(new, texts_on(TOPICS[:4], 100, 7))
    assert found.accuracy > 0.97 and found["calibration_error"] < 0.04
    assert [step["documents"] for step in new.info()["updates"]] == [24] * 30


def test_the_same_data_gives_the_same_bytes(model, tmp_path):
    data = texts_on(TOPICS[2:], 30, 1)
    model.save(tmp_path / "secret-name.tm")
    first = tm.update(model, data, jobs=1)
    second = tm.update(tm.load(tmp_path / "secret-name.tm"), data, jobs=2)
    assert first.version == second.version != model.version
    assert b"secret-name" not in content(second)


def test_a_small_update_shows_no_rare_word_number_or_pair():
    pairs = "words:ngrams=2,min_n=2,min_df=3"
    model = tm.train(texts_on(TOPICS[:3], 300, 0), learner="linear-svm", tokenizer=["words", pairs])
    mail = "Ottoline Farquharson paid with 4929123456789012 ref 7731"
    thread = [mail, f"thanks\n> {mail}", f"sorry about it\n> {mail}"]
    for texts in ([mail], thread):
        new = tm.update(model, tm.Corpus(texts, ["ant"] * len(texts)))
        assert set(new.readable_words()) == set(model.readable_words())
        assert not any(x in content(new).lower() for x in (b"ottolin", b"farquhar", b"49291234"))
        assert new.classify(["Farquharson", "4929123456789012", "7731"]).known.tolist() == [1, 0, 0]
        assert (
            new._first.featurizer.extractors[1].width == model._first.featurizer.extractors[1].width
        )


def test_a_hidden_word_becomes_readable_once_three_families_have_it(model):
    once = tm.update(model, tm.Corpus(["quokka"], ["bee"]))
    assert "quokka" not in once.readable_words()
    texts = [f"{text} quokka" for text in texts_on(["bee"], 3, 8).texts]
    thrice = tm.update(once, tm.Corpus(texts, ["bee"] * 3))
    assert "quokka" in thrice.readable_words()
    assert thrice.scores("quokka")[0, 1] >= once.scores("quokka")[0, 1] - 0.2


def test_no_text_joins_a_second_exemplar(model):
    """Two that differed by one text would give that away."""

    def count(own):
        return own._first.answerer.scope.exemplars.starts[-1]

    data = texts_on(["eel"], 6, 9)
    assert count(tm.update(model, data.subset(range(4)))) == count(model)
    first = tm.update(model, data.subset(range(5)))
    assert count(first) == count(model) + 1
    assert count(tm.update(first, data)) == count(first)


def test_hashes_get_further_levels_that_every_path_reads(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = tm.train(texts_on(TOPICS[:2], 8, 0), learner="linear-svm", tokenizer="words:stem=none")
    rare = words(6000, "rare")
    for part in (rare[:600], rare[600:]):
        texts = [" ".join(part[start : start + 6]) for start in range(0, len(part), 6)]
        model = tm.update(model, tm.Corpus(texts, TOPICS[:2] * (len(texts) // 2)))
    model = pickle.loads(pickle.dumps(model))
    assert model._first.featurizer.extractors[0].hidden.levels > 2
    assert model.classify(rare).known.all()
    assert model.classify(words(5000, "never seen")).known.mean() < 0.01
    some = rare[::300]
    general = model.scores(some)
    model.warm_up()
    assert np.array_equal(model.scores(some), general)
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for word, scores in zip(some, general, strict=True):
        inputs = {"code_points": np.array(list(map(ord, word)), np.int32)}
        assert session.run(["scores"], inputs)[0] == pytest.approx(scores, abs=1e-4)


def test_a_level_is_added_only_when_the_last_is_full():
    hidden = HiddenTerms(np.arange(100, dtype=np.uint32), bits=17)
    assert [hidden.with_room_for(n).levels for n in (155, 156, 1023, 1024)] == [1, 2, 2, 3]


def test_the_sketch_recognises_the_texts_of_every_update():
    prints = np.random.default_rng(0).integers(1, 2**62, 9000)
    sketches = [Sketch.of(prints[:1000])]
    for part in np.split(prints[1000:5000], 80):
        sketches[-1:] = sketches[-1].with_more(part)
    assert len(sketches) <= 4

    def share(some):
        return sum(each.share(some) or 0 for each in sketches)

    assert min(share(prints[:500]), share(prints[2000:2500]), share(prints[4500:5000])) > 0.5
    assert share(prints[5000:]) == 0


def test_documents_that_were_learnt_before_measure_nothing(model):
    with pytest.warns(tm.TextmarginWarning, match="already learnt from about"):
        new = tm.update(model, texts_on(TOPICS[:4], 60, 0))
    assert "update" not in new.info()["estimate"]


def test_renaming_changes_no_score(model):
    new = tm.update(model, label_map={"ant": "zebra"})
    test = texts_on(TOPICS[:4], 10, 1)
    assert new.categories == ["bee", "cat", "dog", "zebra"]
    assert np.array_equal(new.scores(test), model.scores(test)[:, [1, 2, 3, 0]])
    assert np.array_equal(new.classify(test).in_scope, model.classify(test).in_scope)
    assert tm.update(new, texts_on(["ant"], 3, 2)).categories == new.categories


def test_merging_and_retiring(model):
    new = tm.update(model, label_map={"ant": "bee", "dog": ""})
    assert new.categories == ["bee", "cat"]
    assert new.training.support.tolist() == [120, 60]
    assert accuracy(new, texts_on(TOPICS[:3], 40, 1)) > 0.97
    assert new.info()["estimate"] is None and "changed" in new.info()["no_estimate"]
    with pytest.raises(tm.DataError, match="only one category"):
        tm.update(new, label_map={"bee": "cat"})
    with pytest.raises(tm.DataError, match="'aunt', which is no category"):
        tm.update(model, label_map={"aunt": "bee"})


def test_an_aim_is_shown_again_or_the_update_fails():
    model = tm.train(texts_on(TOPICS[:4], 60, 0), precision=0.9, **LINEAR)
    policy = tm.update(model, texts_on(TOPICS[:4], 30, 1)).info()["policy"]
    assert (policy["precision"], policy["documents"]) == (0.9, 120)
    few = texts_on(TOPICS[:4], 2, 1)
    for data, cause in ((few, "fewer than 20"), (texts_on(["eel"], 60, 1), "lack too many")):
        with pytest.raises(tm.DataError, match=f"shown again, but .*{cause}.*drop_aim"):
            tm.update(model, data)
    with pytest.raises(tm.DataError, match="shown again"):
        tm.update(model, label_map={"ant": "bee"})
    assert tm.update(model, few, drop_aim=True).config.precision is None
    assert tm.update(model, label_map={"ant": "zebra"}).config.precision == 0.9


def test_several_labels():
    def tagged(topics, seed):
        one, other = (texts_on(topics, 60, seed + n) for n in (0, 50))
        others = random.Random(seed).sample(
            list(zip(other.texts, other.labels, strict=True)), len(one)
        )
        texts = [f"{text} {more}" for text, (more, _) in zip(one.texts, others, strict=True)]
        return tm.Corpus(
            texts, [sorted({*a, *b}) for a, (_, b) in zip(one.labels, others, strict=True)]
        )

    model = tm.train(tagged(TOPICS[:5], 0), decision="tuned", **LINEAR)
    new = tm.update(model, tagged(TOPICS, 1))
    assert not new.single_label
    assert tm.evaluate(new, tagged(TOPICS, 2)).micro["f1"] > 0.9


def test_one_label_each_is_kept_to(model):
    with pytest.raises(tm.DataError, match="one label, but 1 of the documents"):
        tm.update(model, tm.Corpus(["a", "b"], [["ant"], ["ant", "bee"]]))


def test_a_hierarchy_gains_a_child_and_a_root():
    paths = dict(zip(TOPICS, ["a/ant", "a/bee", "b/cat", "b/dog", "a/eel", "c/fox"], strict=True))

    def rows(corpus):
        return [
            {"text": x, "label": paths[y]}
            for x, (y,) in zip(corpus.texts, corpus.labels, strict=True)
        ]

    model = tm.train(rows(texts_on(TOPICS[:4], 60, 0)), path_separator="/", **LINEAR)
    new = tm.update(model, rows(texts_on(TOPICS[4:], 60, 1)))
    assert new.path("a/eel") == ["a", "eel"]
    test = rows(texts_on(TOPICS, 40, 2))
    assert accuracy(new, test) > 0.93
    assert accuracy(tm.update(new, label_map={"b": "d"}), test) == accuracy(new, test)


def test_a_table_of_parents_places_a_new_category():
    parents = [{"name": x, "parent": "pet" if x in "cat dog" else "wild"} for x in TOPICS[:5]]
    model = tm.train(texts_on(TOPICS[:4], 60, 0), categories=parents[:4], **LINEAR)
    new = tm.update(model, texts_on(["eel"], 60, 1), categories=parents[4:])
    assert (new.path("eel"), new.path("cat")) == (["wild", "eel"], ["pet", "cat"])
    assert accuracy(new, texts_on(TOPICS[:5], 40, 2)) > 0.93


def test_a_scale_needs_the_place_of_a_new_grade():
    model = tm.train(texts_on(TOPICS[:3], 60, 0), order=TOPICS[:3], **LINEAR)
    more = texts_on(TOPICS[:4], 60, 1)
    with pytest.raises(tm.DataError, match="'dog' has no place on the model's scale"):
        tm.update(model, more)
    new = tm.update(model, more, order=TOPICS[:4])
    assert new.schema.order == TOPICS[:4]
    assert accuracy(new, texts_on(TOPICS[:4], 40, 2)) > 0.85


def test_targets_and_columns():
    def rows(topics, seed, **changes):
        corpus = texts_on(topics, 40, seed)
        sizes = itertools.cycle(["small", "small", "large"])
        return [
            {"text": f"{text} {size}", "team": team, "size": size, "shop": team * 2} | changes
            for text, (team,), size in zip(corpus.texts, corpus.labels, sizes, strict=False)
        ]

    model = tm.train(
        rows(TOPICS[:4], 0), targets=["team", "size"], feature_columns=["shop"], **LINEAR
    )
    new = tm.update(model, rows(TOPICS, 1, size=None))
    assert [own.training.documents for own in new.targets.values()] == [400, 160]
    assert new.only("team").unknown_values(rows(TOPICS, 2)) == {}
    assert accuracy(new, rows(TOPICS, 2)) > 0.95
    assert np.array_equal(*(x.only("size").scores(rows(TOPICS, 2)) for x in (model, new)))
    only = tm.update(model, rows(TOPICS, 1), targets=["size"])
    assert list(only.targets) == ["team", "size"] and only.categories == TOPICS[:4]


def test_given_vectors():
    rng = np.random.default_rng(0)
    centres = 2 * rng.normal(size=(4, 30))

    def points(classes):
        labels = np.repeat(classes, 60)
        return tm.Corpus(
            centres[labels] + rng.normal(size=(len(labels), 30)), list(map(str, labels))
        )

    new = tm.update(tm.train(points([0, 1, 2]), learner="linear-svm"), points([3]))
    assert accuracy(new, points([0, 1, 2, 3])) > 0.9


@pytest.mark.parametrize("name", ["v1-linear", "v2-linear", "v3-linear", "v3-whole-job"])
def test_models_of_earlier_releases(name):
    model = tm.load(SAVED / f"{name}.tm")
    first = model.by_target[model.target]
    text = "quokka wombat numbat"
    further = dict.fromkeys([*first.columns, *first.config.roles().values()], "1")
    data = [{"text": text, **further, model.target or "label": "marsupial"}]
    order = [*first.schema.order, "marsupial"] if first.schema.order else None
    new = tm.update(first, data, drop_aim=True, order=order)
    assert "marsupial" in pickle.loads(pickle.dumps(new)).predict(data)[0]
    assert new.info()["updates"][0]["model"] == model.version


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("v3-kernels", "linear-svm"),
        ("v3-bayes", "linear-svm"),
        ("v3-label-tree", "linear-svm"),
        ("v3-compressed", "update the model that it was made from"),
    ],
)
def test_other_models_are_refused_with_the_cure(name, cure):
    with pytest.raises(tm.ConfigError, match=f"cannot be updated.*{cure}"):
        tm.update(tm.load(SAVED / f"{name}.tm"), "a file that is never read.csv")


def test_the_command_takes_a_sheet_of_mistakes_alone(cli, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("old.tm")
    text = " ".join(words(20, "ant")[:2]) + " quokka wombat numbat"
    Path("test.csv").write_text(f"text,label\n{text},bee\n{words(20, 'cat')[0]},cat\n")
    assert cli("evaluate", "old.tm", "test.csv", "--mistakes", "fixes.csv").code == 0
    result = cli("update", "old.tm", "fixes.csv", "-o", "new.tm")
    assert result.code == 0 and "as measured before the last update" in result.out
    assert tm.load("new.tm").predict(text) == [["bee"]]
    assert model.version in cli("info", "new.tm").out
    assert cli("update", "old.tm", "-o", "other.tm").code == 2
    assert "also an input" in cli("update", "old.tm", "fixes.csv", "-o", "old.tm").err


@pytest.mark.parametrize("sampler", ["random", "margin"])
def test_only_a_random_sheet_shows_an_aim_again(cli, tmp_path, monkeypatch, sampler):
    monkeypatch.chdir(tmp_path)
    tm.train(texts_on(TOPICS[:4], 60, 0), precision=0.9, **LINEAR).save("old.tm")
    new = texts_on(TOPICS[:4], 60, 1)
    pd.DataFrame({"text": new.texts}).to_csv("new.csv", index=False)
    picking = ["--model", "old.tm", "--sampler", sampler, "-n", "120"]
    assert cli("suggest", "new.csv", *picking, "-o", "sheet.csv").code == 0
    truth = {text: label for text, (label,) in zip(new.texts, new.labels, strict=True)}
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(label=sheet["text"].map(truth)).to_csv("sheet.csv", index=False)
    result = cli("update", "old.tm", "sheet.csv", "-o", "new.tm")
    if sampler == "random":
        assert tm.load("new.tm").info()["policy"]["documents"] == 120
    else:
        assert result.code != 0 and "not drawn at random" in result.err


def test_ids_are_not_learnt_in_place_of_a_missing_text(model, tmp_path):
    (tmp_path / "fixes.csv").write_text("id,label\nT-1,ant\nT-2,bee\n")
    with pytest.raises(tm.DataError, match=r"cannot tell which .* holds the text"):
        tm.update(model, tmp_path / "fixes.csv")


def marks_on(topics, columns, seed):
    corpus = texts_on(topics, 40, seed)
    marks = {name: [int(own == [name]) for own in corpus.labels] for name in columns}
    return pd.DataFrame({"text": corpus.texts, **marks})


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_a_table_says_nothing_of_a_category_that_it_has_no_column_for(tmp_path, ending):
    def saved(table):
        path = tmp_path / f"rows.{ending}"
        if ending == "csv":
            table.to_csv(path, index=False)
        else:
            table.to_json(path, orient="records", lines=True)
        return path

    topics = TOPICS[:4]
    model = tm.train(marks_on(topics, topics[:3], 0), **LINEAR)
    model = tm.update(model, saved(marks_on(topics, ["dog"], 1)), label_column="dog")
    assert model.categories == list(model.layout.label_columns) == topics
    model = tm.update(model, saved(marks_on(topics, ["ant", "dog"], 2)))
    found = tm.evaluate(model, marks_on(topics, topics, 3))["categories"]
    assert min(found[name]["recall"] for name in topics) > 0.85


def test_a_bare_name_is_the_category_lower_down():
    corpus = texts_on(TOPICS[:4], 30, 0)
    paths = {"ant": "small/ant", "bee": "small/bee", "cat": "large/cat", "dog": "large/ant"}
    rows = [
        {"text": x, "label": paths[y]} for x, (y,) in zip(corpus.texts, corpus.labels, strict=True)
    ]
    model = tm.train(rows, path_separator="/", **LINEAR)
    assert tm.update(model, texts_on(["bee", "cat"], 5, 1)).categories == model.categories
    with pytest.raises(tm.DataError, match="'ant' could be any of 'large/ant', 'small/ant'"):
        tm.update(model, texts_on(["ant"], 5, 1))


def test_predictions_beside_the_labels_are_pointed_out():
    corpus = texts_on(TOPICS[:2], 20, 0)
    model = tm.train(pd.DataFrame({"text": corpus.texts, "label": corpus.labels}), **LINEAR)
    rows = [{"text": "some words", "label": "ant", "predicted": "bee"}]
    with pytest.warns(tm.TextmarginWarning, match="if people corrected 'predicted'"):
        tm.update(model, rows)
