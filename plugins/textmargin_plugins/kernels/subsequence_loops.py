"""The subsequence kernel's dynamic programme.

With λ the decay, let P[l][i][j] be the weight of all common subsequences of l characters in the
first i of s and the first j of t, counting each one's gaps up to those ends. P[0] is 1, and

    Q[l][i][j] = λ Q[l][i][j − 1] + (P[l − 1][i − 1][j − 1] if sᵢ = tⱼ)
    P[l][i][j] = λ P[l][i − 1][j] + Q[l][i][j]

The kernel is the sum of P[n − 1][i − 1][j − 1] wherever sᵢ = tⱼ. The paper's further factor of
λ²ⁿ is left out, as normalising cancels it. Only the current row i of each level is kept.
"""

import numpy as np

from textmargin.compiling import compiled


@compiled
def _value(s: np.ndarray, t: np.ndarray, decay: float, levels: np.ndarray) -> float:
    top, total = len(levels) - 1, 0.0
    levels[:, : len(t) + 1] = 0.0
    levels[0, : len(t) + 1] = 1.0
    for i in range(len(s)):
        for j in range(len(t)):
            total += levels[top, j] * (s[i] == t[j])
        for level in range(top, 0, -1):  # downward, so that the level below is still row i − 1
            along = 0.0
            for j in range(len(t)):
                along = decay * along + levels[level - 1, j] * (s[i] == t[j])
                levels[level, j + 1] = decay * levels[level, j + 1] + along
    return total


@compiled
def _room(starts: np.ndarray, length: int) -> np.ndarray:
    longest = 0
    for row in range(len(starts) - 1):
        longest = max(longest, starts[row + 1] - starts[row])
    return np.empty((length, longest + 1))


@compiled
def with_each(
    text: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    length: int,
    decay: float,
    out: np.ndarray,
) -> None:
    levels = _room(starts, length)
    for row in range(len(out)):
        out[row] = _value(text, codes[starts[row] : starts[row + 1]], decay, levels)


@compiled
def with_itself(codes: np.ndarray, starts: np.ndarray, length: int, decay: float) -> np.ndarray:
    levels, values = _room(starts, length), np.empty(len(starts) - 1)
    for row in range(len(values)):
        text = codes[starts[row] : starts[row + 1]]
        values[row] = _value(text, text, decay, levels)
    return values
