import contextlib
import csv
import json
import os
import socket
import time

import attrs
import dask
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster, get_worker
from scipy import sparse

import textmargin as tm
from textmargin.contracts.problem import VectorStore
from textmargin.protocols import Context, Counts
from textmargin.training import partitions
from textmargin_plugins.executors import cluster_waiting
from textmargin_plugins.executors.cluster import Dask
from textmargin_plugins.executors.cluster_pool import ClusterPool


@contextlib.contextmanager
def local_client(workers, **more):
    loopback = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": loopback}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **options, **more) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture(scope="module")
def client():
    with local_client(2) as connected:
        yield connected


@pytest.fixture
def shards(make_tickets, tmp_path):
    corpus = make_tickets(240, seed=4, multi_label=True)
    for shard in range(3):
        rows = range(80 * shard, 80 * shard + 80)
        # Each file has a term and a category of its own, so the merge has work to do.
        records = [
            {"text": f"{corpus.texts[r]} only{shard}", "labels": corpus.labels[r]} for r in rows
        ]
        records[0]["labels"] = [f"rare{shard}"]
        (tmp_path / f"part{shard}.jsonl").write_text("\n".join(map(json.dumps, records)))
    return str(tmp_path / "part*.jsonl")


@pytest.mark.parametrize(
    "method",
    [
        {"learner": "linear-svm", "folds": 3, "decision": "tuned"},
        {"kernel": "rbf:gamma=0.5|1", "tokenizer": ["porter", "chars"], "folds": 2},
        {"learner": "bayes", "selector": "chi2:k=20", "folds": 2},
        {"kernel": "subsequence:length=3,max_characters=30", "folds": 2},
        {"learner": "auto:seconds=0.03"},
        {"learner": "label-tree", "selector": "ig:k=25,over=max"},
    ],
)
def test_a_cluster_gives_the_local_model(client, shards, method, monkeypatch):
    corpus = tm.read(shards)
    local = tm.train(corpus, **method)
    monkeypatch.setattr("textmargin.io.reading.Reading", None)  # the driver must not read any text
    remote = tm.train(shards, executor=f"dask:address={client.scheduler.address}", **method)
    assert remote.categories == local.categories
    assert remote.scores(corpus) == pytest.approx(local.scores(corpus), abs=1e-3)


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
def test_empty_and_unlabelled_parts_are_taken_as_they_are_locally(client, shards, cli, tmp_path):
    (tmp_path / "part3.jsonl").write_text("")
    (tmp_path / "part4.jsonl").write_text('{"text": "hello there", "labels": []}\n')
    remote, local = (tm.train(shards, kernel="rbf", executor=each) for each in (client, None))
    assert remote.info() == local.info()
    remote.save(tmp_path / "m.tm")
    assert cli("predict", tmp_path / "m.tm", shards, "-o", tmp_path / "out").code == 0
    sizes = [len(part.read_text().splitlines()) for part in sorted((tmp_path / "out").iterdir())]
    assert sizes == [80, 80, 80, 0, 1]


@pytest.mark.parametrize("name", ["big.jsonl", "big.parquet"])
def test_a_large_file_is_read_in_pieces(client, make_tickets, name, tmp_path, monkeypatch):
    monkeypatch.setattr("textmargin.training.remote_reading.PIECE_BYTES", 3000)
    corpus, path = make_tickets(300, seed=5, multi_label=True), tmp_path / name
    frame = pd.DataFrame({"text": corpus.texts, "tags": [";".join(x) for x in corpus.labels]})
    if name.endswith("parquet"):
        frame.to_parquet(path, row_group_size=40, compression=None)
    else:
        frame.to_json(path, orient="records", lines=True)
    how = {"blank_labels": "none", "executor": client}
    with tm.open_trainer(path, learner="linear-svm", **how) as (trainer, config):
        assert len(trainer._features.data.documents.parts) > 3
        found, model = trainer.documents(np.arange(300)), trainer.fit(config)
    whole = tm.read(path)
    assert (found.ids, found.texts, found.labels) == (whole.ids, corpus.texts, whole.labels)
    assert model.scores(corpus) == pytest.approx(tm.train(path, config=model).scores(corpus))


def test_a_bad_line_in_a_later_piece_is_named(client, tmp_path, monkeypatch):
    monkeypatch.setattr("textmargin.training.remote_reading.PIECE_BYTES", 300)
    (tmp_path / "a.jsonl").write_text('{"text": "x", "label": "a"}\n' * 70 + '{"text"\n{}\n')
    with pytest.raises(tm.DataError, match=r"a\.jsonl.*line 71"):
        tm.train(tmp_path / "a.jsonl", executor=client)


