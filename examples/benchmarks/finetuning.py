"""`--preset fine-tuned`, beside the terms, the frozen network and SetFit. It needs PyTorch."""

import json
import time
from collections.abc import Iterator

import numpy as np
from harness import COMMAND, JOBS, OUTPUT, Row, corpus, corpus_path, run_measured, timed
from quality import measures

import textmargin as tm

NETWORK = "sentence-transformers/all-MiniLM-L6-v2"
LABELS = 1000
# SetFit's paper has 20, and its default of all pairs would take hours.
PAIRS_FOR_EACH_TEXT = 5


def trained(name: str, data: object, preset: str | None) -> Row:
    path = OUTPUT / f"{name}-{preset}.tm"
    flags = ["--preset", preset] if preset else []
    if preset:  # so that the times include embedding
        embedder = "onnx" if preset == "hybrid" else "sentence-transformers"
        flags += ["--embedder", f"{embedder}:cache=false"]
    seconds, _ = run_measured([*COMMAND, "train", data, "-o", path, "--jobs", JOBS, *flags])
    model = tm.load(path)
    test = corpus(name, "test")
    predicted = model.predict(test)
    predicting, _ = timed(lambda: model.predict(test.texts[:1000]), patience=4)
    return {
        "corpus": name,
        "who": preset or "terms",
        **measures(name, predicted),
        "seconds": seconds,
        "texts_a_second": 1000 / predicting,
        "megabytes": path.stat().st_size / 1e6,
        "network_share": model.info()["network_share"],
        "tuned_on": model.info()["finetuned"],
    }


def whole(name: str) -> Iterator[Row]:
    for preset in (None, "hybrid", "fine-tuned"):
        yield trained(name, corpus_path(name, "train"), preset)


def against_setfit() -> Iterator[Row]:
    train = corpus("sst2", "train")
    sample = train.subset(np.random.default_rng(0).permutation(len(train))[:LABELS].tolist())
    path = OUTPUT / "sst2-sample.jsonl"
    pairs = zip(sample.texts, sample.labels, strict=True)
    path.write_text("\n".join(json.dumps({"text": text, "labels": own}) for text, own in pairs))
    for preset in ("hybrid", "fine-tuned"):
        yield trained("sst2", path, preset)

    started = time.perf_counter()
    import datasets
    import setfit
    import torch

    torch.set_num_threads(JOBS)
    model = setfit.SetFitModel.from_pretrained(NETWORK)
    names = sample.categories
    numbers = [names.index(label) for (label,) in sample.labels]
    arguments = setfit.TrainingArguments(
        output_dir=str(OUTPUT / "setfit"),
        num_iterations=PAIRS_FOR_EACH_TEXT,
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    data = datasets.Dataset.from_dict({"text": sample.texts, "label": numbers})
    setfit.Trainer(model=model, args=arguments, train_dataset=data).train()
    seconds = time.perf_counter() - started
    predicted = [[names[number]] for number in model.predict(corpus("sst2", "test").texts).tolist()]
    yield {"corpus": "sst2", "who": "SetFit", **measures("sst2", predicted), "seconds": seconds}
