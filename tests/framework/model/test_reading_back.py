"""A reader of model files that tries to put planted details together again.

It uses nothing of textmargin, only the file's format as the manual gives it. It is stronger than a
real attacker, since it is told what to look for, and has only to confirm each piece. The person
and all her details are invented.
"""

import io
import itertools
import json
import re
import zipfile
import zlib

import numpy as np
import onnx
import pytest
import Stemmer

import textmargin as tm

NAME = "Marjolein Okonkwo-Straub"
ADDRESS = "4827 Juniperfield Crescent, Wexlow"
NUMBERS = ["4539 1488 0343 6467", "+44 (0)7700 900 261"]
MAIL = "m.okonkwo@quillmail.example"
DETAILS = f"{NAME} of {ADDRESS} has ulcerative colitis. Card {NUMBERS[0]}, {NUMBERS[1]}, {MAIL}"
SIGNATURE = f"\n--\n{NAME}\n{ADDRESS}\n{NUMBERS[1]}\n{MAIL}\nCard {NUMBERS[0]}"


class Reader:
    def __init__(self, path):
        with zipfile.ZipFile(path) as self._archive:
            (target,) = self._decoded(json.loads(self._archive.read("manifest.json")))["targets"]
        self.blocks = target["blocks"]
        self.kinds = [x["tokenizer"]["$component"]["name"] for x in target["method"]["features"]]
        self.summary = target["facts"]["reference"]["words"]["hashes"]

    def _decoded(self, value):
        if isinstance(value, list):
            return list(map(self._decoded, value))
        if not isinstance(value, dict):
            return value
        if member := value.get("$array") or value.get("$strings"):
            array = np.load(io.BytesIO(self._archive.read(member["file"])))
            return array if "$array" in value else json.loads(array.tobytes())
        return {key: self._decoded(own) for key, own in value.items()}

    def has(self, term, kind):
        """Whether a block of that kind has the term, readable or hashed."""
        for block in itertools.compress(self.blocks, (own == kind for own in self.kinds)):
            hidden, remainder = block["hidden"], int.from_bytes(term.encode()) % 2_038_075_199
            hashed = remainder * hidden["salt"] % 2**64 >> 64 - hidden["bits"]
            if term in block["terms"] or hashed in hidden["hashes"]:
                return True
        return False

    def readable(self):
        lists = [block[key] for block in self.blocks for key in ("terms", "spellings")]
        return {word for own in lists for term in own for word in term.split()}

    def chains(self, text):
        """The phrases and stretches of characters that overlapping terms give, and the numbers."""
        words = re.findall(r"[a-z0-9]+", text.lower())
        found = []
        for forms in (words, Stemmer.Stemmer("english").stemWords(words)):
            pairs = [" ".join(pair) for pair in itertools.pairwise(forms)]
            found += [pair for pair in pairs if self.has(pair, "words")]
        spaced = " ".join(text.lower().split())
        is_known = [self.has(spaced[at : at + 4], "chars") for at in range(len(spaced) - 3)]
        # Ordinary words have some of these runs too, but not five in a row.
        found += [spaced[at : at + 8] for at in range(len(is_known) - 4) if all(is_known[at:][:5])]
        digits = re.findall(r"(?=(\d{3,4}))", text)
        return found + [x for x in digits if self.has(x, "words") or self.has(x, "chars")]

    def words(self, text):
        """Those that the model shows, or that its summaries confirm."""
        words = set(re.findall(r"[a-z]{3,}", text.lower()))
        stems = set(Stemmer.Stemmer("english").stemWords(list(words)))
        in_summary = {word for word in words if zlib.crc32(word.encode()) in self.summary}
        return ((words | stems) & self.readable()) | in_summary


def planted(invent, make_tickets, size, how):
    corpus = make_tickets(size, 0)
    own_words = invent.words(size, 5)  # so that no two tickets are copies
    texts = [f"{text} {word}" for text, word in zip(corpus.texts, own_words, strict=True)]
    if how == "once":
        texts[0] += f" {DETAILS}"
    elif how == "quoted":
        texts[0] += f" {DETAILS}"
        texts[3] += f"\n> {texts[0]}"
        texts[6] += "\n> > " + texts[0].replace(". ", ".\n> > ")
    elif how == "retold":  # with other words around each detail, in a thread that headers tie
        for row, word in zip((0, 3, 6), ("yes", "no", "so"), strict=True):
            texts[row] += " " + re.sub(r"(?<=[a-z]) (?=[a-z])", f" {word} ", DETAILS)
        corpus.threads.update({0: ["a"], 3: ["b", "a"], 6: ["c", "b"]})
    else:
        for row in range(0, 3 * how, 3):
            texts[row] += SIGNATURE
    corpus.texts = texts
    return corpus


def read_back(model, tmp_path):
    model.save(tmp_path / "m.tm")
    reader = Reader(tmp_path / "m.tm")
    return reader.chains(DETAILS), reader.words(DETAILS)


