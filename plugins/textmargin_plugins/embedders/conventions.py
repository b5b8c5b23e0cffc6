"""How a model asks to be used, by the files that sentence-transformers saves beside it."""

import warnings
from typing import Any

from textmargin import ConfigError, TextmarginWarning
from textmargin_plugins.embedders.files import ModelFiles

MAX_TOKENS_HELP = "How much of each text is read; by default, what the model says."
PROMPT_HELP = "Put before each text, such as 'query:' for e5; by default, the model's own."
# Only the start of a text is read, so a book need not be tokenised whole.
CHARACTERS_PER_TOKEN = 32
_DEFAULT_TOKENS = 128
# A tokenizer with no limit declares a huge one.
_NO_LIMIT = 10**9
# Once a vector has unit length, the two kinds of mean are the same.
_POOLING = {
    "cls": "first",
    "cls_token": "first",
    "lasttoken": "last",
    "max": "max",
    "max_tokens": "max",
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",
    "weightedmean": "weighted",
    "weightedmean_tokens": "weighted",
}


def pooling(files: ModelFiles) -> str:
    """The model's own pooling, or an error if that alone does not give its embeddings."""
    others = [
        kind for kind in _modules(files) if kind not in ("Transformer", "Pooling", "Normalize")
    ]
    if others:
        raise _unsupported(files, f"has a {others[0]} layer that its ONNX file leaves out")
    settings = _pooling_settings(files)
    modes = settings.get("pooling_mode") or [
        name.removeprefix("pooling_mode_")
        for name, chosen in settings.items()
        if name.startswith("pooling_mode_") and chosen
    ]
    if isinstance(modes, str):
        modes = [modes]
    elif not modes:
        modes = ["mean"]
    if len(modes) > 1 or modes[0] not in _POOLING:
        raise _unsupported(files, f"pools by {' and '.join(modes)}")
    return _POOLING[modes[0]]


def check_prompt_is_pooled(files: ModelFiles) -> None:
    if not _pooling_settings(files).get("include_prompt", True):
        raise _unsupported(files, "leaves its prompt out of the pooling")


def default_prompt(files: ModelFiles) -> str:
    settings = files.settings("config_sentence_transformers.json")
    return (settings.get("prompts") or {}).get(settings.get("default_prompt_name")) or ""


def spaced(prompt: str) -> str:
    """A user's prompt with the space after it that the spec notation drops."""
    return prompt if not prompt or prompt[-1].isspace() else f"{prompt} "


def lowercases(files: ModelFiles) -> bool:
    return bool(files.settings("sentence_bert_config.json").get("do_lower_case"))


def default_tokens(files: ModelFiles, truncation: int | None) -> int:
    """How many tokens of a text the model asks to be given.

    `truncation` is the limit in tokenizer.json. It counts only for a model that
    sentence-transformers did not save.
    """
    declared = files.settings("sentence_bert_config.json").get("max_seq_length")
    if not declared and not _modules(files):
        declared = truncation
    return min(filter(None, [declared, longest_input(files)]), default=_DEFAULT_TOKENS)


def capped_tokens(files: ModelFiles, max_tokens: int) -> int:
    longest = longest_input(files) or max_tokens
    if max_tokens > longest:
        warnings.warn(
            f"'{files.name}' reads at most {longest} tokens at once, so max_tokens={max_tokens} "
            f"is lowered to {longest}",
            TextmarginWarning,
            stacklevel=2,
        )
    return min(max_tokens, longest)


def longest_input(files: ModelFiles) -> int | None:
    limits = (
        files.settings("tokenizer_config.json").get("model_max_length"),
        files.settings("config.json").get("max_position_embeddings"),
    )
    return min((int(limit) for limit in limits if limit and 0 < limit < _NO_LIMIT), default=None)


def _modules(files: ModelFiles) -> dict[str, str]:
    """The folder of each layer, by the name of its class."""
    return {
        each["type"].rpartition(".")[2]: each["path"] for each in files.settings("modules.json")
    }


def _pooling_settings(files: ModelFiles) -> dict[str, Any]:
    return files.settings(f"{_modules(files).get('Pooling', '1_Pooling')}/config.json")


def _unsupported(files: ModelFiles, fact: str) -> ConfigError:
    return ConfigError(
        f"'{files.name}' {fact}, which the embedder 'onnx' cannot follow; use the embedder "
        "'sentence-transformers', or set the option 'pooling' to do without it"
    )
