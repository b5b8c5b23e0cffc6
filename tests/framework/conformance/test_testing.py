"""Every bundled component conforms."""

import warnings
from pathlib import Path

import pandas as pd
import pytest

import textmargin as tm
from textmargin.components.registry import KINDS
from textmargin.testing import check_component

REGISTRY = tm.Registry.discover()
BUNDLED = [
    (kind, entry.name)
    for kind in KINDS
    for entry in REGISTRY.entries(kind)
    if entry.distribution == "textmargin"
]
# scikit-learn's models are never saved, and tabs are left to the csv reader to detect.
EXEMPT = {("learner", "sklearn"): ["saved"], ("reader", "tsv"): ["sniff"]}
TABLE = {"text": ["my parcel is late", "send me a refund"] * 2, "label": ["post", "money"] * 2}
EXPORTS = Path(__file__).parents[2] / "plugins/readers/inputs/exports"
STORED = {
    "arff": "weka.arff",
    "label-studio": "label-studio.json",
    "prodigy": "prodigy-accept-reject.jsonl",
    "rasa": "rasa-nlu.yml",
    "dialogflow": "../documents/dialogflow-agent.zip",
    "mail": "../documents/mailboxes/heating.mbox",
    "qualtrics": "../documents/qualtrics-three-headers.csv",
    "ris": "../documents/screening.ris",
    "watson": "../documents/watson-workspace.json",
}
FILES = {
    "document": "<html><p>my parcel is late",
    "intents": '{"intents": [{"tag": "post", "patterns": ["my parcel is late"]}]}',
    "openai": '{"messages": [{"role": "user", "content": "my parcel is late"}, '
    '{"role": "assistant", "content": "post"}]}\n',
    "surveymonkey": "Respondent ID,Collector ID,Start Date,End Date,What went wrong?,Topic\n"
    ",,,,Open-Ended Response,Response\n"
    "11,7,2024-01-02,2024-01-02,my parcel is late again today,post\n"
    "12,7,2024-01-03,2024-01-03,please send me a refund now,money\n"
    "13,7,2024-01-04,2024-01-04,the courier lost my small parcel,post\n",
    "luis": '{"intents": [], "utterances": [{"text": "my parcel is late", "intent": "post"}]}',
    "fasttext": "__label__post my parcel is late\n__label__money send me a refund\n",
    "lines": "my parcel is late\nsend me a refund\n",
    "svmlight": "1 1:0.5 3:1\n2 2:0.25\n",
    "reuters": '<!DOCTYPE lewis SYSTEM "lewis.dtd">\n'
    '<REUTERS TOPICS="YES" LEWISSPLIT="TRAIN" NEWID="1"><TOPICS><D>tea</D></TOPICS>'
    "<TEXT><TITLE>Tea</TITLE><BODY>Prices rose.</BODY></TEXT></REUTERS>\n",
}


def example_for(reader, folder):
    if reader in STORED:
        return EXPORTS / STORED[reader]
    table, path = pd.DataFrame(TABLE), folder / f"example.{'xlsx' if reader == 'excel' else reader}"
    if reader in FILES:
        path.write_text(FILES[reader])
    elif reader == "folder":
        for row, (text, label) in enumerate(table.values):
            (path / label).mkdir(parents=True, exist_ok=True)
            (path / label / f"{row}.txt").write_text(text)
    elif reader in ("json", "jsonl"):
        table.to_json(path, orient="records", lines=reader == "jsonl")
    elif reader == "sql":
        table.to_sql("tickets", f"sqlite:///{path}", index=False)
    elif reader == "tsv":
        table.to_csv(path, sep="\t", index=False)
    else:
        getattr(table, f"to_{reader}")(path, index=False)
    return path


@pytest.mark.filterwarnings("ignore:Sigmoid.*semi-definite")
@pytest.mark.parametrize(("kind", "name"), BUNDLED)
def test_bundled_component_conforms(kind, name, tmp_path):
    if kind in ("embedder", "finetuner"):
        pytest.skip("it needs weights, so its own tests check it")
    if kind == "teacher":
        pytest.skip("it needs a server, so its own tests check it")
    check_component(
        kind,
        f"{name}:k=12" if kind == "selector" else name,
        example=example_for(name, tmp_path) if kind == "reader" else None,
        skip=EXEMPT.get((kind, name), ()),
    )


def test_only_an_indefinite_kernel_warns():
    with pytest.warns(tm.TextmarginWarning, match="not positive semi-definite"):
        check_component("kernel", "sigmoid:coef0=-1")
    with warnings.catch_warnings(action="error"):
        check_component("kernel", "linear")


def test_mistakes_in_the_call():
    with pytest.raises(tm.ConfigError, match="Did you mean 'saved'"):
        check_component("learner", "bayes", skip=["save"])
    with pytest.raises(tm.ConfigError, match="example="):
        check_component("reader", "csv")
