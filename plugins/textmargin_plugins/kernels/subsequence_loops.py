"""The subsequence kernel's dynamic programme.

With λ the decay, let P[l][i][j] be the weight of all common subsequences of l characters in the
first i of s and the first j of t, counting each one's gaps up to those ends. P[0] is 1, and

    Q[l][i][j] = λ Q[l][i][j − 1] + (P[l − 1][i − 1][j − 1] if sᵢ = tⱼ)
    P[l][i][j] = λ P[l][i − 1][j] + Q[l][i][j]

The kernel is the sum of P[n − 1][i − 1][j − 1] wherever sᵢ = tⱼ. The paper's further factor of
λ²ⁿ is left out, as normalising cancels it. Only the current row i of each level is kept.

Each step needs the one before, so the loop that vectorises is over several pairs of texts.
"""

import numpy as np

from textmargin.compiling import compiled


@compiled
def paired_values(s: np.ndarray, t: np.ndarray, length: int, decay: float) -> np.ndarray:
    """The kernel of each column of `s` with the same column of `t`. Padding must match nothing."""
    size, pairs = t.shape
    p = np.zeros((length, size + 1, pairs))
    p[0] = 1.0
    q = np.empty(pairs)
    totals = np.zeros(pairs)
    for i in range(len(s)):
        for j in range(size):
            for k in range(pairs):
                totals[k] += p[length - 1, j, k] if s[i, k] == t[j, k] else 0.0
        for level in range(length - 1, 0, -1):  # downward, so the level below is still row i − 1
            below = p[level - 1]
            here = p[level, 1:]
            q[:] = 0.0
            for j in range(size):
                for k in range(pairs):
                    q[k] = decay * q[k] + below[j, k] * (s[i, k] == t[j, k])
                    here[j, k] = decay * here[j, k] + q[k]
    return totals
