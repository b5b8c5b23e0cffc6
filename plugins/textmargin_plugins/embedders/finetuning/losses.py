"""What tuning minimises for one target: the cross-entropy of a linear head.

With few labels, it did as well as learning from pairs of texts, or better.
"""

import math

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from textmargin.protocols import Problem


class TargetLoss(torch.nn.Module):
    """The head starts at the categories' means, or its first errors would undo the network."""

    def __init__(self, problem: Problem, places: np.ndarray, frozen: np.ndarray) -> None:
        """`frozen` has a vector for each text of any target, and `places` each document's row."""
        super().__init__()
        size = problem.n_documents
        self._labels = sparse.csr_array(problem.targets)
        self._single = problem.single_label
        weights = np.ones(size) if problem.weights is None else problem.weights
        self._weights = weights / weights.mean()
        cells = np.ones(size, bool), (places, np.arange(size))
        self._documents = sparse.csr_array(cells, (len(frozen), size))
        # The vectors have unit length, so this bounds the logits. A low bound makes the labels
        # shape the whole vector, but one category among many needs a longer lead.
        self._scale = 4 + math.log(max(problem.n_categories - 1, 1))

        support = problem.targets.sum(axis=0)
        centre = frozen[places].mean(axis=0)
        means = problem.targets.T @ frozen[places] / support[:, None] - centre
        means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12)
        odds = support if self._single else support / (size - support)
        self.centre = torch.nn.Parameter(torch.tensor(centre).float(), requires_grad=False)
        self.directions = torch.nn.Parameter(torch.tensor(means).float())
        self.biases = torch.nn.Parameter(torch.tensor(np.log(odds) / self._scale).float())

    def forward(self, vectors: torch.Tensor, texts: np.ndarray) -> torch.Tensor:
        """The loss for each text of a batch. This target may have labels for only some of them."""
        rows, documents = self._documents[texts].nonzero()
        labels = torch.from_numpy(self._labels[documents].toarray()).to(vectors)
        centred = vectors[rows.tolist()] - self.centre
        logits = self._scale * functional.linear(centred, self.directions, self.biases)
        if self._single:
            losses = functional.cross_entropy(logits, labels, reduction="none")
        else:
            each = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
            losses = each.sum(dim=1)
        weighted = losses * torch.from_numpy(self._weights[documents]).to(vectors)
        places = torch.from_numpy(rows).long().to(vectors.device)
        return vectors.new_zeros(len(texts)).index_add(0, places, weighted)
