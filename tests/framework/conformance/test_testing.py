"""Every bundled component conforms, and every check fails for a component with that fault."""

import contextlib
import itertools
import random
import warnings

import attrs
import numpy as np
import pandas as pd
import pytest

import textmargin as tm
from textmargin.components.registry import KINDS
from textmargin.conformance import checking as testing
from textmargin.conformance.learning import TUNER
from textmargin.testing import check_component

REGISTRY = tm.Registry.discover()
BUNDLED = [
    (kind, entry.name)
    for kind in KINDS
    for entry in REGISTRY.entries(kind)
    if entry.distribution == "textmargin"
]
# scikit-learn's models are never saved, and tabs are left to the csv reader to detect.
EXEMPT = {"sklearn": ["saved"], "tsv": ["sniff"]}
TABLE = {"text": ["my parcel is late", "send me a refund"] * 2, "label": ["post", "money"] * 2}
FILES = {
    "fasttext": "__label__post my parcel is late\n__label__money send me a refund\n",
    "lines": "my parcel is late\nsend me a refund\n",
    "svmlight": "1 1:0.5 3:1\n2 2:0.25\n",
    "reuters": '<!DOCTYPE lewis SYSTEM "lewis.dtd">\n'
    '<REUTERS TOPICS="YES" LEWISSPLIT="TRAIN" NEWID="1"><TOPICS><D>tea</D></TOPICS>'
    "<TEXT><TITLE>Tea</TITLE><BODY>Prices rose.</BODY></TEXT></REUTERS>\n",
}


def example_for(reader, folder):
    table, path = pd.DataFrame(TABLE), folder / f"example.{'xlsx' if reader == 'excel' else reader}"
    if reader in FILES:
        path.write_text(FILES[reader])
    elif reader == "folder":
        for row, (text, label) in enumerate(table.values):
            (path / label).mkdir(parents=True, exist_ok=True)
            (path / label / f"{row}.txt").write_text(text)
    elif reader in ("json", "jsonl"):
        table.to_json(path, orient="records", lines=reader == "jsonl")
    elif reader == "tsv":
        table.to_csv(path, sep="\t", index=False)
    else:
        getattr(table, f"to_{reader}")(path, index=False)
    return path


@pytest.mark.filterwarnings("ignore:Sigmoid.*semi-definite")
@pytest.mark.parametrize(("kind", "name"), BUNDLED)
def test_bundled_component_conforms(kind, name, tmp_path):
    if kind == "embedder":
        pytest.skip("it needs weights, so the embedder's own tests check it")
    check_component(
        kind,
        f"{name}:k=12" if kind == "selector" else name,
        example=example_for(name, tmp_path) if kind == "reader" else None,
        skip=EXEMPT.get(name, ()),
    )


def faulty(kind, spec, **faults):
    """A bundled component whose methods, or fitted object's methods, are wrapped in faults."""

    class Spoilt:
        def __init__(self, sound):
            self.sound = sound

        def __getattr__(self, name):
            method = getattr(self.sound, name)
            return (lambda *given: faults[name](method, *given)) if name in faults else method

    def forward(name):
        def method(self, *given):
            result = getattr(Spoilt(sound), name)(*given)
            return Spoilt(result) if name in ("fit", "restore") else result

        return method

    sound = REGISTRY.build(kind, spec)
    names = [name for name in dir(sound) if name[0] != "_" and callable(getattr(sound, name))]
    return attrs.frozen(type("Faulty", (), {name: forward(name) for name in names}))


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


def sorting_in_place(counts, targets, context):
    counts.data.sort()
    return [0]


def planning(**changes):
    def plan(trainer, config):
        chosen = {key: value() for key, value in changes.items()}
        return attrs.evolve(config, **{"learner": REGISTRY.build("learner", "bayes")} | chosen)

    return only("learner", plan=plan)


def pool(run):
    return only("executor", start=lambda *_: contextlib.nullcontext(only("", map=run)[1]()))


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


