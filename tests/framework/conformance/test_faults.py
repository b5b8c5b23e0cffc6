"""Every check fails for a component with that fault, and says what the fault is."""

import contextlib
import itertools
import random
import re
import typing

import attrs
import numpy as np
import pytest

import textmargin as tm
from textmargin import protocols
from textmargin.conformance.checking import CHECKS
from textmargin.conformance.learning import TUNER
from textmargin.testing import check_component

REGISTRY = tm.Registry.discover()


def faulty(kind, spec, **faults):
    """A bundled component with faults, in itself or in what it fits.

    A function wraps the method of its name, and any other value replaces the attribute.
    """

    class Spoilt:
        def __init__(self, sound):
            self.sound = sound

        def __getattr__(self, name):
            member = getattr(self.sound, name)
            if callable(faults.get(name)):
                return lambda *given: faults[name](member, *given)
            return faults.get(name, member)

    def forward(name):
        def method(self, *given):
            result = getattr(Spoilt(sound), name)(*given)
            return Spoilt(result) if name in ("fit", "restore") else result

        return method if callable(getattr(sound, name)) else getattr(Spoilt(sound), name)

    sound = REGISTRY.build(kind, spec)
    return attrs.frozen(type("Faulty", (), {x: forward(x) for x in dir(sound) if x[0] != "_"}))


def drifting(step=1):
    """Adds more at every call."""
    calls = itertools.count()
    return lambda method, *given: method(*given) * (1 + step * next(calls))


def by_batch(method, rows, *rest):
    return method(rows, *rest) * (1 + rows.shape[0])


def spoiling(method, rows, *rest):
    result = method(rows, *rest) * 1
    (rows if isinstance(rows, np.ndarray) else rows.data)[0] += 1
    return result


def needing_rows(method, rows, *rest):
    return method(rows, *rest) * min(rows.shape[0] / rows.shape[0], 1)


def doubled(name):
    return lambda restore, state: restore({**state, name: state[name] * -2})


def weighting(**faults):
    return "weighting", faulty("weighting", "tfidf", **faults)


def kernel(fault):
    return "kernel", faulty("kernel", "rbf", from_dots=fault)


def learner(**faults):
    return "learner", faulty("learner", "rocchio", **faults)


def decision(**faults):
    return "decision", faulty("decision", "threshold", **faults)


def reader(**faults):
    return "reader", faulty("reader", "csv", **faults)


def only(kind, **methods):
    """A component made of these functions."""
    return kind, attrs.frozen(type("Faulty", (), {k: staticmethod(f) for k, f in methods.items()}))


def lengths(texts, context):
    return np.array([[len(text), 1.0] for text in texts]).reshape(-1, 2)


def with_longer_vectors(method, blocks):
    return method([attrs.evolve(block, scale=2.0) for block in blocks])


def sorting_in_place(counts, targets, context):
    counts.data.sort()
    return [0]


def planning(**changes):
    def plan(trainer, config):
        chosen = {key: value() for key, value in changes.items()}
        return attrs.evolve(config, **{"learner": REGISTRY.build("learner", "bayes")} | chosen)

    return only("learner", plan=plan)


def pool(run, **more):
    running = only("", map=run, **more)[1]()
    return only("executor", start=lambda *_: contextlib.nullcontext(running))


def swallowing(function, shared, tasks, context):
    with contextlib.suppress(tm.DataError):
        yield from (function(shared, task, context) for task in tasks)


@attrs.define
class Mutable:
    def tokens(self, text):
        return text.split()


@attrs.frozen
class LosesItsOption:
    size: int = attrs.field(default=1, converter=lambda size: size + 1)

    def embed(self, texts, context):
        return lengths(texts, context) * self.size


@attrs.frozen
class Scaled:
    factor: float = 1.0
    by_batch: bool = False

    def embed(self, texts, context):
        return lengths(texts, context) * self.factor * (len(texts) if self.by_batch else 1)

    def state(self):
        return {"factor": self.factor}


def finetuner(fit=Scaled, restore=Scaled):
    return only("finetuner", fit=lambda *_: fit(), restore=lambda state: restore(**state))


