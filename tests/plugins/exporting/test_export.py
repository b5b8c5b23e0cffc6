"""An exported model against the model itself. The texts are model-written.

TEXTMARGIN_ONNX_WEB names a folder in which npm has installed onnxruntime-web.
"""

import functools
import http.server
import json
import os
import random
import shutil
import subprocess
import threading
import unicodedata
from pathlib import Path

import attrs
import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textmargin as tm
from textmargin_plugins.exporting import unicode
from textmargin_plugins.exporting.graph import Graph, Tensor, declared
from textmargin_plugins.tokenizers.chars import Chars
from textmargin_plugins.tokenizers.rules import RULES
from textmargin_plugins.tokenizers.splitting import fold

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
TOPICS = {
    "money/fees": "fee charged the Straße İade ücret رسوم الفاتورة 手续费太高 €5 счёт ΛΟΓΑΡΙΑΣΜΌΣ",
    "money/refund": "refund is back café hoàn tiền 환불해 주세요 退款 mp3 ٤٢ पैसे वापस 😡😡",
    "parcel/lost": "lost parcel don't พัสดุหาย 包裹丢了 にもつ می\u200cخواهم کتاب ǰ 𐐀𐐁 חֲבִילָה",
    "parcel": "courier a van late! 快递 ᾍδης Ḍ̇ a\0b 𠀀𠀁 x1 " + "long" * 40,
}
WORDS = [word for words in TOPICS.values() for word in words.split()]
MARKS = "\u0301\u0323\u0307\u030c\u0338\u0345\u0653\u064e\u3099\u1161\u11a8\u1100\u09c7\u09be"
AWKWARD = MARKS + RULES.invisible + "".join(RULES.variants) + "JßSeİ가=< \t\x1c\xa0\ud800-$中か\0"
ODD_TEXTS = ["", " ", "\0", "\u0301", "\u200d", "?!", "a", "中", "é" * 5000, "fee " * 3000, *WORDS]
PIECES = st.sampled_from(WORDS) | st.text(AWKWARD, max_size=4) | st.text(max_size=6)
UNICODE = st.lists(PIECES | st.just(" "), max_size=10).map("".join)


def rare_word(number):
    return "zq" + "".join("bcdfgжшю字词"[int(digit)] for digit in str(number))


def sample(size, seed):
    """Texts and topics, with words of other topics and a word of each text's own."""
    rng, texts, topics = random.Random(seed), [], []
    for number in range(size):
        topics.append(topic := rng.choice(list(TOPICS)))
        words = rng.choices(TOPICS[topic].split(), k=rng.randint(1, 4)) + rng.choices(WORDS, k=2)
        texts.append(" ".join(rng.sample([*words, rare_word(number)], len(words) + 1)))
    return texts, topics


TEXTS, LABELS = sample(400, seed=0)
SEVERAL = [
    sorted({x, "parcel/lost"} if "late" in t else {x}) for t, x in zip(TEXTS, LABELS, strict=True)
]
SOMETIMES_NONE = [[x for x in own if x != "parcel"] for own in SEVERAL]
ASKED = [unicodedata.normalize("NFKC", text) for text in sample(150, seed=1)[0] + ODD_TEXTS]
PLAIN, BOTH = "words:stem=none", ["words:stem=none,ngrams=2", "chars"]


def trained(labels=LABELS, **method):
    method = {"learner": "linear-svm", "tokenizer": BOTH, "folds": 3} | method
    return tm.train(tm.Corpus(TEXTS, labels), **method)


def with_targets():
    rows = [{"text": t, "team": x[:5], "topic": x} for t, x in zip(TEXTS, LABELS, strict=True)]
    return tm.train(rows, targets=["team", "topic"], learner="linear-svm", tokenizer=BOTH, folds=3)


def calibrated(model):
    """On new texts, some of them out of scope, so that `in_scope` counts towards abstaining."""
    texts, labels = sample(300, seed=2)
    others = [f"{word} " + " ".join(map(rare_word, range(900, 905))) for word in WORDS]
    corpus = tm.Corpus(texts + others, labels + ["something else"] * len(others))
    return tm.calibrate(model, corpus, precision=0.85)


