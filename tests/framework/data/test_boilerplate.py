"""A text's own words, without what recurs around them. The texts are model-written."""

import random

import attrs
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import textmargin as tm
from textmargin.data.boilerplate import Boilerplate, boilerplate_to_store, find_boilerplate
from textmargin.data.families import families_of
from textmargin.labelling.discovery.naming import describe_groups, names_for
from textmargin.reports._map import nearest_groups

SIGNATURES = [
    "Best regards,\nAnna Kowalski\nAccount Manager | Northwind Traders\nTel +44 20 7946 0958",
    "Mit freundlichen Grüßen\nBernd Tran\nVon meinem Telefon gesendet, bitte Tippfehler verzeihen",
    "此致敬礼\n王小明\n本邮件内容保密，仅供收件人阅读。",
]
FORM = "### Describe the bug\n{}\n\n### Steps to reproduce\n_No response_\nVersion: 1.{}\nOS: Linux"
TRACE = """{}
{{code:java}}
java.lang.IllegalStateException
\tat org.example.store.Reader.open(Reader.java:{})
\tat org.example.store.Main.run(Main.java:7)
{{code}}"""


def own_words(texts):
    found = find_boilerplate(texts, families_of(tm.Corpus(texts)))
    return [found.own_words(text) for text in texts]


def signed(texts, gap="\n\n"):
    return [f"{text}{gap}{SIGNATURES[n // 3 % 3]}" for n, text in enumerate(texts)]


@pytest.mark.parametrize(
    "wrap",
    [
        signed,
        lambda texts: [FORM.format(text, n) for n, text in enumerate(texts)],
        lambda texts: [TRACE.format(text, n) for n, text in enumerate(texts)],
        lambda texts: [
            f"From: P{chr(97 + n % 26)} Lee <p{n}@example.org>\nSubject: {text[:20]}\nLines: {n}\n"
            f"On Monday, Sam Q{n} <sam@example.org> wrote:\n{text[20:]}"
            for n, text in enumerate(texts)
        ],
        lambda texts: [f"{text} https://example.org/a/{n}" for n, text in enumerate(texts)],
    ],
    ids=["signatures", "form", "trace", "headers", "links"],
)
def test_only_the_writers_words_are_left(wrap, tickets):
    left = own_words(wrap(tickets.texts))
    assert ["".join(x.split()) for x in left] == ["".join(x.split()) for x in tickets.texts]


def test_a_signature_on_the_same_line_goes_too(tickets):
    texts = [f"{text} {' '.join(SIGNATURES[0].split())}" for text in tickets.texts]
    assert own_words(texts) == tickets.texts


def test_plain_texts_and_their_quotations_stay(tickets, invent):
    assert own_words(tickets.texts) == tickets.texts
    for text, own in zip(
        tickets.texts, own_words(invent.threads(tickets, 2).texts)[2::3], strict=True
    ):
        assert text in own


def test_a_line_that_recurs_stays_if_it_is_the_topic(tickets, invent):
    words = iter(invent.words(200, 0))
    echoed = [
        f"Printer trouble\nthe printer {next(words)} {next(words)} {next(words)} a lot"
        for _ in range(9)
    ]
    alone = [f"Cannot log in\n{next(words)}" for _ in range(9)]
    left = own_words([*signed(tickets.texts), *echoed, *alone])
    assert all(text.startswith("Printer trouble") for text in left[90:99])
    assert all(text.startswith("Cannot log in") for text in left[99:])


def test_a_text_with_nothing_else_stays_whole_and_a_huge_word_is_no_trouble():
    assert Boilerplate().own_words("src/main/java/Main.java") == "src/main/java/Main.java"
    assert Boilerplate().own_words("a" * 9000 + "\nred/green/blue").endswith("red/green/blue")


def test_signatures_neither_make_nor_name_the_groups(tickets):
    found = tm.discover(signed(tickets.texts))
    assert adjusted_rand_score([label for (label,) in tickets.labels], found.labels) == 1
    shown = " ".join(x for group in found.groups for x in (*group["terms"], *group["examples"]))
    assert "kowalski" not in shown.lower() and not any(group["mixed"] for group in found.groups)


def test_a_mixed_group_says_so_and_is_like_no_other(tickets, invent):
    words = iter(invent.words(500, 1))
    mixed = [
        f"{next(words)} {next(words)} {'crypto' * (n < 9)} {'wallet' * (n % 5 == 0)}"
        for n in range(103)
    ]
    groups = [
        [[text] for text in texts] for texts in (mixed, tickets.texts[::3], tickets.texts[1::3])
    ]
    described = describe_groups(groups, tm.Registry.discover())
    assert [each.is_mixed for each in described] == [True, False, False]
    assert names_for(described)[0] == "mixed: wallet / crypto"

    found = tm.discover(tickets.texts, 4)
    found.groups[0]["mixed"] = True
    found.likeness = np.array([[10, 6, 6, 6], [6, 10, 5, 0], [6, 5, 10, 0], [6, 0, 0, 10]]) / 10
    assert nearest_groups(found) == [None, 2, 1, None]


@attrs.frozen
class Opening:
    """An embedder that reads only the first eight words."""

    def embed(self, texts, context):
        vectors = np.zeros((len(texts), 64))
        for row, text in enumerate(texts):
            for word in text.split()[:8]:
                vectors[row, random.Random(word).randrange(64)] += 1
        return vectors / 3


def trained(texts, labels):
    registry = tm.Registry.discover()
    registry.add("embedder", "opening", Opening)
    method = {"embedder": "opening", "learner": "linear-svm", "folds": 3, "registry": registry}
    return tm.train(tm.Corpus(texts, labels), **method), registry


def test_an_embedder_reads_the_own_words_if_the_folds_favour_that(tickets, make_tickets, tmp_path):
    def greeted(texts):
        return [f"Dear Ms Kowalski and all the good people of Northwind,\n{text}" for text in texts]

    model, registry = trained(greeted(tickets.texts), tickets.labels)
    model.save(tmp_path / "m.tm")
    model = tm.load(tmp_path / "m.tm", registry)
    new = make_tickets(60, 5)
    assert model.info()["own_words"] and b"owalski" not in (tmp_path / "m.tm").read_bytes()
    assert tm.evaluate(model, tm.Corpus(greeted(new.texts), new.labels)).accuracy > 0.9
    reasons = tm.explain(model, greeted(["invoice refund today"])[0])
    assert {x["word"] for x in (*reasons["for"], *reasons["against"])} <= {
        "invoice",
        "refund",
        "today",
    }


def test_a_form_that_tells_the_category_is_kept(invent):
    words = iter(invent.words(900, 2))
    forms = {"bug": "### Describe the fault in full", "wish": "### Say what you would like"}
    labels = list(forms) * 45
    texts = [forms[x] + "\n" + " ".join(next(words) for _ in range(6)) for x in labels]
    assert boilerplate_to_store(texts, np.arange(90)).passages
    assert not trained(texts, labels)[0].info()["own_words"]


def test_the_phrase_that_some_short_texts_are_about_stays():
    airlines = ["delta", "panam", "lufthansa", "jetblue", "southwest", "transaero"]
    texts = [f"what is the carry-on policy for flights on {name}" for name in airlines]
    texts.append("Is my card any good in the U.S.?")
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghij", k=5)) for _ in range(200)]
    texts += [" ".join(rng.sample(words, 8)) for _ in range(500)]
    assert own_words(texts) == texts
