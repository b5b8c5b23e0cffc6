"""The RBF kernel's exponential in one compiled pass. NumPy's takes a quarter of a training run."""

import math

import numpy as np

from textmargin.compiling import compiled

# Beyond these, a float32 cannot hold the result at full precision.
_MIN_EXPONENT = np.float32(-87)
_MAX_EXPONENT = np.float32(88)
_LN_2 = np.float32(math.log(2))
_LOG2_E = np.float32(1 / math.log(2))
# Taylor's series, highest power first. Within ½ ln 2 of zero, it errs by less than float32 rounds.
_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(7, -1, -1))
_FIRST_COEFFICIENT = _SERIES[0]
_OTHER_COEFFICIENTS = _SERIES[1:]


@compiled
def exponentiate(values: np.ndarray, of_rows: np.ndarray, of_columns: np.ndarray) -> None:
    """Turn each float32 into exp(value − its row's number − its column's), as 2ⁿ exp(rest)."""
    for row in range(len(values)):
        own = values[row]
        of_row = of_rows[row]
        for column in range(len(own)):
            exponent = own[column] - of_row - of_columns[column]
            bounded = min(exponent, _MAX_EXPONENT) if exponent > _MIN_EXPONENT else _MIN_EXPONENT
            doublings = np.rint(bounded * _LOG2_E)
            rest = exponent - doublings * _LN_2
            total = _FIRST_COEFFICIENT
            for coefficient in _OTHER_COEFFICIENTS:
                total = total * rest + coefficient
            power = np.int32(np.int32(doublings) + 127 << 23).view(np.float32)
            own[column] = np.float32(0) if exponent < _MIN_EXPONENT else total * power
