"""Check the trees of `c45` against those of Weka's J48, on the same Reuters vectors.

    python examples/benchmarks/j48.py reuters21578.tar.gz [CATEGORY ...]

It needs Java and Weka (Debian: apt install weka).
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import textmargin as tm
from textmargin.cli import print_table

TERMS = 1000


def write_arff(path, corpus, category):
    lines = ["@relation reuters", *(f"@attribute t{term} numeric" for term in range(TERMS))]
    lines += ["@attribute class {no,yes}", "@data"]
    for vector, labels in zip(corpus.vectors.toarray().tolist(), corpus.labels, strict=True):
        # Dense rows, since Weka searches a sparse one for every value that it reads.
        values = ",".join(repr(value) if value else "0" for value in vector)
        lines.append(f"{values},{'yes' if category in labels else 'no'}")
    path.write_text("\n".join(lines))


def j48(jar, train, test, category):
    """The number of leaves, and the answer for each test document."""
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name, file) for file in ("train.arff", "test.arff", "tree.model")]
        write_arff(files[0], train, category)
        write_arff(files[1], test, category)

        def weka(*arguments):
            command = ["java", "-cp", jar, "weka.classifiers.trees.J48", *arguments]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout

        tree = weka("-t", files[0], "-no-cv", "-d", files[2])
        listing = weka("-l", files[2], "-T", files[1], "-p", "0")
    answers = re.findall(r"^\s*\d+\s+\d:\w+\s+\d:(\w+)", listing, re.MULTILINE)
    return int(re.search(r"Number of Leaves\s*:\s*(\d+)", tree)[1]), np.array(answers) == "yes"


def c45(train, test, category):
    labels = [[category] if category in labels else [] for labels in train.labels]
    model = tm.train(tm.Corpus(train.vectors, labels), learner="c45:rules=false")
    return len(model.info()["categories"][category]["rules"]), model.scores(test)[:, 0] > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("reuters")
    parser.add_argument(
        "categories", nargs="*", default=["grain", "crude", "ship", "wheat", "corn"]
    )
    parser.add_argument("--jar", default="/usr/share/java/weka.jar")
    arguments = parser.parse_args()

    sides = [tm.read(arguments.reuters, format=f"reuters:split={s}") for s in ("train", "test")]
    features = tm.train(sides[0], tokenizer="porter", selector=f"ig:k={TERMS}", learner="rocchio")
    train, test = (tm.Corpus(features.vectors(side), side.labels) for side in sides)
    rows = []
    for category in arguments.categories:
        truth = np.array([category in labels for labels in test.labels])
        our_leaves, ours = c45(train, test, category)
        their_leaves, theirs = j48(arguments.jar, train, test, category)
        errors = (ours != truth).sum(), (theirs != truth).sum()
        rows.append([category, our_leaves, their_leaves, *errors, (ours != theirs).sum()])
    print_table(["category", "leaves", "J48 leaves", "errors", "J48 errors", "disagreements"], rows)


if __name__ == "__main__":
    main()
