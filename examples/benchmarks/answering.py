"""When to answer: texts that fit no category, and whether a promised precision holds."""

import warnings
from collections.abc import Iterator

import numpy as np
from few_labels import trained
from harness import Row, corpus, corpus_path, data_path
from sklearn.metrics import roc_auc_score

import textmargin as tm

SPLITS = 200
OUT_OF_SCOPE = "NO_NODES_DETECTED"


def out_of_scope() -> Iterator[Row]:
    inside = corpus("clinc150", "test").texts
    outside = tm.read(corpus_path("clinc150", "out-of-scope"), labelled=False).texts
    truth = np.arange(len(inside) + len(outside)) < len(inside)
    for title, flags in (("default", ()), ("hybrid", ("--preset", "hybrid"))):
        model, cost = trained(f"clinc150-{title}", corpus_path("clinc150", "train"), *flags)
        answers = model.classify(inside + outside)
        aurocs = {
            name: f"{roc_auc_score(truth, getattr(answers, name)):.4f}"
            for name in ("in_scope", "confidence")
        }
        passed = answers.in_scope > 0.5
        shares = {
            "inside_above_half": passed[truth].mean(),
            "outside_above_half": passed[~truth].mean(),
        }
        yield {"method": title, **aurocs, **shares, **cost}


def chatbot() -> Iterator[Row]:
    model, _ = trained("curekart", data_path("raw/curekart/train.csv"), "--preset", "hybrid")
    traffic = tm.read(data_path("raw/curekart/test.csv"))
    halves = {
        name: traffic.subset(range(n, len(traffic), 2)) for n, name in enumerate(("even", "odd"))
    }
    for first, second in (("even", "odd"), ("odd", "even")):
        with warnings.catch_warnings(action="ignore"):
            calibrated = tm.calibrate(model, halves[first], precision=0.9)
        figures = tm.evaluate(calibrated, halves[second], out_of_scope=OUT_OF_SCOPE)
        scope = {key: figures["scope"][key] for key in ("in_scope_accuracy", "out_of_scope_recall")}
        yield {"calibrated_on": first, "precision": figures["answered"]["precision"], **scope}


def promises() -> Iterator[Row]:
    """Calibrate on a random part of the test set, and measure on the rest of it."""
    model = tm.train(corpus("banking77", "train"), learner="linear-svm", folds=5)
    test = corpus("banking77", "test")
    for aim, size in ((0.95, 300), (0.95, 1000), (0.98, 1000)):
        kept = []
        answered = []
        for seed in range(SPLITS):
            order = np.random.default_rng(seed).permutation(len(test)).tolist()
            try:
                calibrated = tm.calibrate(model, test.subset(order[:size]), precision=aim)
            except tm.DataError:  # this sample cannot promise it
                continue
            rest = test.subset(order[size:])
            pairs = [
                (x, y) for x, y in zip(calibrated.predict(rest), rest.labels, strict=True) if x
            ]
            kept.append(np.mean([given == true for given, true in pairs]))
            answered.append(len(pairs) / len(rest))
        held = float(np.mean(np.array(kept) >= aim))
        means = {"precision": float(np.mean(kept)), "answered": float(np.mean(answered))}
        yield {
            "aim": aim,
            "sample": size,
            "promised": len(kept),
            "held": held,
            "lowest": float(min(kept)),
            **means,
        }