# Each has enough categories for more than one group of 16 lanes.
@pytest.mark.parametrize(("learner", "count"), [("linear-svm", 18), ("label-tree:drop=0", 40)])
def test_vectors_that_fit_no_worker_are_never_gathered(client, learner, count, monkeypatch):
    rng = np.random.default_rng(0)
    labels = [f"c{n % count}" for n in range(600)]
    corpus = tm.Corpus([f"{x} {x}w{rng.integers(3)} n{rng.integers(9)}" for x in labels], labels)
    local = tm.train(corpus, learner=learner, folds=2)
    monkeypatch.setattr(partitions, "PART_SIZE", 200)
    monkeypatch.setattr(ClusterPool, "worker_memory", lambda _: 100_000)
    monkeypatch.setattr(VectorStore, "__reduce__", lambda _: pytest.fail("it sent all the vectors"))
    remote = tm.train(corpus, learner=learner, folds=2, executor=client)
    assert remote.top(corpus, 1) == [
        [(x, pytest.approx(score, abs=0.01 if learner == "linear-svm" else 0.05))]
        for ((x, score),) in local.top(corpus, 1)
    ]
    assert remote.info()["estimate"]["accuracy"] == local.info()["estimate"]["accuracy"]


def test_python_takes_a_client_and_leaves_it_open(client, tickets, monkeypatch):
    monkeypatch.setattr(partitions, "PART_SIZE", 40)
    model = tm.train(tickets, kernel="rbf", executor=client)
    assert model.scores(tickets) == pytest.approx(tm.train(tickets, kernel="rbf").scores(tickets))
    assert client.submit(abs, -1).result() == 1


def test_training_leaves_no_task_on_the_scheduler(client, shards):
    for _ in range(3):
        tm.train(shards, learner="linear-svm", executor=client)
    for _ in range(600):
        if not (left := len(client.cluster.scheduler.tasks)):
            break
        time.sleep(0.05)
    assert left == 0


def test_errors_and_warnings_come_back_from_workers(client, tmp_path):
    (tmp_path / "a.jsonl").write_text(
        '{"text": "x", "label": "a"}\n{"text": "y", "label": "b"}\n{"text": "", "label": null}'
    )
    with pytest.warns(tm.TextmarginWarning, match="neither text nor a label"):
        tm.train(tmp_path / "a.jsonl", learner="linear-svm", executor=client)
    (tmp_path / "a.jsonl").write_text('{"text": "x", "label": "a"}')
    (tmp_path / "b.jsonl").write_text('{"text": "x", "label": "a"}\n{"text": ')
    with pytest.raises(tm.DataError, match=r"b\.jsonl"):
        tm.train(str(tmp_path / "*.jsonl"), learner="linear-svm", executor=client)


def test_predict_writes_a_part_for_each_file(client, shards, cli, tmp_path):
    corpus = tm.read(shards)
    model = tm.train(corpus, learner="linear-svm")
    model.save(tmp_path / "m.tm")
    executor = f"dask:address={client.scheduler.address}"
    result = cli(
        "predict", tmp_path / "m.tm", shards, "-o", tmp_path / "out", "--executor", executor
    )
    assert result.code == 0, result.err
    assert cli("predict", tmp_path / "m.tm", shards, "-o", tmp_path / "local").code == 0
    remote, local = (
        {part.name: part.read_text() for part in (tmp_path / folder).iterdir()}
        for folder in ("out", "local")
    )
    assert remote == local
    parts = [remote[f"part-0000{number}.jsonl"].splitlines() for number in range(3)]
    assert list(map(len, parts)) == [80] * 3
    answers = [json.loads(line) for part in parts for line in part]
    assert [answer["id"] for answer in answers] == corpus.ids
    assert [answer["labels"] for answer in answers] == model.predict(corpus)
    assert [answer["input_labels"] for answer in answers] == corpus.labels


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_what_only_workers_read_still_keeps_the_model_private(client, shards, tmp_path):
    (tmp_path / "part1.jsonl").chmod(0o600)
    tm.train(shards, learner="bayes", executor=client).save(tmp_path / "m.tm")
    assert (tmp_path / "m.tm").stat().st_mode & 0o777 == 0o600


