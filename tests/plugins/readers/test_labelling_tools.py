import json

import pytest

import textmargin as tm
from textmargin.sources import Layout

pytestmark = pytest.mark.filterwarnings("error")

UNLABELLED, NONE = ([], False), ([], True)


def annotation(*labels, control="topic", **more):
    result = {"from_name": control, "type": "choices", "value": {"choices": list(labels)}}
    return {"result": [result] if labels else [], **more}


def tasks(*annotations):
    data = {"text": "some words", "channel": "mail"}
    guess = [annotation("guess")]
    return json.dumps(
        [{"id": 5, "data": data, "annotations": x, "predictions": guess} for x in annotations]
    )


def test_label_studio_counts_only_finished_annotations(stream):
    content = tasks(
        [],
        [annotation("a", was_cancelled=True)],
        [annotation()],
        [annotation("b", ground_truth=True), annotation("a")],
    )
    found = stream("a.json", content, keep_fields=True)
    assert found.labels == [UNLABELLED, UNLABELLED, NONE, (["b"], True)]
    assert found.layout == Layout(["text"], ["topic"])
    assert found.fields[0] == {"id": 5, "text": "some words", "channel": "mail"}


def test_label_studio_annotations_that_disagree(stream):
    content = tasks([*map(annotation, "aab")], [*map(annotation, "ab")])
    assert stream("a.json", content).labels == [(["a"], True), UNLABELLED]


def test_label_studio_with_several_controls(stream):
    taxonomy = {"from_name": "area", "value": {"taxonomy": [["money", "fees"]]}}
    span = {"from_name": "names", "value": {"start": 0, "end": 4, "labels": ["PER"]}}
    content = tasks([{"result": [*annotation("a")["result"], taxonomy, span]}])
    with pytest.raises(tm.DataError, match="'topic', 'area'; choose with label_column="):
        stream("a.json", content)
    assert stream("a.json", content, label_columns=("area",)).labels == [(["money/fees"], True)]
    assert stream("a.json", content, remembered=Layout([], ["topic"])).labels == [(["a"], True)]
    assert stream("a.json", content, label_columns=("data.channel",)).labels == [(["mail"], True)]
    assert stream("a.json", content, labelled=False).texts == ["some words"]


def prodigy(*answers):
    lines = ({"text": text, "answer": answer, **more} for text, answer, more in answers)
    return "\n".join(map(json.dumps, lines))


def test_prodigy_merges_the_answers_about_one_text(stream):
    content = prodigy(
        ("one", "accept", {"label": "A"}),
        ("two", "reject", {"label": "A"}),
        ("one", "reject", {"label": "B"}),
        ("one", "accept", {"label": "C"}),
        ("three", "ignore", {"label": "A"}),
    )
    found = stream("a.jsonl", content, keep_fields=True)
    assert found.texts == ["one", "two", "three"]
    assert found.labels == [(["A", "C"], True), UNLABELLED, UNLABELLED]
    assert found.fields[1] == {"text": "two", "answer": "reject", "label": "A"}
    assert (
        stream("a.jsonl", content, label_columns=found.layout.label_columns).labels == found.labels
    )
    assert len(stream("a.jsonl", content, labelled=False).texts) == 5


def test_in_prodigy_only_a_text_with_every_category_rejected_is_in_none(stream):
    about_a = [("one", "accept", {"label": "A"}), ("two", "reject", {"label": "A"})]
    assert stream("a.jsonl", prodigy(*about_a)).labels[1] == NONE
    about_b = [("three", "accept", {"label": "B"}), ("two", "reject", {"label": "B"})]
    assert stream("a.jsonl", prodigy(*about_a, about_b[0])).labels[1] == UNLABELLED
    assert stream("a.jsonl", prodigy(*about_a, *about_b)).labels[1] == NONE


@pytest.mark.parametrize(
    ("done", "untouched"),
    [
        ({"label": ["a"], "Comments": []}, {"label": [], "Comments": []}),
        ({"labels": ["a"], "annotation_approver": None}, {"labels": []}),
        ({"annotation": ["a"]}, {"annotation": []}),
        ({"cats": {"a": 1, "b": 0}}, {"cats": {}}),
        ({"cats": {"a": 1, "b": 0}}, {"cats": {"a": None, "b": None}}),
    ],
)
def test_a_text_that_nobody_has_touched_is_blank(stream, done, untouched):
    records = [{"text": "a text to be sorted", **labels} for labels in (done, untouched)]
    found = stream("a.jsonl", "\n".join(map(json.dumps, records)))
    assert found.labels == [(["a"], True), ([], None)]


def test_doccanos_export_as_a_table_and_an_empty_list_elsewhere(stream):
    content = "text,label,Comments\nthe first text,['a'],[]\nthe second text,[],[]\n"
    assert stream("a.csv", content).labels[1] == ([], None)
    assert stream("a.csv", content.replace("Comments", "seen_by")).labels[1] == NONE


def test_a_label_studio_annotation_of_other_controls_leaves_this_one_blank(stream):
    other = annotation("angry", control="mood")
    found = stream("a.json", tasks([other], [annotation("a"), other]), label_columns=("topic",))
    assert found.labels == [([], None), (["a"], True)]


def test_prodigy_choices(stream):
    options = [{"id": "A", "text": "The first"}, {"id": 2, "text": "The second"}]
    content = prodigy(
        ("one", "accept", {"options": options, "accept": ["A"]}),
        ("two", "accept", {"options": options, "accept": []}),
        ("three", "reject", {"options": options, "accept": ["A"]}),
        ("one", "accept", {"options": options, "accept": [2]}),
    )
    with pytest.warns(tm.TextmarginWarning, match="task 4: the answer contradicts"):
        assert stream("a.jsonl", content).labels == [(["2"], True), NONE, UNLABELLED]


RASA = """version: "3.1"
nlu:
- intent: yes
  examples: |
    - fly to [Rome](city) from [NYC]{"entity": "city", "value": "New York"}
    - a [pear][{"entity": "fruit"}, {"entity": "food"}] [sic]
- synonym: New York
  examples: |
    - NYC
- intent: faq/name
  metadata: {mood: calm}
  examples:
  - text: |
      who are you?
    metadata: {mood: calm}
stories:
- story: a story
  steps:
  - intent: yes
"""


def test_rasa(stream):
    found = stream("nlu.yml", RASA, keep_fields=True)
    assert found.texts == ["fly to Rome from NYC", "a pear [sic]", "who are you?"]
    assert found.labels == [(["yes"], True), (["yes"], True), (["faq/name"], True)]
    assert found.fields[2] == {"text": "who are you?", "intent": "faq/name"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- a [pear]", "a [pear]", "line 6: an example must start with"),
        ("{mood: calm}\n  examples", "{mood: calm\n  examples", "line 12: not valid YAML"),
        ("- synonym: New York\n", "", "line 7: 'examples' again"),
    ],
)
def test_faults_in_rasa_are_refused_by_line(read, old, new, message):
    with pytest.raises(tm.DataError, match=message):
        read("nlu.yml", RASA.replace(old, new))
