import csv
import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
import yaml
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
        elif kind == "old es":
            files[f"intents/{n}.json"] = {"name": name, "userSays": [{"data": x} for x in parts]}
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
    if kind == "markdown":
        blocks = (
            f"## intent:{x}\n" + "".join(f"- [{y}](a)\n" for y in intents[x]) for x in intents
        )
        return "<!-- a note -->\n" + "## synonym:a\n- b\n".join(blocks)
    if kind == "yaml":
        blocks = ("".join(f"- [{y}](a)\n" for y in intents[x]) for x in intents)
        nlu = [{"intent": x, "examples": y} for x, y in zip(intents, blocks, strict=True)]
        return yaml.dump({"nlu": nlu}, sort_keys=False)
    return json.dumps(whole[kind]) if kind in whole else zipped(files)


@pytest.mark.parametrize(
    "kind", ["es", "old es", "cx", "watson", "luis", "clu", "rasa", "markdown", "yaml"]
)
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


def test_dialogflows_negative_examples_are_in_no_category(stream):
    intent = {"name": "Other", "fallbackIntent": True}
    phrases = [{"data": [{"text": "a"}]}]
    es = {"intents/a.json": intent, "intents/a_usersays_en.json": phrases}
    cx = {
        "intents/a/a.json": {"displayName": "Other", "isFallback": True},
        "intents/a/trainingPhrases/en.json": {"trainingPhrases": [{"parts": [{"text": "a"}]}]},
    }
    for content in zipped(es), zipped(cx), json.dumps(intent | {"userSays": phrases}):
        assert stream("export", content).labels == [([], True)]


@pytest.mark.parametrize("kind", ["actions", "dialog", "luis", "clu"])
def test_examples_are_found_after_a_long_start(read, kind):
    long = [{"steps": [{"text": "word " * 60_000}]}]
    intents = {"intents": [{"intent": "a", "examples": [{"text": "b"}]}]}
    utterances = {"utterances": [{"intent": "a", "text": "b"}]}
    whole = {
        "actions": {"workspace": {"actions": long, **intents}},
        "dialog": {"dialog_nodes": long, **intents},
        "luis": {"intents": [{"name": "a"}], "closedLists": long, **utterances},
        "clu": {"assets": {"projectKind": "Conversation", "entities": long, **utterances}},
    }
    assert read("a.json", json.dumps(whole[kind])) == [("b", ["a"])]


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


def test_what_ovid_writes_between_references_is_no_reference(read):
    one = "1.\nTY  - JOUR\nT1  - A title\nER  -\nNL  - J Short\n\nLink to the full text: none\n\n"
    assert read("a.ris", one * 2) == [("A title", [])] * 2


@pytest.mark.parametrize(
    ("votes", "labels"),
    [("Included Included", ["1"]), ("Excluded", ["0"]), ("Included Excluded", []), ("Maybe", [])],
)
def test_rayyans_decision_is_that_of_all_its_reviewers(read, votes, labels):
    note = ", ".join(f'"Jo {n}"=>"{vote}"' for n, vote in enumerate(votes.split()))
    content = f"TY  - JOUR\nTI  - A\nN1  - RAYYAN-INCLUSION: {{{note}}} | RAYYAN-LABELS: b\nER  -"
    assert read("a.ris", content) == [("A", labels)]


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


def test_a_survey_in_another_language_and_a_further_column_by_its_question(tmp_path):
    rows = [[*row, "RecordedDate" if n == 0 else "", "Q3"] for n, row in enumerate(SURVEY)]
    rows[1][3], rows[1][-1] = "Antwort-ID", "Wo wohnen Sie?"
    (path := tmp_path / "a.xlsx").write_bytes(as_workbook(rows[:2] + rows[3:]))
    corpus = tm.read(path, columns=["Wo wohnen Sie?"])
    assert corpus.texts == [text for text, _ in ANSWERS]
    assert list(corpus.columns["Wo wohnen Sie?"]) == ["Q3"] * 6


@pytest.mark.parametrize("name", ["full.json", "min.json", "a.csv"])
@pytest.mark.parametrize("separator", [" > ", "|"])
def test_a_taxonomy_trains_as_a_hierarchy(read, tmp_path, name, separator):
    paths = [["post", "torn/wet"], ["money", "fees"]]
    values = [(text, {"taxonomy": [paths[n % 2]]}) for n, (text, _) in enumerate(ANSWERS)]
    results = [(text, [{"from_name": "area", "value": x}]) for text, x in values]
    content = {
        "full.json": json.dumps(
            [{"data": {"text": text}, "annotations": [{"result": x}]} for text, x in results]
        ),
        "min.json": json.dumps([{"text": text, "area": [x]} for text, x in values]),
        "a.csv": as_csv([["text", "area"], *([text, json.dumps([x])] for text, x in values)]),
    }[name]
    with pytest.raises(tm.DataError, match="would split the name 'torn/wet'"):
        read(name, content, path_separator="/")
    model = tm.train(tmp_path / name, path_separator=separator, learner="bayes", folds=0)
    assert set(model.categories) == {"post", "money", *map(separator.join, paths)}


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


def test_the_intent_is_the_column_of_labels(read, tmp_path):
    assert read("a.json", export("luis", {"a": ["b"]}), label_column="intent") == [("b", ["a"])]
    assert tm.read(tmp_path / "a.json").layout.label_columns == ("intent",)


def test_a_column_that_is_named_by_its_question_keeps_that_name(stream):
    first = stream("a.csv", as_csv(SURVEY), text_columns=("What is wrong?",), keep_fields=True)
    again = stream("a.csv", as_csv(SURVEY), remembered=first.layout, keep_fields=True)
    assert first.fields[0]["What is wrong?"] == ANSWERS[0][0] and again.fields == first.fields


