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
    "kernels": {"learner": "svm:prune=1000", "tokenizer": "porter", "kernel": ["poly", "rbf"]},
    "bayes": {"learner": "bayes", "selector": "chi2:k=12,over=per-category"},
    "rocchio": {"learner": "rocchio", "weighting": "bm25"},
    "knn": {"learner": "knn:k=3", "weighting": "binary", "selector": "df:k=20"},
    "c45": {"learner": "c45"},
}

if __name__ == "__main__":
    pairs = [(text, labels.split()) for labels, texts in TEXTS.items() for text in texts] * 3
    corpus, record = tm.Corpus(*zip(*pairs, strict=True)), HERE / "expected.json"
    asked = ["Refunds for my invoices?", "A lost parcel, 包裹", ""]
    expected = json.loads(record.read_text()) if record.exists() else {"texts": asked}
    for name, method in METHODS.items():
        path = HERE / f"v{FORMAT_VERSION}-{name}.tm"
        if not path.exists():
            model = tm.train(corpus, **method)
            model.save(path)
            expected[path.name] = model.scores(expected["texts"]).tolist()
    record.write_text(json.dumps(expected, indent=1) + "\n")
