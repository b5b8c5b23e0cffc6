"""Estimators for scikit-learn. Components are given as specs or instances, as in `train`."""

from textmargin.errors import require

try:
    from textmargin.sklearn.classifiers import TextClassifier, VectorClassifier
    from textmargin.sklearn.old_pickles import provide_old_names
    from textmargin.sklearn.vectorizer import TextVectorizer
except ImportError:
    require("sklearn", "sklearn")
    raise

__all__ = ["TextClassifier", "TextVectorizer", "VectorClassifier"]

# Pickles then name the estimators by their public place.
for _estimator in (TextClassifier, TextVectorizer, VectorClassifier):
    _estimator.__module__ = __name__
provide_old_names()
