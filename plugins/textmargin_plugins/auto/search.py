"""A greedy search: start from a strong recipe, change one thing, keep the change if it helps."""

import logging
import math
import warnings
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from textmargin import Block, Config, ConfigError, DataError, Estimate, TextmarginWarning, Trainer
from textmargin.protocols import progress
from textmargin_plugins.auto.costs import Costs
from textmargin_plugins.auto.language import likely_language
from textmargin_plugins.auto.recipe import FLATTER_WEIGHTING, SHARPER_WEIGHTINGS, Recipe, is_on_text

_MACRO_SHARE = 0.25
_DOCUMENTS_FOR_MIN_DF = 1000
# Shares of the budget: for the final model, and for one trial with five folds and with three.
_FINAL_SHARE, _FIVE_FOLD_SHARE, _THREE_FOLD_SHARE = 0.4, 0.06, 0.18
_SMALLEST_SAMPLE = 1000
_MAX_SCORES = 20_000_000
_LONGEST_WALK = 4
# Past this many budgets, the user is told how long it will take.
_OVERRUN = 1.1
# With fewer documents for each category than this, an embedding says more than the terms do.
_FEW_LABELS, _EMBEDDING_FOR_FEW = 20, 1.5
# Unlabelled texts may take this many budgets; a labeller fits about this many models.
_UNLABELLED_BUDGETS, _FITS_TO_LABEL = 4, 2
# In seconds: an hour, past which even a candidate that the user asked for is not tried.
_CANDIDATE_LIMIT = 3600.0
# The RBF kernel shortens distances, so it needs a higher C than the linear SVM did.
_FIRST_GAMMA, _KERNEL_COST_FACTOR = 0.5, 5.0

_log = logging.getLogger("textmargin")


def _goal(estimate: Estimate) -> float:
    return (1 - _MACRO_SHARE) * estimate["micro_f1"] + _MACRO_SHARE * estimate["macro_f1"]


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 100 else f"{round(seconds / 60):,} minutes"


