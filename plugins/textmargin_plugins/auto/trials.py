"""Measuring recipes by cross-validation, within a budget, and keeping the best."""

import logging
import math
from collections.abc import Callable
from typing import Any

import attrs

from textmargin import Block, Config, DataError, Estimate, Trainer
from textmargin_plugins.auto.costs import Costs, seconds
from textmargin_plugins.auto.recipe import Recipe

# The share of macro-F1 in the goal. The rest is micro-F1.
_MACRO_SHARE = 0.25
# The share of the budget for the trials after the first.
_SEARCH_SHARE = 0.125
# Trials have five folds if one such trial takes no more than this share of the budget.
_FIVE_FOLD_SHARE = 0.0125
# Trials use a sample if one with three folds on all documents takes more than this share.
_THREE_FOLD_SHARE = 0.18
_MIN_SAMPLE_DOCUMENTS = 1000
# The most out-of-fold scores to hold, as documents times categories.
_MAX_SCORES = 20_000_000
_MAX_WALK_STEPS = 4
_MIN_FILTERED_ENTRIES = 30
# One fold screens a recipe if it has this many documents, and takes at most this share of the time.
_SCREEN_DOCUMENTS = 1500
_SCREEN_SHARE = 0.6
# A model of twice the size must win by this many more margins, once it is large enough to matter.
_MARGINS_PER_DOUBLING = 2.0
_LARGE_MODEL_DOCUMENTS = 5000
# Coordinate descent can stop this early on many sparse vectors with no loss of held-out quality.
_LOOSE_TOLERANCE = 1.0
_DOCUMENTS_FOR_LOOSE = 5000

_log = logging.getLogger("textmargin")


def goal_of(estimate: Estimate) -> float:
    return (1 - _MACRO_SHARE) * estimate["micro_f1"] + _MACRO_SHARE * estimate["macro_f1"]


def _fewest_entries(block: Block) -> int:
    """The entries that a block needs. A filter that leaves very few could leave none in a fold."""
    filters = (getattr(block.tokenizer, "min_df", None) or 1) > 1
    return _MIN_FILTERED_ENTRIES if filters else 0


