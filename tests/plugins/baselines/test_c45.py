import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import textmargin as tm
from textmargin.protocols import Context, Problem
from textmargin_plugins.baselines.c45.learner import C45
from textmargin_plugins.baselines.c45.tree import Cases, Pessimism, Tree

WEKA = Path("/usr/share/java/weka.jar")
HAS_WEKA = WEKA.exists() and shutil.which("java")


def fit(vectors, positive, **options):
    problem = Problem(np.array(vectors, np.float32), np.array(positive, bool)[:, None])
    return C45(**options).fit(problem, Context())


def rules(scorer):
    return scorer.details("abcdefghijklmnop")[0]["rules"]


def noisy_problem(seed, size=400):
    """Sparse values of both signs, exact in few digits, and labels with a tenth flipped."""
    rng = np.random.default_rng(seed)
    vectors = rng.integers(-4, 17, (size, 10)) / 8 * (rng.random((size, 10)) < 0.4)
    positive = (
        (vectors[:, 0] + vectors[:, 1] > 1) | (vectors[:, 2] < 0) | (vectors[:, 3:5] > 0).all(1)
    )
    return vectors.astype(np.float32), positive ^ (rng.random(size) < 0.1)


def test_pessimistic_errors_of_the_example_in_quinlans_book():
    errors = Pessimism.at(0.25).errors
    rates = [errors(size, 0) / size for size in (6, 9, 1)]
    assert rates == pytest.approx([0.206, 0.143, 0.750], abs=5e-4)
    assert errors(16, 1) / 16 == pytest.approx(0.157, abs=3e-3)


def test_a_threshold_is_a_value_of_the_data_and_absent_lies_between_the_signs():
    values = [-2] * 5 + [0] * 10 + [1] * 5 + [3] * 10
    scorer = fit(np.c_[values], [value in (-2, 3) for value in values], rules=False)
    assert [rule.partition(" (")[0] for rule in rules(scorer)] == [
        "if a > 1 then yes",
        "if a > -2 and a <= 1 then no",
        "if a <= -2 and a <= 1 then yes",
    ]


ROWS = np.arange(100)
# Tests on 50 positives and then 50 negatives, with their gains and gain ratios.
EVEN = (ROWS < 38) | (ROWS >= 88)  # 0.205, 0.205
NARROW = ROWS < 10  # 0.108, 0.230
WEAK = (ROWS < 27) | (ROWS >= 77)  # 0.005, 0.005


@pytest.mark.parametrize(
    ("columns", "root"),
    [([EVEN, NARROW], 0), ([EVEN, NARROW, WEAK, WEAK], 1)],
    ids=["its gain is below the mean of 0.157", "its gain is above the mean of 0.081"],
)
def test_the_best_gain_ratio_wins_only_with_at_least_average_gain(columns, root):
    tree = Tree(Cases.of(sparse.csr_array(np.column_stack(columns), dtype=np.float32)), ROWS < 50)
    tree.grow(2, Context())
    assert {path[0].feature for path, _, _ in tree.leaves()} == {root}


def test_rules_lose_the_conditions_that_the_tree_needed_only_for_order():
    vectors = np.random.default_rng(0).random((600, 6)) < 0.35
    positive = vectors[:, :2].all(axis=1) | vectors[:, 2:4].all(axis=1)
    assert max(rule.count(" and ") for rule in rules(fit(vectors, positive, rules=False))) > 1
    scorer = fit(vectors, positive)
    assert {rule.partition(" (")[0] for rule in rules(scorer) if " then yes" in rule} == {
        "if a > 0 and b > 0 then yes",
        "if c > 0 and d > 0 then yes",
    }
    scores = scorer.scores(sparse.csr_array(vectors, dtype=np.float32))
    assert ((scores[:, 0] > 0) == positive).all()


def test_the_printed_rules_are_the_ones_that_decide():
    vectors, positive = noisy_problem(0)
    vectors = np.round(vectors * 8)
    scorer = fit(vectors, positive)

    def by_reading(vector):
        for rule in rules(scorer):
            tests = re.findall(r"(\w) (>|<=) (\S+)", rule)
            if all((vector[ord(n) - 97] > float(x)) == (sign == ">") for n, sign, x in tests):
                verdict, percent = re.search(r"(yes|no) \((.*)%\)", rule).groups()
                return (float(percent) / 50 - 1) * (1 if verdict == "yes" else -1)
        raise AssertionError("no rule applies")

    scores = scorer.scores(sparse.csr_array(vectors))[:, 0]
    np.testing.assert_allclose(scores, list(map(by_reading, vectors)), atol=1.1e-3)


def test_a_tree_deeper_than_pythons_recursion_limit():
    term = np.arange(1100 * 30)
    vectors = sparse.csr_array((np.ones(len(term)), (term, term // 30)), (2 * len(term) + 9, 1100))
    labels = [["a"]] * len(term) + [[]] * (len(term) + 9)
    model = tm.train(tm.Corpus(vectors, labels), learner="c45:rules=false")
    assert len(model.info()["categories"]["a"]["rules"]) == 1101


def test_a_rule_on_a_feature_that_does_not_exist_is_refused():
    state = fit(*noisy_problem(0)).state()
    with pytest.raises(ValueError, match="does not exist"):
        C45().restore({**state, "features": state["features"] + 10})


def test_info_prints_rules_in_the_users_words(cli, tickets, tmp_path):
    tm.train(tickets, learner="c45").save(tmp_path / "m.tm")
    printed = cli("info", tmp_path / "m.tm", "--rules").out
    assert re.search(r"if (invoice|refund|charged|payment|price|receipt) > .* then yes", printed)


@pytest.mark.slow
@pytest.mark.skipif(not (HAS_WEKA or os.environ.get("CI")), reason="needs Weka: apt install weka")
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_pruned_tree_is_wekas(tmp_path, seed):
    vectors, positive = noisy_problem(seed, size=800)
    header = ["@relation r", *(f"@attribute {name} numeric" for name in "abcdefghij")]
    rows = [",".join(map(str, [*row, y])) for row, y in zip(vectors, positive, strict=True)]
    data = tmp_path / "data.arff"
    data.write_text("\n".join([*header, "@attribute y {False,True}", "@data", *rows]))
    command = ["java", "-cp", WEKA, "weka.classifiers.trees.J48", "-t", data, "-no-cv"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    path, expected = [], set()
    for indent, test, leaf in re.findall(r"^([| ]*)(\w (?:>|<=) [-\d.]+)(: \w+)?", printed, re.M):
        name, sign, value = test.split()
        path[indent.count("|") :] = [(name, sign, f"{float(value):.3g}")]
        if leaf:
            expected.add(frozenset(path))
    ours = rules(fit(vectors, positive, rules=False))
    assert {frozenset(re.findall(r"(\w) (>|<=) (\S+)", rule)) for rule in ours} == expected
