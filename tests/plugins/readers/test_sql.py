"""TEXTMARGIN_POSTGRES is the URL of a scratch database, with a password; .ci/run starts one."""

import contextlib
import gzip
import os
import sqlite3
import uuid
import zipfile

import pytest
import sqlalchemy

import textmargin as tm


@pytest.fixture
def sqlite(tmp_path):
    with contextlib.closing(sqlite3.connect(path := tmp_path / "a #1.db")) as link, link:
        link.execute('CREATE TABLE "my tickets" (id INTEGER PRIMARY KEY, body TEXT, label TEXT)')
        rows = [(7, "my bill is wrong", "billing"), (9, "where is my parcel", None)]
        link.executemany('INSERT INTO "my tickets" VALUES (?, ?, ?)', rows)
    return path


def test_the_only_table_needs_no_name(sqlite, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(sqlite.read_bytes()))
    for data in (sqlite, tmp_path / "a.gz", f"sqlite:///{tmp_path}/a.gz"):
        corpus = tm.read(data)
        assert (corpus.ids, corpus.labels) == (["7", "9"], [["billing"], []])


def test_one_of_several_tables_is_named_or_queried(sqlite):
    with contextlib.closing(sqlite3.connect(sqlite)) as link:
        link.execute("CREATE TABLE users (name)")
    with pytest.raises(tm.DataError, match=r"'my tickets', 'users'.*sql:table=my tickets"):
        tm.read(sqlite)
    assert len(tm.read(sqlite, format="sql:table=My Tickets")) == 2
    query = """sql:query=SELECT body, ';' AS label FROM "my tickets" WHERE id=9 AND 1=1;"""
    assert tm.read(sqlite, format=query, label_separator="none").labels == [[";"]]


@pytest.mark.parametrize(
    "query",
    [
        'DELETE FROM "my tickets"',
        "SELECT 1; DROP TABLE a",
        'WITH a AS (SELECT 1) DELETE FROM "my tickets"',
    ],
)
def test_sqlite_is_never_changed(sqlite, query):
    before = sqlite.read_bytes()
    with pytest.raises(tm.TextmarginError, match=r"one SELECT|readonly"):
        tm.read(sqlite, format=f"sql:query={query}")
    assert sqlite.read_bytes() == before


def test_a_missing_file_is_not_created(tmp_path):
    with pytest.raises(tm.DataError, match="does not exist"):
        tm.read(f"sqlite:///{tmp_path}/a.db")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "url",
    [
        "nosuch://jo:hunter2@db/a",
        "nosuch://jo:p@hunter2@db/a",
        "nosuch://jo:a b/hunter2@db:port/a",
        "nosuch://db:5432/a?user=jo&password=p@hunter2",
        "nosuch:/jo:hunter2@db/a",
    ],
)
def test_a_bad_url_does_not_show_its_password(cli, url):
    result = cli("inspect", url)
    assert result.code == 2 and "nosuch:/" in result.err and "hunter2" not in result.err


@pytest.fixture
def postgres(tickets):
    """The URL, and a table of tickets whose stored order is not that of its key."""
    if not (url := os.environ.get("TEXTMARGIN_POSTGRES")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("TEXTMARGIN_POSTGRES does not name a PostgreSQL database")
    engine = sqlalchemy.create_engine(url.replace("://", "+psycopg://"))
    table = f"t{uuid.uuid4().hex}"
    rows = [(n, x, y) for n, (x, y) in enumerate(zip(tickets.texts, tickets.labels, strict=True))]
    with engine.begin() as link:
        link.exec_driver_sql(f"CREATE TABLE {table} (id int PRIMARY KEY, body text, tags text[])")
        link.exec_driver_sql(f"INSERT INTO {table} VALUES (%s, %s, %s)", rows[::-1])
    yield url, table
    with engine.begin() as link:
        link.exec_driver_sql(f"DROP TABLE {table}")
    engine.dispose()


def test_postgres_gives_a_table_or_a_query(postgres, tickets):
    url, table = postgres
    corpus = tm.read(url, format=f"sql:table=public.{table}")
    assert (corpus.texts, corpus.labels) == (tickets.texts, tickets.labels)
    query = f"SELECT body, tags[1]::text AS label FROM {table} WHERE body LIKE '%refund%'"
    assert set(tm.read(url, format=f"sql:query={query}").categories) == {"billing"}


def test_postgres_is_streamed(postgres):
    """The query fails at its last row, which a reader of the first never gets to."""
    query = "SELECT 'text ' || 1 / (9000 - n) AS text FROM generate_series(1, 9000) AS n"
    assert next(tm.stream(postgres[0], format=f"sql:query={query}")).text == "text 0"
    with pytest.raises(tm.DataError, match="division by zero"):
        tm.read(postgres[0], format=f"sql:query={query}")


def test_postgres_is_read_only(postgres):
    url, table = postgres
    with pytest.raises(tm.DataError, match="read-only transaction"):
        tm.read(url, format=f"sql:query=SELECT * FROM {table} FOR UPDATE")


def test_postgres_password_reaches_nothing(cli, postgres, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url, table = postgres
    password, how = sqlalchemy.make_url(url).password, ["--format", f"sql:table={table}"]
    results = [
        cli("train", url, *how, "--learner", "bayes", "-o", "m.tm"),
        cli("evaluate", "m.tm", url, *how, "--report", "r.html"),
        cli("predict", "m.tm", url, *how, "-o", "out.csv"),
        cli("inspect", url, url + "?connect_timeout=9", *how, "--json"),
        cli("suggest", url, *how, "--label-column", "team", "-o", "next.csv"),
        cli("inspect", url.replace(password, f"{password}x"), *how),
        cli("inspect", url, "--format", "sql:table=absent"),
    ]
    assert [result.code for result in results] == [0, 0, 0, 0, 0, 2, 2]
    with zipfile.ZipFile("m.tm") as model:
        written = [
            *map(model.read, model.namelist()),
            *(x.read_bytes() for x in tmp_path.iterdir()),
        ]
    shown = [(result.out + result.err).encode() for result in results]
    assert not any(password.encode() in content for content in written + shown)
