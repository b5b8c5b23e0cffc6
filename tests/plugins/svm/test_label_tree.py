import json
import tracemalloc

import attrs
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import f1_score, ndcg_score
from sklearn.svm import LinearSVC

import textmargin as tm
from textmargin.protocols import Context, Problem, Shortlist
from textmargin_plugins.auto.costs import Costs
from textmargin_plugins.auto.tree_search import TreeSearch, needs_tree
from textmargin_plugins.svm.tree.learner import LabelTree
from textmargin_plugins.svm.tree.nodes import NO_CHILD

pytestmark = pytest.mark.filterwarnings("ignore:.*only one document")


def catalogue(size, categories, seed, most=2):
    """Each category has two words of its own, and shares one with the nine beside it."""
    rng, texts, labels = np.random.default_rng(seed), [], []
    for row in range(size):
        own = {row % categories, *rng.integers(0, categories, rng.integers(most)).tolist()}
        words = [f"w{n}x{rng.integers(2)} w{n}x{rng.integers(2)} group{n // 10}" for n in own]
        texts.append(f"{' '.join(words)} noise{rng.integers(30)}")
        labels.append([f"c{n:04}" for n in own])
    return tm.Corpus(texts, labels)


@pytest.fixture(scope="module")
def data():
    return catalogue(3600, 300, 0), catalogue(300, 300, 1)


@pytest.fixture(scope="module")
def model(data):
    return tm.train(data[0], learner="label-tree:trees=2,keep=20", folds=3, decision="tuned")


def test_one_node_is_liblinears_svm(tagged_tickets):
    vectors = tm.train(tagged_tickets, learner="linear-svm").vectors(tagged_tickets)
    truth = tagged_tickets.targets(tagged_tickets.categories)
    scorer = LabelTree(drop=0, tol=1e-3).fit(Problem(vectors, truth), Context())
    for column, inside in enumerate(truth.toarray().T):
        margins = LinearSVC(intercept_scaling=0.3).fit(vectors, inside).decision_function(vectors)
        expected = np.minimum(margins, 1) + 0.01 * np.maximum(margins - 1, 0)
        assert scorer.scores(vectors)[:, column] == pytest.approx(expected, abs=0.02)


def walk(scorer, vector, node, loss):
    """Every category below a node, with the loss of its path."""
    starts, codes = scorer.starts, scorer.weights.astype(np.int64)
    features = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    sums = np.bincount(
        codes >> 8, (codes & 255).astype("i1") * vector[features], scorer.scales.size
    )
    margins = sums.reshape(-1, 16) * scorer.scales + scorer.biases
    waiting = [(node, loss)]
    for node, loss in waiting:
        for child, margin in zip(scorer.children[node], margins[node], strict=True):
            if child >= 0:
                waiting.append((child, loss + max(1 - margin, 0) ** 2))
            elif child != NO_CHILD:
                yield ~child, loss + max(1 - margin, 0) ** 2


def test_a_wide_beam_finds_what_a_walk_of_the_whole_trees_does(model, data):
    vectors = model.vectors(data[1].texts[:5])
    state = model._first.scoring.heads[0].scorer.state()
    scorer = LabelTree(beam=1000, keep=300).restore(state)
    for row, vector in enumerate(vectors.toarray()):
        chances = np.zeros(300)
        for tree in range(2):
            for category, loss in walk(scorer, vector, tree, 0.0):
                chances[category] += np.exp(-loss) / 2
        expected = 1 - np.sqrt(np.maximum(-np.log(chances), 0))
        assert scorer.scores(vectors)[row] == pytest.approx(np.maximum(expected, -2.99), abs=0.01)
        assert scorer.category_scores(vectors, 7)[row] == pytest.approx(expected[7], abs=0.01)


@pytest.mark.parametrize("categories", [2, 16, 17, 33, 257])
def test_it_is_about_as_good_as_flat_at_any_number_of_categories(categories):
    train, test = (catalogue(n * categories, categories, n, most=1) for n in (8, 3))
    tree, flat = (tm.train(train, learner=name) for name in ("label-tree", "linear-svm"))
    assert tm.evaluate(tree, test).accuracy >= tm.evaluate(flat, test).accuracy - 0.03


