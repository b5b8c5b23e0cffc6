import json
import re

import textmargin as tm


def test_demo_runs_the_main_job(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("demo")
    assert result.code == 0, result.err
    assert re.search(r"design a low-pass filter +scipy\.signal", result.out)
    assert "train yours.csv -o yours.tm" in result.out
    train, test = (tm.read(f"demo-output/{side}.csv") for side in ("train", "test"))
    assert len(train) + len(test) > 1000 and not set(train.texts) & set(test.texts)
    assert not re.search(
        r"scipy\.|\b(stats|ndimage|linalg)\.\w", " ".join(train.texts + test.texts)
    )
    measured = cli("evaluate", "demo-output/scipy.tm", "demo-output/test.csv", "--json")
    accuracy = json.loads(measured.out)["accuracy"]
    assert accuracy > 0.85 and f"accuracy {accuracy:.1%}" in result.out.partition("3. On")[2]
    assert "Worst mistakes" in (tmp_path / "demo-output/report.html").read_text("utf-8")


def test_a_file_in_place_of_the_folder(cli, tmp_path):
    (tmp_path / "taken").touch()
    result = cli("demo", "--out", tmp_path / "taken")
    assert result.code == 2 and "cannot make the folder" in result.err
