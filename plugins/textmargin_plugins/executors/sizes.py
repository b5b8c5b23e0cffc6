"""How much memory an object takes, with all that it holds."""

import gc
import sys
import types

import numpy as np

# The process has these whether or not it keeps the object.
_CODE_TYPES = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
_SAMPLE_SIZE = 1000


def size_of(value: object) -> int:
    """The size in bytes. A large collection is judged by an even sample of its items."""
    total = 0.0
    seen = set()
    waiting = [(value, 1.0)]
    while waiting:
        item, weight = waiting.pop()
        if id(item) in seen or isinstance(item, _CODE_TYPES):
            continue
        seen.add(id(item))
        total += weight * (item.nbytes if isinstance(item, np.ndarray) else sys.getsizeof(item))
        # The collector does not report a dictionary's string keys.
        parts = [*item, *item.values()] if isinstance(item, dict) else gc.get_referents(item)
        sample = parts[:: len(parts) // _SAMPLE_SIZE + 1]
        waiting += [(part, weight * len(parts) / len(sample)) for part in sample]
    return int(total)
