"""Us and the peers on the same vectors, cores and tolerance, with the quality of each."""

import importlib.util
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np
from harness import JOBS, OUTPUT, Row, breakeven, corpus, timed, vectors
from joblib import Parallel, delayed, parallel_config
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC, LinearSVC

import textmargin as tm
from textmargin.sklearn import TextVectorizer, VectorClassifier

GAMMA = 0.8
COST = 10
# Equal quality means a breakeven within this many points.
SAME_QUALITY = 0.3
Scorer = Callable[[Any], np.ndarray]


@attrs.frozen
class PlainRBF:
    """The RBF kernel as a third party would first write it."""

    gamma: float = GAMMA

    def from_dots(self, dots: Any, left_sq: Any, right_sq: Any) -> Any:
        return np.exp(-self.gamma * np.maximum(left_sq + right_sq - 2 * dots, 0))


def ours(learner: str, kernel: Any = None) -> Callable[[Any, np.ndarray], Scorer]:
    return lambda X, Y: VectorClassifier(learner, kernel, n_jobs=JOBS).fit(X, Y).decision_function


def one_vs_rest(estimator: Any, X: Any, Y: np.ndarray, backend: str = "threading") -> Scorer:
    """Threads suit SVC, which releases the GIL and would otherwise copy its input."""
    with parallel_config(backend):
        return OneVsRestClassifier(estimator, n_jobs=JOBS).fit(X, Y).decision_function


def svc(X: Any, Y: np.ndarray) -> Scorer:
    return one_vs_rest(SVC(C=COST, gamma=GAMMA, cache_size=2000), X, Y)


def precomputed(X: Any, Y: np.ndarray) -> Scorer:
    gram = pairwise_kernels(X.astype(np.float64), metric="rbf", gamma=GAMMA, n_jobs=JOBS)
    # OneVsRestClassifier would copy the whole matrix for each category.
    fits = (
        delayed(SVC(C=COST, kernel="precomputed").fit)(gram, y) for y in Y.reshape(len(Y), -1).T
    )
    models = Parallel(JOBS, backend="threading")(fits)

    def scores(T: Any) -> np.ndarray:
        values = pairwise_kernels(T.astype(np.float64), X, "rbf", gamma=GAMMA, n_jobs=JOBS)
        return np.column_stack([model.decision_function(values) for model in models])

    return scores


def intelex(X: Any, Y: np.ndarray) -> Scorer:
    from scipy.sparse import csr_matrix
    from sklearnex.svm import SVC as IntelSVC

    # It uses both cores itself, so categories go in turn.
    model = OneVsRestClassifier(IntelSVC(C=COST, gamma=GAMMA, cache_size=2000))
    model.fit(csr_matrix(X), Y.astype(int))
    return lambda T: model.decision_function(csr_matrix(T))


def liblinear_multicore(tolerance: float) -> Callable[[Any, np.ndarray], Scorer]:
    def fit(X: Any, Y: np.ndarray) -> Scorer:
        from liblinear import liblinearutil
        from scipy.sparse import csr_matrix

        # The vectors are converted once, and only the labels change.
        problem = liblinearutil.problem(np.zeros(len(Y)), csr_matrix(X, dtype=np.float64), bias=1)
        options = liblinearutil.parameter(f"-s 1 -c 1 -B 1 -e {tolerance} -m {JOBS} -q")
        labels = np.ctypeslib.as_array(problem.y, (len(Y),))
        weights = []
        for y in Y.T:
            labels[:] = np.where(y, 1, -1)
            model = liblinearutil.train(problem, options)
            weights.append(np.ctypeslib.as_array(model.w, (X.shape[1] + 1,)) * model.label[0])
        matrix = np.column_stack(weights)
        return lambda T: T @ matrix[:-1] + matrix[-1]

    return fit


def race(work: str, data: tuple[Any, ...], runners: dict[str, Any]) -> Iterator[Row]:
    """The first runner is ours. Ratios are the other's time over ours."""
    X, Y, T, truth = data
    first: Row = {}
    for name, fit in runners.items():
        train, scorer = timed(lambda fit=fit: fit(X, Y))
        predict, scores = timed(lambda scorer=scorer: scorer(T))
        row = {"work": work, "who": name, "train_s": train, "predict_s": predict}
        row["breakeven"] = breakeven(scores, truth)
        first = first or row
        if abs(row["breakeven"] - first["breakeven"]) > SAME_QUALITY:
            raise RuntimeError(f"the quality differs, so the times do not compare: {first} {row}")
        yield row | {"train_x": train / first["train_s"], "predict_x": predict / first["predict_s"]}


def kernel_runners() -> dict[str, Any]:
    runners = {"textmargin": ours(f"svm:C={COST}", f"rbf:gamma={GAMMA}"), "SVC": svc}
    runners["SVC, precomputed"] = precomputed
    if importlib.util.find_spec("sklearnex"):
        runners["intelex"] = intelex
    return runners


