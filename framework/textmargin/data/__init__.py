"""Documents, labels and folds: plain values that every other layer uses."""