def tokenizer(spec="words", **faults):
    return "tokenizer", faulty("tokenizer", spec, **faults)


def svm(**faults):
    return "learner", faulty("learner", "svm", **faults)


def adding(kind, component, **members):
    return kind, attrs.frozen(type("Faulty", (component,), members))


def writer(write, suffixes=(".x",)):
    return adding(*only("writer", write_table=write), suffixes=suffixes)


def write_rows(table, file):
    file.write(repr(list(table.rows)).encode())


def in_columns(count, texts):
    counts = count(texts)
    return attrs.evolve(counts, matrix=counts.matrix.tocsc())


@attrs.frozen
class NeverPinned:
    revision: int = 0

    def embed(self, texts, context):
        return lengths(texts, context)

    def pinned(self):
        return NeverPinned(self.revision + 1)


def labelling_by_place(fit, problem, context):
    return fit(attrs.evolve(problem, targets=np.eye(3)[np.arange(72) % 3]), context)


def negating(compress, *given):
    small = compress(*given)
    return attrs.evolve(small, coefficients=-small.coefficients)


def run_each(function, shared, tasks, context):
    return [function(shared, task, context) for task in tasks]


def keep_backward(*given):
    return map(protocols.Held, run_each(*given)[::-1])


CALLS, RNG = itertools.count(), random.Random(0)
SECOND, BATCH, CHANGED = "the second time", "other rows in its b", "it changed its input"
DIVISION, RELOADED = "ZeroDivisionError", "after save and load"


# The check, part of its message, the kind and the component.
def labelling(rows, category=lambda: 0):
    def label(data, context):
        kept = rows(data.unlabelled.shape[0])
        return kept, np.eye(3, dtype=bool)[[category() for _ in kept]]

    return only("labeller", label=label)


def clustering(groups):
    return only("clusterer", cluster=lambda points, n, _: groups(points.vectors.shape[0], n or 1))


def doubling_vectors(points, n, context):
    points.vectors.data *= 2
    return np.arange(points.vectors.shape[0]) % (n or 1)


def sorting_scores(choices, n, context):
    if choices.scores is not None:
        choices.scores.sort(axis=0)
    return np.arange(n)


def unweighted(fit, problem, context):
    return fit(attrs.evolve(problem, weights=None), context)


def tree(**faults):
    return "learner", faulty("learner", "label-tree", **faults)


def linear(**faults):
    return "learner", faulty("learner", "linear-svm", **faults)


def seeing_its_fold(cross, problem, folds, context):
    scorer = REGISTRY.build("learner", "label-tree").fit(problem, context)
    return scorer.shortlist(problem.vectors[folds >= 0])


def from_half(fit, scores, truth, single_label):
    return fit(scores[::2], truth[::2], single_label)


def first_of_each(function, shared, tasks, context):
    return [function(shared, tasks[:1], context)]


def keep_each(*given):
    return map(protocols.Held, run_each(*given))


def teacher(identity=repr, reply=None):
    return only("teacher", destination=lambda: "here", identity=identity, ask=lambda *_: reply)


def learning_nothing(update, problem, start, context):
    return update(problem, attrs.evolve(start, n_rehearsed=problem.vectors.shape[0]), context)


def forgetting_the_old(grown, columns, n_earlier, statistics):
    return grown(columns, 100 * n_earlier, statistics)


def dropping_rows(add_rows, table, url):
    add_rows(attrs.evolve(table, rows=list(table.rows)[1:]), url)