class Search:
    def __init__(
        self,
        trainer: Trainer,
        costs: Costs,
        asked: Config,
        seconds: float,
        kernels: bool,
        embedding: float | None,
    ) -> None:
        self._embedding = embedding
        self._whole, self._seconds, self._costs = trainer, seconds, costs
        self._try_kernels = kernels or bool(asked.kernels)
        tunes = not trainer.single_label and asked.folds != 0
        decision = asked.decision or trainer.registry.build(
            "decision", "tuned" if tunes else "threshold"
        )
        self._asked = attrs.evolve(asked, decision=decision, precision=None, recall=())
        self._aims = {"precision": asked.precision, "recall": asked.recall}
        self._goals: dict[Recipe, float] = {}
        self._counted: list[Any] = []
        self._spent = self._reserved = 0.0
        self._advance: Callable[[int], None] = lambda _: None
        self._trainer, self._folds = trainer, 5
        self._best = self._first_recipe()
        self._choose_sample()
        # A smaller gain than this may be chance, so it does not change the recipe.
        self._margin = 0.05 / math.sqrt(self._trainer.n_held_out(self._config(self._best)) or 1)

    def run(self, candidates: bool) -> Config:
        if self._trainer.why_no_estimate(self._config(self._best)) is None:
            self._search(candidates)
        elif not is_on_text(self._asked.kernels):
            self._best = self._without_empty_blocks(self._best)
        if self._asked.kernels and self._best.gamma is None:
            self._best = self._with_kernel()
        if self._whole.n_unlabelled:
            self._consider_unlabelled()
        config = self._config(self._best)
        folds = self._final_folds(config) if self._asked.folds is None else self._asked.folds
        final = self._final_cost(config)
        if 1 < final < math.inf and self._spent + final > _OVERRUN * self._seconds:
            _log.info(
                f"auto: this much data does not fit the budget of {self._seconds:g} s; training "
                f"will take about {_duration(final)} more on two cores"
            )
        return attrs.evolve(config, folds=folds, **self._aims)  # type: ignore[arg-type]

    def _search(self, candidates: bool) -> None:
        with progress("choosing a method", int(10 * self._seconds)) as self._advance:
            if is_on_text(self._asked.kernels):  # there are no features to choose
                self._best = self._with_kernel()
                self._measure(self._best)
                self._walk("cost", 2.5)
            else:
                self._best = self._without_empty_blocks(self._best)
                if self._measure(self._best) is not None:
                    self._improve()
            if candidates and self._goals:
                self._try_candidates()
        tried = f"{len(self._goals)} methods on {self._trainer.n_documents:,} documents"
        how = f"{self._folds}-fold cross-validation"
        if self._asked.time_column is not None:
            how = "testing on the latest of them"
        _log.info(f"auto: compared {tried}, by {how}")

    def _consider_unlabelled(self) -> None:
        """The work is beyond the budget, which is for the search among labelled documents."""
        whole, asked = self._whole, self._asked
        labeller = asked.labeller or whole.registry.build("labeller", "neighbours")
        # Choices made on few labels are mostly luck, and do not carry over to so many more texts.
        plain = self._best if asked.kernels else self._without_empty_blocks(self._first_recipe())
        total = whole.n_documents + whole.n_unlabelled
        min_df = 2 if total >= _DOCUMENTS_FOR_MIN_DF else 1
        recipe = attrs.evolve(plain, labeller=labeller, min_df=min_df)
        config = self._config(recipe)
        cost = _FITS_TO_LABEL * (self._folds + 1) * self._costs.training(config, total, 1)
        if asked.labeller is not None:
            use, reason = True, "a labeller was named"
        elif is_on_text(asked.kernels):
            use, reason = False, "a kernel on raw text cannot use them"
        elif not self._goals:
            use, reason = True, "they usually help, though there are too few labels to check"
        elif whole.n_unlabelled < whole.n_documents or self._trainer is not whole:
            use, reason = False, "there are too many labelled documents for them to add much"
        elif cost > _UNLABELLED_BUDGETS * self._seconds:
            needed = math.ceil(cost / _UNLABELLED_BUDGETS)
            use, reason = False, f"trying them needs --learner auto:seconds={needed}"
        else:
            # The best of many trials is flattered by chance, and the first is not.
            rival = (self._goals[self._best] + next(iter(self._goals.values()))) / 2
            whole.remember(self._config(self._best))
            goal = _goal(whole.estimate(config))
            # So few labels often cannot show a gain, and it is with few that one is likeliest.
            use = goal > rival or (goal == rival and self._has_few_labels)
            reason = f"held-out F1 is {goal:.1%} with them, {rival:.1%} without"
        verdict = "learning from" if use else "leaving out"
        _log.info(f"auto: {verdict} the {whole.n_unlabelled:,} unlabelled texts: {reason}")
        self._best = recipe if use else self._best

    def _improve(self) -> None:
        """Likelier gains come first, as the budget may end at any point."""
        if self._try_kernels:
            kernel_trial = self._trial_cost(self._config(self._with_kernel()))
            self._reserved = 2 * kernel_trial if kernel_trial < 0.2 * self._seconds else 0
        self._try(contrast=0.0)
        self._walk("cost", 2)
        self._weigh_columns()
        sharper_helped = [self._try(weighting=weighting) for weighting in SHARPER_WEIGHTINGS]
        if not any(sharper_helped):
            self._try(weighting=FLATTER_WEIGHTING)
        self._try(chars=0.0 if self._best.chars else 1.0)
        self._try(pairs=0.0 if self._best.pairs else 0.5)
        self._try(char_sizes=(1, 3))
        self._walk("embedding", 1.4)
        self._reserved = 0
        if self._try_kernels:
            self._improve_kernel()
        self._try(class_weight=3.0, cost=self._best.cost / 2)
        self._try(char_sizes=(2, 5))
        self._try(stem=None)
        self._walk("chars", 1.5)
        self._walk("pairs", 1.5)
        self._walk("cost", 2)

    def _weigh_columns(self) -> None:
        for name in self._whole.text_columns:
            self._try(text_columns=(*self._best.text_columns, name))
        self._walk("columns", 2)
        names = [str(block.column) for block in self._asked.features if block.holds_values]
        for name in names if names[1:] else ():
            others = self._best.column_factors
            any(self._try(column_factors=(*others, (name, factor))) for factor in (2.0, 0.2))

    def _improve_kernel(self) -> None:
        linear, kernel = self._best, self._with_kernel()
        goal = self._measure(kernel)
        hopeless = goal is None or goal < self._goals[linear] - 6 * self._margin
        if goal is None or (hopeless and not self._asked.kernels):
            return
        self._best = kernel
        self._walk("gamma", 2)
        self._walk("embedding", 1.4)
        self._walk("cost", 2.5)
        # A kernel model is larger and slower, so it has to win clearly.
        if (
            not self._asked.kernels
            and self._goals[self._best] <= self._goals[linear] + self._margin
        ):
            self._best = linear

    def _try_candidates(self) -> None:
        """The user asked for these, so the budget does not limit them."""
        registry, budget, self._seconds = self._whole.registry, self._seconds, _CANDIDATE_LIMIT
        for entry in registry.entries("candidate"):
            before, tried = self._best, len(self._goals)
            for kind in (kind for kind in entry.value if kind != "summary"):
                try:
                    component = registry.build(kind, entry.value[kind])
                except ConfigError as error:  # one plugin's slip should not waste the search
                    message = f"the candidate '{entry.name}' from {entry.distribution}: {error}"
                    warnings.warn(message, TextmarginWarning, stacklevel=2)
                    continue
                if kind == "tokenizer":
                    self._try(tokenizers=(*before.tokenizers, component))
                elif kind == "weighting":
                    self._try(weighting=component)
                elif kind == "kernel" and self._can_take(component):
                    base = before if before.gamma is not None else self._with_kernel()
                    self._try(kernel=component, gamma=base.gamma, cost=base.cost)
            verdict = "was kept" if self._best is not before else "did not help"
            if len(self._goals) == tried:
                verdict = "was not tried: it does not suit this data, or what you named"
            _log.info("auto: the candidate '%s' %s", entry.name, verdict)
        self._seconds = budget

    def _can_take(self, kernel: Any) -> bool:
        reads_text = self._whole.has_text and not self._asked.features
        return self._try_kernels and (reads_text or not is_on_text((kernel,)))

    def _with_kernel(self) -> Recipe:
        cost = _KERNEL_COST_FACTOR * min(self._best.cost, 2.0)
        return attrs.evolve(self._best, gamma=_FIRST_GAMMA, cost=cost)

    def _walk(self, name: str, factor: float) -> None:
        """Move a number up, or else down, for as long as that helps."""
        for step in () if name == "embedding" and self._embedding else (factor, 1 / factor):
            moves = 0
            while moves < _LONGEST_WALK and self._try(
                **{name: float(f"{getattr(self._best, name) * step:.3g}")}
            ):
                moves += 1
            if moves:
                return

    def _try(self, **changes: Any) -> bool:
        recipe = attrs.evolve(self._best, **changes)
        if self._config(recipe) == self._config(self._best):
            return False
        goal = self._measure(recipe)
        if goal is None or goal <= self._goals[self._best] + self._margin:
            return False
        self._best = recipe
        return True

    def _measure(self, recipe: Recipe) -> float | None:
        """The held-out quality of a recipe; None if the budget does not allow finding out."""
        if recipe in self._goals:
            return self._goals[recipe]
        config = self._config(recipe)
        cost = self._trial_cost(config)
        final = max(self._kept_for_final(each) for each in (config, self._config(self._best)))
        over = self._spent + cost + self._reserved + final > self._seconds
        is_empty = not (config.features or config.kernels)
        if (over and self._goals) or is_empty or not self._has_terms(config):
            return None
        estimate = self._trainer.estimate(config)
        if self._best in self._goals:  # keeps the best's scores among those that the trainer holds
            self._trainer.remember(self._config(self._best))
        self._counted += [block.tokenizer for block in config.features]
        self._spent += cost
        self._advance(int(10 * cost))
        goal = _goal(estimate)
        _log.debug("auto: %.4f for %s after %.1f s of the budget", goal, recipe, self._spent)
        self._goals[recipe] = goal
        return goal

    def _config(self, recipe: Recipe) -> Config:
        config = recipe.config(self._asked, self._whole.registry, self._whole.has_text)
        return attrs.evolve(config, folds=self._folds)

    def _has_terms(self, config: Config) -> bool:
        try:
            return all(self._trainer.entries(block) >= 0 for block in config.features)
        except DataError:
            return False

    def _without_empty_blocks(self, recipe: Recipe) -> Recipe:
        """Texts of one word have no pairs, and texts of punctuation no words."""
        for changes in (
            {},
            {"pairs": 0.0},
            {"pairs": 0.0, "chars": 0.0},
            {"pairs": 0.0, "words": 0.0},
        ):
            reduced = attrs.evolve(recipe, **changes)  # type: ignore[arg-type]
            if (config := self._config(reduced)).features and self._has_terms(config):
                return reduced
        return recipe  # training it will say what is wrong

    def _first_recipe(self) -> Recipe:
        """The richest features that the final model can afford."""
        documents, stem = self._whole.n_documents, self._language()
        plain = Recipe(stem=stem, min_df=2 if documents >= _DOCUMENTS_FOR_MIN_DF else 1, pairs=0.0)
        # The loss is a sum over documents, so with more of them C must fall to regularise as much.
        plain = attrs.evolve(
            plain, cost=1.0 if documents < 12_000 else 0.5 if documents < 30_000 else 0.25
        )
        if self._embedding or self._has_few_labels:
            plain = attrs.evolve(plain, embedding=self._embedding or _EMBEDDING_FOR_FEW)
        with_pairs = attrs.evolve(plain, pairs=0.5)
        with_chars = attrs.evolve(with_pairs, chars=float(self._costs.has_short_texts))
        for recipe in (with_chars, with_pairs):
            config = self._config(recipe)
            cost = self._counting(config, documents) + self._costs.training(config, documents, 2)
            if cost <= _FINAL_SHARE * self._seconds:
                return recipe
        return plain

    @property
    def _has_few_labels(self) -> bool:
        return self._whole.n_documents < _FEW_LABELS * len(self._whole.categories)

    def _language(self) -> str | None:
        probe = self._costs.probe
        if not (probe.has_text and probe.n_characters):
            return "english"
        try:
            commonest = probe.commonest(
                Block(probe.registry.build("tokenizer", "words:stem=none")), 60
            )
        except DataError:
            return "english"
        return likely_language(commonest, probe.examples(np.arange(probe.n_documents))["excerpts"])

    def _choose_sample(self) -> None:
        config, documents = self._config(self._best), self._whole.n_documents
        if self._costs.trial(config, documents, 5) > _FIVE_FOLD_SHARE * self._seconds:
            self._folds = 3
        share = (
            _THREE_FOLD_SHARE * self._seconds / self._costs.trial(config, documents, self._folds)
        )
        size = min(documents, _MAX_SCORES // len(self._whole.categories))
        if share < 1:  # the final model must then be cross-validated too, which leaves less
            size = min(size, int(0.4 * share * documents))
        self._trainer = self._whole.sample(max(size, _SMALLEST_SAMPLE))

    def _counting(self, config: Config, documents: int) -> float:
        return sum(self._costs.counting(block, documents) for block in config.features)

    def _trial_cost(self, config: Config) -> float:
        documents = self._trainer.n_documents
        fresh = tuple(block for block in config.features if block.tokenizer not in self._counted)
        counting = self._counting(attrs.evolve(config, features=fresh), documents)
        return counting + self._costs.trial(config, documents, self._folds)

    def _final_folds(self, config: Config) -> int:
        documents = self._whole.n_documents
        if self._trainer is self._whole:
            return self._folds  # those scores are made already
        fits = documents * len(self._whole.categories) <= _MAX_SCORES
        return 3 if fits and self._costs.trial(config, documents, 3) < 0.3 * self._seconds else 1

    def _kept_for_final(self, config: Config) -> float:
        return self._final_cost(config)

    def _final_cost(self, config: Config) -> float:
        documents = self._whole.n_documents
        cost = self._costs.training(config, documents, 1)
        if self._trainer is not self._whole:
            cost += self._counting(config, documents)
            cost += self._costs.trial(config, documents, self._final_folds(config))
        return cost
