"""The search where categories are too many for each to learn from all the documents."""

import attrs

from textmargin import Config, Trainer
from textmargin_plugins.auto.costs import Costs, seconds
from textmargin_plugins.auto.recipe import FLATTER_WEIGHTING, Recipe
from textmargin_plugins.auto.search import Search

# With fewer categories, a tree has little to save.
_MIN_CATEGORIES = 256
# The share of the budget that the search may use, however long the final model takes.
_SEARCH_SHARE = 0.2
# The sample is sized so that this many trials fit in that share.
_TRIALS_IN_SEARCH = 5
_MIN_SAMPLE_DOCUMENTS = 5000
# A change's gain differs by about five margins from one draw of categories to the next.
_MARGINS_FOR_A_SAMPLE = 10


def needs_tree(trainer: Trainer, costs: Costs, asked: Config, budget: float) -> bool:
    """Whether even a flat model of single words would break the budget, and a tree costs less.

    A model is trained at least twice, to estimate its quality.
    """
    if asked.kernels or len(trainer.categories) < _MIN_CATEGORIES:
        return False

    def training_seconds(trees: int) -> float:
        config = Recipe(pairs=0.0, trees=trees).config(asked, trainer.registry, trainer.has_text)
        return seconds(costs.training(config, trainer.n_documents))

    return training_seconds(trees=0) > max(budget / 2, 2 * training_seconds(trees=1))


class TreeSearch(Search):
    """Trials grow one tree, on some of the categories with all their documents."""

    def run(self, candidates: bool) -> Config:
        self._try_kernels = False
        return self._with_all_trees(super().run(candidates))

    def _first_recipe(self) -> Recipe:
        plain = attrs.evolve(super()._first_recipe(), cost=1.0, trees=1, pairs=0.5, chars=0.0)
        self.sample = self.whole
        self.folds = 1
        # Word pairs gain more than further trees do, and a second tree uses the second core.
        for recipe, trees in (
            (attrs.evolve(plain, chars=float(self.costs.has_short_texts)), 3),
            (plain, 3),
            (plain, 2),
        ):
            self._trees = trees
            if self.final_cost(self.config(recipe)) <= (1 - _SEARCH_SHARE) * self.budget:
                break
        return recipe

    @property
    def search_cost(self) -> float:
        return _SEARCH_SHARE * self.budget

    @property
    def margin(self) -> float:
        return super().margin * (1 if self.sample is self.whole else _MARGINS_FOR_A_SAMPLE)

    def _choose_sample(self) -> None:
        documents = self.whole.n_documents
        cost = seconds(self.costs.trial(self.config(self.best), documents, self.folds))
        size = documents * _SEARCH_SHARE * self.budget / (_TRIALS_IN_SEARCH * cost)
        self.sample = self.whole.sample_categories(max(int(size), _MIN_SAMPLE_DOCUMENTS))

    def _improve(self) -> None:
        self.walk("cost", 2)
        self._weigh_columns()
        self.attempt(stem=None)
        self.attempt(weighting=FLATTER_WEIGHTING)
        self._weigh_embedding()
        self.walk("pairs", 1.5)

    def _with_all_trees(self, config: Config) -> Config:
        table = self.whole.registry.table(config.learner) | {"trees": self._trees}
        return attrs.evolve(config, learner=self.whole.registry.build("learner", table))

    def final_folds(self, config: Config) -> int:
        return 1

    def _kept_for_final(self, config: Config) -> float:
        return min(self.final_cost(config), (1 - _SEARCH_SHARE) * self.budget)

    def final_cost(self, config: Config) -> float:
        """The trees are grown twice: first without the documents that calibrate them."""
        config = self._with_all_trees(config)
        documents = self.whole.n_documents
        fits = 2 if self.asked.folds is None else self.asked.folds + 1
        counting = self.costs.counting(config.features, documents)
        return seconds(counting) + seconds(self.costs.training(config, documents, fits))