class Trials:
    """The recipes measured so far, and the best of them. Call `begin` before measuring any."""

    def __init__(self, trainer: Trainer, costs: Costs, asked: Config, budget: float) -> None:
        self.whole = trainer
        self.costs = costs
        self.asked = asked
        self.budget = budget
        self.sample = trainer
        """The documents that trials use."""
        self.folds = 5
        self.best = Recipe()
        self.goals: dict[Recipe, float] = {}
        self.spent = 0.0
        self.reserved = 0.0
        """The seconds that are kept back for later trials."""
        self.advance: Callable[[int], None] = lambda _: None
        self.allowance = math.inf
        """What may have been spent when the search ends."""
        self._first_folds: dict[Recipe, float] = {}
        self._counted: list[Any] = []
        self._held_out = 1

    def begin(self, first: Recipe) -> None:
        self.best = first
        self._choose_sample()
        self._held_out = self.sample.n_held_out(self.config(self.best)) or 1

    @property
    def margin(self) -> float:
        """A smaller gain than this may be chance, so it does not change the recipe."""
        return 0.05 / math.sqrt(self._held_out)

    def config(self, recipe: Recipe) -> Config:
        config = recipe.config(self.asked, self.whole.registry, self.whole.has_text)
        return attrs.evolve(config, folds=self.folds)

    def walk(self, name: str, factor: float) -> None:
        """Move a number by a factor, or else the other way, for as long as that helps."""
        for step in (factor, 1 / factor):
            moves = 0
            while moves < _MAX_WALK_STEPS:
                rounded = float(f"{getattr(self.best, name) * step:.3g}")
                if not self.attempt(**{name: rounded}):
                    break
                moves += 1
            if moves:
                return

    def attempt(self, **changes: Any) -> bool:
        """Keep these changes if they help."""
        recipe = attrs.evolve(self.best, **changes)
        if self.config(recipe) == self.config(self.best):
            return False
        needed = self.gain_needed(recipe, self.best)
        goal = self.measure(recipe, needed)
        if goal is None or goal <= self.goals[self.best] + needed:
            return False
        self.best = recipe
        # A search that still finds gains should go on, so the trials that found them are free.
        documents = self.sample.n_documents
        self.allowance += seconds(self.costs.trial(self.config(recipe), documents, self.folds))
        return True

    def gain_needed(self, recipe: Recipe, rival: Recipe) -> float:
        """How far a recipe must lead its rival to take its place.

        Near a tie the smaller and quicker model wins, so this can be below zero.
        """
        size = self.costs.model_size(self.config(recipe))
        rival_size = self.costs.model_size(self.config(rival))
        weight = _MARGINS_PER_DOUBLING * min(self._held_out / _LARGE_MODEL_DOCUMENTS, 1) ** 2
        return self.margin * (1 + weight * math.log2(size / rival_size))

    def lead(self, recipe: Recipe) -> float | None:
        """A recipe's lead over the best, in all folds or else the first. None if not measured."""
        goals = self.goals if recipe in self.goals else self._first_folds
        return goals[recipe] - goals[self.best] if {recipe, self.best} <= goals.keys() else None

    def measure(self, recipe: Recipe, needed: float | None = None) -> float | None:
        """The held-out quality of a recipe; None if the budget does not allow finding out.

        It is also None if the recipe's first fold does not lead the best's by what is `needed`.
        """
        if recipe in self.goals:
            return self.goals[recipe]
        config = self.config(recipe)
        cost = self.trial_cost(config)
        quick = self.trial_cost(config, first_fold=True)
        screens = self._screens and quick < _SCREEN_SHARE * cost
        if not (config.features or config.kernels) or (self.goals and not self._affords(config)):
            return None
        if not self.has_terms(config):
            return None
        if needed is not None and screens:
            if recipe not in self._first_folds:
                self._first_folds[recipe] = self._run(recipe, quick, first_fold=True)
            lead = self.lead(recipe)
            if lead is not None and lead <= needed:
                return None
        self.goals[recipe] = self._run(recipe, self.trial_cost(config), first_fold=False)
        if self._screens:
            self._first_folds[recipe] = goal_of(self.sample.estimate(config, first_fold=True))
        if len(self.goals) == 1:
            self.allowance = self.spent + self.search_cost
        return self.goals[recipe]

    @property
    def search_cost(self) -> float:
        """What the trials after the first may take, apart from those that help."""
        embeds = any(block.embedder is not None for block in self.asked.features)
        # Trials with an embedding are slow, and the usual share would not even settle its weight.
        waited = embeds and self.whole.n_documents >= _LARGE_MODEL_DOCUMENTS
        return self.budget if waited else _SEARCH_SHARE * self.budget

    def end_long_search(self) -> None:
        """Beside an embedding, changes to the terms gain little, so they get half the usual."""
        if self.search_cost == self.budget:
            left = self.reserved + _SEARCH_SHARE * self.budget / 2
            self.allowance = min(self.allowance, self.spent + left)

    @property
    def n_tried(self) -> int:
        return len(self.goals | self._first_folds)

    @property
    def _screens(self) -> bool:
        by_time = self.asked.time_column is not None  # which holds out one fold anyway
        return self.folds > 1 and not by_time and self._held_out >= _SCREEN_DOCUMENTS * self.folds

    def _affords(self, config: Config) -> bool:
        final = max(self._kept_for_final(each) for each in (config, self.config(self.best)))
        spent = self.spent + self.trial_cost(config) + self.reserved
        return spent <= min(self.allowance, self.budget - final)

    def _run(self, recipe: Recipe, cost: float, first_fold: bool) -> float:
        config = self.config(recipe)
        goal = goal_of(self.sample.estimate(config, first_fold))
        if self.best in self.goals:  # keeps the best's scores among those that the trainer holds
            self.sample.remember(self.config(self.best))
        self._counted += [block.tokenizer for block in config.features]
        self.spent += cost
        self.advance(int(10 * cost))
        where = "in one fold " if first_fold else ""
        _log.debug(
            "auto: %.4f %sfor %s after %.1f s of the budget", goal, where, recipe, self.spent
        )
        return goal

    def has_terms(self, config: Config) -> bool:
        try:
            return all(self.sample.entries(x) >= _fewest_entries(x) for x in config.features)
        except DataError:
            return False

    def trial_cost(self, config: Config, first_fold: bool = False) -> float:
        documents = self.sample.n_documents
        fresh = tuple(block for block in config.features if block.tokenizer not in self._counted)
        trial = self.costs.trial(config, documents, self.folds, first_fold)
        return seconds(self.costs.counting(fresh, documents)) + seconds(trial)

    def loosened(self, recipe: Recipe) -> Recipe:
        """The recipe with a looser tolerance, where that is safe and saves anything."""
        config = self.config(recipe)
        documents = self.whole.n_documents
        is_sparse = all(b.tokenizer is not None or b.holds_values for b in config.features)
        if is_sparse and documents >= _DOCUMENTS_FOR_LOOSE and not self._is_cheap(config):
            return attrs.evolve(recipe, tolerance=_LOOSE_TOLERANCE)
        return recipe

    def _is_cheap(self, config: Config) -> bool:
        cost = seconds(self.costs.trial(config, self.whole.n_documents, 5))
        return cost <= _FIVE_FOLD_SHARE * self.budget

    def _choose_sample(self) -> None:
        config = self.config(self.best)
        documents = self.whole.n_documents
        self.folds = 5 if self._is_cheap(config) else 3
        cost = seconds(self.costs.trial(config, documents, self.folds))
        size = min(documents, _MAX_SCORES // len(self.whole.categories))
        share = _THREE_FOLD_SHARE * self.budget / cost
        if share < 1:
            # The final model must then be cross-validated too, which leaves less.
            size = min(size, int(0.2 * share * documents))
        self.sample = self.whole.sample(max(size, _MIN_SAMPLE_DOCUMENTS))

    def final_folds(self, config: Config) -> int:
        documents = self.whole.n_documents
        if self.sample is self.whole:
            return self.folds  # those scores are made already
        fits = documents * len(self.whole.categories) <= _MAX_SCORES
        cost = seconds(self.costs.trial(config, documents, 3))
        return 3 if fits and cost < 0.3 * self.budget else 1

    def _kept_for_final(self, config: Config) -> float:
        return self.final_cost(config)

    def final_cost(self, config: Config) -> float:
        documents = self.whole.n_documents
        cost = seconds(self.costs.training(config, documents))
        if self.sample is not self.whole:
            cost += seconds(self.costs.counting(config.features, documents))
            cost += seconds(self.costs.trial(config, documents, self.final_folds(config)))
        return cost
