"""A long `predict` shares its batches with other processes."""

import contextlib
import functools
import itertools
import json
import operator
import os
import threading
import time

import pytest

import textmargin as tm
from textmargin.predicting.helpers import shared_map

DOCUMENTS = 13_000


@pytest.fixture
def classified_here(monkeypatch):
    """The size of each batch. This process waits for a helper to start, so that it takes part."""
    sizes = []
    started = threading.Event()
    ready = threading.Event()
    start = tm.ChildProcess.__init__
    receive = tm.ChildProcess.receive
    classify = tm.Model.classify

    def noting_start(process, *arguments, **options):
        start(process, *arguments, **options)
        started.set()

    def noting_reply(process):
        try:
            return receive(process)
        finally:
            ready.set()

    def counting(model, documents, *arguments):
        if started.is_set():
            ready.wait()
        sizes.append(len(documents))
        return classify(model, documents, *arguments)

    monkeypatch.setattr(tm.ChildProcess, "__init__", noting_start)
    monkeypatch.setattr(tm.ChildProcess, "receive", noting_reply)
    monkeypatch.setattr(tm.Model, "classify", counting)
    return sizes


@pytest.mark.parametrize("name", [None, "out.jsonl", "out.csv"])
def test_the_output_is_that_of_one_process(cli, tickets, tmp_path, classified_here, name):
    model = tmp_path / "m.tm"
    tm.train(tickets, learner="linear-svm", folds=3).save(model)
    warm = tm.load(model)
    warm.warm_up()
    warm.classify(["a text"]).to_frame()  # or one of the runs might say that it compiles
    texts = [*itertools.islice(itertools.cycle(tickets.texts), DOCUMENTS - 1), "zzz"]
    data = tmp_path / "in.jsonl"
    data.write_text("\n".join(json.dumps({"text": text, "n": n}) for n, text in enumerate(texts)))

    def predict(jobs):
        classified_here.clear()
        output = ["-o", tmp_path / name] if name else []
        result = cli("predict", model, data, "--jobs", jobs, *output)
        return result.code, result.out, result.err, name and (tmp_path / name).read_bytes()

    alone = predict(1)
    assert f"1 of {DOCUMENTS:,} documents have no term" in alone[2]
    # A table's columns get their types from one more text.
    assert sum(classified_here) == DOCUMENTS + (name == "out.csv")
    assert predict(2) == alone
    assert sum(classified_here) < DOCUMENTS


def test_results_keep_their_order_while_both_work():
    def tasks():
        for number in itertools.count():
            time.sleep(0.001)
            yield functools.partial(str, number)
            yield os.getpid

    with contextlib.closing(shared_map(operator.call, tasks(), 1)) as results:
        done_by_helper = 0
        for number in itertools.count():
            assert next(results) == str(number)
            done_by_helper += next(results) != os.getpid()
            if done_by_helper == 50:
                break


def test_a_helper_s_error_is_raised_here():
    has_helper = threading.Event()

    def tasks():
        while not has_helper.is_set():
            time.sleep(0.01)
            yield os.getpid
        yield functools.partial(int, "three")

    with pytest.raises(ValueError, match="three"):
        for pid in shared_map(operator.call, tasks(), 1):
            if pid != os.getpid():
                has_helper.set()


def test_work_that_cannot_be_sent_is_done_here():
    assert list(shared_map(lambda x: 2 * x, range(5), 1)) == [0, 2, 4, 6, 8]
