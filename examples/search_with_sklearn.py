"""Tune with GridSearchCV on your own single-label file, or without one on the demo's data."""

import subprocess
import sys
import tempfile

from sklearn.model_selection import GridSearchCV, StratifiedKFold

import textmargin as tm
from textmargin.sklearn import TextClassifier

if len(sys.argv) > 1:
    corpus = tm.read(sys.argv[1])
else:
    with tempfile.TemporaryDirectory() as folder:
        demo = [sys.executable, "-m", "textmargin", "demo", "--out", folder]
        subprocess.run(demo, check=True, capture_output=True)
        corpus = tm.read(f"{folder}/train.csv")

grid = {"tokenizer": ["words", "words:ngrams=2"], "learner": ["linear-svm", "bayes"]}
folds = StratifiedKFold(3, shuffle=True, random_state=0)
search = GridSearchCV(TextClassifier(), grid, cv=folds)
search.fit(corpus.texts, [labels[0] for labels in corpus.labels])
results = search.cv_results_
for settings, accuracy in zip(results["params"], results["mean_test_score"], strict=True):
    print(f"{accuracy:.1%}  {settings}")
