"""The decomposition solver's loop: pick a working set, optimise it, update the gradient."""

import numpy as np

from textmargin_plugins.svm.smo import barriers, exact, extremes, optimise, select, update_gradient

# The first gradients say little, so working sets start small and grow with each round.
_FIRST_SET = 16
_SMALL_SET = 64
USUAL_SET = 256
# Picking a set's own values out of short rows would cost as much as reading them whole.
_DOCUMENTS_PER_MEMBER = 100
# A problem that is still going after this many visits to each support vector is ill-conditioned,
# and does better with all of them in one set.
_VISITS_BEFORE_GROWING = 5
LARGEST_SET = 1024
# A set's own gap is cut to this share of the whole gap; more would be undone by later rounds.
_INNER_SHARE = 0.5
# Near the end it is cut to this share of the tolerance, which leaves the other documents some room.
_LAST_SHARE = 0.8
# A round takes at most this many steps for each member of its set.
_STEPS_PER_MEMBER = 50
# Like documents with opposite labels take turns to violate, and creep toward their bounds unless
# they meet in one set. So members that moved by this share of the most stay for another round.
_MOVE_TO_STAY = 0.5
# At most one member in this many stays.
_MEMBERS_PER_KEPT = 8
# A call returns after reading about this many kernel values, so that Ctrl-C is seen.
_WORK_PER_CALL = 50_000_000


@exact
def run(
    storage: np.ndarray,
    is_whole: bool,
    slots: np.ndarray,
    members: np.ndarray,
    gradient: np.ndarray,
    weights: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    tolerance: float,
    max_steps: int,
    tally: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Finish the round of the first `members`, whose rows are in `slots`, and pick the next set.

    Returns that set's size, or 0 at the end. If the storage `is_whole`, it goes on by itself for a
    while. Between calls, `ends` has the extreme gradients, and `tally` the steps, rows read, last
    set's size, ceiling on that size, and the rows read at which to think of raising it.
    """
    steps = tally[0]
    visits = tally[1]
    size = tally[2]
    ceiling = tally[3]
    patience = tally[4]
    documents = len(gradient)
    count = len(slots)
    work = 0
    bins = np.empty((2, documents), np.int16)
    violators = np.empty(documents, np.uint32)
    bars = barriers(weights, lower, upper)
    if not size:
        size = _FIRST_SET // 2
        ceiling = min(max(documents // _DOCUMENTS_PER_MEMBER, _SMALL_SET), USUAL_SET)
    while True:
        kept = 0
        if count:
            changes = np.empty(count)
            inner = max(_INNER_SHARE * (ends[0] - ends[1]), _LAST_SHARE * tolerance)
            limit = min(_STEPS_PER_MEMBER * count, max_steps - steps)
            own = members[:count]
            taken = optimise(
                storage, slots, own, gradient, weights, lower, upper, inner, limit, changes
            )
            if not taken:  # only values that are not finite leave a gap with no step to take
                count = 0
                break
            own_bars = barriers(weights[own], lower[own], upper[own])
            for k in range(count):
                bars[0, own[k]] = own_bars[0, k]
                bars[1, own[k]] = own_bars[1, k]
            visits += update_gradient(storage, slots, changes, gradient)
            # A round costs a pass over all documents, even if it takes few steps.
            steps += max(taken, count)
            work += count * (documents + taken)
            most = 0.0
            room = max(count // _MEMBERS_PER_KEPT, 2)
            for change in changes:
                most = max(most, abs(change))
            for k in range(count):
                if abs(changes[k]) >= _MOVE_TO_STAY * most and kept < room:
                    members[kept] = members[k]
                    kept += 1
        if visits > patience:
            patience = 0
            for weight in weights:
                if weight != 0:
                    patience += _VISITS_BEFORE_GROWING
            ceiling = min(2 * ceiling, LARGEST_SET) if visits > patience else ceiling
        ends[0], ends[1] = extremes(gradient, bars)
        size = min(2 * size, ceiling, len(members))
        count = 0
        if not (tolerance < ends[0] - ends[1] < np.inf and steps < max_steps):
            break
        count = select(gradient, bars, ends[0], ends[1], bins, violators, members[:size], kept)
        if not is_whole or work > _WORK_PER_CALL:
            break
        slots = members[:count]
    tally[0] = steps
    tally[1] = visits
    tally[2] = size
    tally[3] = ceiling
    tally[4] = patience
    return count