def test_workers_get_the_flags_of_predict(client, shards, cli, tmp_path):
    corpus = tm.read(shards)
    (model := tm.train(corpus, learner="linear-svm", folds=2)).save(tmp_path / "m.tm")
    flags = ["--executor", f"dask:address={client.scheduler.address}", "--part-format", "csv"]
    flags += ["--min-confidence", 0.9, "-o", tmp_path / "out"]
    result = cli("predict", tmp_path / "m.tm", shards, *flags)
    assert "wrote 240 predictions to 3 parts" in result.err
    parts = [tmp_path / f"out/part-0000{number}.csv" for number in range(3)]
    rows = [
        row for part in parts for row in csv.DictReader(part.read_text("utf-8-sig").splitlines())
    ]
    expected = model.classify(corpus)
    sure = expected.confidence >= 0.9
    assert 0 < sure.sum() < 240
    assert [row["text"] for row in rows] == corpus.texts
    assert [float(row["confidence"]) for row in rows] == pytest.approx(
        expected.confidence, abs=1e-3
    )
    assert [row["predicted"] for row in rows] == [
        "|".join(labels) * int(is_sure)
        for labels, is_sure in zip(expected.labels, sure, strict=True)
    ]


@pytest.mark.parametrize(
    ("needed", "fault"),
    [({"absent-plugin": "1.0"}, "lacks absent-plugin"), ({"attrs": "0.1"}, "has attrs")],
)
def test_a_worker_without_the_plugin_is_named(client, needed, fault):
    with (
        pytest.raises(tm.PluginError, match=fault) as caught,
        Dask.adopt(client).start(Context(), needed),
    ):
        pytest.fail("work started")
    assert all(worker in str(caught.value) for worker in client.nthreads())


def test_an_interrupt_stops_running_tasks(client, tmp_path):
    def endless(folder, task, context):
        (folder / "started").touch()
        while True:
            context.check()
            time.sleep(0.01)

    def tasks_then_interrupt():
        yield from range(6)
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Dask.adopt(client).start(Context(), {}) as pool:
        next(pool.map(endless, tmp_path, tasks_then_interrupt(), Context()))
    # Each worker has one thread, so this finishes only if the endless tasks have gone.
    probes = [client.submit(os.getpid, workers=[each], pure=False) for each in client.nthreads()]
    assert len({probe.result(timeout=60) for probe in probes}) == 2


def test_killing_a_worker_during_training_gives_the_same_model(client, shards, tmp_path):
    @attrs.frozen
    class Fatal:
        """A third party's kernel, which kills the first worker that calls it."""

        marker: str

        def from_dots(self, dots, left_sq, right_sq):
            try:
                open(self.marker, "x").close()
            except FileExistsError:
                return np.exp(2 * dots - left_sq - right_sq)
            psutil.Process().kill()
            return None

    kernel, corpus = Fatal(str(tmp_path / "killed")), tm.read(shards)
    before = set(client.run(os.getpid).values())
    remote = tm.train(shards, kernel=kernel, executor=client)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    local = tm.train(corpus, kernel="rbf:gamma=1")
    assert remote.scores(corpus) == pytest.approx(local.scores(corpus), abs=1e-3)


def test_an_unreachable_scheduler_is_a_clear_error(tickets):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # bound but not listening, so nothing else can be there
        executor = f"dask:address=tcp://127.0.0.1:{unused.getsockname()[1]},timeout=1"
        with pytest.raises(tm.TextmarginError, match="cannot reach a Dask scheduler"):
            tm.train(tickets, executor=executor)