def test_threads_and_saving_change_nothing(model, data, tmp_path):
    alone = tm.train(data[0], config=model.config, jobs=1)
    model.save(tmp_path / "m.tm")
    for other in (alone, tm.load(tmp_path / "m.tm")):
        assert other.top(data[1], 5) == model.top(data[1], 5)


def test_measures_agree_with_scikit_learn_on_the_dense_scores(model, data):
    test = data[1]
    figures, answers = tm.evaluate(model, test), model.classify(test)
    truth = test.targets(model.categories).toarray()
    best = np.take_along_axis(truth, np.argsort(-answers.scores, axis=1), 1)
    for k in (1, 3, 5):
        assert figures["precision_at"][str(k)] == pytest.approx(best[:, :k].mean())
        assert figures["ndcg_at"][str(k)] == pytest.approx(ndcg_score(truth, answers.scores, k=k))
    for average in ("micro", "macro"):
        expected = f1_score(truth, answers.chosen, average=average, zero_division=0)
        assert figures[average]["f1"] == pytest.approx(expected)
    top = np.argsort(-answers.scores.ravel())[: truth.sum()]
    assert figures.micro["breakeven"] == pytest.approx(truth.ravel()[top].mean(), abs=0.003)
    assert figures.micro["f1"] > 0.9 and figures["calibration_error"] < 0.05


def test_json_has_only_the_categories_reached(model, data):
    (line,), (pairs,) = tm.answers(model, data[1].texts[:1], top=3), model.top(data[1].texts[0], 99)
    assert len(pairs) == 20 and line["scores"] == pytest.approx(dict(pairs), abs=1e-6)
    assert [each["label"] for each in line["top"]] == [name for name, _ in pairs[:3]]
    assert set(line["labels"]) == set(data[1].labels[0])


def test_any_category_can_be_explained(model):
    reached, other = (tm.explain(model, "w7x0 noise3 group0", name) for name in (None, "c0250"))
    assert (reached["category"], reached["for"][0]["word"]) == ("c0007", "w7x0")
    assert other["score"] < -0.5 and other["against"]
    assert {term for term, _ in tm.top_terms(model, "c0007", 3)} == {"w7x0", "w7x1", "group0"}


def test_a_category_on_every_document_is_always_given(data):
    corpus = tm.Corpus(data[0].texts, [["all", *own] for own in data[0].labels])
    model = tm.train(corpus, learner="label-tree", folds=2)
    assert set(model.predict("w7x0 w7x1 group0")[0]) == {"all", "c0007"}
    assert tm.explain(model, "w7x0", "all")["score"] == 1


@pytest.mark.parametrize("most", [1, 2])
def test_aims_are_reached_from_shortlists(most):
    train, sample = catalogue(800, 40, 0, most), catalogue(2000, 40, 1, most)
    model = tm.train(train, learner="label-tree:keep=6", folds=3)
    sample.texts = [text if row % 7 else "noise1 group0" for row, text in enumerate(sample.texts)]
    # With words of its own, no text is a copy of another.
    sample.texts = [f"{text} a{row:03x} b{row:03x}" for row, text in enumerate(sample.texts)]
    careful, eager = (
        tm.calibrate(model, sample, 0.97),
        tm.calibrate(model, sample, recall={"c0003": 0.7}),
    )
    assert tm.evaluate(careful, sample)["answered"]["precision"] >= 0.97
    assert tm.evaluate(eager, sample).categories["c0003"]["recall"] >= 0.7
    with pytest.raises(tm.DataError, match="the search finds it for too few"):
        tm.calibrate(model, sample, recall={"c0035": 0.93})


