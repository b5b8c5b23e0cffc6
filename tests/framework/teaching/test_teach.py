"""Labelling a file with few calls. The texts are invented, and a rule stands in for the teacher."""

import json
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import nbinom

import textmargin as tm
from textmargin.teaching.sampling import Design, stop_for

NAMES = ["billing", "shipping", "account"]


@pytest.mark.parametrize(("chance", "allowed"), [(0.05, 200), (0.2, 50), (0.01, 5000), (0.1, 3)])
def test_the_stop_is_the_last_that_the_negative_binomial_allows(chance, allowed):
    stop = stop_for(chance, allowed)
    assert nbinom.sf(allowed, stop + 1, chance) > 0.1
    assert stop == 0 or nbinom.sf(allowed, stop, chance) <= 0.1


def test_the_sample_keeps_its_promise_against_a_student_that_is_always_wrong():
    design = Design.cheapest(3000, 150)
    drawn = np.random.default_rng(0).random((4000, 1500)) < design.chance
    kept = (drawn.cumsum(axis=1) < design.stop_at) & ~drawn
    assert 0.02 < np.mean(kept.sum(axis=1) > 150) < 0.11


def test_an_easy_file_takes_few_calls(llm, make_tickets):
    texts = make_tickets(2000, 0).texts
    asked = []
    found = tm.teach(
        texts, lambda some: asked.extend(some) or map(llm.topic_of, some), categories=NAMES
    )
    assert found.reached and len(set(asked)) == len(asked) == found.usage.calls < 500
    assert (
        np.mean([[llm.topic_of(x)] == y for x, y in zip(texts, found.labels, strict=True)]) >= 0.95
    )
    assert [who == "teacher" for who in found.labelled_by] == [text in set(asked) for text in texts]


def test_the_promise_holds_where_the_teacher_is_noisy(llm, make_tickets):
    held = 0
    for seed in range(15):
        rng = random.Random(seed)
        texts = make_tickets(400, seed).texts
        texts += texts[:30] * 4
        says = {x: rng.choice(NAMES) if rng.random() < 0.3 else llm.topic_of(x) for x in texts}
        teacher = lambda some, says=says: map(says.get, some)  # noqa: E731
        found = tm.teach(texts, teacher, categories=NAMES, agreement=0.9, seed=seed)
        assert found.usage.calls < 400
        held += np.mean([[says[x]] == y for x, y in zip(texts, found.labels, strict=True)]) >= 0.9
    assert held >= 12


def test_small_and_odd_pools(llm):
    says = {"refund": "billing", "weather": [], "parcel": "nonsense", "login": None}
    found = tm.teach([*says, " "], lambda some: map(says.get, some), categories=NAMES)
    assert found.labels[:2] == [["billing"], []] and found.labels[4] == []
    assert found.labelled_by == ["teacher", "teacher", "student", "student", None]
    assert found.usage.no_answer.total() == 2
    with pytest.raises(tm.DataError, match="gave 0 answers to 1"):
        tm.teach(["a"], lambda _: [], categories=NAMES)
    with pytest.raises(tm.ConfigError, match=r"write 0\.95"):
        tm.teach(["a"], llm.spec, categories=NAMES, agreement=95)


@pytest.fixture
def arguments(llm, make_tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"text": make_tickets(600, 0).texts, "label": "old"}).to_csv("in.csv", index=False)
    Path("names.txt").write_text("\n".join(NAMES))
    return "teach", "in.csv", "--teacher", llm.spec, "--categories", "names.txt", "-o", "out.csv"


def test_the_output_says_who_labelled_each_row(cli, llm, arguments):
    result = cli(*arguments)
    assert result.code == 0 and "agreement with the teacher, and not truth" in result.out
    assert f"at most 600 texts will be sent to the model 'stand-in' at {llm.url}" in result.err
    table = pd.read_csv("out.csv")
    assert set(table.query("labelled_by == 'teacher'")["text"]) == set(llm.texts)
    assert (table["label"] == "old").all() and set(table["label_2"]) == set(NAMES)

    trained = cli("train", "out.csv", "-o", "m.tm", "--learner", "linear-svm", "--folds", 3)
    assert "agreement with a teacher, and not truth" in trained.out
    info = tm.load("m.tm").info()
    assert (info["documents"], info["estimate"]["documents"]) == (600, len(llm.texts))
    evaluated = cli("evaluate", "m.tm", "out.csv", "--json")
    assert json.loads(evaluated.out)["documents"] == len(llm.texts) and "not truth" in evaluated.err
    assert llm.url.encode() not in Path("m.tm").read_bytes()


def test_a_named_column_of_labels_is_not_ignored_in_silence(cli, llm, arguments):
    assert "labels every row anew" in cli(*arguments, "--label-column", "label").err


def test_running_out_of_calls_fails_and_a_second_run_goes_on(cli, llm, arguments):
    short = cli(*arguments, "--max-calls", 30)
    assert short.code == 1 and "was not shown, since the limit of calls" in short.out
    assert len(llm.texts) == 30 and pd.read_csv("out.csv")["label_2"].notna().all()
    whole = json.loads(cli(*arguments, "--json").out)
    assert whole["reached"] and whole["reused"] == 30
    assert len(set(llm.texts)) == len(llm.texts) == whole["asked"]


def test_a_wrong_key_is_an_error_and_writes_nothing(cli, llm, arguments):
    llm.reply = lambda _: (401, {"error": {"message": "bad key sk-not-a-real-key"}}, {})
    result = cli(*arguments)
    assert result.code == 2 and "OPENAI_API_KEY" in result.err and "sk-" not in result.err
    assert not Path("out.csv").exists()


def test_an_edited_output_is_not_replaced_and_costs_no_call(cli, llm, arguments):
    Path("out.csv").write_text("text,label\nmy work,billing\n")
    assert cli(*arguments).code == 2 and not llm.texts


@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_run_that_is_stopped_resumes(cli, llm, arguments, how):
    arguments = [x + ",at_once=1" if x == llm.spec else x for x in arguments]
    reached = threading.Event()
    signalled = threading.Event()
    llm.reply = lambda _: (
        (reached.set() or signalled.wait(60)) and None if len(llm.texts) == 20 else None
    )
    command = [sys.executable, "-m", "textmargin", *arguments]
    usual = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=usual) as process:
        assert reached.wait(120)
        process.send_signal(getattr(signal, how))
        signalled.set()
        assert b"Traceback" not in process.communicate()[1] and process.returncode
    assert cli(*arguments).code == 0
    # A kill loses only the call that was under way.
    assert len(llm.texts) - len(set(llm.texts)) == (how == "SIGKILL")


def test_a_config_file_cannot_name_a_teacher(cli, llm, arguments):
    Path("method.toml").write_text(f'teacher = "{llm.spec}"')
    result = cli("train", "in.csv", "-o", "m.tm", "--config", "method.toml")
    assert result.code == 2 and "teacher" in result.err and not llm.texts


def test_a_persons_column_in_the_output_is_not_the_teachers(llm, make_tickets, tmp_path):
    corpus = make_tickets(300, 0)
    table = pd.DataFrame({"text": corpus.texts, "label": [x for (x,) in corpus.labels]})
    output = tmp_path / "taught.csv"
    found = tm.teach(table, llm.spec, categories=corpus.categories, output=output)
    assert "student" in found.labelled_by and tm.read(output).judgements.has_teacher
    own = tm.read(output, label_column="label").judgements
    assert not (own.has_teacher or own.has_drafts)
