"""Gradient descent on a network, within a time."""

import functools
import logging
import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from textmargin import ConfigError
from textmargin.protocols import Context, FinetuningJob, progress
from textmargin_plugins.embedders.conventions import spaced
from textmargin_plugins.embedders.finetuning.encoder import Encoder
from textmargin_plugins.embedders.finetuning.losses import TargetLoss
from textmargin_plugins.embedders.finetuning.packed import PackedNetwork
from textmargin_plugins.embedders.finetuning.packing import pack, traced
from textmargin_plugins.embedders.finetuning.schedule import Schedule, Thinning, batches, forecast
from textmargin_plugins.embedders.sentence_transformer import SentenceTransformerEmbedder

_TEXTS_PER_BATCH = 32
_TEXTS_PER_SMALL_BATCH = 16
# With fewer texts than this, the batches are small.
_FEW_TEXTS = 2000
# With few texts there are more epochs, up to the most, so as to reach the fewest steps.
_EPOCHS = 3
_MOST_EPOCHS = 10
_FEWEST_STEPS = 100
# This rate suits so many weights. A larger network takes less, by the square root of its size.
_RATE = 1e-4
_WEIGHTS_FOR_RATE = 11e6
# A static network's learning rate, as a share of its weights' standard deviation.
_STATIC_RATE = 0.01
_HEAD_RATE = 1e-3

_log = logging.getLogger("textmargin")


class TuningOptions(NamedTuple):
    seconds: float
    """For all the jobs together."""
    epochs: float | None
    rate: float | None


def tune(
    embedder: SentenceTransformerEmbedder,
    job: FinetuningJob,
    options: TuningOptions,
    context: Context,
) -> PackedNetwork:
    with embedder.own_copy(context.jobs) as model, torch.random.fork_rng():
        torch.manual_seed(context.seed)  # for dropout
        encoder = Encoder(model, None if embedder.prompt is None else spaced(embedder.prompt))
        texts = list(dict.fromkeys(text for problem in job.problems for text in problem.texts))
        if not texts:
            return pack(traced(encoder), encoder)
        descent = _Descent(encoder, texts, options, job.share, context)
        if job.is_first:
            _log.info(forecast(descent.schedule, descent.steps_per_epoch, job.share))
        template = traced(encoder)
        pack(template, encoder)  # a network that cannot be packed is refused before the work
        frozen = embedder.embed(texts, context)
        place_of = {x: n for n, x in enumerate(texts)}
        losses = [
            TargetLoss(problem, np.array([place_of[text] for text in problem.texts]), frozen)
            for problem in job.problems
        ]
        descent.run(torch.nn.ModuleList(losses).to(model.device))
        return pack(template, encoder)


@functools.cache
def _has_bfloat16() -> bool:
    """Whether the processor multiplies such numbers itself. Elsewhere they are far slower."""
    from llvmlite import binding

    return bool(binding.get_host_cpu_features().get("avx512bf16"))


class _Descent:
    def __init__(
        self,
        encoder: Encoder,
        texts: Sequence[str],
        options: TuningOptions,
        share: float,
        context: Context,
    ) -> None:
        self._encoder = encoder
        self._context = context
        self._tokens = encoder.tokenise(texts)
        self._weights = encoder.unfreeze(self._tokens)
        self._rate = options.rate or self._default_rate()
        self._lengths = np.array([len(each) for each in self._tokens])
        self._size = _TEXTS_PER_SMALL_BATCH if len(texts) < _FEW_TEXTS else _TEXTS_PER_BATCH
        self.steps_per_epoch = math.ceil(len(texts) / self._size)
        usual = min(max(_EPOCHS, _FEWEST_STEPS / self.steps_per_epoch), _MOST_EPOCHS)
        wanted = math.ceil((options.epochs or usual) * self.steps_per_epoch)
        self.schedule = Schedule(wanted, options.seconds * share, self._step_seconds())

    def run(self, losses: torch.nn.ModuleList) -> None:
        groups = [{"params": self._weights}, {"params": list(losses.parameters())}]
        optimiser = torch.optim.Adam(groups, fused=True)
        schedule = self.schedule
        order = batches(self._lengths, self._size, self._context.seed)
        thinning = Thinning(len(self._lengths), self._context.seed)
        shown = 0
        self._encoder.train()
        with progress("fine-tuning", 100) as advance:
            while schedule.steps_left:
                self._context.check()
                started = time.monotonic()
                rows, shares = thinning.thinned(next(order))
                factor = schedule.next_rate()
                for group, rate in zip(
                    optimiser.param_groups, (self._rate, _HEAD_RATE), strict=True
                ):
                    group["lr"] = rate * factor
                vectors = self._vectors(rows)
                by_text = torch.stack([loss(vectors, rows) for loss in losses]).sum(dim=0)
                (by_text @ torch.from_numpy(shares).to(by_text)).backward()
                thinning.record(rows, by_text.detach().cpu().numpy())
                if not torch.nn.utils.clip_grad_norm_(self._weights, 1.0).isfinite():
                    raise ConfigError(
                        "fine-tuning diverged", cure="give the finetuner a lower rate"
                    )
                optimiser.step()
                optimiser.zero_grad()
                schedule.record(time.monotonic() - started)
                advance(round(100 * schedule.position) - shown)
                shown = round(100 * schedule.position)
        self._encoder.eval()

    def _vectors(self, rows: np.ndarray) -> torch.Tensor:
        padded = self._encoder.padded([self._tokens[row] for row in rows])
        with torch.autocast("cpu", torch.bfloat16, enabled=_has_bfloat16()):
            return self._encoder(*padded).float()

    def _step_seconds(self) -> float:
        """Time a step on texts of the mean length. The first try only starts PyTorch's threads."""
        distances = np.abs(self._lengths - self._lengths.mean())
        usual = np.argsort(distances, kind="stable")[: self._size]
        self._encoder.train()
        times = [time.monotonic()]
        for _ in range(3):
            self._vectors(usual).sum().backward()
            torch.nn.utils.clip_grad_norm_(self._weights, 1.0).item()  # which waits for a GPU
            self._encoder.zero_grad()
            times.append(time.monotonic())
        self._encoder.eval()
        return (times[-1] - times[1]) / 2

    def _default_rate(self) -> float:
        if self._encoder.is_static:
            return _STATIC_RATE * float(self._weights[0].detach().std())
        size = sum(weights.numel() for weights in self._weights)
        return _RATE * min(math.sqrt(_WEIGHTS_FOR_RATE / size), 1)
