import json
import subprocess
import sys

import pytest

import textmargin as tm


@pytest.fixture(autouse=True)
def folder(tickets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{text},{labels[0]}\n" for text, labels in zip(tickets.texts, tickets.labels, strict=True)
    ]
    (tmp_path / "t.csv").write_text("text,label\n" + "".join(rows))
    (tmp_path / "one.csv").write_text("text,label\noil well,a\noil rig,a\n")
    (tmp_path / "bare.csv").write_text("text,label\nx 7,a\ny 9,b\n")
    (tmp_path / "bad.tm").write_bytes(b"PK\x03\x04 cut short")
    return tmp_path


def test_train_says_what_it_chose_and_info_repeats_it(cli, folder):
    trained = cli("train", "t.csv", "-o", "m.tm")
    assert trained.code == 0
    assert "chosen by: auto" in trained.out
    assert "on 90 held-out" in trained.out
    (folder / "c.toml").write_text(cli("info", "m.tm", "--config").out)
    assert cli("train", "t.csv", "-o", "again.tm", "--config", "c.toml").code == 0
    first, again = (
        cli("predict", name, "t.csv", "--json").out.replace(tm.load(name).version, "")
        for name in ("m.tm", "again.tm")
    )
    assert first == again != ""


def test_info_shows_each_categorys_svm(cli):
    cli("train", "t.csv", "-o", "m.tm", "--preset", "paper")
    facts = json.loads(cli("info", "m.tm", "--json").out)["categories"]["billing"]
    assert facts["kernel"].startswith("rbf")
    assert facts["vc_estimate"] > 0 < facts["margin"]
    assert (facts["support"], facts["pruned"], facts["converged"]) == (30, [], True)
    assert "support vectors" in cli("info", "m.tm").out


def test_explain_audit_and_compress(cli):
    cli("train", "t.csv", "-o", "m.tm", "--kernel", "rbf")
    assert "for:     Refunded +" in cli("explain", "m.tm", "--text", "Refunded?").out
    assert "password" in json.loads(cli("explain", "m.tm", "--json").out)["account"]
    assert json.loads(cli("audit", "t.csv", "--json").out) == []
    assert cli("compress", "m.tm", "--ratio", "2").code == 0
    assert json.loads(cli("evaluate", "m.small.tm", "t.csv", "--json").out)["accuracy"] == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train absent.csv -o m.tm", "absent.csv"),
        ("train t.csv -o m.tm --learner svn", "Did you mean 'svm'"),
        ("train t.csv -o m.tm --kernel rbf:width=1", "Valid: gamma"),
        ("train t.csv -o m.tm --preset papr", "Did you mean 'paper'"),
        ("train t.csv -o m.tm --memory lots", "such as 500MB"),
        ("train t.csv -o m.tm --config absent.toml", "absent.toml"),
        ("train t.csv -o t.csv", "also an input"),
        ("train t.csv -o absent/m.tm", "does not exist"),
        ("train one.csv -o m.tm", "only one category"),
        ("train bare.csv -o m.tm --tokenizer porter", "vocabulary is empty"),
        ("info bad.tm", "damaged"),
        ("predict bad.tm --text x", "damaged"),
        ("evaluate absent.tm t.csv", "no such file"),
    ],
)
def test_mistakes_exit_2_with_the_cause(cli, folder, line, cause):
    result = cli(*line.split())
    assert (result.code, result.out) == (2, "")
    assert cause in result.err.splitlines()[-1]
    assert not (folder / "m.tm").exists()


def test_predicting_with_a_linear_model_loads_no_compiler(cli):
    cli("train", "t.csv", "-o", "m.tm", "--learner", "auto:kernels=false")
    script = (
        "import sys; from textmargin.cli.main import main;"
        "main(['predict', 'm.tm', '--text', 'refund']);"
        "sys.exit(' '.join({'numba', 'nltk', 'rich'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "billing" in result.stdout
