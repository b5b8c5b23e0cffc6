"""The compiled loops."""

import math

import numpy as np

from textmargin.compiling import compiled

# Gains within this of each other are equal, and the first of them wins.
_TIE = 1e-9


@compiled
def best_cuts(
    features: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    positive: np.ndarray,
    size: int,
    positives: int,
    min_branch: float,
    n_log_n: np.ndarray,
    found: np.ndarray,
) -> int:
    """The best threshold of each feature that is worth testing at a node; returns how many.

    The node's non-zero entries come sorted by feature, then value. Each row of `found` gets the
    feature, the gain, the gain ratio, and the midpoint of the gap that the threshold is in.
    """
    whole = n_log_n[size] - n_log_n[positives] - n_log_n[size - positives]
    n_found = 0
    end = 0
    while end < len(features):
        start = end
        present_positives = 0
        while end < len(features) and features[end] == features[start]:
            present_positives += positive[rows[end]]
            end += 1
        if end - start < min_branch:
            continue
        zeros = size - (end - start)
        left = 0
        left_positives = 0
        cuts = 0
        best_left = 0
        best_gain = 0.0
        best_midpoint = 0.0
        previous = 0.0
        entry = start
        while left <= size - min_branch:
            # The absent values are one group, between the negative ones and the positive.
            at_zeros = zeros > 0 and (entry == end or values[entry] > 0)
            value = 0.0 if at_zeros else float(values[entry])
            if left >= min_branch and value > previous:
                cuts += 1
                right = size - left
                right_positives = positives - left_positives
                gain = whole - n_log_n[left] - n_log_n[right]
                gain += n_log_n[left_positives] + n_log_n[left - left_positives]
                gain += n_log_n[right_positives] + n_log_n[right - right_positives]
                if gain > best_gain + _TIE * size:
                    best_gain = gain
                    best_left = left
                    best_midpoint = (previous + value) / 2
            if at_zeros:
                left += zeros
                left_positives += positives - present_positives
                zeros = 0
            else:
                left += 1
                left_positives += positive[rows[entry]]
                entry += 1
            previous = value
        if best_left == 0:
            continue
        best_gain -= math.log2(cuts)  # release 8's charge for having picked one of many cuts
        if best_gain > _TIE * size:
            split = n_log_n[size] - n_log_n[best_left] - n_log_n[size - best_left]
            found[n_found, 0] = features[start]
            found[n_found, 1] = best_gain / size
            found[n_found, 2] = best_gain / split
            found[n_found, 3] = best_midpoint
            n_found += 1
    return n_found


@compiled
def move_out(
    features: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    leaving: np.ndarray,
    out_features: np.ndarray,
    out_values: np.ndarray,
    out_rows: np.ndarray,
) -> None:
    """Move the entries of the `leaving` rows out and close up the rest, keeping both in order."""
    stayed = moved = 0
    for entry in range(len(rows)):
        feature = features[entry]
        value = values[entry]
        row = rows[entry]
        if leaving[row]:
            out_features[moved] = feature
            out_values[moved] = value
            out_rows[moved] = row
            moved += 1
        else:
            features[stayed] = feature
            values[stayed] = value
            rows[stayed] = row
            stayed += 1


@compiled
def descend(
    nodes: np.ndarray,
    thresholds: np.ndarray,
    root: int,
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    rows: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """The leaf that each row of a CSR matrix reaches. A node is: feature, below, above."""
    for place in range(len(rows)):
        node = root
        first = starts[rows[place]]
        last = starts[rows[place] + 1]
        while nodes[node, 0] >= 0:
            low, high = first, last
            while low < high:
                middle = (low + high) // 2
                if columns[middle] < nodes[node, 0]:
                    low = middle + 1
                else:
                    high = middle
            value = values[low] if low < last and columns[low] == nodes[node, 0] else 0.0
            node = nodes[node, 2] if value > thresholds[node] else nodes[node, 1]
        leaves[place] = node


@compiled
def expected_errors(cases: int, errors: int, confidence: float, deviations: float) -> float:
    """The errors at the upper limit of their binomial confidence interval."""
    if errors >= cases:
        return float(cases)
    if errors == 0:
        return cases * (1 - confidence ** (1 / cases))
    rate = (errors + 0.5) / cases
    square = deviations * deviations / cases
    deviation = math.sqrt(square * (rate - rate * rate + square / 4))
    return cases * (rate + square / 2 + deviation) / (1 + square)


@compiled
def generalise(
    starts: np.ndarray,
    failing: np.ndarray,
    wrong: np.ndarray,
    confidence: float,
    deviations: float,
    kept: np.ndarray,
    failures: np.ndarray,
    scratch: np.ndarray,
    gained: np.ndarray,
) -> float:
    """Drop a rule's conditions, each time the best one to lose, while its error rate is no worse.

    `failing` lists the rows that fail each condition. Clears `kept` for those dropped, leaves 0 in
    `failures` for the rows now covered, and returns the pessimistic error rate. `scratch` (a number
    for each row) and `gained` (two for each condition) come zeroed, like `failures`.
    """
    # `scratch` sums the conditions that a row fails; when one is left, the sum is its index.
    for condition in range(len(kept)):
        for row in failing[starts[condition] : starts[condition + 1]]:
            failures[row] += 1
            scratch[row] += condition
    cases = errors = 0
    for row in range(len(wrong)):
        if failures[row] == 0:
            cases += 1
            errors += wrong[row]
        elif failures[row] == 1:
            gained[scratch[row], 0] += 1
            gained[scratch[row], 1] += wrong[row]
    rate = expected_errors(cases, errors, confidence, deviations) / cases
    for _ in range(len(kept) - 1):
        best = -1
        best_rate = rate + _TIE
        for condition in range(len(kept)):
            if kept[condition]:
                wider = cases + gained[condition, 0]
                mistaken = errors + gained[condition, 1]
                wider_rate = expected_errors(wider, mistaken, confidence, deviations) / wider
                if wider_rate < best_rate:
                    best = condition
                    best_rate = wider_rate
        if best < 0:
            break
        kept[best] = False
        rate = best_rate
        cases += gained[best, 0]
        errors += gained[best, 1]
        for row in failing[starts[best] : starts[best + 1]]:
            failures[row] -= 1
            scratch[row] -= best
            if failures[row] == 1:
                gained[scratch[row], 0] += 1
                gained[scratch[row], 1] += wrong[row]
    return rate
