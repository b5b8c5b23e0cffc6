"""Which documents are related, and what of each counts as its own words. Texts are invented."""

import json
import random
import textwrap
import uuid
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmargin as tm
from textmargin.data import shingles
from textmargin.data.families import Relations, with_groups, with_small_groups
from textmargin.data.spans import GAP

DISCLAIMER = (
    "This message is confidential and is meant only for the person to whom it is addressed. If "
    "you have received it by mistake, please tell the sender and delete it. Any views in it are "
    "those of its author, and the company accepts no liability for them or for any virus."
)


def sizes(texts):
    return sorted(Counter(tm.families(texts)).values(), reverse=True)


def own_words(texts):
    left = Relations.of_corpus(tm.Corpus(texts)).private.cut_from(texts)
    return [" ".join(left.get(row, x).replace(GAP, " _ ").split()) for row, x in enumerate(texts)]


@pytest.mark.parametrize(
    "relative",
    [
        str.upper,
        lambda text: f"{text} Ref 123456",
        lambda text: f"[#77] {text} (case a9f3c2e1b7)",
        lambda text: f"Hello Maria, {text}",
        lambda text: f"No, that is not so.\n\n> {text}",
        lambda text: f"No.\n-----Original Message-----\nFrom: a@example.org\n\n{text}",
        lambda text: "Quite.\n" + textwrap.indent(textwrap.fill(text, 25), "> > "),
        lambda text: text.replace(text.split()[1], "other", 1),
    ],
    ids=["case", "ref", "ids", "greeting", "quoted", "unmarked", "rewrapped", "a word changed"],
)
def test_a_text_and_its_relative_are_one_family(invent, relative):
    texts = invent.notes(60, 1).texts
    assert tm.families([*texts, *map(relative, texts)]) == [*range(60), *range(60)]


def test_a_short_mail_is_found_in_its_reply(invent):
    texts = [" ".join(text.split()[:3]) for text in invent.notes(40, 1).texts]
    replies = [f"{own}\n> {x}" for own, x in zip(invent.notes(40, 2).texts, texts, strict=True)]
    assert tm.families(texts + replies) == [*range(40), *range(40)]


def test_a_reply_that_quotes_a_little_of_a_long_mail(invent):
    words = invent.words(600, 1)
    first, second, third = (" ".join(words[at : at + 200]) for at in (0, 200, 400))
    passage = " ".join(words[50:62])
    assert tm.families([first, f"> {passage}\n{second}", f"{passage}\n{third}"]) == [0, 0, 2]


def test_texts_without_spaces():
    rng = random.Random(0)
    texts = ["".join(chr(0x4E00 + rng.randrange(800)) for _ in range(30)) for _ in range(40)]
    assert tm.families([*texts, *(f"收到，谢谢。{x}" for x in texts)]) == [*range(40), *range(40)]
    assert sizes([f"送餐速度很快{text}" for text in texts[:4]]) == [1] * 4


@pytest.mark.parametrize("mark", ["> ", ""])
def test_a_long_thread_is_one_family(invent, mark):
    texts = invent.notes(300, 1).texts
    for row in range(1, 40):
        texts[row] += "\n" + textwrap.indent(texts[row - 1], mark)
    assert sizes(texts)[:2] == [40, 1]


@pytest.mark.parametrize("count", [8, 15, 300])
@pytest.mark.parametrize(
    "form",
    [
        "{0}\n--\n" + DISCLAIMER,
        "{0} " + DISCLAIMER,
        "Describe the bug\n{0}\nWhat did you expect to happen instead of that?\nNo response",
    ],
    ids=["disclaimer", "on the same line", "form"],
)
def test_a_form_makes_no_family(invent, form, count):
    texts = invent.notes(300, 1).texts
    assert sizes([*map(form.format, texts[:count]), *texts[count:]]) == [1] * 300


def test_nor_does_a_quoted_form_or_an_empty_one(invent):
    texts = invent.notes(200, 1).texts
    assert sizes([f"{text}\n> {DISCLAIMER}" for text in texts]) == [1] * 200
    assert sizes([DISCLAIMER, *(f"{text}\n{DISCLAIMER}" for text in texts)])[:2] == [2, 1]


