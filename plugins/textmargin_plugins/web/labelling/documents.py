"""Knowing each document by its text, so that labels stay with it when the input changes."""

import collections
import hashlib
from collections.abc import Sequence

import numpy as np


class Documents:
    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.keys: list[str] = []
        """The start of the text's SHA-256, and which copy of that text the row is."""
        copies: collections.Counter[str] = collections.Counter()
        for text in texts:
            digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
            copies[digest] += 1
            self.keys.append(f"{digest}-{copies[digest]}")
        self.row_of = {key: row for row, key in enumerate(self.keys)}
        self.original = np.array([self.row_of[f"{key[:32]}-1"] for key in self.keys])
        """For each row, the first with the same text."""
        self.random_numbers = np.array([int(key[:8], 16) for key in self.keys]) / 16**8
        """For each row, a number from 0 to 1 that is as good as random, and the same next time."""
        self.readable = np.array([bool(text.strip()) for text in texts])

    def fingerprint(self) -> str:
        return hashlib.sha256(" ".join(self.keys).encode()).hexdigest()
