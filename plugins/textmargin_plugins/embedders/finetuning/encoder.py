"""A sentence-transformers network as a function of token numbers, for tuning and packing."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from sentence_transformers.sentence_transformer.modules import Pooling, StaticEmbedding

from textmargin import ConfigError
from textmargin_plugins.embedders.finetuning.packed import reading_method
from textmargin_plugins.embedders.onnx_tokens import TokenWindows

# A static network reads texts of any length, but a batch must end somewhere.
_MAX_TOKENS = 2048
# A static network's word is tuned only if it is in this many distinct texts.
_MIN_TEXTS = 3


class Encoder(torch.nn.Module):
    def __init__(self, model: Any, prompt: str | None) -> None:
        super().__init__()
        self.model = model
        self.is_static = isinstance(model[0], StaticEmbedding)
        if prompt is None:
            prompt = model.prompts.get(model.default_prompt_name) or ""
        self.method = reading_method(int(min(model.max_seq_length, _MAX_TOKENS)), prompt)
        self.tokenizer = _definition(model.tokenizer, self.is_static)
        self._windows = TokenWindows(self.tokenizer)
        self._prompt_length = model.preprocess(["a"], prompt=prompt).get("prompt_length", 0)

    def tokenise(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's token numbers, just as the packed network will find them."""
        method = self.method
        inputs = [method.prompt + method.cleaned(text) for text in texts]
        by_text = self._windows.split(inputs, method.prompt, method.max_tokens, pieces=1)
        return [windows[0] for windows in by_text]

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        """Unit vectors. With no mask, no text is padded."""
        layers = list(self.model)
        present = torch.ones_like(input_ids) if mask is None else mask
        features: dict[str, Any] = {"input_ids": input_ids}
        if mask is not None:
            features["attention_mask"] = mask
        if self.is_static:  # its own way takes a flat list of tokens, and exports as a loop
            shares = present / present.sum(dim=1, keepdim=True).clamp(min=1)
            tokens = layers.pop(0).embedding.weight[input_ids]
            features["sentence_embedding"] = (tokens * shares[:, :, None]).sum(dim=1)
        for layer in layers:
            if isinstance(layer, Pooling) and not layer.include_prompt:  # its own way cannot export
                places = torch.arange(input_ids.shape[1], device=input_ids.device)
                features["attention_mask"] = present * (places >= self._prompt_length)
            features = layer(features)
        return torch.nn.functional.normalize(features["sentence_embedding"], dim=1)

    def padded(self, tokens: Sequence[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
        """The arguments of `forward`."""
        lengths = np.array([len(each) for each in tokens])
        mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(tokens)
        device = self.model.device
        return torch.from_numpy(ids).to(device), torch.from_numpy(mask).long().to(device)

    def unfreeze(self, tokens: Sequence[list[int]]) -> list[torch.nn.Parameter]:
        """The weights to tune.

        A word's vector changes only if the word occurs, which would show a reader of the model
        that it did. So those stay, except for the common words of a network that has nothing else.
        """
        for layer in self.modules():
            is_table = isinstance(layer, torch.nn.Embedding)
            for weights in layer.parameters(recurse=False):
                weights.requires_grad_(not is_table)
        if self.is_static:
            table = self.model[0].embedding.weight
            distinct = [token for each in set(map(tuple, tokens)) for token in set(each)]
            is_common = (
                np.bincount(np.array(distinct, np.int64), minlength=len(table)) >= _MIN_TEXTS
            )
            factors = torch.from_numpy(is_common[:, None]).to(table)
            table.register_hook(lambda gradient: gradient * factors)
        return [weights for weights in self.parameters() if weights.requires_grad]


def _definition(tokenizer: Any, is_static: bool) -> str:
    """The content of its tokenizer.json."""
    if is_static:  # which reads no special tokens
        return json.dumps(json.loads(tokenizer.to_str()) | {"post_processor": None})
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ConfigError(
            "this network cannot be fine-tuned: its tokenizer has no tokenizer.json form, which a "
            "model needs in order to predict without PyTorch"
        )
    return str(tokenizer.backend_tokenizer.to_str())
