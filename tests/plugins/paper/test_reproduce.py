import functools
import hashlib
import http.server
import json
import random
import re
import socket
import tarfile
import threading

import pytest

import textmargin as tm
from textmargin_plugins.paper import corpora
from textmargin_plugins.paper.methods import BASELINES, DESIGNS, published

WORDS = {
    "acq": "merger stake takeover bid acquire",
    "earn": "profit dividend quarter revenue loss",
    "corn": "maize harvest crop bushel acre",
}


@pytest.fixture(autouse=True)
def no_network(monkeypatch, tmp_path):
    """Downloads go to a loopback port that is held but closed, and the cache is the test's."""
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/reuters21578.tar.gz"
        monkeypatch.setattr(corpora, "REUTERS_URL", url)
        yield


@pytest.fixture
def archive(tmp_path):
    """60 training and 30 test stories, with a category on one side only, and one unused story."""
    rng, stories = random.Random(0), []
    for number in range(91):
        topic = list(WORDS)[number % 3]
        side = "TRAIN" if number < 60 else "TEST" if number < 90 else "NOT-USED"
        topics = "<D>tin</D>" if number == 0 else f"<D>{topic}</D>"
        text = " ".join(rng.choices(WORDS[topic].split(), k=6))
        stories.append(
            f'<REUTERS TOPICS="YES" LEWISSPLIT="{side}" NEWID="{number + 1}">\n'
            f"<TOPICS>{topics}</TOPICS><TEXT><BODY>{text}</BODY></TEXT></REUTERS>"
        )
    (tmp_path / "reut2-000.sgm").write_text("\n".join(stories))
    (tmp_path / "site").mkdir()
    with tarfile.open(tmp_path / "site/reuters21578.tar.gz", "w:gz") as packed:
        packed.add(tmp_path / "reut2-000.sgm", "reut2-000.sgm")
    return tmp_path / "site/reuters21578.tar.gz"


@pytest.fixture
def served(archive, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=archive.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
        monkeypatch.setattr(corpora, "REUTERS_URL", url)
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        monkeypatch.setattr(corpora, "REUTERS_SHA256", digest)
        yield archive
        server.shutdown()
        thread.join()


def test_reuters_is_downloaded_once_and_then_read_from_the_cache(cli, served):
    first = cli("reproduce", "reuters", "--only", "bayes", "--json")
    assert json.loads(first.out)["train"] == 60
    served.unlink()
    assert cli("reproduce", "reuters", "--only", "bayes", "--json").out == first.out


def test_a_download_with_the_wrong_checksum_is_refused_and_not_kept(cli, served, tmp_path):
    served.write_bytes(b"something else")
    result = cli("reproduce", "reuters")
    assert result.code == 2
    assert "wrong checksum" in result.err
    assert not list((tmp_path / "cache").iterdir())


def test_a_file_gone_from_the_server(cli, served):
    served.unlink()
    assert "the server answered 404" in cli("reproduce", "reuters").err


def test_offline_the_message_says_where_to_get_it(cli):
    result = cli("reproduce", "reuters")
    assert result.code == 2
    assert f"no connection. Get it from {corpora.REUTERS_URL} and name it with --data" in result.err


def test_every_published_method_is_run(cli, archive, tmp_path):
    page = tmp_path / "r.html"
    result = json.loads(
        cli("reproduce", "reuters", "--data", archive, "--json", "--report", page).out
    )
    assert (result["train"], result["test"], result["categories"]) == (60, 30, 3)
    assert result["published"] == published("reuters")
    assert all(row["micro"] > 0.8 for row in result["results"].values())
    assert set(result["results"]["knn"]["categories"]) == set(WORDS)
    assert list(result["sign_test"]) == list(BASELINES)
    assert result["few_irrelevant"]["chance"] == 1 / 3
    assert "differs from the paper's" in result["notes"][0]
    assert "rbf-combined" in page.read_text("utf-8")


def test_the_sweep_shows_its_grid_and_says_that_it_chose_on_test_data(cli, archive):
    printed = cli(
        "reproduce", "reuters", "--data", archive, "--only", "knn,rbf-combined", "--sweep"
    )
    assert re.search(r"^knn:k=60( +[\d.]+){5}$", printed.out, re.M)
    assert re.search(r"^knn +100\.0 +82\.3 +\+17\.7 +knn:k=", printed.out, re.M)
    assert "best on the test set" in " ".join(printed.out.split())


def test_ohsumed_is_split_by_file_number_not_by_folder(cli, tmp_path):
    for number in range(9988, 10_006):
        category, text = [("C04", "tumour cancer"), ("C14", "heart artery")][number % 2]
        folder = tmp_path / "ohsumed" / ("training" if number % 3 else "test") / category
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number:07}").write_text(text)
    printed = cli("reproduce", "ohsumed", "--data", tmp_path / "ohsumed", "--only", "knn", "--json")
    result = json.loads(printed.out)
    assert (result["train"], result["test"]) == (12, 6)
    assert result["results"]["knn"]["categories"] == {"Cardiovascular": 1, "Neoplasms": 1}
    assert "fewer negatives" in result["notes"][0]


def test_mistakes_exit_2_with_the_cause(cli, archive):
    for arguments, cause in [
        (["ohsumed"], corpora.OHSUMED_PAGE),
        (["ohsumed", "--data", archive], "is not Ohsumed"),
        (["reuters", "--only", "svm"], "unknown method 'svm'. Valid: bayes"),
    ]:
        result = cli("reproduce", *arguments)
        assert result.code == 2
        assert cause in result.err


@pytest.mark.parametrize("corpus", DESIGNS)
def test_the_design_has_exactly_the_published_methods(corpus):
    design = DESIGNS[corpus]
    assert set(design.methods()) == set(published(corpus))
    assert all(design.methods()[name] in design.grid(name) for name in BASELINES)


def test_the_preset_chooses_gamma_for_each_category(tickets):
    model = tm.train(tickets, preset="paper")
    assert [kernel.gamma for kernel in model.config.kernels] == [0.6, 0.8, 1.0, 1.2]
    assert model.predict("my invoices were refunded") == [["billing"]]


def test_reuters_comes_out_as_published(cli, public_data):
    data = public_data / "raw/reuters21578.tar.gz"
    leeway = {"bayes": 0.03, "knn": 0.03, "poly-5": 0.015, "rbf-0.8": 0.015}
    printed = cli("reproduce", "reuters", "--data", data, "--only", ",".join(leeway), "--json")
    result = json.loads(printed.out)
    assert (result["train"], result["test"], result["categories"]) == (9603, 3299, 90)
    for method, allowed in leeway.items():
        expected = result["published"][method]["micro"]
        assert result["results"][method]["micro"] == pytest.approx(expected, abs=allowed)
