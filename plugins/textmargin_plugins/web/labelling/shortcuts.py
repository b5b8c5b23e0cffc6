"""The digit that picks each category. It stays the same while categories come and go."""

import re
from collections.abc import Collection

_DIGITS = "123456789"


class Shortcuts:
    def __init__(self, categories: Collection[str]) -> None:
        self.by_rank = False
        """In a job with many categories from the start, the page numbers the model's guesses."""
        self.keys: dict[str, str] = {}
        self.renumber(categories)

    def renumber(self, categories: Collection[str]) -> None:
        """As if the job had started with these."""
        has_digits = any(_own_digit(name) == name for name in categories)
        self.by_rank = len(categories) > len(_DIGITS) and not has_digits
        self.keys = {}
        for name in sorted(categories, key=lambda name: _own_digit(name) is None):
            self.add(name)

    def add(self, name: str) -> None:
        """A name such as "3" or "3 stars" gets its own digit, and others the first free one."""
        digit = _own_digit(name)
        if digit == name:  # any other key for it, or any other meaning of this one, would mislead
            self.keys = {other: key for other, key in self.keys.items() if key != digit}
            self.keys[name] = digit
        elif name not in self.keys:
            free = [key for key in (digit, *_DIGITS) if key and key not in self.keys.values()]
            if free:
                self.keys[name] = free[0]

    def rename(self, old: str, new: str) -> None:
        if old in self.keys:
            self.keys[new] = self.keys.pop(old)
        self.add(new)

    def remove(self, name: str, left: Collection[str], are_learnt: bool) -> None:
        """If the person has learnt the keys, each category that has one keeps it."""
        self.keys.pop(name, None)
        if len(left) > len(_DIGITS):
            return
        if self.by_rank or not are_learnt:
            self.renumber(left)
        for other in left:
            self.add(other)


def _own_digit(name: str) -> str | None:
    found = re.match(r"[0-9]\b", name)
    return found[0] if found else None