def kernels() -> Iterator[Row]:
    runners = kernel_runners()
    third_party = {"third-party kernel": ours(f"svm:C={COST}", PlainRBF())}
    warm_up = vectors("modapte", "porter")
    runners["textmargin"](*warm_up[:2])(warm_up[2])
    yield from race("RBF, Reuters", warm_up, runners | third_party)
    X, Y, T, truth = vectors("waimai", "words")
    yield from race("RBF, waimai (2 classes)", (X, Y[:, 1], T, truth[:, 1]), runners)


def long_texts() -> Iterator[Row]:
    yield from race("RBF, Ohsumed", vectors("ohsumed", "porter"), kernel_runners())


def linear_runners() -> dict[str, Any]:
    tolerance = 1e-4  # LinearSVC's default
    runners = {
        "textmargin": ours(f"linear-svm:tol={tolerance}"),
        # Its random state is global, so two cores need two processes.
        "LinearSVC": lambda X, Y: one_vs_rest(LinearSVC(tol=tolerance), X, Y, "loky"),
        "LinearSVC, dual": lambda X, Y: one_vs_rest(
            LinearSVC(tol=tolerance, dual=True), X, Y, "loky"
        ),
    }
    if importlib.util.find_spec("liblinear"):
        runners["liblinear-multicore"] = liblinear_multicore(tolerance)
    return runners


def linear() -> Iterator[Row]:
    runners = linear_runners()
    for title, name, tokenizer in (
        ("Reuters", "modapte", "porter"),
        ("cooking", "cooking", "words"),
        ("Ohsumed", "ohsumed", "porter"),
    ):
        yield from race(f"linear, {title}", vectors(name, tokenizer), runners)


def two_classes() -> Iterator[Row]:
    # One problem needs no processes, which would only slow LinearSVC.
    runners = linear_runners() | {
        name: lambda X, Y, dual=dual: LinearSVC(dual=dual).fit(X, Y[:, 0]).decision_function
        for name, dual in (("LinearSVC", "auto"), ("LinearSVC, primal", False))
    }
    del runners["LinearSVC, dual"]  # that is what it chooses here
    train = corpus("newsgroups", "train")
    test = corpus("newsgroups", "test")
    vectorizer = TfidfVectorizer().fit(train.texts)
    X, T = (vectorizer.transform(each.texts) for each in (train, test))
    Y, truth = (
        np.array([[x[0].startswith("comp")] for x in each.labels]) for each in (train, test)
    )
    yield from race("newsgroups, comp or not", (X, Y, T, truth), runners)
    X, Y, T, truth = vectors("waimai", "words")
    yield from race("waimai", (X, Y[:, 1:], T, truth[:, 1:]), runners)


def text() -> Iterator[Row]:
    texts = corpus("newsgroups", "train").texts
    own, _ = timed(lambda: TextVectorizer(tokenizer="words:stem=english").fit_transform(texts))
    peer, _ = timed(lambda: TfidfVectorizer().fit_transform(texts))
    work = "text to TF-IDF, newsgroups"
    yield {"work": work, "who": "textmargin", "train_s": own, "train_x": 1.0}
    yield {"work": work, "who": "TfidfVectorizer", "train_s": peer, "train_x": peer / own}


def compression() -> Iterator[Row]:
    train = corpus("reuters", "train")
    test = corpus("reuters", "test")
    model = tm.train(train, tokenizer="porter", learner=f"svm:C={COST}", kernel="rbf", jobs=JOBS)
    truth = test.targets(model.categories).toarray()
    test_vectors = model.vectors(test)
    on_vectors = tm.train(tm.Corpus(model.vectors(train), train.labels), config={"kernel": "rbf"})
    for ratio in (1, 3, 5, 10, 20):
        texts, plain = (
            each if ratio == 1 else each.compress(ratio) for each in (model, on_vectors)
        )
        from_vectors, _ = timed(lambda plain=plain: plain.scores(test_vectors, JOBS))
        from_text, scores = timed(lambda texts=texts: texts.scores(test, JOBS))
        row = {"ratio": ratio, "from_vectors_s": from_vectors, "from_text_s": from_text}
        yield row | {"breakeven": breakeven(scores, truth)}


def pruning() -> Iterator[Row]:
    for name in ("newsgroups", "banking77", "reuters"):
        model = tm.train(corpus(name, "train"), learner="auto:kernels=false", jobs=JOBS)
        for size in (None, "3MB", "1MB", "300kB", "100kB"):
            small = model.compress(size=size) if size else model
            path = OUTPUT / "pruned.tm"
            small.save(path)
            quality = tm.evaluate(small, corpus(name, "test"))["micro"]["f1"]
            yield {"corpus": name, "mb": path.stat().st_size / 1e6, "micro_f1": 100 * quality}
