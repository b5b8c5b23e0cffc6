"""Whether to learn from unlabelled texts too."""

import logging
import math

import attrs

from textmargin_plugins.auto.costs import seconds
from textmargin_plugins.auto.recipe import Recipe, is_on_text
from textmargin_plugins.auto.starting import has_few_labels
from textmargin_plugins.auto.trials import Trials, goal_of

# Trying the unlabelled texts may take this many times the budget.
_MAX_BUDGETS = 4
# A labeller fits about this many models.
_FITS_TO_LABEL = 2


def consider_unlabelled(trials: Trials, plain: Recipe, has_precision: bool) -> Recipe:
    """The best recipe, or `plain` with a labeller. The work is beyond the search's budget."""
    whole = trials.whole
    asked = trials.asked
    labeller = asked.labeller or whole.registry.build("labeller", "neighbours")
    total = whole.n_documents + whole.n_unlabelled
    recipe = attrs.evolve(plain, labeller=labeller)
    config = trials.config(recipe)
    cost = _FITS_TO_LABEL * (trials.folds + 1) * seconds(trials.costs.training(config, total))
    if asked.labeller is not None:
        use = True
        reason = "a labeller was named"
    elif has_precision:  # a model is too sure of the labels that it guessed for them
        use = False
        reason = "the precision would not hold for those very texts"
    elif is_on_text(asked.kernels):
        use = False
        reason = "a kernel on raw text cannot use them"
    elif not trials.goals:
        use = True
        reason = "they usually help, though there are too few labels to check"
    elif whole.n_unlabelled < whole.n_documents:
        use = False
        reason = "they are fewer than the labelled documents, so they would add little"
    elif trials.sample is not whole:
        use = False
        reason = "there are too many labelled documents for them to add much"
    elif cost > _MAX_BUDGETS * trials.budget:
        use = False
        reason = f"trying them needs --learner auto:seconds={math.ceil(cost / _MAX_BUDGETS)}"
    else:
        # The best of many trials is flattered by chance, and the first is not.
        rival = (trials.goals[trials.best] + next(iter(trials.goals.values()))) / 2
        whole.remember(trials.config(trials.best))
        goal = goal_of(whole.estimate(config))
        # So few labels often cannot show a gain, and it is with few that one is likeliest.
        use = goal > rival or (goal == rival and has_few_labels(whole))
        reason = f"held-out F1 is {goal:.1%} with them, {rival:.1%} without"
    verdict = "learning from" if use else "leaving out"
    message = f"auto: {verdict} the {whole.n_unlabelled:,} unlabelled texts: {reason}"
    logging.getLogger("textmargin").info(message)
    return recipe if use else trials.best
