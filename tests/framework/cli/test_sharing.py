"""A long `predict` shares its batches with other processes."""

import itertools
import json
import os
import time

import pytest

import textmargin as tm
from textmargin.predicting import answers
from textmargin.runtime import processes


@pytest.fixture
def submitted(monkeypatch):
    """What the helpers were given. Each is waited for, so that it surely takes part."""
    tasks, submit = [], processes._Helper.submit

    def waiting(helper, task):
        tasks.append(task)
        (future := submit(helper, task)).exception()
        return future

    monkeypatch.setattr(processes._Helper, "submit", waiting)
    return tasks


@pytest.mark.parametrize("name", [None, "out.jsonl", "out.csv"])
def test_the_output_is_that_of_one_process(cli, tickets, tmp_path, monkeypatch, submitted, name):
    monkeypatch.setattr(answers, "_WORTH_SHARING", 10)
    monkeypatch.setattr(answers, "_SMALLER", 1000)
    tm.train(tickets, learner="linear-svm", folds=3).save(model := tmp_path / "m.tm")
    rows = ({"text": text, "n": n} for n, text in enumerate([*tickets.texts, "zzz"]))
    (data := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = []
    monkeypatch.setattr(answers._Work, "__call__", lambda *both: done.append(both))

    def predict(jobs):
        result = cli(
            "predict", model, data, "--jobs", jobs, *(["-o", tmp_path / name] if name else [])
        )
        return result.code, result.out, result.err, name and (tmp_path / name).read_bytes()

    alone = predict(1)
    assert "1 of 91 documents have no term" in alone[2] and not submitted
    assert predict(2) == alone
    assert len(submitted) > 5 and not done


def test_results_keep_their_order_while_both_work():
    def slowly():
        for number in itertools.count():
            time.sleep(0.001)
            yield f"folder/{number}"

    results = processes.shared_map(os.path.basename, itertools.islice(slowly(), 800), 1)
    assert list(results) == list(map(str, range(800)))


def test_a_helper_s_error_is_raised_here(submitted):
    with pytest.raises(ValueError, match="three"):
        list(processes.shared_map(int, ["1", "2", "three", "4"], 1))
    assert "three" in submitted


def test_work_that_cannot_be_sent_is_done_here(submitted):
    assert list(processes.shared_map(lambda x: 2 * x, range(5), 1)) == [0, 2, 4, 6, 8]
