"""The sheet that a person fills in or corrects: writing it, knowing it again and merging it."""

INFLATED = (
    "an estimate made after accepting a model's own suggestions is inflated, since only the labels "
    "that it doubted were checked; measure on fresh documents, labelled without seeing its answers"
)
