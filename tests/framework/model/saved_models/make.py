"""Adds the current format version's models that are not here yet. The text is model-written."""

import json
from pathlib import Path

import textmargin as tm
from textmargin.model.migrations import FORMAT_VERSION

HERE = Path(__file__).parent
TEXTS = {
    "billing": ["Invoice charged twice", "Refund still missing", "Wrong price on the invoice"],
    "shipping": ["The parcel hasn't arrived", "Courier lost the parcel", "包裹还没到"],
    "billing shipping": ["Refund the courier's fee", "Charged for a parcel that never arrived"],
}
METHODS = {
    "linear": {
        "learner": "linear-svm",
        "tokenizer": ["words:ngrams=2", "chars"],
        "decision": "tuned",
    },
    "compressed": {"learner": "linear-svm:contrast=0.8", "tokenizer": ["words", "chars"]},
    "kernels": {"learner": "svm:prune=1000", "tokenizer": "porter", "kernel": ["poly", "rbf"]},
    "bayes": {"learner": "bayes", "selector": "chi2:k=12,over=per-category"},
    "rocchio": {"learner": "rocchio", "weighting": "bm25"},
    "knn": {"learner": "knn:k=3", "weighting": "binary", "selector": "df:k=20"},
    "c45": {"learner": "c45"},
    "label-tree": {"learner": "label-tree:trees=2", "folds": 3, "decision": "tuned"},
    "text-kernel": {"learner": "svm", "kernel": "subsequence"},
    "whole-job": {
        "learner": "linear-svm",
        "folds": 3,
        "feature_columns": ["channel", "days"],
        "recall": {"billing": 0.6},
        "categories": {"billing": "charges", "shipping": "parcels"},
        "unlabelled": ["Where is the parcel?", "The invoice is wrong", "Refund, please"] * 4,
    },
}

if __name__ == "__main__":
    pairs = [(text, labels.split()) for labels, texts in TEXTS.items() for text in texts] * 3
    columns = {"channel": ["mail", "chat", None] * 8, "days": list(range(24))}
    corpus, record = tm.Corpus(*zip(*pairs, strict=True), columns=columns), HERE / "expected.json"
    asked = ["Refunds for my invoices?", "A lost parcel, 包裹", ""]
    expected = json.loads(record.read_text()) if record.exists() else {"texts": asked}
    for name, method in METHODS.items():
        path = HERE / f"v{FORMAT_VERSION}-{name}.tm"
        if not path.exists():
            model = tm.train(corpus, **method)
            model = model.compress(size=11_000) if name == "compressed" else model
            model.save(path)
            answers = model.classify(expected["texts"])
            expected[path.name] = answers.scores.tolist()
            expected[f"{path.name} in_scope"] = answers.in_scope.tolist()
    record.write_text(json.dumps(expected, indent=1) + "\n")
