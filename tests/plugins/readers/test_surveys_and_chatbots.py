import csv
import io
import json
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = st.text('ab é"{,-', min_size=1, max_size=9).map(lambda text: f"x{text}x")
INTENTS = st.dictionaries(
    st.sampled_from(["a/b", "c, d", "e|f"]), st.lists(TEXTS, min_size=1, max_size=3), min_size=1
)


def as_csv(rows, separator=","):
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(rows)
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, value in {"agent.json": {}, **files}.items():
            archive.writestr(name, json.dumps(value))
    return file.getvalue()


def export(kind, intents):
    flat = [{"text": text, "intent": name} for name, texts in intents.items() for text in texts]
    named, files = [{"name": name} for name in intents], {}
    for n, (name, texts) in enumerate(intents.items()):
        parts = [[{"text": text[:2]}, {"text": text[2:], "alias": "a"}] for text in texts]
        if kind == "es":
            files[f"intents/{n}.json"] = {"name": name}
            files[f"intents/{n}_usersays_pt-br.json"] = [{"data": x} for x in parts]
        else:
            files[f"intents/{n}/{n}.json"] = {"displayName": name}
            files[f"intents/{n}/trainingPhrases/en.json"] = {
                "trainingPhrases": [{"parts": x} for x in parts]
            }
    examples = [
        {"intent": f"action_{x}", "examples": [{"text": y} for y in intents[x]]} for x in intents
    ]
    actions = [{"title": x, "condition": {"intent": f"action_{x}"}} for x in intents]
    whole = {
        "watson": {"workspace": {"actions": actions, "intents": examples}},
        "luis": {"luis_schema_version": "7.0.0", "intents": named, "utterances": flat},
        "clu": {"assets": {"intents": named, "utterances": flat}},
        "rasa": {"rasa_nlu_data": {"regex_features": [{"name": "a"}], "common_examples": flat}},
    }
    return json.dumps(whole[kind]) if kind in whole else zipped(files)


@pytest.mark.parametrize("kind", ["es", "cx", "watson", "luis", "clu", "rasa"])
@given(INTENTS)
def test_a_chatbots_examples_read_back(read, kind, intents):
    expected = [(text, [name]) for name, texts in intents.items() for text in texts]
    assert read("export", export(kind, intents)) == expected


def test_watsons_counterexamples_are_in_no_category(stream):
    skill = {
        "intents": [{"intent": "a", "examples": [{"text": "b"}]}],
        "counterexamples": [{"text": "c"}],
    }
    assert stream("a.json", json.dumps(skill)).labels == [(["a"], True), ([], True)]


def test_a_damaged_export_is_named(read):
    with pytest.raises(tm.DataError, match="not as watson exports it"):
        read("a.json", '{"intents": [{"intent": "a", "examples": [7]}]}')


def test_records_in_an_unknown_wrapper_are_found(read):
    assert read("a.json", '{"bot": {"items": [{"text": "a b", "label": "c"}]}}') == [("a b", ["c"])]


@given(
    st.lists(
        st.tuples(
            TEXTS,
            st.lists(TEXTS, max_size=3),
            st.sampled_from(["relevant", "irrelevant", "not_seen"]),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(["\n", "\r\n"]),
)
def test_references_read_back(read, references, end):
    lines, expected = ["Provider: a library", ""], []
    for title, abstract, decision in references:
        lines += ["TY  - JOUR", f"T1  - {title}", "N2  - " + end.join(abstract)]
        lines += ["N1  - a note", f"N1  - ASReview_{decision}", "ER  -"]
        text = "\n".join(" ".join(x.split()) for x in (title, " ".join(abstract)) if x)
        expected.append((text, {"relevant": ["1"], "irrelevant": ["0"]}.get(decision, [])))
    assert read("export.txt", end.join(lines)) == expected


def test_references_by_their_keywords_and_a_cut_file(read):
    content = "TY  - JOUR\nTI  - A title\nKW  - a\nb c\nKW  - d\nER  - \n"
    assert read("a.ris", content, label_column="keywords") == [("A title", ["a", "b c", "d"])]
    with pytest.raises(tm.DataError, match="line 7: the reference has no ER line"):
        read("a.ris", content + content[:20])


ANSWERS = [(f"the answer number {n} is written here", "ab"[n % 2]) for n in range(6)]
SURVEY = [
    ["StartDate", "Status", "Finished", "ResponseId", "Q1", "Q2"],
    ["Start Date", "Response Type", "Finished", "Response ID", "What is wrong?", "Which team?"],
    [json.dumps({"ImportId": name}) for name in "abcdef"],
    *(["2024-03-01", "IP Address", "True", f"R_{n}", *row] for n, row in enumerate(ANSWERS)),
]


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        as_csv(SURVEY),
        as_csv(SURVEY, "\t").encode("utf-16"),
        as_csv(SURVEY[:2] + SURVEY[3:]),
        as_workbook(SURVEY[:2] + SURVEY[3:]),
        as_csv(
            [
                ["V1", "V2", "Q1", "Q2"],
                ["ResponseID", "ResponseSet", *SURVEY[1][4:]],
                *([row[3], "Default", *row[4:]] for row in SURVEY[3:]),
            ]
        ),
    ],
    ids=["three headers", "tsv", "two headers", "workbook", "old"],
)
@pytest.mark.parametrize("how", [{}, {"text_column": "What is wrong?", "label_column": "Q2"}])
def test_qualtrics(read, content, how):
    assert read("survey", content, **how) == [(text, [label]) for text, label in ANSWERS]


@pytest.mark.parametrize("wrapped", [True, False])
def test_label_studios_taxonomies_in_csv_and_json_min(read, wrapped):
    chosen = {"taxonomy": [["money", "fees"], ["post"]]}
    tasks = [
        {
            "text": text,
            "id": n,
            "area": [chosen] if wrapped else chosen,
            "annotator": 1,
            "annotation_id": n,
        }
        for n, (text, _) in enumerate(ANSWERS)
    ]
    table = [list(tasks[0]), *((x | {"area": json.dumps(x["area"])}).values() for x in tasks)]
    expected = [(text, ["money/fees", "post"]) for text, _ in ANSWERS]
    assert read("a.json", json.dumps(tasks)) == read("a.csv", as_csv(table)) == expected
