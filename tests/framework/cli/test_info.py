"""`info` and `compress`."""

import json

import numpy as np
import pytest

import textmargin as tm


@pytest.fixture
def saved(tickets, tmp_path):
    def save(**method):
        tm.train(tickets, **method).save(tmp_path / "m.tm")
        return tmp_path / "m.tm"

    return save


def test_any_column_of_the_table_can_be_shown(cli, saved):
    path = saved(kernel="rbf")
    categories = json.loads(cli("info", path, "--json").out)["categories"]
    expected = "".join(f"{name}:\n  {x['support_vectors']}\n" for name, x in categories.items())
    for spelling in ("support vectors", "support-vectors"):
        assert cli("info", path, "--show", spelling).out == expected


def test_rules_are_counted_in_the_table_and_listed_on_request(cli, saved):
    path = saved(learner="c45")
    rules = json.loads(cli("info", path, "--json").out)["categories"]["account"]["rules"]
    row = next(line for line in cli("info", path).out.splitlines() if line.startswith("account"))
    assert row.split()[-1] == str(len(rules))
    listed = cli("info", path, "--rules").out
    assert listed.splitlines()[: len(rules) + 1] == ["account:", *(f"  {x}" for x in rules)]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("info --rules", "has no rules; it can show"),
        ("info --json --config", "only one of"),
        ("compress", "only linear and kernel SVMs on vectors compress, and this is 'bayes'"),
        ("compress --ratio 2 --size 1MB", "not both"),
        ("compress --size small", "must be a size such as"),
        ("compress --ratio 1", "ratio must be above 1"),
    ],
)
def test_refusals(cli, saved, tmp_path, command, message):
    name, *flags = command.split()
    result = cli(name, saved(learner="bayes"), *flags)
    assert result.code == 2 and message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["m.tm"]


def test_a_linear_kernel_is_as_small_as_it_gets(cli, saved, tickets, tmp_path):
    path = saved(kernel="linear")
    assert "no effect" in cli("compress", path).err
    small = tm.load(tmp_path / "m.small.tm")
    assert np.array_equal(small.scores(tickets), tm.load(path).scores(tickets))
