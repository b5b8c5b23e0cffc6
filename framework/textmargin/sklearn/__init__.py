"""Estimators for scikit-learn. Components are given as specs or instances, as in `train`."""

from textmargin.sklearn.estimators import TextClassifier, TextVectorizer, VectorClassifier

__all__ = ["TextClassifier", "TextVectorizer", "VectorClassifier"]