MODELS = {
    "portable": lambda: tm.train(tm.Corpus(TEXTS, LABELS), preset="portable"),
    "words": lambda: trained(tokenizer="words:stem=none,ngrams=3", weighting="tf", folds=0),
    "filtered": lambda: trained(
        tokenizer="words:stem=none,ngrams=2,stop_words=true,digits=false", weighting="bm25"
    ),
    "unfolded": lambda: trained(
        tokenizer=[f"{PLAIN},fold=false", "chars:min_n=1,ngrams=5,fold=false"],
        weighting="binary:normalize=false",
    ),
    "selected": lambda: trained(selector="chi2:k=40,over=per-category", weighting="bm25"),
    "compressed": lambda: trained().compress(4),
    "precision": lambda: trained(precision=0.9),
    "scope": lambda: calibrated(trained()),
    "chars precision": lambda: trained(tokenizer="chars", precision=0.8),
    "recall": lambda: trained(recall={"parcel": 0.9}),
    "several": lambda: trained(SEVERAL, decision="tuned"),
    "none": lambda: trained(SOMETIMES_NONE, decision="threshold:value=0.2", precision=0.9),
    "constant": lambda: trained(
        [[x, "always"] for x in LABELS], categories=[*TOPICS, "always", "no"]
    ),
    "tree": lambda: trained(path_separator="/"),
    "tree precision": lambda: trained(path_separator="/", precision=0.9),
    "several paths": lambda: trained(SEVERAL, path_separator="/", precision=0.9),
    "order": lambda: trained(order="<".join(TOPICS)),
    "targets": with_targets,
}


