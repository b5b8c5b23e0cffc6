import contextlib
import functools
import hashlib
import io
import json
import operator
import tracemalloc
import warnings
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
REGISTRY = tm.Registry.discover()


@pytest.fixture(scope="module")
def saved(make_tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.tm"
    corpus = make_tickets(30, 0, multi_label=True)
    tm.train(corpus, kernel="rbf", folds=2, decision="tuned").save(path)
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
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the model also reads the column")
        answers = tm.load(path).classify(expected["texts"])
    assert answers.scores == pytest.approx(np.array(expected[path.name]), abs=1e-4)
    if not path.name.startswith("v1-"):
        assert answers.in_scope == pytest.approx(expected[f"{path.name} in_scope"], abs=1e-4)


def test_every_format_version_has_a_saved_model():
    versions = {int(path.name.split("-")[0][1:]) for path in SAVED.glob("*.tm")}
    assert versions == set(range(1, modelfile.FORMAT_VERSION + 1))


def test_awkward_states_survive():
    state = {"$array": 1, "x": [float("inf"), "\ud800", None], "terms": ["a\n\0"] * 2000}
    modelfile.write_archive(file := io.BytesIO(), {"state": state}, tm.Registry())
    assert modelfile.read_archive(file, "s", tm.Registry())["state"] == state


def test_a_newer_file_says_to_upgrade(saved, tmp_path):
    path = rewritten(
        saved, tmp_path / "m.tm", lambda manifest, _: manifest.update(format_version=99)
    )
    with pytest.raises(tm.ModelFileError, match=r"version 99.*upgrade"):
        tm.load(path)


def test_alterations_are_noticed(saved, tmp_path):
    def rename(manifest, _):
        manifest["targets"][0]["schema"]["names"][0] = "other"

    def scale(manifest, members):
        replace_array(
            manifest["targets"][0]["scoring"]["heads"][0]["scorer"]["biases"],
            members,
            lambda x: 2 * x,
            False,
        )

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
        (["coefficients", "$csr", "data"], lambda x: x.astype(np.float16)),
        (["support", "$csr", "indptr"], np.zeros_like),
        (["biases"], lambda x: x[:-1]),
        (["biases"], lambda x: x.astype(object)),
        (["kernel_of"], lambda x: x + 1),
    ],
)
def test_forged_arrays_are_refused_before_use(saved, tmp_path, place, change):
    def forge(manifest, members):
        record = manifest["targets"][0]["scoring"]["heads"][0]["scorer"]
        for key in place:
            record = record[key]
        replace_array(record, members, change)

    with pytest.raises(tm.ModelFileError, match="damaged"):
        tm.load(rewritten(saved, tmp_path / "m.tm", forge))


def test_a_vocabulary_that_does_not_fit_is_refused(saved, tmp_path):
    def forge(manifest, _):
        manifest["targets"][0]["blocks"][0]["terms"].append("zzz")
        manifest["targets"][0]["blocks"][0]["width"] += 1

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


