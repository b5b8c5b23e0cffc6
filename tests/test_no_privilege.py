"""What the bundled components do, a third party can do with public names alone."""

import json
import logging
import sys
from pathlib import Path

import attrs
import numpy as np
import pytest

import textmargin as tm
from textmargin.cli import LabelledReadingFlags, MethodFlags, RunningFlags
from textmargin.components.settings import flag_of

PLUGIN = '''
from __future__ import annotations

import json
from typing import Annotated, ClassVar

import attrs
import numpy as np
import typer

import textmargin as tm
from textmargin import cli


@cli.with_flags
def doubts(
    data: cli.ManyData,
    method: cli.MethodFlags,
    reading: cli.LabelledReadingFlags,
    running: cli.RunningFlags,
    top: Annotated[int, typer.Option(help="How many.")] = 1,
) -> None:
    """The documents whose own label scores lowest when they are held out."""
    settings = method.keywords() | reading.keywords() | running.keywords()
    with tm.open_trainer(data, **settings) as (trainer, config):
        held = trainer.held_out(config)
        rows = np.sort(held.rows[np.argsort(held.scores[held.truth])[:top]])
        found = trainer.examples(rows)["excerpts"]
        learner = trainer.registry.spec(config.learner)
        cli.print_json({"texts": found, "jobs": trainer.context.jobs, "learner": learner})


@attrs.frozen
class Bars:
    suffixes: ClassVar = (".bars",)
    bar: str = "|"

    def write_table(self, table, file):
        for row in [table.header, *table.rows]:
            file.write(self.bar.join(map(str, row)).encode() + b"\\n")


@attrs.frozen
class Array:
    suffixes: ClassVar = (".array",)

    def write_records(self, records, file):
        file.write(json.dumps(list(records)).encode())


@attrs.frozen
class Arrows:
    suffixes: ClassVar = (".arrows",)
    holds_vectors: ClassVar = False

    def write_documents(self, documents, file, space):
        file.writelines(f"{each.text} => {each.labels[0]}\\n".encode() for each in documents)


@tm.hookimpl
def textmargin_commands():
    return {"doubts": doubts}


@tm.hookimpl
def textmargin_writers():
    return {"bars": Bars, "array": Array, "arrows": Arrows}
'''


