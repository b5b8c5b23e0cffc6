"""The `supervised` finetuner."""

import attrs

from textmargin import ConfigError, option, require
from textmargin.protocols import Context, FinetuningJob, State
from textmargin_plugins.embedders.finetuning.packed import PackedNetwork
from textmargin_plugins.embedders.onnx_network import import_runtime
from textmargin_plugins.embedders.sentence_transformer import SentenceTransformerEmbedder


@attrs.frozen
class Supervised:
    """Tunes a sentence-transformers network, on a GPU if any. Needs the 'fine-tuning' extra."""

    minutes: float = option(10.0, "The most time for tuning, over all folds.", above=0)
    epochs: float | None = option(
        None, "Passes over the texts; by default 3, or more for few.", above=0
    )
    rate: float | None = option(
        None, "The highest learning rate; by default, by the network's size.", above=0
    )

    def fit(self, job: FinetuningJob, context: Context) -> PackedNetwork:
        if not isinstance(job.embedder, SentenceTransformerEmbedder):
            raise ConfigError(
                "the finetuner 'supervised' needs the embedder 'sentence-transformers'",
                cure="name a network as sentence-transformers:model=NAME",
            )
        for library in ("sentence_transformers", "onnxscript"):
            require(library, "fine-tuning")
        import_runtime()
        from textmargin_plugins.embedders.finetuning.training import TuningOptions, tune

        options = TuningOptions(60 * self.minutes, self.epochs, self.rate)
        return tune(job.embedder, job, options, context)

    def restore(self, state: State) -> PackedNetwork:
        return PackedNetwork.restore(state)
