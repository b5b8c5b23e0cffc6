"""What a nightly job needs of `predict` and `monitor`."""

import contextlib
import datetime
import hashlib
import json
import os
import sqlite3
import uuid
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlalchemy

import textmargin as tm
from textmargin.protocols import Table
from textmargin_plugins.writers.sql import Sql

OURS = ["predicted", "score", "confidence", "in_scope", "note", "model"]


@pytest.fixture(autouse=True)
def version(make_tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tm.train(make_tickets(300, 0), learner="linear-svm", folds=3).save("m.tm")
    Path("new.csv").write_text("id,text\n7,refund my invoice\n8,'); DROP TABLE x; parcel\n")
    return hashlib.sha256(Path("m.tm").read_bytes()).hexdigest()[:12]


def test_every_row_says_which_model_answered(cli, version):
    assert tm.load("m.tm").version == version
    lines = cli("predict", "m.tm", "new.csv", "--json").out.splitlines()
    assert [json.loads(line)["model"] for line in lines] == [version] * 2
    assert cli("predict", "m.tm", "new.csv").out.count(version) == 2
    assert cli("predict", "m.tm", "new.csv", "-o", "parts/").code == 0
    assert Path("parts/part-00000.jsonl").read_text().count(version) == 2


def test_the_version_is_not_taken_for_a_column_of_the_user(cli):
    assert cli("predict", "m.tm", "new.csv", "-o", "out.csv").code == 0
    assert tm.read("out.csv").detected["text"] == ["text"]
    Path("cars.csv").write_text("text,model\nrefund it,Corsa\n")
    assert cli("predict", "m.tm", "cars.csv", "-o", "out.csv").code == 0
    assert pd.read_csv("out.csv")["model"].tolist() == ["Corsa"]


def test_parquet_keeps_types(cli, version):
    day = datetime.date(2025, 1, 2)
    columns = {"id": [2**60, 2], "text": ["refund", "parcel"], "day": [day, None], "x": [1.5, None]}
    pq.write_table(pa.table(columns), "in.parquet")
    assert cli("predict", "m.tm", "in.parquet", "-o", "out.parquet").code == 0
    found = pq.read_table("out.parquet").to_pydict()
    assert {name: found[name] for name in columns} == columns
    assert (found["predicted"], found["model"]) == (["billing", "shipping"], [version] * 2)
    assert "cannot tell a format" in cli("suggest", "new.csv", "-o", "sheet.parquet").err


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", ""), ("a.csv", "id,text\n"), ("a.json", "[]"), ("a.jsonl", "\n")],
)
def test_a_batch_with_no_rows_gives_an_empty_output(cli, name, content):
    Path(name).write_text(content)
    for output in ("out.csv", "out.parquet", "out.jsonl", "out.xlsx", "sqlite:///out.db"):
        assert cli("predict", "m.tm", name, "-o", output).code == 0
    assert list(pd.read_csv("out.csv")) == OURS
    assert list(pd.read_excel("out.xlsx", engine="openpyxl")) == OURS
    assert pq.read_schema("out.parquet").field("confidence").type == pa.float64()
    assert Path("out.jsonl").read_text() == ""


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """A URL, a function that runs a statement there, and a name for a table."""
    table = f"t{uuid.uuid4().hex}"
    url = "sqlite:///scratch.db"
    if request.param == "postgres" and not (url := os.environ.get("TEXTMARGIN_POSTGRES", "")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("TEXTMARGIN_POSTGRES does not name a PostgreSQL database")
    address = url.replace("postgresql://", "postgresql+psycopg://")
    engine = sqlalchemy.create_engine(address, poolclass=sqlalchemy.NullPool)

    def run(statement):
        with engine.begin() as link:
            result = link.exec_driver_sql(statement)
            return list(map(tuple, result)) if result.returns_rows else None

    yield url, run, table
    run(f"DROP TABLE IF EXISTS {table}")


def test_a_database_gains_the_rows_of_each_run(cli, database, version):
    url, run, table = database
    for _ in range(2):
        assert cli("predict", "m.tm", "new.csv", "-o", url, "--table", table).code == 0
    rows = run(f"SELECT id, text, predicted, model FROM {table} ORDER BY textmargin_run, id")
    first = ("7", "refund my invoice", "billing", version)
    assert rows == [first, ("8", "'); DROP TABLE x; parcel", "shipping", version)] * 2
    result = cli("predict", "m.tm", "new.csv", "-o", url, "--table", table, "--top", 1)
    assert result.code == 2 and "no column 'top_1'" in result.err
    assert run(f"SELECT count(*) FROM {table}") == [(4,)]


def test_a_table_of_the_user_is_left_alone(cli, database):
    url, run, table = database
    run(f"CREATE TABLE {table} (id text, text text, {' text, '.join(OURS)} text)")
    result = cli("predict", "m.tm", "new.csv", "-o", url, "--table", table)
    assert result.code == 2 and "not made by textmargin" in result.err
    assert run(f"SELECT count(*) FROM {table}") == [(0,)]


def test_a_run_that_fails_adds_nothing(database):
    url, run, table = database
    writer = Sql(table)
    writer.add_rows(Table(["n", "N", "x" * 80], [[1, "a\0b", None]]), url)
    with pytest.raises(tm.DataError, match="whole numbers"):
        writer.add_rows(Table(["n", "N", "x" * 80], [[2, "", ""]] * 10_001 + [[2.5, "", ""]]), url)
    assert run(f'SELECT n, "N_2" FROM {table}') == [(1, "a\ufffdb")]


def test_a_database_can_be_both_input_and_output(cli):
    with contextlib.closing(sqlite3.connect("t.db")) as link:
        pd.read_csv("new.csv").to_sql("tickets", link, index=False)
    for _ in range(2):
        assert cli("predict", "m.tm", "t.db", "-o", "sqlite:///t.db").code == 0
    assert len(tm.read("t.db", format="sql:table=textmargin_predictions")) == 4


def test_a_password_is_not_shown(cli):
    result = cli("predict", "m.tm", "new.csv", "-o", "nosuch://me:hunter2@127.0.0.1/x")
    assert result.code == 2 and "hunter2" not in result.err


def test_monitor_is_a_gate(cli, make_tickets):
    usual = make_tickets(300, 1).texts
    pd.DataFrame({"text": usual}).to_csv("usual.csv", index=False)
    changed = [f"{text} invoice refund outage" for text in usual]
    pd.DataFrame({"text": changed}).to_csv("changed.csv", index=False)

    def code(data, *conditions):
        return cli("monitor", "m.tm", data, *(f"--require={x}" for x in conditions)).code

    assert code("changed.csv") == code("usual.csv", "no-alarm", "estimated_accuracy>=90%") == 0
    assert code("changed.csv", "no-alarm") == code("changed.csv", "documents>1") == 1
    assert code("usual.csv", "shares.billing.share>0.9") == 1
    assert code("usual.csv", "labelled.accuracy>0.5") == 1
    assert code("usual.csv", "acuracy>0.5") == code("usual.csv", "doubtful<20") == 2
    assert tm.monitor(tm.load("m.tm"), changed, require="no-alarm").passed is False