@pytest.mark.slow
def test_the_local_cluster_listens_only_on_loopback():
    with Dask(workers=1).start(Context(), {}) as pool:
        assert list(pool.map(lambda a, b, _: a + b, 1, [2, 3], Context())) == [3, 4]
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [each for process in family for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize("training", [False, True])
def test_workers_know_whether_they_train(client, training):
    with Dask.adopt(client).start(Context(), {}) as pool:
        told = pool.map(lambda _, __, own: own.training, None, [0], Context(training=training))
        assert list(told) == [training]


def test_dask_knows_the_sizes_of_our_objects(client):
    def make(_, kind, __):
        if kind == "corpus":
            return tm.Corpus([f"{number:5000}" for number in range(2000)])
        ones = sparse.csr_array(np.ones((1000, 1250), np.float32))  # 8 bytes each
        return Counts(["term"] * 1250, ones)

    with Dask.adopt(client).start(Context(), {}) as pool:
        kept = list(pool.keep(make, bytes(10**7), ["corpus", "counts"], Context()))
        sizes = client.nbytes(summary=False)
        parcel = max(size for key, size in sizes.items() if "Parcel" in key)
        for size in (parcel, *(sizes[each.future.key] for each in kept)):
            assert size == pytest.approx(10**7, rel=0.05)


@pytest.mark.slow
def test_a_worker_paused_for_good_is_an_error_but_one_that_resumes_is_not(monkeypatch):
    def use(share, dask_worker):
        dask_worker.monitor.get_process_memory = lambda: int(share * 4e9)

    def spike(seconds, _, __):
        use(0.9, get_worker())
        time.sleep(seconds)
        use(0.1, get_worker())
        return "done"

    monkeypatch.setattr(cluster_waiting, "_POLL_SECONDS", 0.2)
    with local_client(1, memory_limit=4e9) as client:
        with Dask.adopt(client).start(Context(), {}) as pool:
            assert list(pool.map(spike, 3, [0], Context())) == ["done"]
        client.run(use, 0.9)
        while client.cluster.scheduler.running:
            time.sleep(0.05)
        with pytest.raises(tm.TextmarginError, match=r"paused the worker .* lower memory="):
            tm.train(tm.Corpus(["a", "b"], ["x", "y"]), learner="bayes", executor=client)


@pytest.mark.slow
def test_a_cluster_with_no_worker_is_an_error_unless_it_adapts(tickets):
    with local_client(0) as client:
        spec = f"dask:address={client.scheduler.address},timeout=0.2"
        with pytest.raises(tm.TextmarginError, match="has no workers"):
            tm.train(tickets, learner="bayes", executor=spec)
        client.cluster.adapt(minimum=0, maximum=1)
        model = tm.train(tickets, learner="bayes", executor=client)
    assert model.predict(["late parcel"]) == [["shipping"]]


@pytest.mark.parametrize(
    ("settings", "fault"), [({}, "needs TLS"), ({"ca-file": "absent.pem"}, "cannot read the TLS")]
)
def test_tls_without_certificates_names_the_settings(client, tickets, settings, fault):
    if settings:
        settings |= {"client": {"cert": "absent.pem", "key": None}}
    address = client.scheduler.address.replace("tcp://", "tls://")
    with (
        dask.config.set({f"distributed.comm.tls.{key}": value for key, value in settings.items()}),
        pytest.raises(tm.ConfigError, match=f"{fault}.*DASK_DISTRIBUTED__COMM__TLS__CA_FILE"),
    ):
        tm.train(tickets, executor=f"dask:address={address}")


def test_workers_with_an_address_is_a_warning(client):
    joining = Dask(client.scheduler.address, workers=7)
    with pytest.warns(tm.TextmarginWarning, match="no effect"), joining.start(Context(), {}):
        pass


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")
def test_targets_levels_and_an_order_are_as_on_threads(client, make_tickets, cli, tmp_path):
    tickets, sizes = make_tickets(120, seed=4), ["small", "medium", "large", None] * 30
    frame = pd.DataFrame({"team": np.ravel(tickets.labels), "size": sizes})
    frame["text"] = [f"{text} {size}" for text, size in zip(tickets.texts, sizes, strict=True)]
    frame["area"] = np.where(frame["team"] == "shipping", "goods", "money")
    frame.loc[:39, "size"] = None  # so that one file has no label for this target
    for part in range(3):
        frame[40 * part : 40 * part + 40].to_csv(tmp_path / f"part{part}.csv", index=False)
    files, executor = str(tmp_path / "part*.csv"), f"dask:address={client.scheduler.address}"
    targets = {"size": {"order": "small<medium<large"}, "team": {"level_columns": ["area", "team"]}}
    method = {"targets": targets, "learner": "linear-svm", "folds": 2}
    local, remote = (tm.train(files, executor=each, **method) for each in (None, executor))
    for name, own in local.targets.items():
        assert remote.targets[name].info() == own.info()
        assert remote.targets[name].scores(frame) == pytest.approx(own.scores(frame), abs=1e-3)
    assert remote.targets["team"].path("money > billing") == ["money", "billing"]
    remote.save(tmp_path / "m.tm")
    for folder, flags in (("here", []), ("there", ["--executor", executor])):
        assert cli("predict", tmp_path / "m.tm", files, "-o", tmp_path / folder, *flags).code == 0
    here, there = (
        [x.read_text() for x in sorted((tmp_path / y).iterdir())] for y in ("here", "there")
    )
    assert here == there and len(here) == 3 and "money > billing" in here[0]
