"""The `c45` learner."""

import attrs

from textmargin import option
from textmargin.protocols import Context, Problem, State
from textmargin_plugins.baselines.c45.scorer import Rule, RuleLists


@attrs.frozen
class C45:
    """A C4.5 decision tree for each category, pruned and turned into rules that can be read."""

    min_cases: int = option(2, "The fewest documents in a branch.", at_least=1)
    confidence: float = option(0.25, "Lower values prune more.", at_least=1e-9, at_most=0.5)
    rules: bool = option(True, "Simplify the tree's paths as rules; false keeps the pruned tree.")

    def fit(self, problem: Problem, context: Context) -> RuleLists:
        categories = range(problem.n_categories)
        lists = list(context.map(_fit_category, (self, problem), categories, "growing trees"))
        return RuleLists.of(lists, problem.n_features)

    def restore(self, state: State) -> RuleLists:
        return RuleLists(**state)


def _fit_category(shared: tuple[C45, Problem], category: int, context: Context) -> list[Rule]:
    from textmargin_plugins.baselines.c45.rules import rules_of_leaves, simplified_rules
    from textmargin_plugins.baselines.c45.tree import Cases, Pessimism, Tree

    options, problem = shared
    cases = problem.cached("c45 cases", lambda: Cases.of(problem.vectors))
    pessimism = Pessimism.at(options.confidence)
    tree = Tree(cases, problem.signs(category) > 0)
    tree.grow(min(options.min_cases, problem.n_documents), context)
    tree.prune(pessimism, context)
    return simplified_rules(tree, pessimism, context) if options.rules else rules_of_leaves(tree)
