"""Prodigy's annotations, as `db-out` writes them."""

from collections.abc import Iterator
from typing import Any

import attrs

from textmargin import DataError, Document
from textmargin.sources import Annotator, Judgement, ReadOptions, Source
from textmargin_plugins.readers import names
from textmargin_plugins.readers.annotated import with_labels
from textmargin_plugins.readers.common import Oddities, as_text
from textmargin_plugins.readers.json_files import first_record, objects
from textmargin_plugins.readers.labels import UNLABELLED
from textmargin_plugins.readers.records import read_records

_ANSWERS = ("accept", "reject", "ignore")
_LABEL_KEYS = ("label", "accept")
_CHOICE = ""  # in place of a label, records that somebody chose among all the options

Verdicts = dict[str, bool]
"""Whether each label that was asked about applies."""


@attrs.frozen
class Prodigy:
    """Prodigy's text classification tasks. The answers about one text make one document."""

    def sniff(self, source: Source) -> float:
        task = first_record(source)
        is_task = any(key in task for key in ("_input_hash", "_task_hash", *_LABEL_KEYS))
        # A sheet made from such tasks keeps their fields, and has its own labels.
        is_sheet = any(names.is_answer(key) for key in task)
        return 0.95 if is_task and not is_sheet and task.get("answer") in _ANSWERS else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        if not options.text_columns and not options.remembered and "text" in first_record(source):
            options = attrs.evolve(options, text_columns=("text",))
        asks_for_others = any(name not in _LABEL_KEYS for name in options.label_columns)
        if asks_for_others or (options.labelled is False and not options.label_columns):
            return read_records(objects(source), "task", source, options)
        oddities = Oddities(source.name, "task")
        texts: dict[Any, tuple[int, dict[str, Any], dict[str, Verdicts]]] = {}
        keys_used: dict[str, None] = {}
        for number, task in objects(source):
            identity = repr(task.get("_input_hash")), repr(task.get("text", number))
            *_, by_annotator = texts.setdefault(identity, (number, task, {}))
            annotator = as_text(task.get("_annotator_id") or task.get("_session_id"))
            known = by_annotator.setdefault(annotator, {})
            try:
                verdicts = _verdicts(task)
            except ValueError as error:
                raise DataError(f"{source.name}, task {number}: {error}") from None
            if any(known.get(label, applies) != applies for label, applies in verdicts.items()):
                oddities.note("the answer contradicts an earlier one, and replaces it", number)
            known.update(verdicts)
            if verdicts:
                keys_used["accept" if "accept" in task else "label"] = None
        oddities.report()
        every = [known for *_, by_annotator in texts.values() for known in by_annotator.values()]
        categories = {label.casefold() for known in every for label in known}
        rows = [
            (number, task, _judgements(own, categories)) for number, task, own in texts.values()
        ]
        return with_labels(rows, list(keys_used), "task", source, options)


def _judgements(by_annotator: dict[str, Verdicts], categories: set[str]) -> list[Judgement]:
    """Where several people have answered, each one's answers are a vote."""
    answered = {name: known for name, known in by_annotator.items() if known}
    if len(answered) < 2:
        return [_judge(next(iter(answered.values()), {}), categories)]
    return [
        Judgement(
            labels=[label for label, applies in known.items() if applies],
            ruled_out=None if _CHOICE in known else [x for x in known if not known[x]],
            annotator=Annotator(name),
            is_vote=True,
        )
        for name, known in answered.items()
    ]


def _judge(known: Verdicts, categories: set[str]) -> Judgement:
    """Rejecting some categories says nothing of the others."""
    if accepted := tuple(label for label, applies in known.items() if applies):
        return Judgement(accepted)
    is_in_none = _CHOICE in known or (
        known and set(map(str.casefold, known)) >= categories - {_CHOICE}
    )
    return Judgement() if is_in_none else UNLABELLED


def _verdicts(task: dict[str, Any]) -> Verdicts:
    answer = task.get("answer", "ignore")
    if answer not in _ANSWERS:
        raise ValueError(f"the answer {answer!r} is not accept, reject or ignore")
    if answer == "ignore":
        return {}
    if "accept" not in task:
        label = as_text(task.get("label")).strip()
        return {label: answer == "accept"} if label else {}
    if answer == "reject":  # this says that the choice is wrong, but not what is right
        return {}
    chosen = task["accept"]
    offered = task.get("options", [])
    if type(chosen) is not list or type(offered) is not list:
        raise ValueError("'accept' and 'options' must be lists")
    ids = [option.get("id") for option in offered if type(option) is dict]
    return {_CHOICE: False} | {as_text(x).strip(): x in chosen for x in (*chosen, *ids)}
