import numpy as np
import pytest

import textmargin as tm
from textmargin_plugins.web.labelling.documents import Documents
from textmargin_plugins.web.labelling.learning import ActiveLearner, Snapshot, trend_of
from textmargin_plugins.web.labelling.picking import Picker

pytestmark = pytest.mark.filterwarnings("ignore::textmargin.TextmarginWarning")


def learner_of(texts, preset=None):
    settings = tm.Registry.discover().entry("preset", preset).value if preset else {}
    return ActiveLearner(texts, None, preset, settings, False)


def test_every_fifth_pick_is_random_and_out_of_the_models_reach(open_annotations, give):
    texts = [f"text {n}" for n in range(200)]
    picker = Picker(Documents(texts), annotations := open_annotations(texts))
    pool = picker.pool().tolist()
    picker.queue, picks = pool[::-1], []
    for _ in range(20):
        picks.append(pick := picker.next("one"))
        give(annotations, pick[0], "a", source=pick[1])
    assert [source for _, source in picks] == (["model"] * 4 + ["random"]) * 4
    assert [row for row, source in picks if source == "model"] == pool[::-1][:16]
    assert len(annotations.checks) == 4 and set(pool).isdisjoint(annotations.checks)


def test_tabs_get_different_documents_and_copies_come_last(open_annotations, give):
    texts = ["done", "done", " ", "first", "second"]
    picker = Picker(Documents(texts), annotations := open_annotations(texts, {0: ("a",)}))
    one, two = picker.next("one"), picker.next("two")
    assert {one[0], two[0]} == {3, 4} and picker.next("one") == one
    give(annotations, one[0], "a")
    assert picker.next("one")[0] == 1
    give(annotations, 1, "a")
    assert picker.next("one")[0] == two[0]  # that tab may have been closed
    give(annotations, two[0], "a")
    assert picker.next("one") is picker.next("two") is None


def test_the_curve_is_measured_on_documents_that_no_model_saw(tickets):
    # Only a model that had seen these, or their copies, could get them right.
    odd = [f"invoice refund payment {word * 3}" for word in "abcdef"]
    texts = [*tickets.texts, *odd, *odd]
    labels = {row: tuple(tickets.labels[row]) for row in range(40)}
    labels |= dict.fromkeys(range(90, 102), ("odd",))
    checks = {row: labels[row] for row in (*range(30, 40), *range(90, 96))}
    snapshot = Snapshot(labels, checks, dict.fromkeys([*tickets.categories, "odd"], ""))
    learner = learner_of(texts)
    found = learner.round(snapshot, np.arange(40, 90), [0], seed=0)
    assert found.picks and all(40 <= row < 90 for row in found.picks)
    hint = found.hints[0]
    assert hint["guess"] == hint["ranking"][:1] == ["billing"]
    assert set(texts[0].split()) >= {texts[0][start:end] for start, end in hint["marks"]} != set()
    curve = learner.curve(snapshot)
    assert [point["labels"] for point in curve["points"]] == [5, 10, 15, 20, 25, 30]
    assert (curve["checks"], curve["points"][-1]["score"]) == (16, 10 / 16)
    assert curve["interval"] == pytest.approx((0.386, 0.815), abs=0.001)  # by Wilson's formula
    # Of 16 labels predicted and 18 true, 10 are the same.
    more = {row: (*labels[row], "odd") for row in (30, 31)}
    curve = learner.curve(Snapshot(labels | more, checks | more, snapshot.categories))
    assert (curve["measure"], curve["points"][-1]["score"]) == ("micro_f1", 20 / 34)


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([], ""),
        ([], "ab"),
        ([()], ""),
        ([()], "a"),
        ([()], "ab"),
        ([("a",)], "a"),
        ([("a",), ()], "a"),
        ([("a", "b")], "ab"),
        ([("a",)] * 6, "ab"),
        ([(), (), ("a",), ("b",), ("a", "b"), ()], "ab"),
    ],
)
def test_the_first_few_labels_never_stop_the_picking(tickets, labels, names, preset):
    checks = dict.fromkeys(range(10, 15), labels[0]) if labels else {}
    snapshot = Snapshot(dict(enumerate(labels)) | checks, checks, dict.fromkeys(names, ""))
    learner = learner_of(tickets.texts, preset)
    assert learner.round(snapshot, np.arange(20, 23), [], seed=0).picks
    learner.curve(snapshot)


@pytest.mark.parametrize(
    ("hits", "expected"),
    [
        ([20, 40, 50, 60, 70, 80], "rising"),
        ([78, 80, 79, 80, 80, 80], "flat"),
        ([78, 80, 77, 79, 78, 80], "unclear"),  # three documents of a hundred
        ([20, 40, 60, 80, 80, 80], "unclear"),  # it rose, but no longer
    ],
)
def test_a_curve_rises_only_by_more_than_chance(hits, expected):
    right = [[row < count for row in range(100)] for count in hits]
    assert trend_of([count / 100 for count in hits], right) == expected
    assert trend_of([count / 100 for count in hits], [x[:20] for x in right]) == "too_early"


def test_review_gets_every_likely_mistake(make_tickets):
    tickets = make_tickets(600, seed=0)
    labels = dict(enumerate(map(tuple, tickets.labels)))
    wrong = {row: labels[row + 1] for row in range(0, 490, 7)}
    found = learner_of(tickets.texts, "paper").audit(Snapshot(labels | wrong, {}, {}))
    assert len({row for row, _ in found} & set(wrong)) > 60


def test_rounds_do_not_wait_for_fine_tuning():
    method = learner_of(["a text"], "fine-tuned")._quick()["config"]
    assert method["embedder"] == "sentence-transformers" and "finetuner" not in method