def test_a_decision_that_knows_no_shortlists_still_works(model, data):
    class Doubling:
        def fit(self, scores, truth, single_label):
            assert scores.shape == truth.shape == (len(scores), 300)
            return self

        def adjust(self, scores):
            return scores * 2 + np.arange(300) / 300

        def restore(self, state):
            return self

    plain, own = (
        tm.train(data[0], config=model.config, decision=x) for x in ("threshold", Doubling())
    )
    expected = {x: 2 * score + int(x[1:]) / 300 for x, score in plain.top("w7x0", 20)[0]}
    assert dict(own.top("w7x0", 20)[0]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["label-tree:keep=10", "linear-svm:tol=0.1,drop=0.05"])
def test_no_command_holds_documents_by_categories(learner, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (
        "data.shortlist._MAX_CELLS",
        "model.model._BATCH_CELLS",
        "training.cross_validation._BATCH_CELLS",
    ):
        monkeypatch.setattr(f"textmargin.{name}", 100_000)
    # A dense copy of the coefficients is features by categories, whatever the documents.
    monkeypatch.setattr("textmargin_plugins.svm.linear_scorer._DENSE_COPY_BYTES", 100_000)
    corpus = catalogue(9000, 1500, 0, most=1)
    corpus.labels[5] = ["c0900"]
    rows = ({"text": x, "labels": y} for x, y in zip(corpus.texts, corpus.labels, strict=True))
    (tmp_path / "d.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setattr(
        Shortlist,
        "dense",
        lambda self, values=None, real=Shortlist.dense: (
            real(self, values) if len(self) < 100 or self.is_whole else pytest.fail("dense")
        ),
    )
    assert cli("train", "d.jsonl", "-o", "m.tm", "--learner", learner).code == 0
    # First, since compiling would count as the command's memory.
    assert cli("evaluate", "m.tm", "d.jsonl", "--report", "r.html").code == 0
    tracemalloc.start()
    try:
        assert cli("evaluate", "m.tm", "d.jsonl", "--mistakes", "wrong.csv").code == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 9000 * 1500 * 5  # a score and a mark for each
    assert (
        cli("compare", "d.jsonl", "--learner", learner, "--folds", 2, "--report", "c.html").code
        == 0
    )
    suspects = tm.audit(corpus, top=1, learner=learner, folds=3)
    assert (suspects[0]["row"], suspects[0]["suggested"]) == (5, ["c0005"])


def test_auto_takes_a_tree_only_when_flat_would_break_the_budget():
    corpus = catalogue(9000, 3000, 0)
    with tm.open_trainer(corpus, learner="auto:seconds=0.05") as (trainer, asked):
        assert type(trainer.plan(asked).learner) is LabelTree
        ample = attrs.evolve(asked, learner=trainer.registry.build("learner", "auto"))
        assert not needs_tree(trainer, Costs(trainer), ample, 40)
        sample = trainer.sample_categories(1000)
    assert 800 < sample.n_documents <= 1000
    whole = dict(zip(trainer.categories, trainer.support, strict=True))
    assert sample.support.tolist() == [whole[name] for name in sample.categories]


@pytest.mark.parametrize(
    ("documents", "sampled", "gain", "kept"),
    [(9000, True, 0.005, False), (9000, True, 0.05, True), (3000, False, 0.005, True)],
)
def test_a_slight_gain_on_some_categories_is_taken_for_chance(documents, sampled, gain, kept):
    with tm.open_trainer(catalogue(documents, 300, 0)) as (trainer, asked):
        search = TreeSearch(trainer, Costs(trainer), asked, 0.05, False, None)
        assert (search.sample is not trainer) == sampled
        search.goals = {search.best: 0.5, attrs.evolve(search.best, cost=2.0): 0.5 + gain}
        assert search.attempt(cost=2.0) == kept


def test_damaged_trees_are_refused(model):
    state = model._first.scoring.heads[0].scorer.state()
    looped = state["children"].copy()
    looped[0, 0] = 0
    for change in (
        {"children": looped},
        {"weights": state["weights"] | np.uint32(2**31)},
        {"starts": state["starts"][::-1]},
        {"trees": 3},
    ):
        with pytest.raises(ValueError, match="do not fit"):
            LabelTree().restore(state | change)
    with pytest.raises(ValueError, match="do not fit"):
        LabelTree().restore(state).scores(sparse.csr_array((1, 5), dtype=np.float32))