def session_of(model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def run(session, text):
    found = session.run(None, {"code_points": np.array(list(map(ord, text)), np.int32)})
    return dict(zip([output.name for output in session.get_outputs()], found, strict=True))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @functools.cache
    def export(name):
        model, path = MODELS[name](), tmp_path_factory.mktemp("exported") / "model.onnx"
        model.export(path)
        return model, path, session_of(path)

    return export


@pytest.fixture
def web():
    if not os.environ.get("TEXTMARGIN_ONNX_WEB"):
        pytest.skip("TEXTMARGIN_ONNX_WEB does not name a folder that has onnxruntime-web")
    return Path(os.environ["TEXTMARGIN_ONNX_WEB"]).resolve()


def assert_agrees(model, texts, results):
    whole = model.classify(texts)
    for prefix, own in [("", whole), *((f"{name}.", x) for name, x in whole.targets.items())]:
        for name in ("scores", "probabilities"):
            found = [result[prefix + name] for result in results]
            np.testing.assert_allclose(found, getattr(own, name), rtol=1e-5, atol=1e-4)
        chosen = np.array([result[f"{prefix}chosen"] for result in results], bool)
        np.testing.assert_array_equal(chosen, own.chosen)
        assert [bool(result[f"{prefix}known"][0]) for result in results] == own.known.tolist()
    assert list(results[0]["categories"]) == model.categories


@pytest.mark.parametrize("name", MODELS)
def test_it_answers_as_the_model_does(exported, name):
    model, path, session = exported(name)
    onnx.checker.check_model(path, full_check=True)
    assert_agrees(model, ASKED, [run(session, text) for text in ASKED])
    assert json.loads(session.get_modelmeta().custom_metadata_map["categories"]) == model.categories


def nodes_of(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


@pytest.mark.parametrize("name", ["portable", "targets"])
def test_every_node_has_a_name_of_its_own(exported, name):
    """Without that, ONNX Runtime 1.19 to 1.21 refuses some models."""
    graph = onnx.load(exported(name)[1]).graph
    names = [node.name for node in nodes_of(graph)]
    assert all(names) and len(set(names)) == len(names) > len(graph.node)


@pytest.mark.parametrize("name", ["precision", "scope", "chars precision", "none", "several paths"])
def test_those_models_do_abstain(exported, name):
    answers = exported(name)[0].classify(ASKED)
    assert 0 < (answers.abstained & answers.known).sum() < len(ASKED) / 2
    assert name != "scope" or exported(name)[0]._first.answerer.policy.scope_weight > 0


@pytest.mark.parametrize("name", ["words", "filtered", "unfolded", "scope", "chars precision"])
@given(texts=st.lists(UNICODE, min_size=5, max_size=10))
def test_any_unicode(exported, name, texts):
    model, _, session = exported(name)
    texts = [unicodedata.normalize("NFKC", text) for text in texts]
    assert_agrees(model, texts, [run(session, text) for text in texts])


def test_folding_is_pythons_for_every_character_and_for_runs_of_marks():
    graph = Graph()
    codes = Tensor(graph, "code_points", np.int32)
    output = graph.output("folded", unicode.fold(unicode.padded(codes), RULES.invisible), None)
    parts = graph.root, "fold", [declared(codes, [None])], [output], graph.initializers
    opsets = [onnx.helper.make_opsetid("", 18)]
    model = onnx.helper.make_model(
        onnx.helper.make_graph(*parts), opset_imports=opsets, ir_version=8
    )
    session, rng = session_of(model.SerializeToString()), random.Random(0)
    every = [chr(x) for x in range(0x110000) if unicodedata.category(chr(x)) not in ("Cn", "Co")]
    split = [
        unicodedata.normalize("NFD", x) for x in every if not unicodedata.is_normalized("NFD", x)
    ]
    cased = [x for x in every if x.casefold() != x]
    for pieces in (
        every,
        ["\u200d".join(x) for x in split],
        [x + mark for x in cased for mark in MARKS],
        rng.choices(AWKWARD, k=50_000),
        [rng.choice(split)[0] + "".join(rng.choices(MARKS + "\u200d", k=4)) for _ in range(20_000)],
    ):
        text = unicodedata.normalize("NFKC", "".join(pieces))
        np.testing.assert_array_equal(
            run(session, text)["folded"], list(map(ord, fold(f" {text} ")))
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_in_onnxruntime_web(web, exported, name, tmp_path):
    model, path, _ = exported(name)
    texts = ASKED + drawn_texts()
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    command = ["node", "--liftoff-only", HERE / "in_node.mjs", web, path, tmp_path / "texts.json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr[-2000:]
    assert_agrees(model, texts, json.loads(done.stdout))


@functools.cache
def drawn_texts():
    texts = []
    settings(max_examples=200)(given(UNICODE)(lambda text: texts.append(text)))()
    # Node's Unicode may be newer, and then it normalises characters that Python does not know.
    known = (text for text in texts if "Cn" not in map(unicodedata.category, text))
    return [unicodedata.normalize("NFKC", text) for text in known]


@pytest.fixture
def example_page(web, exported, tmp_path):
    """Opens the example page on an exported model."""
    from playwright.sync_api import expect, sync_playwright

    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("chromium is not on the PATH")
    shutil.copy(ROOT / "examples/browser/index.html", tmp_path)
    (tmp_path / "node_modules").symlink_to(web / "node_modules")
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as host, sync_playwright() as p:
        threading.Thread(target=host.serve_forever, daemon=True).start()

        def open_page(name):
            model, path, _ = exported(name)
            shutil.copy(path, tmp_path)
            page = p.chromium.launch(executable_path=chromium).new_page()
            page.goto(f"http://127.0.0.1:{host.server_port}/")
            expect(page.get_by_role("status")).to_have_text("Type a text above.", timeout=60_000)
            host.shutdown()
            return model, page, expect

        yield open_page


@pytest.mark.slow
def test_the_page_classifies_as_you_type(example_page):
    model, page, expect = example_page("portable")
    for text, label in (("REFUND 退款", "money/refund"), ("lost 包裹丢了", "parcel/lost")):
        page.get_by_role("textbox").fill(text)
        expect(page.get_by_role("status")).to_have_text(label)
        share = f"{model.probabilities(text).max():.0%}"
        expect(page.get_by_role("listitem").first).to_have_text(label + share)
    page.get_by_role("textbox").fill("ψψψ")
    expect(page.get_by_role("status")).to_contain_text("No label")
    expect(page.get_by_role("listitem")).to_have_count(0)


@pytest.mark.slow
def test_the_page_shows_every_target(example_page):
    _, page, expect = example_page("targets")
    page.get_by_role("textbox").fill("REFUND 退款")
    expect(page.locator("h2")).to_have_text(["team", "topic"])
    expect(page.get_by_role("status")).to_have_text(["money", "money/refund"])


def test_a_rare_word_counts_but_is_not_in_the_file(exported):
    from textmargin_plugins.exporting.hashing import key_of

    _, path, session = exported("portable")
    assert (run(session, "zqcdf")["scores"] != run(session, "")["scores"]).any()
    lookups = [x for x in onnx.load(path).graph.node if x.op_type == "LabelEncoder"]
    keys = {key for node in lookups for attribute in node.attribute for key in attribute.ints}
    assert key_of("refund") in keys and key_of("zqcdf") not in keys
    assert b"zqcdf" not in path.read_bytes()


def test_a_compressed_model_keeps_a_byte_for_each_coefficient(exported):
    model, path, _ = exported("compressed")
    (head,) = model._first.scoring.heads
    sized = [
        x for x in onnx.load(path).graph.initializer if x.dims == [head.scorer.weights.nnz + 1]
    ]
    assert [len(x.raw_data) for x in sized] == [head.scorer.weights.nnz + 1] * 2


def test_an_older_models_stemmer_is_refused_too(tmp_path):
    model = tm.load(ROOT / "tests/framework/model/saved_models/v2-linear.tm")
    with pytest.raises(tm.ConfigError, match="stemmer 'english'"):
        model.export(tmp_path / "model.onnx")


@pytest.mark.parametrize(
    ("method", "part"),
    [
        ({"tokenizer": "words"}, "stemmer 'english'"),
        ({"tokenizer": "porter"}, "tokenizer 'porter'"),
        ({"learner": "svm", "kernel": "rbf"}, "learner 'svm'"),
        ({"learner": "label-tree"}, "learner 'label-tree'"),
        ({"feature_columns": ["days"]}, "features of the column 'days'"),
    ],
)
def test_it_refuses_what_it_cannot_reproduce(cli, tmp_path, method, part):
    corpus = tm.Corpus(TEXTS[:40], LABELS[:40], columns={"days": list(range(40))})
    tm.train(corpus, **{"learner": "linear-svm", "tokenizer": PLAIN} | method).save(
        tmp_path / "m.tm"
    )
    done = cli("export", tmp_path / "m.tm", "-o", tmp_path / "m.onnx")
    assert done.code != 0 and not (tmp_path / "m.onnx").exists()
    assert part in done.err and "textmargin train DATA -o MODEL --preset portable" in done.err


def test_a_subclass_is_not_taken_for_the_bundled_tokenizer(tmp_path):
    registry = tm.Registry.discover()
    registry.add("tokenizer", "mine", attrs.frozen(type("Mine", (Chars,), {})))
    with pytest.raises(tm.ConfigError, match="tokenizer 'mine'"):
        trained(tokenizer="mine", registry=registry).export(tmp_path / "m.onnx")


@pytest.mark.parametrize("method", [{"kernel": "rbf"}, {"tokenizer": "words"}])
def test_the_preset_refuses_what_would_not_export(tickets, method):
    with pytest.raises(tm.ConfigError, match="a portable model cannot have"):
        tm.train(tickets, preset="portable", **method)


def test_the_command(cli, exported, tmp_path):
    model, path, _ = exported("portable")
    model.save(saved := tmp_path / "m.tm")
    assert cli("export", saved).code == 0
    assert (tmp_path / "m.onnx").read_bytes() == path.read_bytes()
    assert "also an input" in cli("export", saved, "-o", saved).err
    assert "end it with .onnx" in cli("export", saved, "-o", tmp_path / "data.csv").err


@pytest.mark.parametrize("learner", ["linear-svm:C=2", "auto:seconds=2"])
def test_the_preset_stays_portable_under_a_named_learner(tickets, tmp_path, learner):
    (tmp_path / "c.toml").write_text(f'learner = "{learner}"')
    for named in ({"learner": learner}, {"config": tmp_path / "c.toml"}):
        model = tm.train(tickets, preset="portable", **named)
        assert "words:stem=none" in model.info()["method"]["features"]
        model.export(tmp_path / "m.onnx")


def test_the_preset_refuses_a_learner_that_cannot_be_exported(tickets):
    with pytest.raises(tm.ConfigError, match="'portable' cannot go with the learner 'bayes'"):
        tm.train(tickets, preset="portable", learner="bayes")
