"""Learning how good a model is: evaluate, calibrate and compare."""