FAULTS = [
    ("update", "does not learn the new rows", *linear(update=learning_nothing)),
    ("grown", "as if fitted to all", *weighting(grown=forgetting_the_old)),
    (
        "thresholds",
        "is not kept",
        "decision",
        faulty("decision", "tuned", with_thresholds=lambda method, x: method(2 * x)),
    ),
    ("output", "add its rows", "writer", faulty("writer", "sql", add_rows=dropping_rows)),
    ("describes_itself", "change with the task", *teacher(identity=lambda task: "same")),
    ("output", "not one string", *teacher(reply=protocols.Reply("billing"))),
    ("output", "must give a reason", *teacher(reply=protocols.Reply(None))),
    ("shortlist", "differ from those", *tree(scores=lambda method, x: method(x) + 1)),
    ("shortlist", "does not follow", *tree(category_scores=lambda method, *x: -method(*x))),
    ("cross_shortlists", "own labels", *tree(cross_shortlists=seeing_its_fold)),
    ("thresholds", "only subtract", *decision(thresholds=0.5)),
    (
        "fit_shortlists",
        "another rule",
        "decision",
        faulty("decision", "tuned", fit_shortlists=from_half),
    ),
    (
        "select_from_tally",
        "other terms",
        "selector",
        faulty("selector", "df:k=5", select_from_tally=lambda *_: [0]),
    ),
    (
        "map_groups",
        "exactly one",
        *pool(run_each, keep=keep_each, map_groups=first_of_each, worker_memory=lambda: 1),
    ),
    ("output", "ascending rows", *labelling(lambda size: np.arange(size + 1))),
    ("learns", "few easy documents", *labelling(np.arange)),
    ("repeatable", SECOND, *labelling(np.arange, lambda: random.randrange(3))),
    ("output", "different rows", *only("sampler", pick=lambda _, n, __: np.zeros(n, int))),
    ("input", "changed its input", *only("sampler", pick=sorting_scores)),
    ("repeatable", SECOND, *only("sampler", pick=lambda _, n, __: random.sample(range(72), n))),
    ("output", "asked for 5 groups", *clustering(lambda size, n: np.zeros(size, int))),
    ("output", "a whole number", *clustering(lambda size, n: np.zeros(size))),
    ("finds", "mix topics", *clustering(lambda size, n: np.arange(size) * n // size)),
    ("repeatable", SECOND, *clustering(lambda size, n: RNG.sample([*np.arange(size) % n], size))),
    ("input", "changed its input", *only("clusterer", cluster=doubling_vectors)),
    ("takes_weights", "repeated rows", "learner", faulty("learner", "linear-svm", fit=unweighted)),
    ("read_records", "for each", "reader", faulty("reader", "jsonl", read_records=lambda *_: [])),
    ("options", "must be @attrs.frozen", "tokenizer", Mutable),
    ("options", "come back from a model file", "embedder", LosesItsOption),
    ("output", "must give strings", *only("tokenizer", tokens=lambda text: [len(text)])),
    ("repeatable", SECOND, *only("tokenizer", tokens=lambda text: [str(next(CALLS))])),
    ("rows", "count and tokens differ", *tokenizer(tokens=lambda _, text: text.split())),
    ("empty", "IndexError", *only("tokenizer", tokens=lambda text: [text[0]])),
    ("count", "must give a CSR matrix", *tokenizer(count=in_columns)),
    ("column_finder", "other columns", *tokenizer("chars", column_finder=lambda f, x: f(x[1:]))),
    ("min_df", "a number of documents", *tokenizer(min_df="two")),
    ("why_empty", "must give a reason", *tokenizer(why_empty=lambda *_: "")),
    ("recognises", "no known term", *tokenizer("chars", recognises=lambda *_: True)),
    ("recognises", "rejects a text", *tokenizer("chars", recognises=lambda *_: False)),
    ("changed_stems", "its own stems", *tokenizer(changed_stems=lambda _, stems: list(stems))),
    ("output", "embed gave the shape", *only("embedder", embed=lambda x, _: lengths(x[1:], _))),
    ("repeatable", SECOND, *only("embedder", embed=lambda *given: lengths(*given) + next(CALLS))),
    ("rows", BATCH, *only("embedder", embed=lambda texts, _: lengths(texts, _) * len(texts))),
    ("empty", "shape (0,)", *only("embedder", embed=lambda x, _: np.array([[len(t)] for t in x]))),
    ("saved", RELOADED, "embedder", LosesItsOption),
    ("pinned", "pinning it again", "embedder", NeverPinned),
    ("output", BATCH, *finetuner(fit=lambda: Scaled(by_batch=True))),
    ("repeatable", SECOND, *finetuner(fit=lambda: Scaled(next(CALLS)))),
    ("saved", "after save and load", *finetuner(restore=lambda factor: Scaled(-factor))),
    ("output", "column numbers", *only("selector", select=lambda counts, *_: [counts.shape[1]])),
    ("input", CHANGED, *only("selector", select=sorting_in_place)),
    ("repeatable", SECOND, *only("selector", select=lambda *_: [next(CALLS) % 5])),
    ("rows", "order of the documents", *only("selector", select=lambda x, *_: x[[0]].indices)),
    ("empty", DIVISION, *only("selector", select=lambda x, *_: [1 // int(np.diff(x.indptr)[0])])),
    ("output", "gave the shape", *weighting(transform=lambda method, x: method(x)[:, 1:])),
    ("input", CHANGED, *weighting(transform=spoiling)),
    ("repeatable", SECOND, *weighting(transform=drifting())),
    ("rows", BATCH, *weighting(transform=by_batch)),
    ("empty", DIVISION, *weighting(transform=needing_rows)),
    ("saved", RELOADED, *weighting(restore=doubled("term_factors"))),
    ("migrate", "whole number", *adding(*weighting(), state_version="2", migrate=print)),
    ("output", "gave the shape (24, 5)", *kernel(lambda method, *given: method(*given).T)),
    ("input", CHANGED, *kernel(spoiling)),
    ("repeatable", SECOND, *kernel(drifting())),
    ("rows", BATCH, *kernel(by_batch)),
    ("empty", "NaN", *kernel(lambda _, dots, left, right: dots / np.sqrt(left * right))),
    ("symmetric", "differs from K(y, x)", *kernel(lambda _, dots, left, right: dots - left)),
    ("output", "shape (5, 5)", *only("kernel", block=lambda x, _: x @ x.T)),
    ("output", "shape (5, 5)", *only("kernel", text_block=lambda x, _: np.eye(len(x)))),
    ("dimension", "higher rank", "kernel", faulty("kernel", "poly", dimension=lambda *_: 2)),
    (
        "is_linear",
        "not the dot",
        *adding(*kernel(lambda _, x, *__: 2 * x), is_linear=True),
    ),
    ("output", "NaN", *learner(scores=lambda method, vectors: method(vectors) * np.nan)),
    ("learns", "do not outscore", *learner(scores=lambda method, vectors: -method(vectors))),
    ("learns", "a positive score", *learner(scores=lambda method, vectors: method(vectors) + 10)),
    ("input", CHANGED, *learner(scores=spoiling)),
    ("repeatable", SECOND, *learner(scores=drifting())),
    ("rows", BATCH, *learner(scores=by_batch)),
    ("rows", "order of the training documents", *learner(fit=labelling_by_place)),
    ("empty", DIVISION, *learner(scores=needing_rows)),
    ("saved", RELOADED, *learner(restore=doubled("thresholds"))),
    ("saved", "cannot hold a object", *learner(state=lambda _: {"model": object()})),
    ("migrate", "needs migrate", *adding(*learner(), state_version=2)),
    ("defaults", "never be used", *adding(*learner(), defaults={"selector": "ig"})),
    ("defaults", "Did you mean 'tfidf'", *adding(*learner(), defaults={"weighting": "tfdif"})),
    ("cross_scores", "without the fold", *svm(cross_scores=lambda method, *x: method(*x) * 2)),
    ("text_kernels", "does not learn", *svm(text_scores=lambda method, texts: -method(texts))),
    ("details", "for each category", *svm(details=lambda method, terms: method(terms)[1:])),
    ("term_weights", "speak against", *svm(term_weights=lambda method, x: -method(x))),
    ("text_pass", "other scores", *linear(text_pass=with_longer_vectors)),
    ("training_rows", "rows of the training data", *svm(training_rows=np.array([3, 72]))),
    ("influences", "gave the shape", *svm(influences=lambda method, *x: method(*x)[1:])),
    ("alphas", "must not be negative", *svm(alphas=lambda method, size: -method(size))),
    ("compress", "its scores are lost", *svm(compress=negating)),
    ("prune", "must keep", *linear(prune=lambda method, x, costs, n: method(x, costs + 1, n))),
    ("prune", "still lost", *linear(prune=lambda method, x, costs, _: method(x, costs, 0))),
    ("narrow", "other values", *weighting(narrow=lambda method, x, n: method(x * 0, n))),
    ("output", "an ordinary learner", *only("learner", plan=lambda trainer, config: config)),
    ("obedient", "what the user chose", *planning(features=tuple)),
    ("repeatable", SECOND, *planning(seed=lambda: next(CALLS))),
    ("saved", "PluginError", *planning(learner=lambda: REGISTRY.build("learner", "sklearn"))),
    ("output", "adjust gave the shape", *decision(adjust=lambda _, scores: scores.max(axis=1))),
    ("input", CHANGED, *decision(adjust=spoiling)),
    ("repeatable", SECOND, *decision(adjust=drifting())),
    ("rows", BATCH, *decision(adjust=by_batch)),
    ("empty", DIVISION, *decision(adjust=needing_rows)),
    (
        "saved",
        RELOADED,
        *decision(restore=lambda *_: REGISTRY.build("decision", "threshold:value=1")),
    ),
    ("needs_scores", "true or false", *adding(*decision(), needs_scores="no")),
    ("migrate", "whole number", *adding(*decision(), state_version=0, migrate=print)),
    ("output", "not one string", *reader(read=lambda *_: [tm.Document("1", "text", "label")])),
    (
        "read_piece",
        "pieces differ",
        *adding(*reader(), split=lambda *_: [1], read_piece=lambda *_: []),
    ),
    ("sniff", "claims any file", *reader(sniff=lambda *_: 1.0)),
    ("repeatable", SECOND, *reader(read=lambda *_: [tm.Document(str(next(CALLS)))])),
    ("empty", "IndexError", *reader(read=lambda _, source, __: [tm.Document(source.sample[0])])),
    ("output", "needs suffixes", *writer(write_rows, suffixes=".x")),
    ("output", "needs suffixes", *only("writer", write_table=write_rows)),
    ("output", "closed the file", *writer(lambda table, file: file.close())),
    ("output", "a larger file", *writer(lambda table, file: file.write(b"x"))),
    ("output", "UnicodeEncodeError", *writer(lambda t, f: f.write(str([*t.rows]).encode("ascii")))),
    ("empty", "IndexError", *writer(lambda table, file: [*table.rows].pop())),
    ("output", "with no NaN", *only("evaluator", measure=lambda outcome: {"x": np.nan})),
    ("input", CHANGED, *only("evaluator", measure=lambda outcome: {"x": outcome.scores.sort()})),
    ("repeatable", SECOND, *only("evaluator", measure=lambda outcome: {"x": RNG.random()})),
    ("rows", "order of the documents", *only("evaluator", measure=lambda x: {"x": x.scores[0]})),
    ("empty", DIVISION, *only("evaluator", measure=lambda x: {"x": 1 / int(x.predicted.sum())})),
    ("output", "in order", *pool(lambda *given: run_each(*given)[::-1])),
    ("errors", "must reach the caller", *pool(swallowing)),
    ("adopt", "cannot know", *adding(*pool(run_each), adopt=lambda self, value: self)),
    ("keep", "inside a shared object", *pool(run_each, keep=keep_backward)),
    ("output", "Did you mean 'bayes'", "preset", {"summary": "Misspelt.", "learner": "bayse"}),
    ("output", "it wrote nothing", *only("exporter", export=lambda *_: b"")),
    ("output", "needs a summary", "candidate", {"kernel": "rbf"}),
    ("output", "names one kernel", "candidate", {"summary": "A learner.", "learner": "bayes"}),
    ("output", "Did you mean 'rbf'", "candidate", {"summary": "Misspelt.", "kernel": "rfb"}),
    ("output", "needs a docstring", "command", lambda: None),
]
# Each protocol that `supports` can ask about, and the check that tries it.
ABILITIES = {
    "AdoptingExecutor": ("executor", "adopt"),
    "BlockKernel": ("kernel", "output"),
    "CitingScorer": ("learner", "training_rows"),
    "CompressibleScorer": ("learner", "compress"),
    "CountingTokenizer": ("tokenizer", "count"),
    "CrossValidatingLearner": ("learner", "cross_scores"),
    "DatabaseWriter": ("writer", "output"),
    "DescribedScorer": ("learner", "details"),
    "DiagnosingTokenizer": ("tokenizer", "why_empty"),
    "DocumentWriter": ("writer", "output"),
    "DotKernel": ("kernel", "output"),
    "DualScorer": ("learner", "alphas"),
    "FiniteKernel": ("kernel", "dimension"),
    "GroupingPool": ("executor", "map_groups"),
    "GrowingWeigher": ("weighting", "grown"),
    "IndexingTokenizer": ("tokenizer", "column_finder"),
    "InfluenceScorer": ("learner", "influences"),
    "MovableRule": ("decision", "thresholds"),
    "NarrowingWeigher": ("weighting", "narrow"),
    "PinnableEmbedder": ("embedder", "pinned"),
    "PrunableScorer": ("learner", "prune"),
    "Reader": ("reader", "sniff"),
    "RecordReader": ("reader", "read_records"),
    "RecordWriter": ("writer", "output"),
    "RemotePool": ("executor", "keep"),
    "ShortlistDecision": ("decision", "fit_shortlists"),
    "ShortlistLearner": ("learner", "cross_shortlists"),
    "ShortlistScorer": ("learner", "shortlist"),
    "SplittingReader": ("reader", "read_piece"),
    "StemmingTokenizer": ("tokenizer", "changed_stems"),
    "SubwordTokenizer": ("tokenizer", "recognises"),
    "TableWriter": ("writer", "output"),
    "TallyingSelector": ("selector", "select_from_tally"),
    "TextKernel": ("kernel", "output"),
    "TextPassScorer": ("learner", "text_pass"),
    "TextScorer": ("learner", "text_kernels"),
    "ThresholdRule": ("decision", "thresholds"),
    "Tuner": ("tuner", "output"),
    "UpdatingLearner": ("learner", "update"),
    "VersionedState": ("learner", "migrate"),
    "WeightedScorer": ("learner", "term_weights"),
}
EVERY_CHECK = CHECKS | {"tuner": TUNER}


def role(kind, component):
    return "tuner" if protocols.supports(component, protocols.Tuner) else kind


@pytest.fixture
def example(tmp_path, kind):
    if kind == "finetuner":  # whose example is an embedder
        return None
    (tmp_path / "example.csv").write_text(
        "text,label\n" + "late parcel,post\nrefund me,money\n" * 2
    )
    return tmp_path / "example.csv"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("check", "message", "kind", "component"), FAULTS)
def test_a_fault_fails_its_check(check, message, kind, component, example):
    others = set(EVERY_CHECK[role(kind, component)]) - {check}
    with pytest.raises(AssertionError, match=f"\n  {check}: .*{re.escape(message)}"):
        check_component(kind, component, example=example, skip=others, registry=REGISTRY)


def test_every_failing_check_is_reported():
    with pytest.raises(AssertionError, match=r"\n  options: .*\n  saved: "):
        check_component("embedder", LosesItsOption, registry=REGISTRY)


@pytest.mark.parametrize(
    ("kind", "component"),
    [
        tokenizer(),
        finetuner(),
        weighting(),
        learner(),
        svm(),
        decision(),
        reader(),
        writer(write_rows),
        pool(run_each),
    ],
)
def test_without_a_fault_the_wrapper_conforms(kind, component, example):
    check_component(kind, component, example=example, registry=REGISTRY)
    assert "under-test" not in [entry.name for entry in REGISTRY.entries(kind)]


def test_every_check_has_a_fault():
    tried = {(role(kind, component), check) for check, _, kind, component in FAULTS}
    untried = {(kind, check) for kind in EVERY_CHECK for check in EVERY_CHECK[kind]} - tried
    assert untried == {("kernel", "definite")}  # it only warns


def is_runtime_checkable(value):
    try:
        return typing.Protocol in value.__bases__ and isinstance(None, value) is False
    except (AttributeError, TypeError):
        return False


def test_every_optional_ability_has_a_check():
    offered = {name for name in protocols.__all__ if is_runtime_checkable(getattr(protocols, name))}
    assert offered == set(ABILITIES)
    assert all(check in EVERY_CHECK[kind] for kind, check in ABILITIES.values())
