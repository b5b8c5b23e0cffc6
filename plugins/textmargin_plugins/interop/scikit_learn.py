"""scikit-learn's classifiers as learners. scikit-learn is imported only when one is named."""

import ast
import difflib
import functools
import warnings
from typing import Any, NoReturn

import attrs
import numpy as np
from scipy import sparse

from textmargin import ConfigError, PluginError, TextmarginWarning, option, require, setting
from textmargin.protocols import Context, Problem, State


@functools.cache
def _classifiers() -> dict[str, type]:
    """The classifiers by name. Only these can be named, so a spec never chooses an import."""
    return dict(require("sklearn.utils", "sklearn").all_estimators("classifier"))


def _refuse_saving() -> NoReturn:
    raise PluginError(
        "a model with the learner 'sklearn' cannot be kept in a model file, which holds no code "
        "and no pickle; use it in compare or from Python, or train with another learner"
    )


def _parameter(pair: str) -> tuple[str, Any]:
    key, equals, text = pair.partition("=")
    if not equals:
        raise ConfigError(f"write params as key=value, with spaces between them, not '{pair}'")
    try:
        return key, ast.literal_eval(text.capitalize() if text.isalpha() else text)
    except (ValueError, SyntaxError):
        return key, text


@attrs.frozen
class ScikitLearn:
    """Any of scikit-learn's classifiers, to compare with. Its models cannot be saved."""

    classifier: str = option("LogisticRegression", "The name of its class.")
    params: tuple[str, ...] = option((), "Its parameters, such as params=C=10 max_iter=500.")

    def __attrs_post_init__(self) -> None:
        self._estimator(seed=0)  # a mistake should show before any training

    def fit(self, problem: Problem, context: Context) -> "Estimators":
        one_each = np.bincount(problem.targets.indices, minlength=problem.n_documents) == 1
        together = problem.single_label and one_each.all()
        tasks = [None] if together else range(problem.n_categories)
        return Estimators(list(context.map(_fit, (self, problem), tasks, "training")), together)

    def restore(self, state: State) -> "Estimators":
        _refuse_saving()

    def _estimator(self, seed: int) -> Any:
        known = _classifiers()
        if self.classifier not in known:
            nearest = difflib.get_close_matches(self.classifier, known, n=1, cutoff=0.4)
            hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
            raise ConfigError(
                f"scikit-learn has no classifier '{self.classifier}'.{hint} "
                f"Valid: {', '.join(known)}"
            )
        try:
            estimator = known[self.classifier]()
        except TypeError:
            raise ConfigError(f"{self.classifier} only wraps other estimators") from None
        if "random_state" in estimator.get_params():
            estimator.set_params(random_state=seed)
        try:
            return estimator.set_params(**dict(map(_parameter, self.params)))
        except ValueError as error:
            raise ConfigError(str(error)) from error


def _takes_sparse(estimator: Any) -> bool:
    return bool(require("sklearn.utils", "sklearn").get_tags(estimator).input_tags.sparse)


def _fit(shared: tuple[ScikitLearn, Problem], category: int | None, context: Context) -> Any:
    """An estimator for one category against the rest or, with None, for all of them."""
    learner, problem = shared
    estimator = learner._estimator(context.seed)
    vectors = problem.vectors
    if estimator.get_params().get("decision_function_shape") == "ovo":
        warnings.warn(
            "decision_function_shape=ovo has no effect: labels need a score for each category, "
            "not for each pair. The classifier is still trained one against one",
            TextmarginWarning,
            stacklevel=2,
        )
        estimator.set_params(decision_function_shape="ovr")
    if not _takes_sparse(estimator):
        size = 8 * problem.n_documents * problem.n_features
        if size > context.memory:
            raise ConfigError(
                f"{learner.classifier} needs dense vectors, which would take {size / 1e6:,.0f} MB",
                cure=f"keep fewer terms with {setting('selector')}, or raise {setting('memory')}",
            )
        vectors = problem.cached("dense vectors", vectors.toarray)
    classes = problem.targets.tocsr().indices if category is None else problem.signs(category) > 0
    try:
        return estimator.fit(vectors, classes)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"{learner.classifier}: {error}") from error


def _class_scores(estimator: Any, vectors: sparse.csr_array) -> np.ndarray:
    given = vectors if _takes_sparse(estimator) else vectors.toarray()
    try:
        if hasattr(estimator, "decision_function"):
            scores = np.nan_to_num(estimator.decision_function(given), posinf=1e9, neginf=-1e9)
            return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return estimator.predict_proba(given) - 0.5
    except ValueError as error:
        raise ConfigError(f"{type(estimator).__name__}: {error}") from error


@attrs.frozen(eq=False)
class Estimators:
    estimators: list[Any]
    together: bool
    """Whether one estimator scores all categories, in place of one for each."""

    def scores(self, vectors: sparse.csr_array) -> np.ndarray:
        if not vectors.shape[0]:  # which scikit-learn refuses
            return self.scores(sparse.csr_array((1, vectors.shape[1]), dtype=np.float32))[:0]
        if self.together:
            return _class_scores(self.estimators[0], vectors)
        return np.column_stack([_class_scores(each, vectors)[:, 1] for each in self.estimators])

    def state(self) -> State:
        _refuse_saving()