def test_threads_are_still_found_under_a_disclaimer(invent):
    texts = [f"{text}\n{DISCLAIMER}" for text in invent.threads(invent.notes(50, 1), 2).texts]
    assert sizes(texts) == [3] * 50


def test_a_chain_of_quotations_does_not_swallow_the_data(invent):
    own = invent.notes(1001, 1).texts
    chain = sizes([f"{own[row + 1]}\n> {own[row]}" for row in range(1000)])
    assert 2 <= chain[0] <= 100


def test_a_number_that_is_the_whole_point_keeps_texts_apart():
    assert (
        sizes(["error 404", "error 500", "17", "18", "", "", "mp3 is off", "mp4 is off"]) == [1] * 8
    )


@given(st.lists(st.text("ab 1\n>@.é送", max_size=40), max_size=12), st.randoms())
def test_the_order_of_the_rows_does_not_matter(texts, rng):
    def related(some):
        families = tm.families(some)
        pairs = zip(some, families, strict=True)
        return {(a, b) for a, x in pairs for b, y in zip(some, families, strict=True) if x == y}

    assert related(texts) == related(rng.sample(texts, len(texts)))


def test_large_data_is_sampled_without_losing_a_passage_of_twelve_words(invent, monkeypatch):
    monkeypatch.setattr(shingles, "_CHARACTERS_FOR_EACH_RUN", 1)
    monkeypatch.setattr(shingles, "_SLICE_CHARACTERS", 300)
    texts = invent.notes(200, 1).texts
    long = " ".join(invent.words(100, 3))
    replies = [f"Noted: {text} is fine" for text in texts]
    found = Relations.of_corpus(tm.Corpus([*texts, *replies, long, f"{long} again"]))
    assert found.families.tolist() == [*range(200), *range(200), 400, 400]
    left = found.private.cut_from([*texts, *replies, long, f"{long} again"])
    assert all(set(left[200 + row].split()).isdisjoint(x.split()) for row, x in enumerate(texts))


def test_a_repeated_passage_is_the_own_words_of_its_shortest_text():
    texts = [
        "Well, my printer on floor two is broken again today",
        "my printer on floor two is broken",
        "Hello\nAda Quill",
        "Good morning\nAda Quill",
        "is my printer on floor two yours",
    ]
    assert own_words(texts) == [
        "Well, _ again today",
        texts[1],
        "Hello Ada Quill",
        "Good morning _",
        texts[4],
    ]


@pytest.mark.parametrize(
    "identifier",
    [
        "4111111111111111",
        "4111 1111 1111 1111",
        "4111-1111-1111-1111",
        "4111\u00a01111\n1111_1111",
        "4 1 1 1 1 1 1 1",
        "44 (0)20 7946 - 0958",
        "020/79.46.09.58",
        "DE89 3704 0044 0532 0130 00",
        "٠١٢٣ ٤٥٦٧",
        "０１２３－４５６７",
        "ada.o'quill+shop@mail.example-1.org",
        "ada_@example.org",
    ],
)
def test_long_numbers_and_addresses_are_nobodys_own_words(identifier):
    assert own_words([f"use {identifier}, not 404 or 12 34 @ noon"]) == [
        "use _ , not 404 or 12 34 @ noon"
    ]


def test_small_groups_that_share_a_family_are_merged_and_large_ones_are_not():
    families = np.arange(200)
    families[2] = 0
    small, large = np.arange(200) // 2, np.arange(200) % 2
    assert len(set(with_groups(families, small)[:4])) == 1
    families[1] = 0
    assert with_groups(families, large).tolist() == [0, 0, 0, *large[3:]]
    assert len(set(with_small_groups(families, large))) == 198
    assert len(set(with_small_groups(families, small))) == 99


def mail(number, answers, text):
    headers = f"Message-ID: <{number}@example.org>\n"
    if answers is not None:
        headers += f"In-Reply-To: <{answers}@example.org>\n"
    return (
        f"From a@example.org Mon Jan  1 09:00:00 2024\nFrom: a@example.org\n{headers}\n{text}\n\n"
    )


