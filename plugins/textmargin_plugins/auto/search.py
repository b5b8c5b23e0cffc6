"""A greedy search: start from a strong recipe, change one thing, keep the change if it helps."""

import logging
import math

import attrs

from textmargin import Config, Trainer
from textmargin.protocols import progress
from textmargin_plugins.auto.candidates import try_candidates
from textmargin_plugins.auto.costs import Costs
from textmargin_plugins.auto.recipe import (
    CONTRAST,
    FLATTER_WEIGHTING,
    SHARPER_WEIGHTINGS,
    Recipe,
    is_on_text,
)
from textmargin_plugins.auto.starting import first_recipe, without_empty_blocks
from textmargin_plugins.auto.trials import Trials
from textmargin_plugins.auto.unlabelled import consider_unlabelled

# Past this many budgets, the user is told how long it will take.
_BUDGETS_BEFORE_NOTICE = 1.1
# Labels that can be learnt this well have little noise, so a higher C is likelier to help.
_CLEAN_F1 = 0.8
# A kernel that is this many times `Trials.margin` behind cannot be tuned into the lead.
_HOPELESS_MARGINS = 6

_log = logging.getLogger("textmargin")


def _duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 100 else f"{round(seconds / 60):,} minutes"


def _decision(trainer: Trainer, asked: Config) -> str:
    if asked.folds == 0:
        return "threshold"
    if not trainer.single_label:
        return "tuned"
    # On a scale, raising the rare ends would make the mistakes larger.
    return "threshold" if trainer.order else "balanced"


class Search(Trials):
    def __init__(
        self,
        trainer: Trainer,
        costs: Costs,
        asked: Config,
        budget: float,
        kernels: bool,
        embedding: float | None,
        portable: bool = False,
    ) -> None:
        decision = asked.decision or trainer.registry.build("decision", _decision(trainer, asked))
        super().__init__(
            trainer,
            costs,
            attrs.evolve(asked, decision=decision, precision=None, recall=()),
            budget,
        )
        self._embedding = embedding
        self._try_kernels = kernels or bool(asked.kernels)
        self._aims = {"precision": asked.precision, "recall": asked.recall}
        self._portable = portable
        self._first = self._first_recipe()
        self.begin(self._first)

    def run(self, candidates: bool) -> Config:
        asked = self.asked
        if not is_on_text(asked.kernels):
            self._first = without_empty_blocks(self, self._first)
            self.best = self._first
        if self.sample.why_no_estimate(self.config(self.best)) is None:
            self._search(candidates)
        if asked.kernels and self.best.gamma is None:
            self.best = self.best.with_kernel()
        if self.whole.n_unlabelled:
            # Choices made on few labels are mostly luck, and do not carry over to many more texts.
            plain = self.best if asked.kernels else self._first
            self.best = consider_unlabelled(self, plain, self._aims["precision"] is not None)
        config = self.config(self.best)
        folds = self.final_folds(config) if asked.folds is None else asked.folds
        final = self.final_cost(config)
        if 1 < final < math.inf and self.spent + final > _BUDGETS_BEFORE_NOTICE * self.budget:
            _log.info(
                f"auto: this much data does not fit the budget of {self.budget:g} s; training "
                f"will take about {_duration(final)} more on two cores"
            )
        return attrs.evolve(config, folds=folds, **self._aims)  # type: ignore[arg-type]

    def _first_recipe(self) -> Recipe:
        recipe = first_recipe(self, self._embedding)
        return attrs.evolve(recipe, stem=None) if self._portable else recipe

    def _search(self, candidates: bool) -> None:
        with progress("choosing a method", int(10 * self.search_cost)) as self.advance:
            if is_on_text(self.asked.kernels):  # there are no features to choose
                self.best = self.best.with_kernel()
                self.measure(self.best)
                self.walk("cost", 2.5)
            elif self.measure(self.best) is not None:
                self._improve()
            if candidates and self.goals:
                try_candidates(self, self._try_kernels)
        tried = f"{self.n_tried} methods on {self.sample.n_documents:,} documents"
        how = f"{self.folds}-fold cross-validation"
        if self.asked.time_column is not None:
            how = "testing on the latest of them"
        _log.info(f"auto: compared {tried}, by {how}")

    def _improve(self) -> None:
        """Try one change after another: the likeliest first, as the budget may end at any point."""
        try_kernels = self._settle_contrast()
        if try_kernels:
            cost = 2 * self.trial_cost(self.config(self.best.with_kernel()))
            self.reserved = cost if self.spent + cost < self.allowance else 0
        self.walk("cost", 2 if self.goals[self.best] > _CLEAN_F1 else 0.5)
        self._weigh_columns()
        self._weigh_embedding()
        self.end_long_search()
        helped = [self.attempt(weighting=weighting) for weighting in SHARPER_WEIGHTINGS]
        if not any(helped):
            self.attempt(weighting=FLATTER_WEIGHTING)
        self.attempt(chars=0.0 if self.best.chars else 1.0)
        if not self.attempt(pairs=0.0 if self.best.pairs else 0.5):
            self.walk("pairs", 2)  # the gain of a smaller step is lost in the noise
        self.reserved = 0
        if try_kernels:
            self._improve_kernel()
        # These seldom help, so they get only what the others left of the first 60 %.
        self.reserved = 0.4 * self.search_cost
        self.attempt(class_weight=3.0, cost=self.best.cost / 2)
        self.attempt(char_sizes=(1, 3))
        self.attempt(char_sizes=(2, 5))
        self.attempt(stem=None)
        self.walk("chars", 1.5)
        self.walk("cost", 2)
        self.reserved = 0

    def _settle_contrast(self) -> bool:
        """Try contrast the other way, and say whether a kernel is still worth trying.

        A kernel SVM has no contrast, and seldom makes up for it where contrast helps much.
        """
        other = attrs.evolve(self.best, contrast=0.0 if self.best.contrast else CONTRAST)
        if self.asked.kernels or self.attempt(contrast=other.contrast) or other.contrast:
            return self._try_kernels
        lead = self.lead(other)
        return self._try_kernels and (lead is None or lead > -_HOPELESS_MARGINS * self.margin)

    def _weigh_columns(self) -> None:
        if not self._portable:
            for name in self.whole.text_columns:
                self.attempt(text_columns=(*self.best.text_columns, name))
        self.walk("columns", 2)
        names = [str(block.column) for block in self.asked.features if block.holds_values]
        if len(names) < 2:
            return
        for name in names:
            others = self.best.column_factors
            for factor in (2.0, 0.2):
                if self.attempt(column_factors=(*others, (name, factor))):
                    break

    def _weigh_embedding(self) -> None:
        if not self._embedding:
            self.walk("embedding", 1.4)

    def _improve_kernel(self) -> None:
        linear = self.best
        kernel = self.best.with_kernel()
        is_named = bool(self.asked.kernels)
        least = -_HOPELESS_MARGINS * self.margin
        goal = self.measure(kernel, None if is_named else least)
        if goal is None or not (is_named or goal > self.goals[linear] + least):
            return
        self.best = kernel
        self.walk("gamma", 1.5)
        self._weigh_embedding()
        self.walk("cost", 2.5)
        gain = self.goals[self.best] - self.goals[linear]
        if not is_named and gain <= self.gain_needed(self.best, linear):
            self.best = linear
