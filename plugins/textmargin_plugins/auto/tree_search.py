"""The search where categories are too many for each to learn from all the documents."""

import attrs

from textmargin import Config, Trainer
from textmargin_plugins.auto.costs import Costs
from textmargin_plugins.auto.recipe import FLATTER_WEIGHTING, Recipe
from textmargin_plugins.auto.search import Search

# With fewer, a tree has little to save.
_MIN_CATEGORIES = 256
# The share of the budget that the search may use, however long the final model takes.
_SEARCH_SHARE = 0.2
_TRIALS, _SMALLEST_SAMPLE = 5, 5000


def needs_tree(trainer: Trainer, costs: Costs, asked: Config, seconds: float) -> bool:
    """Whether even a flat model of single words would break the budget, and a tree costs less.

    A model is trained at least twice, to estimate its quality.
    """
    if asked.kernels or len(trainer.categories) < _MIN_CATEGORIES:
        return False
    configs = (
        Recipe(pairs=0.0, trees=trees).config(asked, trainer.registry, trainer.has_text)
        for trees in (0, 1)
    )
    flat, tree = (costs.training(config, trainer.n_documents, 1) for config in configs)
    return flat > max(seconds / 2, 2 * tree)


class TreeSearch(Search):
    """Trials grow one tree, on some of the categories with all their documents."""

    def run(self, candidates: bool) -> Config:
        self._try_kernels = False
        return self._with_all_trees(super().run(candidates))

    def _first_recipe(self) -> Recipe:
        plain = attrs.evolve(super()._first_recipe(), cost=1.0, trees=1, pairs=0.5, chars=0.0)
        self._trainer, self._folds = self._whole, 1
        # Word pairs gain more than further trees do, and a second tree uses the second core.
        for recipe, trees in (
            (attrs.evolve(plain, chars=float(self._costs.has_short_texts)), 3),
            (plain, 3),
            (plain, 2),
        ):
            self._trees = trees
            if self._final_cost(self._config(recipe)) <= (1 - _SEARCH_SHARE) * self._seconds:
                break
        return recipe

    def _choose_sample(self) -> None:
        documents = self._whole.n_documents
        cost = self._costs.trial(self._config(self._best), documents, self._folds)
        size = documents * _SEARCH_SHARE * self._seconds / (_TRIALS * cost)
        self._trainer = self._whole.sample_categories(max(int(size), _SMALLEST_SAMPLE))

    def _improve(self) -> None:
        self._walk("cost", 2)
        self._weigh_columns()
        self._try(stem=None)
        self._try(weighting=FLATTER_WEIGHTING)
        self._walk("embedding", 1.4)
        self._walk("pairs", 1.5)

    def _with_all_trees(self, config: Config) -> Config:
        table = self._whole.registry.table(config.learner) | {"trees": self._trees}
        return attrs.evolve(config, learner=self._whole.registry.build("learner", table))

    def _final_folds(self, config: Config) -> int:
        return 1

    def _kept_for_final(self, config: Config) -> float:
        return min(self._final_cost(config), (1 - _SEARCH_SHARE) * self._seconds)

    def _final_cost(self, config: Config) -> float:
        """The trees are grown twice: first without the documents that calibrate them."""
        config, documents = self._with_all_trees(config), self._whole.n_documents
        fits = 2 if self._asked.folds is None else self._asked.folds + 1
        return self._counting(config, documents) + self._costs.training(config, documents, fits)
