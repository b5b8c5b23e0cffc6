"""Lists everything public in the textmargin that is installed, a line for each.

Usage: python surface.py > surface-NAME.txt, where NAME stands for the release.
"""

import contextlib
import dis
import importlib
import inspect
import io
import json
import tempfile
from importlib import metadata
from pathlib import Path

import attrs
import typer

import textmargin as tm
from textmargin.cli.main import _commands, main

MODULES = ("", ".cli", ".protocols", ".reports", ".sklearn", ".sources", ".testing")
KINDS = "reader tokenizer embedder selector weighting kernel learner decision evaluator executor"
WORDS = {
    "aa": "invoice refund price",
    "bb": "parcel courier late",
    "cc": "password login locked",
}
RUNS = {
    "train": "train one.jsonl -o auto.tm --learner auto:seconds=0.02",
    "train svm": "train many.jsonl -o svm.tm --kernel rbf --folds 2",
    "train c45": "train one.jsonl -o c45.tm --learner c45",
    "info": "info auto.tm --json",
    "info svm": "info svm.tm --json",
    "info c45": "info c45.tm --json",
    "predict": "predict auto.tm one.jsonl --json",
    "evaluate": "evaluate auto.tm one.jsonl --json",
    "evaluate svm": "evaluate svm.tm many.jsonl --json",
    "explain": "explain svm.tm --text invoice --json",
    "inspect": "inspect one.jsonl --json",
    "audit": "audit one.jsonl --learner linear-svm --json",
    "compare": "compare one.jsonl --learner bayes --learner rocchio --json",
    "components": "components kernel --json",
}


def arguments(title, function):
    """A positional argument is listed with its place, since callers may rely on that."""
    with contextlib.suppress(ValueError):  # a built-in has no signature
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            if each.kind is each.POSITIONAL_OR_KEYWORD and each.name != "self":
                yield f"{title}({place}: {each.name})"
            if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) and each.name != "self":
                yield f"{title}({each.name}=)"


def members(title, owner):
    ours = [each for each in owner.__mro__ if each.__module__.startswith("textmargin")]
    names = {name for each in ours for name in [*vars(each), *inspect.get_annotations(each)]}
    if inspect.isfunction(init := owner.__init__) and not attrs.has(owner):
        steps = dis.get_instructions(init)
        names |= {step.argval for step in steps if step.opname == "STORE_ATTR"}
    for name in (name for name in names if name[0] != "_"):
        yield f"{title}.{name}"
        if callable(member := getattr(owner, name, None)):
            yield from arguments(f"{title}.{name}", member)


def python_names():
    for module in (importlib.import_module(f"textmargin{name}") for name in MODULES):
        # Plugins add their pages to textmargin.reports.
        pages = metadata.entry_points(group="textmargin.reports").names
        for name in [*module.__all__, *(pages if module.__name__.endswith("reports") else ())]:
            yield (title := f"{module.__name__}.{name}")
            value = getattr(module, name)
            if inspect.isclass(value):
                yield from members(title, value)
            # Users get these from a function, and never build them.
            is_made_for_users = name in ("Model", "Trainer", "Evaluation", "Comparison")
            if inspect.isfunction(value) or (inspect.isclass(value) and not is_made_for_users):
                yield from arguments(title, value)


def results():
    """Classes that users meet only as what a method returns."""
    corpus = tm.Corpus(list(WORDS.values()) * 4, list(WORDS) * 4)
    yield from members("classify()", type(tm.train(corpus, learner="bayes").classify(corpus)))


def flags():
    for name, function in _commands("").items():
        app = typer.Typer(add_completion=False)
        app.command()(function)
        for parameter in typer.main.get_command(app).params:
            for flag in (*parameter.opts, *parameter.secondary_opts):
                yield f"textmargin {name} {flag if flag[0] == '-' else ''}".strip()


def components():
    registry = tm.Registry.discover()
    for kind in (*KINDS.split(), "preset"):
        for entry in registry.entries(kind):
            yield f"{kind} {entry.name}"
            for field in attrs.fields(entry.value) if kind != "preset" else ():
                yield f"{kind} {entry.name}:{field.name}"


def keys(title, value):
    if isinstance(value, list):
        for item in value:
            yield from keys(title, item)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (inner := f"{title}.{'*' if key in WORDS else key}")
            yield from keys(inner, item)


def json_keys():
    # An estimate needs several different texts in a category, and a conflict needs equal ones.
    rows = [(text + "." * n, [label]) for label, text in WORDS.items() for n in range(8)]
    rows += [(WORDS["aa"], ["bb"]), rows[0]]
    both = [(f"{WORDS['aa']} {WORDS['bb']}", ["aa", "bb"])] * 4
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, pairs in (("one.jsonl", rows), ("many.jsonl", rows + both)):
            lines = (json.dumps({"text": text, "labels": labels}) for text, labels in pairs)
            Path(name).write_text("\n".join(lines))
        for title, command in RUNS.items():
            with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as out:
                assert main(command.split()) == 0, command
            out.seek(0)
            if "--json" in command:
                printed = out.readline() if title == "predict" else out.read()
                yield from keys(f"json {title}: ", json.loads(printed))


def surface():
    parts = python_names, results, flags, components, json_keys
    return sorted({line for part in parts for line in part()})


if __name__ == "__main__":
    print(*surface(), sep="\n")