MONKEY = [
    ["Respondent ID", "Collector ID", "Email Address", "What is wrong?", "Which team?", ""],
    ["", "", "", "Open-Ended Response", "Response", "Other (please specify)"],
    *([str(100 + n), "7", "", text, label, ""] for n, (text, label) in enumerate(ANSWERS)),
]


@pytest.mark.parametrize("save", [as_csv, as_workbook])
def test_surveymonkey(read, stream, save):
    assert read("survey", save(MONKEY)) == [(text, [label]) for text, label in ANSWERS]
    fields = stream("survey", save(MONKEY), keep_fields=True).fields
    assert list(fields[0])[-1] == "Which team? - Other (please specify)"


def test_all_the_ticks_of_a_question_are_its_labels(read):
    rows = [
        ["Respondent ID", "Collector ID", "What is wrong?", "Which areas?", ""],
        ["", "", "Open-Ended Response", "fees", "post"],
        ["1", "7", "it came late and cost more", "fees", "post"],
        ["2", "7", "it never came at all", "", "post"],
    ]
    found = read("a.csv", as_csv(rows), label_column="Which areas?")
    assert [labels for _, labels in found] == [["fees", "post"], ["post"]]


def test_a_large_survey_whose_workbook_was_written_column_by_column(tmp_path):
    rows = [[f"started on day {n}", *SURVEY[3 + n % 6][1:]] for n in range(6000)]
    pd.DataFrame([SURVEY[1], *rows], columns=SURVEY[0]).to_excel(tmp_path / "a.xlsx", index=False)
    corpus = tm.read(tmp_path / "a.xlsx", text_column="What is wrong?", label_column="Q2")
    assert corpus.texts == [text for text, _ in ANSWERS] * 1000


def test_what_luis_calls_none_is_in_no_category(stream):
    utterances = [{"text": "hello", "intent": "Greet"}, {"text": "soup", "intent": "None"}]
    found = stream("a.json", json.dumps({"intents": [], "utterances": utterances}))
    assert found.labels == [(["Greet"], True), ([], True)]


def chat(*turns, **more):
    return json.dumps({"messages": [{"role": r, "content": x} for r, x in turns], **more}) + "\n"


def test_a_chat_may_have_parts_examples_or_labels_of_its_own(read):
    parts = [{"type": "text", "text": "lost parcel"}, {"type": "image_url", "image_url": {}}]
    assert read("a.jsonl", chat(("user", parts), ("assistant", "post"))) == [
        ("lost parcel", ["post"])
    ]
    with pytest.warns(tm.TextmarginWarning, match="record 1: only the last exchange"):
        turns = ("user", "example"), ("assistant", "a"), ("user", "text"), ("assistant", "b")
        assert read("a.jsonl", chat(*turns)) == [("text", ["b"])]
    assert read("a.jsonl", chat(*turns[2:], label="own")) == [("text", ["own"])]
    with pytest.raises(tm.DataError, match="the output of a batch"):
        read("a.jsonl", '{"custom_id": "1", "response": {}, "error": null}\n' * 2)


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({"a.txt": "[12/03/2024, 10:00:01] Ada: Hi\n[12/03/2024, 10:00:09] Bo: Hi\n"}, "WhatsApp"),
        ({"a.txt": "3/12/24, 1:00\u202fPM - Ada: Hi\n3/12/24, 1:01\u202fPM - Bo: Hi"}, "WhatsApp"),
        ({"channels.json": "[]", "users.json": "[]", "help/2024-03-12.json": "[]"}, "Slack"),
        ({"a.json": '{"resource": {"intents": [{"sampleUtterances": ["Hi"]}]}}'}, "Lex"),
        ({"Manifest.json": "{}", "Bot/BotLocales/en_US/Intents/Hi/Intent.json": "{}"}, "Lex"),
    ],
)
def test_an_export_that_is_not_read_is_refused_as_what_it_is(tmp_path, files, kind):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(tm.DataError, match=f"is an? .*{kind}.* does not read") as refusal:
        tm.read(tmp_path if len(files) > 1 else tmp_path / name)
    if "format" in refusal.value.cure:
        assert len(tm.read(tmp_path / name, format="lines")) == 2


def test_a_log_is_no_chat(read):
    assert len(read("a.txt", "2024-03-12 10:00 - ERROR: disk full\n" * 3)) == 3
    assert len(read("a.txt", "2024-03-12 10:00:01 - nginx: started\n" * 3)) == 3


def test_the_keywords_of_pubmed_and_web_of_science_can_be_labels(read):
    pubmed = "PMID- 1\nTI  - Peas and\n      beans\nMH  - Plants\nMH  - Food\n"
    assert read("a.txt", pubmed, label_column="keywords") == [
        ("Peas and beans", ["Plants", "Food"])
    ]
    science = "FN Web of Science\nVR 1.0\nPT J\nTI Peas and\n   beans\nDE Plants; Food\nER\nEF\n"
    assert read("a.txt", science, label_column="keywords") == [
        ("Peas and beans", ["Plants", "Food"])
    ]
    with pytest.raises(tm.DataError, match=r"line 3: .* cut short"):
        read("a.txt", science.partition("ER")[0])


@pytest.mark.parametrize("shape", ["[{}]", '{{"data": [{}]}}'])
def test_a_json_record_over_the_limit_is_refused(read, monkeypatch, shape):
    monkeypatch.setattr("textmargin_plugins.readers.json_files.MAX_DOCUMENT_SIZE", 99)
    assert len(read("a.json", shape.format(",".join(['{"text": "short"}'] * 20)))) == 20
    with pytest.raises(tm.DataError, match="line 1: a record is over the limit"):
        read("a.json", shape.format(json.dumps({"text": "x" * 100})))
