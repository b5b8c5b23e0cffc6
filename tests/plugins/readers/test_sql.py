"""TEXTMARGIN_POSTGRES and TEXTMARGIN_MARIADB are the URLs of scratch databases.

The first has a password, and the second a user who may do anything. .ci/run starts both.
"""

import contextlib
import gzip
import os
import sqlite3
import subprocess
import sys
import time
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


def test_a_path_like_that_of_a_network_drive(sqlite, far_path):
    path = sqlite.rename(sqlite.with_name("é %41 #1.db"))
    assert tm.read(far_path(path)).ids == ["7", "9"]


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


DRIVERS = {
    "pymysql": ("mysql+pymysql", {}),
    "connector": ("mysql+mysqlconnector", {}),
    "pure connector": ("mariadb+mysqlconnector", {"use_pure": "true"}),
}
# 100 MB, which is far more than a socket holds, so the server is still sending.
MANY_ROWS = "SELECT seq AS id, REPEAT('word ', 1000) AS text FROM seq_1_to_20000"


@pytest.fixture
def admin():
    if not (url := os.environ.get("TEXTMARGIN_MARIADB")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("TEXTMARGIN_MARIADB does not name a MariaDB server")
    url = sqlalchemy.make_url(url).set(drivername="mysql+pymysql")
    engine = sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as link:
        yield link.execution_options(no_parameters=True)
    engine.dispose()


@pytest.fixture(params=DRIVERS)
def mariadb(request, admin):
    """The URL of a new database, which `admin` uses too."""
    name, (driver, options) = f"d{uuid.uuid4().hex}", DRIVERS[request.param]
    admin.exec_driver_sql(f"CREATE DATABASE {name}")
    admin.exec_driver_sql(f"USE {name}")
    url = admin.engine.url.set(drivername=driver, database=name).update_query_dict(options)
    yield url.render_as_string(hide_password=False)
    admin.exec_driver_sql(f"DROP DATABASE {name}")


def test_mariadb_gives_a_table_or_a_query(mariadb, admin):
    admin.exec_driver_sql("CREATE TABLE `5%` (id int PRIMARY KEY, body text, label text)")
    admin.exec_driver_sql("INSERT INTO `5%` VALUES (9, 'my bill', 'fees'), (7, 'lost %s', NULL)")
    corpus = tm.read(mariadb)
    assert (corpus.texts, corpus.labels) == (["lost %s", "my bill"], [[], ["fees"]])
    query = "sql:query=SELECT * FROM `5%` WHERE body LIKE '%st%s'"
    assert tm.read(mariadb, format=query).ids == ["7"]
    with pytest.raises(tm.DataError, match="READ ONLY"):
        tm.read(mariadb, format=f"{query} FOR UPDATE")


@pytest.mark.parametrize("how", ["sql", "sql:query=SELECT body, label, flags FROM a"])
def test_mariadb_bits_are_numbers(mariadb, admin, how):
    admin.exec_driver_sql("CREATE TABLE a (body text, label bit(1), flags bit(12))")
    admin.exec_driver_sql("INSERT INTO a VALUES ('x', 1, 258), ('y', 0, 49), ('z', NULL, 0)")
    for column, expected in (("label", [["1"], ["0"], []]), ("flags", [["258"], ["49"], ["0"]])):
        assert tm.read(mariadb, format=how, label_column=column).labels == expected


def test_mariadb_is_streamed(mariadb):
    """The query fails at its last row, which a reader of the first never gets to."""
    query = "SELECT CONCAT('text ', 8999 - seq) AS text FROM seq_1_to_9000"
    assert next(tm.stream(mariadb, format=f"sql:query={query}")).text == "text 8998"
    with pytest.raises(tm.DataError, match="out of range"):
        tm.read(mariadb, format=f"sql:query={query}")


def test_mariadb_waits_for_a_slow_reader(mariadb, admin):
    admin.exec_driver_sql("SET GLOBAL net_write_timeout = 1")
    documents = tm.stream(mariadb, format=f"sql:query={MANY_ROWS}")
    try:
        next(documents)
    finally:
        admin.exec_driver_sql("SET GLOBAL net_write_timeout = DEFAULT")
    time.sleep(2.5)
    assert sum(1 for _ in documents) == 19_999


PAUSING_READER = """
import sys
import textmargin as tm

url, query, ending = sys.argv[1:]
documents = tm.stream(url, format=f"sql:query={query}")
print(next(documents).id, flush=True)
input()
try:
    exec(ending)
except tm.DataError as error:
    print(error)
"""


@pytest.mark.parametrize("is_lost", [False, True])
@pytest.mark.parametrize("ending", ["list(documents)", "documents.close()", "pass"])
def test_mariadb_ends_without_a_traceback(mariadb, admin, ending, is_lost):
    """In a process of its own, since finalisers and loggers write straight to its stderr."""
    command = [sys.executable, "-c", PAUSING_READER, mariadb, MANY_ROWS, ending]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as reader:
        assert reader.stdout.readline() == "1\n"
        if is_lost:
            others = "information_schema.processlist WHERE db = DATABASE() AND info LIKE '%word %'"
            found = admin.exec_driver_sql(f"SELECT id FROM {others} AND id != CONNECTION_ID()")
            admin.exec_driver_sql(f"KILL {found.scalar_one()}")
        out, err = reader.communicate("\n")
    assert (reader.returncode, err) == (0, "")
    if is_lost and ending == "list(documents)":
        assert out.startswith("cannot read") and "Lost connection" in out
    else:
        assert not out