CALLS, RNG = itertools.count(), random.Random(0)
FAULTS = [
    ("options", "tokenizer", Mutable),
    ("options", "embedder", LosesItsOption),
    ("output", *only("tokenizer", tokens=lambda text: [len(text)])),
    ("repeatable", *only("tokenizer", tokens=lambda text: [str(next(CALLS))])),
    ("rows", "tokenizer", faulty("tokenizer", "words", tokens=lambda _, text: text.split())),
    ("empty", *only("tokenizer", tokens=lambda text: [text[0]])),
    ("output", *only("embedder", embed=lambda texts, _: lengths(texts[1:], _))),
    ("repeatable", *only("embedder", embed=lambda *given: lengths(*given) + next(CALLS))),
    ("rows", *only("embedder", embed=lambda texts, _: lengths(texts, _) * len(texts))),
    ("empty", *only("embedder", embed=lambda texts, _: np.array([[len(t)] for t in texts]))),
    ("saved", "embedder", LosesItsOption),
    ("output", *only("selector", select=lambda counts, *_: [counts.shape[1]])),
    ("input", *only("selector", select=sorting_in_place)),
    ("repeatable", *only("selector", select=lambda *_: [next(CALLS) % 5])),
    ("rows", *only("selector", select=lambda counts, *_: counts[[0]].indices)),
    ("empty", *only("selector", select=lambda x, *_: [1 // int(np.diff(x.indptr).min())])),
    ("output", *weighting(transform=lambda method, counts: method(counts)[:, 1:])),
    ("input", *weighting(transform=spoiling)),
    ("repeatable", *weighting(transform=drifting())),
    ("rows", *weighting(transform=by_batch)),
    ("empty", *weighting(transform=needing_rows)),
    ("saved", *weighting(restore=doubled("factors"))),
    ("output", *kernel(lambda method, *given: method(*given).T)),
    ("input", *kernel(spoiling)),
    ("repeatable", *kernel(drifting())),
    ("rows", *kernel(by_batch)),
    ("empty", *kernel(lambda _, dots, left, right: dots / np.sqrt(left * right))),
    ("symmetric", *kernel(lambda _, dots, left, right: dots - left)),
    ("output", *learner(scores=lambda method, vectors: method(vectors) * np.nan)),
    ("learns", *learner(scores=lambda method, vectors: -method(vectors))),
    ("learns", *learner(scores=lambda method, vectors: method(vectors) + 10)),
    ("input", *learner(scores=spoiling)),
    ("repeatable", *learner(scores=drifting())),
    ("rows", *learner(scores=by_batch)),
    (
        "rows",
        *learner(
            fit=lambda fit, p, c: fit(attrs.evolve(p, targets=np.eye(3)[np.arange(72) % 3]), c)
        ),
    ),
    ("empty", *learner(scores=needing_rows)),
    ("saved", *learner(restore=doubled("thresholds"))),
    ("saved", *learner(state=lambda _: {"model": object()})),
    ("output", *only("learner", plan=lambda trainer, config: config)),
    ("obedient", *planning(features=tuple)),
    ("repeatable", *planning(seed=lambda: next(CALLS))),
    ("saved", *planning(learner=lambda: REGISTRY.build("learner", "sklearn"))),
    ("output", *decision(adjust=lambda _, scores: scores.max(axis=1))),
    ("input", *decision(adjust=spoiling)),
    ("repeatable", *decision(adjust=drifting())),
    ("rows", *decision(adjust=by_batch)),
    ("empty", *decision(adjust=needing_rows)),
    ("saved", *decision(restore=lambda *_: REGISTRY.build("decision", "threshold:value=1"))),
    ("output", *reader(read=lambda *_: [tm.Document("1", "text", "label")])),
    ("sniff", *reader(sniff=lambda *_: 1.0)),
    ("repeatable", *reader(read=lambda *_: [tm.Document(str(next(CALLS)))])),
    ("empty", *reader(read=lambda _, source, options: [tm.Document(source.sample[0])])),
    ("output", *only("evaluator", measure=lambda outcome: {"x": np.nan})),
    ("input", *only("evaluator", measure=lambda outcome: {"x": outcome.scores.sort()})),
    ("repeatable", *only("evaluator", measure=lambda outcome: {"x": RNG.random()})),
    ("rows", *only("evaluator", measure=lambda outcome: {"x": outcome.scores[0]})),
    ("empty", *only("evaluator", measure=lambda outcome: {"x": 1 / int(outcome.predicted.sum())})),
    ("output", *pool(lambda run, shared, tasks, c: [run(shared, t, c) for t in tasks[::-1]])),
    ("errors", *pool(swallowing)),
    ("output", "preset", {"summary": "Misspelt.", "learner": "bayse"}),
    ("output", "command", lambda: None),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("check", "kind", "component"), FAULTS)
def test_a_fault_fails_its_check(check, kind, component, tmp_path):
    example = example_for("csv", tmp_path) if kind == "reader" else None
    with pytest.raises(AssertionError, match=f"\n  {check}: "):
        check_component(kind, component, example=example, registry=REGISTRY)


@pytest.mark.parametrize("wrap", [weighting, learner, decision, reader])
def test_without_a_fault_the_wrapper_conforms(wrap, tmp_path):
    check_component(*wrap(), example=example_for("csv", tmp_path), registry=REGISTRY)
    assert "under-test" not in [entry.name for entry in REGISTRY.entries(wrap()[0])]


def test_every_check_has_a_fault():
    tried = {("tuner" if hasattr(c, "plan") else kind, check) for check, kind, c in FAULTS}
    checks = testing._CHECKS | {"tuner": TUNER}
    untried = {(kind, check) for kind in checks for check in checks[kind]} - tried
    assert untried == {("kernel", "definite")}


def test_only_an_indefinite_kernel_warns():
    with pytest.warns(tm.TextmarginWarning, match="not positive semi-definite"):
        check_component("kernel", "sigmoid:coef0=-1")
    with warnings.catch_warnings(action="error"):
        check_component("kernel", "linear")


def test_mistakes_in_the_call():
    with pytest.raises(tm.ConfigError, match="Did you mean 'saved'"):
        check_component("learner", "bayes", skip=["save"])
    with pytest.raises(tm.ConfigError, match="example="):
        check_component("reader", "csv")
