import attrs

import textmargin
from textmargin.protocols import Tuner


@attrs.frozen
class FirstTunerTuner:
    """Whichever of some learners has the best cross-validated micro-F1."""

    learners: tuple[str, ...] = textmargin.option(("bayes", "linear-svm"), "The specs to try.")

    def plan(self, trainer: textmargin.Trainer, config: textmargin.Config) -> textmargin.Config:
        candidates = [
            attrs.evolve(
                config, learner=trainer.registry.build("learner", spec), folds=config.folds or 3
            )
            for spec in self.learners
        ]
        return max(candidates, key=lambda candidate: trainer.estimate(candidate)["micro_f1"])


@textmargin.hookimpl
def textmargin_learners() -> dict[str, type[Tuner]]:
    return {"first-tuner": FirstTunerTuner}
