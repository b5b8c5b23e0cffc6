import contextlib
import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textmargin as tm
from textmargin.model import container as modelfile

SAVED = Path(__file__).parent / "saved_models"


@pytest.fixture(scope="module")
def saved(make_tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.tm"
    tm.train(make_tickets(30, 0), kernel="rbf", folds=2, decision="tuned").save(path)
    return path


def rewritten(saved, target, change, reseal=True):
    """A copy after `change(manifest, members)`; if resealed, its checksums still hold."""
    with zipfile.ZipFile(saved) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest, members)
    members["manifest.json"] = json.dumps(manifest, indent=1).encode()
    if reseal:
        members["manifest.sha256"] = hashlib.sha256(members["manifest.json"]).hexdigest()
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return target


def replace_array(record, members, change, reseal=True):
    member, buffer = record["$array"], io.BytesIO()
    np.save(buffer, change(np.load(io.BytesIO(members[member["file"]]))))
    members[member["file"]] = buffer.getvalue()
    if reseal:
        member["crc32"] = zlib.crc32(buffer.getvalue())


@pytest.mark.parametrize(
    "method", [{}, {"preset": "paper"}, {"learner": "linear-svm", "selector": "ig:k=9"}]
)
def test_a_saved_model_comes_back_whole(method, tagged_tickets, tmp_path):
    model = tm.train(tagged_tickets, **method)
    model.save(tmp_path / "m.tm")
    loaded = tm.load(tmp_path / "m.tm")
    assert np.array_equal(loaded.scores(tagged_tickets), model.scores(tagged_tickets))
    assert loaded.info() == model.info()
    loaded.save(tmp_path / "again.tm")
    assert (tmp_path / "again.tm").read_bytes() == (tmp_path / "m.tm").read_bytes()


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.tm")), ids=lambda path: path.name)
def test_models_of_every_released_format_still_open(path):
    expected = json.loads((SAVED / "expected.json").read_text())
    scores = tm.load(path).scores(expected["texts"])
    assert scores == pytest.approx(np.array(expected[path.name]), abs=1e-4)


def test_every_format_version_has_a_saved_model():
    versions = {int(path.name.split("-")[0][1:]) for path in SAVED.glob("*.tm")}
    assert versions == set(range(1, modelfile.FORMAT_VERSION + 1))


def test_awkward_states_survive(tmp_path):
    state = {"$array": 1, "x": [float("inf"), "\ud800", None], "terms": ["a\n\0"] * 2000}
    modelfile.write_archive(tmp_path / "s", {"state": state}, tm.Registry())
    assert modelfile.read_archive(tmp_path / "s", tm.Registry())["state"] == state


def test_a_newer_file_says_to_upgrade(saved, tmp_path):
    path = rewritten(
        saved, tmp_path / "m.tm", lambda manifest, _: manifest.update(format_version=99)
    )
    with pytest.raises(tm.ModelFileError, match=r"version 99.*upgrade"):
        tm.load(path)


def test_alterations_are_noticed(saved, tmp_path):
    def rename(manifest, _):
        manifest["categories"][0] = "other"

    def scale(manifest, members):
        replace_array(manifest["heads"][0]["scorer"]["biases"], members, lambda x: 2 * x, False)

    for change in (rename, scale):
        with pytest.raises(tm.ModelFileError, match="altered"):
            tm.load(rewritten(saved, tmp_path / "m.tm", change, reseal=False))


@pytest.mark.parametrize(
    ("place", "change"),
    [
        (["support", "$csr", "indices"], lambda x: x + 10**6),
        (["support", "$csr", "indices"], lambda x: -x - 1),
        (["support", "$csr", "indptr"], lambda x: x[::-1]),
        (["coefficients", "$csr", "indices"], lambda x: x + 10**6),
        (["coefficients", "$csr", "data"], lambda x: x * np.nan),
        (["biases"], lambda x: x[:-1]),
        (["biases"], lambda x: x.astype(object)),
        (["kernel_of"], lambda x: x + 1),
    ],
)
def test_forged_arrays_are_refused_before_use(saved, tmp_path, place, change):
    def forge(manifest, members):
        record = manifest["heads"][0]["scorer"]
        for key in place:
            record = record[key]
        replace_array(record, members, change)

    with pytest.raises(tm.ModelFileError, match="damaged"):
        tm.load(rewritten(saved, tmp_path / "m.tm", forge))


def test_a_vocabulary_that_does_not_fit_is_refused(saved, tmp_path):
    def forge(manifest, _):
        manifest["blocks"][0]["terms"].append("zzz")
        manifest["blocks"][0]["width"] += 1

    with pytest.raises(tm.ModelFileError, match="do not fit"):
        tm.load(rewritten(saved, tmp_path / "m.tm", forge))


@settings(max_examples=150)
@given(data=st.data())
def test_any_damage_gives_an_error_or_the_same_model(saved, tmp_path, data):
    content = bytearray(saved.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    if data.draw(st.booleans()):
        del content[at:]
    else:
        content[at] ^= data.draw(st.integers(1, 255))
    (tmp_path / "m.tm").write_bytes(content)
    with contextlib.suppress(tm.ModelFileError):
        assert np.array_equal(
            tm.load(tmp_path / "m.tm").scores("refund"), tm.load(saved).scores("refund")
        )