@pytest.fixture
def installed(tmp_path, monkeypatch, tickets):
    (tmp_path / "theirs.py").write_text(PLUGIN)
    (info := tmp_path / "theirs-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[textmargin]\ntheirs = theirs\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    Path("two.csv").write_text("text,label\nlate parcel,shipping\nrefund invoice,billing\n")
    tm.train(tickets, learner="bayes").save("m.tm")
    yield
    sys.modules.pop("theirs", None)


def test_a_command_opens_a_trainer_with_the_shared_flags(installed, cli, tickets):
    labels = [each[0] for each in tickets.labels]
    labels[10] = labels[11]
    rows = (
        f"{text},{label},x{len(text) % 2}\n"
        for text, label in zip(tickets.texts, labels, strict=True)
    )
    Path("data.csv").write_text("body,team,label\n" + "".join(rows))
    flags = "--learner linear-svm:C=2 --folds 3 --label-column team --text-column body --jobs 3"
    result = cli("doubts", "data.csv", *flags.split())
    expected = {"texts": [tickets.texts[10]], "jobs": 3, "learner": "linear-svm:C=2"}
    assert json.loads(result.out) == expected
    assert "--blank-labels" in cli("doubts", "--help").out


def test_a_writer_of_tables_serves_convert_and_predict(installed, cli):
    assert cli("convert", "two.csv", "-o", "out.bars").code == 0
    assert Path("out.bars").read_text().splitlines()[2].endswith("|refund invoice|billing")
    assert "id;text;labels\n" in cli("convert", "two.csv", "--to", "bars:bar=;").out
    assert cli("predict", "m.tm", "two.csv", "-o", "answers.bars").code == 0
    assert "\nlate parcel|shipping|shipping|" in Path("answers.bars").read_text()
    assert cli("predict", "m.tm", "two.csv", "-o", "parts", "--part-format", "bars").code == 0
    assert Path("parts/part-00000.bars").read_text() == Path("answers.bars").read_text()


def test_a_writer_of_records_keeps_lists(installed, cli):
    for command in (["convert"], ["predict", "m.tm"]):
        assert cli(*command, "two.csv", "-o", "out.array").code == 0
        records = json.loads(Path("out.array").read_text())
        assert [record["labels"] for record in records] == [["shipping"], ["billing"]]


def test_a_writer_of_documents_serves_only_convert(installed, cli):
    written = cli("convert", "two.csv", "--to", "arrows").out
    assert written == "late parcel => shipping\nrefund invoice => billing\n"
    refused = cli("predict", "m.tm", "two.csv", "-o", "parts", "--part-format", "arrows")
    assert refused.code == 2 and "no place for predictions" in refused.err


CALLS = []


@attrs.frozen
class Dot:
    factor: float = 1.0

    def from_dots(self, dots, left_sq, right_sq):
        CALLS.append(self)
        return self.factor * dots

    @property
    def is_linear(self):
        return self.factor == 1


@pytest.mark.parametrize(("factor", "folds"), [(1, True), (2, False)])
def test_a_linear_kernel_folds_into_one_vector(tickets, factor, folds):
    model = tm.train(tickets, kernel=Dot(factor), learner=f"svm:C={10 / factor},tol=1e-5")
    CALLS.clear()
    scores = model.scores(tickets)
    assert (not CALLS) == folds
    ours = tm.train(tickets, kernel="linear", learner="svm:tol=1e-5").scores(tickets)
    np.testing.assert_allclose(scores, ours, atol=1e-3)


@attrs.frozen
class Lengths:
    def tokens(self, text):
        return [str(len(text))]


@attrs.frozen
class SameLength:
    def text_block(self, left, right):
        return np.equal.outer(list(map(len, left)), list(map(len, right))).astype(np.float32)


@pytest.fixture
def by_length():
    """The label shows only in the spaces before the full stop, which no bundled feature sees."""
    texts = [f"some words {'klmnopqrst'[row // 3]}" + " " * (row % 3) + "." for row in range(30)]
    return tm.Corpus(texts, list("abc") * 10)


def offering(**candidates):
    registry = tm.Registry.discover()
    registry.add("tokenizer", "lengths", Lengths)
    registry.add("kernel", "same-length", SameLength)
    for name, settings in candidates.items():
        registry.add("candidate", name, {"summary": "A candidate."} | settings)
    return registry


@pytest.mark.parametrize(
    ("candidate", "component"),
    [({"tokenizer": "lengths"}, Lengths()), ({"kernel": "same-length"}, SameLength())],
)
def test_auto_tries_candidates_only_if_asked(by_length, candidate, component, caplog, tmp_path):
    registry = offering(good=candidate, useless={"weighting": "binary"})
    assert component not in tm.train(by_length, registry=registry).components()
    with caplog.at_level(logging.INFO, "textmargin"):
        model = tm.train(by_length, learner="auto:candidates=true,kernels=true", registry=registry)
    assert "'good' was kept" in caplog.text and "'useless' was kept" not in caplog.text
    model.save(tmp_path / "m.tm")
    assert component in model.components()
    assert tm.load(tmp_path / "m.tm", registry).predict(by_length) == by_length.labels


@pytest.mark.parametrize(
    "named",
    [
        {"tokenizer": "words", "learner": "auto:candidates=true"},
        {"tokenizer": "words", "kernel": "rbf", "learner": "auto:candidates=true"},
        {"kernel": "subsequence", "learner": "auto:candidates=true"},
    ],
)
def test_a_candidate_never_replaces_what_the_user_named(by_length, named, caplog):
    registry = offering(terms={"tokenizer": "lengths"}, text={"kernel": "same-length"})
    with caplog.at_level(logging.INFO, "textmargin"):
        components = tm.train(by_length, registry=registry, **named).components()
    assert Lengths() not in components and SameLength() not in components
    assert "'terms' was not tried" in caplog.text and "'text' was not tried" in caplog.text


def test_a_candidate_for_text_is_passed_over_for_vectors():
    registry = offering(terms={"tokenizer": "lengths"}, text={"kernel": "same-length"})
    corpus = tm.Corpus(np.tile(np.eye(2), (10, 1)), ["a", "b"] * 10)
    model = tm.train(corpus, learner="auto:candidates=true", registry=registry)
    assert model.predict(np.eye(2)) == [["a"], ["b"]]


@pytest.mark.parametrize("command", ["audit", "compare", "doubts"])
def test_a_command_that_trains_has_the_reading_and_method_flags(installed, cli, command):
    groups = LabelledReadingFlags, MethodFlags, RunningFlags
    flags = [flag_of(name) for x in groups for name in attrs.fields_dict(x)]
    refusals = [cli(command, flag).err for flag in flags]
    assert all("requires an argument" in refusal for refusal in refusals), refusals


def test_a_candidate_that_is_broken_is_a_warning(by_length):
    registry = offering(broken={"kernel": "missing"}, good={"tokenizer": "lengths"})
    with pytest.warns(tm.TextmarginWarning, match="candidate 'broken'.*missing"):
        model = tm.train(by_length, learner="auto:candidates=true", registry=registry)
    assert Lengths() in model.components()
