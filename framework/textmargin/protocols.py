"""What each kind of component must do, and the optional abilities that it may have.

A component is a frozen attrs class whose fields are its options. Those that learn return a
separate fitted object, whose `state()` goes into the model file and comes back to `restore`.
An optional ability is a protocol of its own; `supports(component, Ability)` tests for it.
"""

from textmargin.contracts.config import Tuner
from textmargin.contracts.executors import AdoptingExecutor, Executor
from textmargin.contracts.features import (
    CountingTokenizer,
    DiagnosingTokenizer,
    Embedder,
    FilteringTokenizer,
    PinnableEmbedder,
    Selector,
    StemmingTokenizer,
    SubwordTokenizer,
    Tokenizer,
    Weigher,
    Weighting,
)
from textmargin.contracts.files import (
    DocumentWriter,
    LabelSpace,
    NamedReader,
    Reader,
    RecordReader,
    RecordWriter,
    Table,
    TableWriter,
    Writer,
)
from textmargin.contracts.kernels import (
    BlockKernel,
    DotKernel,
    FiniteKernel,
    Kernel,
    LinearKernel,
    TextKernel,
)
from textmargin.contracts.learning import (
    CitingScorer,
    CompressibleScorer,
    CrossValidatingLearner,
    Decision,
    DescribedScorer,
    DualScorer,
    Evaluator,
    InfluenceScorer,
    Learner,
    LearnerWithDefaults,
    LearningDecision,
    Rule,
    Scorer,
    TextLearner,
    TextScorer,
    WeighingLearner,
    WeightedScorer,
)
from textmargin.contracts.problem import Problem
from textmargin.contracts.state import State, VersionedState
from textmargin.contracts.unlabelled import Choices, Labeller, PartlyLabelled, Sampler
from textmargin.data.counts import Counts, TermStatistics
from textmargin.data.outcome import Outcome
from textmargin.data.shortlist import Shortlist
from textmargin.runtime.abilities import supports
from textmargin.runtime.context import Context, Held, Pool, RemotePool, Reusable, Stored, progress

__all__ = [
    "AdoptingExecutor",
    "BlockKernel",
    "Choices",
    "CitingScorer",
    "CompressibleScorer",
    "Context",
    "CountingTokenizer",
    "Counts",
    "CrossValidatingLearner",
    "Decision",
    "DescribedScorer",
    "DiagnosingTokenizer",
    "DocumentWriter",
    "DotKernel",
    "DualScorer",
    "Embedder",
    "Evaluator",
    "Executor",
    "FilteringTokenizer",
    "FiniteKernel",
    "Held",
    "InfluenceScorer",
    "Kernel",
    "LabelSpace",
    "Labeller",
    "Learner",
    "LearnerWithDefaults",
    "LearningDecision",
    "LinearKernel",
    "NamedReader",
    "Outcome",
    "PartlyLabelled",
    "PinnableEmbedder",
    "Pool",
    "Problem",
    "Reader",
    "RecordReader",
    "RecordWriter",
    "RemotePool",
    "Reusable",
    "Rule",
    "Sampler",
    "Scorer",
    "Selector",
    "Shortlist",
    "State",
    "StemmingTokenizer",
    "Stored",
    "SubwordTokenizer",
    "Table",
    "TableWriter",
    "TermStatistics",
    "TextKernel",
    "TextLearner",
    "TextScorer",
    "Tokenizer",
    "Tuner",
    "VersionedState",
    "Weigher",
    "WeighingLearner",
    "WeightedScorer",
    "Weighting",
    "Writer",
    "progress",
    "supports",
]