def places_in(value, path=()):
    """The path of every value in a manifest; of a long list, only the first items."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield (*path, key)
            yield from places_in(value[key], (*path, key))


def at(manifest, path):
    return functools.reduce(operator.getitem, path, manifest)


def manifest_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("manifest.json"))


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def each_kind(tmp_path_factory):
    """A model of each learner, in the current format."""
    folder = tmp_path_factory.mktemp("kinds")
    for path in SAVED.glob("v1-*.tm"):
        model = tm.load(path)
        tm.explain(model, "refund")  # so that loading compiled code is not measured later
        model.save(folder / path.name)
    return sorted(folder.iterdir())


@pytest.mark.parametrize(
    ("ending", "value"),
    [(("shape", 0), 300_000_000), (("shape", 1), 300_000_000), (("ngrams",), 2_000_000_000)],
    ids=["rows", "columns", "ngrams"],
)
def test_a_huge_size_is_refused_before_it_costs_anything(each_kind, tmp_path, ending, value):
    def forge(place, manifest, _):
        at(manifest, place[:-1])[place[-1]] = value

    found = [(x, p) for x in each_kind for p in places_in(manifest_of(x))]
    found = [(path, place) for path, place in found if place[-len(ending) :] == ending]
    assert len(found) > 4
    for path, place in found:
        forged = rewritten(path, tmp_path / "m.tm", functools.partial(forge, place))
        with little_memory(), pytest.raises(tm.TextmarginError, match=r"damaged|ngrams"):
            tm.load(forged, REGISTRY)


def test_a_zeroed_list_of_training_rows_is_refused(saved, tmp_path):
    def forge(manifest, members):
        replace_array(manifest["targets"][0]["facts"]["examples"]["rows"], members, np.zeros_like)

    with pytest.raises(tm.ModelFileError, match="examples do not fit"):
        tm.load(rewritten(saved, tmp_path / "m.tm", forge))


FORGED_VALUES = [0, -1, 1, 300_000_000, 2_000_000_000, 2**70, 0.5, None, True, "x", [], {}, [0]]
FORGED_ARRAYS = [
    np.zeros_like,
    np.flip,
    lambda x: x[:-1],
    lambda x: x[None],
    lambda x: x.astype(np.int64) + 300_000_000,
    lambda x: -1 - x.astype(np.int64),
    lambda x: x.astype(bool),
    lambda x: x.astype(np.float16),
]


@pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning", "ignore::RuntimeWarning")
@settings(max_examples=150)
@given(data=st.data())
def test_any_altered_manifest_is_refused_or_gives_a_working_model(each_kind, tmp_path, data):
    def forge(manifest, members):
        places = list(places_in(manifest))
        if data.draw(st.booleans()):
            place = data.draw(st.sampled_from([x for x in places if x[-1] == "$array"]))
            change = data.draw(st.sampled_from(FORGED_ARRAYS))
            replace_array(at(manifest, place[:-1]), members, change)
        else:
            place = data.draw(st.sampled_from(places))
            at(manifest, place[:-1])[place[-1]] = data.draw(st.sampled_from(FORGED_VALUES))

    forged = rewritten(data.draw(st.sampled_from(each_kind)), tmp_path / "m.tm", forge)
    with little_memory():
        try:
            model = tm.load(forged, REGISTRY)
        except (tm.ModelFileError, tm.PluginError):
            return
        assert np.isfinite(model.classify(["Refund the parcel", ""]).confidence).all()
        assert tm.explain(model, "refund parcel")["category"] in model.categories
        assert list(model.info()["categories"]) == model.categories


@pytest.mark.filterwarnings("error")
def test_a_model_whose_stems_have_changed_says_so(tmp_path):
    def as_an_older_stemmer_had_it(manifest, _):
        block = manifest["targets"][0]["blocks"][0]
        stem = block["stems"][block["spellings"].index("facturen")]
        for names in (block["stems"], block["terms"]):
            names[names.index(stem)] = stem + "x"

    texts = [f"de {x} {y}" for x in ("facturen", "pakketten") for y in ("niet", "wel", "soms")]
    corpus = tm.Corpus(texts, list("aaabbb"))
    tm.train(corpus, learner="bayes", tokenizer="words:stem=dutch").save(tmp_path / "m.tm")
    tm.load(tmp_path / "m.tm")
    with pytest.warns(tm.TextmarginWarning, match="version of the stemmer.*'facturen'"):
        tm.load(rewritten(tmp_path / "m.tm", tmp_path / "old.tm", as_an_older_stemmer_had_it))


def test_compressing_drops_the_excerpts_of_discarded_documents(make_tickets, tmp_path):
    corpus = make_tickets(150, 0)
    model = tm.train(corpus, kernel="rbf", keep_excerpts=True)
    model.save(tmp_path / "whole.tm")
    model.compress(10).save(tmp_path / "small.tm")
    before, after = (
        sum(text.encode() in (tmp_path / name).read_bytes() for text in corpus.texts)
        for name in ("whole.tm", "small.tm")
    )
    assert before > 30
    assert after <= before / 10 + 1
