"""The checks behind `textmargin.testing`."""
