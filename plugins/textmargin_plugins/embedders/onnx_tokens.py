"""Turning texts into the token numbers that an ONNX network reads."""

from textmargin import ConfigError, require


class TokenWindows:
    """A model's tokenizer.json, under tokenizers 0.x or 1.x."""

    def __init__(self, definition: str) -> None:
        library = require("tokenizers", "hybrid")
        tokenizer = library.Tokenizer.from_str(definition)
        cut = tokenizer.truncation
        self.truncation: int | None
        if hasattr(tokenizer, "compile"):  # since 1.0
            self.truncation = None if cut is None else cut.max_length
            tokenizer.truncation = tokenizer.padding = None
            tokenizer = tokenizer.compile()
        else:
            self.truncation = None if cut is None else cut["max_length"]
            tokenizer.no_truncation()
            tokenizer.no_padding()
        self._tokenizer = tokenizer
        # The special tokens are those around the tokens of any text.
        bare = self._encode(["a"])[0]
        whole = tokenizer.encode("a").ids
        start = next(at for at in range(len(whole) + 1) if whole[at : at + len(bare)] == bare)
        self._opening = whole[:start]
        self._closing = whole[start + len(bare) :]

    def split(
        self, texts: list[str], prompt: str, max_tokens: int, pieces: int
    ) -> list[list[list[int]]]:
        """For each text, which starts with the prompt, from one to `pieces` windows of tokens.

        Every window has the special tokens and the prompt.
        """
        prompt_size = len(self._encode([prompt.rstrip()])[0])
        room = max_tokens - len(self._opening) - prompt_size - len(self._closing)
        if room < 1:
            raise ConfigError(f"max_tokens={max_tokens} leaves no room for the text; raise it")
        windows = []
        for tokens in self._encode(texts):
            head = self._opening + tokens[:prompt_size]
            body = tokens[prompt_size:]
            starts = range(0, max(len(body), 1), room)[:pieces]
            windows.append([head + body[start : start + room] + self._closing for start in starts])
        return windows

    def _encode(self, texts: list[str]) -> list[list[int]]:
        return [each.ids for each in self._tokenizer.encode_batch(texts, add_special_tokens=False)]