@pytest.mark.parametrize("ending", [None, "csv", "jsonl"])
def test_headers_join_mails_that_share_no_word_even_after_labelling(cli, invent, tmp_path, ending):
    texts = invent.notes(6, 1).texts
    path = tmp_path / "inbox.mbox"
    path.write_text("".join(map(mail, range(6), [None, 0, 1, "gone", "gone", None], texts)))
    if ending:
        tm.Worksheet(path).write(tmp_path / f"mail.{ending}", {0: ["a"], 1: ["b"]})
        path = tmp_path / f"mail.{ending}"
    assert tm.families(tm.read(path)) == [0, 0, 0, 3, 3, 5]
    assert json.loads(cli("inspect", path, "--json").out)["families"] == 3
    assert "families: 3 (5 documents" in cli("inspect", path).out


def test_a_constant_in_every_mail_is_no_thread(invent, tmp_path):
    texts = invent.notes(40, 1).texts
    (tmp_path / "a.mbox").write_text("".join(map(mail, range(40), ["desk"] * 40, texts)))
    assert tm.families(tm.read(tmp_path / "a.mbox")) == list(range(40))


@pytest.mark.parametrize(
    "reference",
    [
        lambda rng: f"K{rng.randrange(10)}{''.join(rng.choices('QXZMPW', k=4))}",
        lambda rng: str(uuid.UUID(int=rng.getrandbits(128))),
    ],
    ids=["booking code", "UUID"],
)
def test_a_reference_may_have_letters(invent, reference):
    rng = random.Random(0)
    texts = [f"{text} {reference(rng)}" for text in invent.notes(30, 1).texts for _ in range(8)]
    assert sizes(texts) == [8] * 30


def test_a_notice_is_no_family_but_has_one_source(invent):
    notices = [f"Zorbina job {number} failed" for number in range(40)]
    corpus = tm.Corpus([*notices, notices[0], *invent.notes(500, 1).texts])
    relations = Relations.of_corpus(corpus)
    assert relations.families[:42].tolist() == [*range(40), 0, 41]
    assert relations.sources[:42].tolist() == [0] * 41 + [41]


def test_many_variants_of_every_text_are_no_notices(invent):
    texts = [f"{text} Ref {number}" for text in invent.notes(30, 1).texts for number in range(25)]
    assert sizes(texts) == [25] * 30


def test_a_category_of_notices_is_estimated_as_it_will_be_met(make_tickets):
    tickets = make_tickets(150, 0)
    notices = [f"Nightly backup job {number} finished with warnings" for number in range(60)]
    corpus = tm.Corpus(tickets.texts + notices, tickets.labels + [["backup"]] * 60)
    estimate = tm.train(corpus, learner="linear-svm", folds=3).info()["estimate"]
    assert estimate["weak"] == []


def test_a_name_that_closes_a_line_counts_once():
    texts = [
        "It broke. Regards, Ada Quill",
        "Where is my money? Thanks, Ada Quill\nSent by phone",
        "Please ring me back soon. Ada Quill 020 7946 0958",
    ]
    assert ["Quill" in text for text in own_words(texts)] == [True, False, False]
    assert sizes(texts) == [1, 1, 1]


@pytest.mark.parametrize("gap", [" -- ", "    ", "\r\n> > "])
def test_the_groups_of_a_number_may_be_far_apart(gap):
    assert own_words([f"card {gap.join(['4929', '1846', '7731'])} is lost"]) == ["card _ is lost"]


@pytest.mark.parametrize("name", ["mails.csv", "mails.jsonl"])
def test_convert_keeps_the_threads(cli, tmp_path, name):
    mails = ["Message-ID: <1@x>\n\nOne", "Subject: b\n\nTwo", "In-Reply-To: <1@x>\n\nThree"]
    box = tmp_path / "billing.mbox"
    box.write_text("".join(f"From a@x Mon Jan  1 00:00:00 2024\n{mail}\n\n" for mail in mails))
    assert cli("convert", box, "-o", tmp_path / name).code == 0
    assert tm.families(tm.read(tmp_path / name)) == [0, 1, 0]