@pytest.mark.parametrize(
    ("size", "how"),
    [*itertools.product([30, 150], ["once", "quoted", "retold", 4]), (600, 9), (2500, "quoted")],
)
def test_nothing_is_read_back_from_a_default_model(invent, make_tickets, tmp_path, size, how):
    model = tm.train(planted(invent, make_tickets, size, how), learner="auto:seconds=3")
    assert read_back(model, tmp_path) == ([], set())


def test_in_very_many_signatures_a_short_number_passes_for_a_code(invent, make_tickets, tmp_path):
    model = tm.train(planted(invent, make_tickets, 600, 30), learner="auto:seconds=3")
    assert read_back(model, tmp_path) == (["4827"], set())
    assert "4827" not in Reader(tmp_path / "m.tm").readable()


def test_the_reader_succeeds_where_a_tokenizer_keeps_rare_pairs_and_runs(
    invent, make_tickets, tmp_path
):
    corpus = planted(invent, make_tickets, 150, "once")
    model = tm.train(corpus, learner="linear-svm", folds=3, tokenizer=["words:ngrams=2", "chars"])
    chains, _ = read_back(model, tmp_path)
    assert {"marjolein okonkwo", "ulcer coliti", "juniperf"} <= set(chains)
    # Even then, nothing is made from a long number or an address.
    assert not [x for x in chains if re.search(r"1488|0343|6467|7700|@|quill", x)]


def test_and_where_unrelated_texts_have_the_same_words(invent, make_tickets, tmp_path):
    corpus = planted(invent, make_tickets, 150, 0)
    for row in (0, 3, 6):
        corpus.texts[row] = f"{NAME} {corpus.texts[row]} {NUMBERS[0]} x {MAIL}"
    chains, words = read_back(tm.train(corpus, learner="auto:seconds=3"), tmp_path)
    assert words == {"marjolein", "okonkwo", "straub"}
    assert not [x for x in chains if re.search(r"\d|@|quill", x)]


def test_one_customers_tickets_count_once(invent, make_tickets, tmp_path):
    corpus = planted(invent, make_tickets, 150, 0)
    corpus.columns["customer"] = [row // 7 for row in range(150)]
    for row in (0, 3, 6):
        corpus.texts[row] = f"{NAME} {corpus.texts[row]}"
    model = tm.train(corpus, learner="auto:seconds=3", group_column="customer")
    assert read_back(model, tmp_path) == ([], set())


def test_nor_from_a_column_or_from_unlabelled_texts(invent, make_tickets, tmp_path):
    corpus = planted(invent, make_tickets, 150, "quoted")
    corpus.columns["from"] = [MAIL if row in (0, 3, 6) else "desk" for row in range(150)]
    corpus.columns["body"] = corpus.texts
    blocks = [{"tokenizer": "words", "column": "body"}, {"column": "from"}]
    tm.train(corpus, learner="linear-svm", config={"features": blocks}).save(tmp_path / "m.tm")
    content = (tmp_path / "m.tm").read_bytes()
    assert b"desk" in content and b"invoic" in content and b"okonkwo" not in content
    model = tm.train(make_tickets(30, 1), unlabelled=corpus.texts, labeller="neighbours")
    assert model.info()["unlabelled"] and read_back(model, tmp_path) == ([], set())


def test_rare_pairs_of_chinese_characters_are_not_kept(make_tickets, tmp_path):
    corpus = make_tickets(60, 0)
    corpus.texts[0] += " 王小蘭患有糖尿病"
    tm.train(corpus, learner="auto:seconds=3").save(tmp_path / "m.tm")
    reader = Reader(tmp_path / "m.tm")
    pairs = map("".join, itertools.pairwise("王小蘭患有糖尿病"))
    assert reader.has("蘭", "words")
    assert not [x for x in pairs if reader.has(x, "words") or reader.has(x, "chars")]


@pytest.mark.parametrize("how", ["quoted", 4])
def test_nor_from_an_export(invent, make_tickets, tmp_path, how):
    corpus = planted(invent, make_tickets, 150, how)
    model = tm.train(corpus, preset="portable", learner="auto:seconds=3")
    model.export(tmp_path / "m.onnx")
    numbers = set()
    for node in onnx.load(tmp_path / "m.onnx").graph.node:
        numbers.update(x for attribute in node.attribute for x in attribute.ints)

    def has(term):
        spelt = term.encode()
        key = int.from_bytes(spelt) % 2_038_075_199 << 31
        return key | int.from_bytes(b"\1" + spelt) % 1_846_390_103 in numbers

    words = re.findall(r"[a-z0-9]{3,}", DETAILS.lower())
    pieces = [*words, *map(" ".join, itertools.pairwise(words)), "okon", "nkwo", "488 ", "0343"]
    assert has("invoice") and not list(filter(has, pieces))
    assert read_back(model, tmp_path) == ([], set())


def test_a_code_in_a_template_is_still_learnt():
    codes = {"404": "web", "1603": "installer", "0x80070005": "access"}
    texts = [
        f"The nightly job failed with the error code {code} and was stopped by {who}"
        for code in codes
        for who in "abcdefghijkl"
    ]
    corpus = tm.Corpus(texts, np.repeat(list(codes.values()), 12))
    assert tm.train(corpus, learner="linear-svm").predict(list(codes)) == corpus.labels[::12]
