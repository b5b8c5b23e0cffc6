"""Label Studio's JSON export."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from textmargin import DataError, Document, setting
from textmargin.sources import Annotator, Judgement, ReadOptions, Source
from textmargin_plugins.readers.annotated import with_labels
from textmargin_plugins.readers.common import as_text
from textmargin_plugins.readers.json_files import first_record, objects
from textmargin_plugins.readers.labels import BLANK, UNLABELLED, Labels, path_label
from textmargin_plugins.readers.records import read_records

Task = dict[str, Any]
Answer = dict[str, Labels]
"""The labels that one annotation gives, by the name of the control that chose them."""
_OTHER_WORK = ""


class _Annotation(NamedTuple):
    answer: Answer
    annotator: str
    is_ground_truth: bool


@attrs.frozen
class LabelStudio:
    """Label Studio's tasks, labelled by their Choices or Taxonomy control."""

    def sniff(self, source: Source) -> float:
        task = first_record(source)
        annotations = task.get("annotations", task.get("completions"))
        if type(task.get("data")) is not dict or type(annotations) is not list:
            return 0
        return 0.95 if all(type(x) is dict and "result" in x for x in annotations) else 0

    def read(self, source: Source, options: ReadOptions) -> Iterator[Document]:
        if options.labelled is False and not options.label_columns:
            records = ((number, _record(task, number, source)) for number, task in objects(source))
            return read_records(records, "task", source, _about_data(options))
        tasks = [
            (number, _record(task, number, source), _annotations(task, number, source, options))
            for number, task in objects(source)
        ]
        records = ((number, record) for number, record, _ in tasks)
        used = (name for *_, own in tasks for each in own for name in each.answer)
        controls = list(dict.fromkeys(filter(None, used)))
        chosen = _choose(controls, source, options)
        if not chosen and options.label_columns:  # labels that were imported with the data
            return read_records(records, "task", source, _about_data(options))
        rows = [(number, record, _judge(own, chosen)) for number, record, own in tasks]
        return with_labels(rows, chosen, "task", source, _about_data(options))


def _record(task: Task, number: int, source: Source) -> dict[str, Any]:
    if type(task.get("data")) is not dict:
        raise DataError(
            f"{source.name}, task {number}: there is no 'data'",
            cure=f"for a JSON-MIN export, pass {setting('format', 'json')}",
        )
    return {"id": task["id"], **task["data"]} if "id" in task else task["data"]


def _about_data(options: ReadOptions) -> ReadOptions:
    """Columns may be named as they are in the file, such as `data.text`."""

    def bare(columns: tuple[str | int, ...]) -> tuple[str | int, ...]:
        return tuple(x.removeprefix("data.") if isinstance(x, str) else x for x in columns)

    return attrs.evolve(
        options, text_columns=bare(options.text_columns), label_columns=bare(options.label_columns)
    )


def _annotations(
    task: Task, number: int, source: Source, options: ReadOptions
) -> list[_Annotation]:
    """Those that are not skips."""
    try:
        annotations = task.get("annotations", task.get("completions")) or []
        done = [x for x in annotations if not (x.get("was_cancelled") or x.get("skipped"))]
        return [
            _Annotation(
                _answer(each["result"], options.path_separator),
                _annotator(each.get("completed_by"), place),
                bool(each.get("ground_truth")),
            )
            for place, each in enumerate(done, 1)
        ]
    except ValueError as error:
        raise DataError(f"{source.name}, task {number}: {error}") from None
    except (AttributeError, KeyError, TypeError):
        raise DataError(
            f"{source.name}, task {number}: the annotations are not as Label Studio exports them",
            cure=f"to read the file as plain records, pass {setting('format', 'json')}",
        ) from None


def _annotator(user: Any, place: int) -> str:
    """An export has the user's number, or an object with that and an address."""
    if type(user) is dict:
        return as_text(user.get("email") or user.get("id"))
    return f"annotation {place}" if user is None else as_text(user)


def _answer(results: list[dict[str, Any]], path_separator: str | None) -> Answer:
    answer: Answer = {}
    for result in results:
        value = result.get("value", {})
        if "start" in value or not ("choices" in value or "taxonomy" in value):
            answer[_OTHER_WORK] = ()  # a span, a comment or a relation
            continue
        # A nested choice is a path, as a taxonomy's always is.
        chosen = (*value.get("choices", ()), *value.get("taxonomy", ()))
        labels = [path_label(x, path_separator) if type(x) is list else as_text(x) for x in chosen]
        answer[str(result["from_name"])] = tuple(
            dict.fromkeys(filter(None, map(str.strip, labels)))
        )
    return answer


def _choose(controls: list[str], source: Source, options: ReadOptions) -> list[str]:
    """The controls that give the labels; none if the user named a column of the data."""
    by_name = {control.casefold(): control for control in controls}
    old = options.remembered.label_columns if options.remembered else ()
    wanted = [str(name).casefold() for name in options.label_columns or old]
    if wanted and all(name in by_name for name in wanted):
        return [by_name[name] for name in wanted]
    if options.label_columns:
        return []
    if len(controls) > 1:
        raise DataError(
            f"{source.name}: the labels could be those of any of the controls "
            f"{', '.join(map(repr, controls[:30]))}",
            cure=f"choose with {setting('label_column')}",
        )
    return controls


def _judge(annotations: list[_Annotation], controls: list[str]) -> list[Judgement]:
    """Each annotation is a vote, unless it is marked as the ground truth."""
    if not annotations or not controls:
        return [UNLABELLED]
    judgements = [
        Judgement(
            tuple(sorted({label for name in controls for label in each.answer.get(name, ())})),
            annotator=Annotator(each.annotator),
            is_vote=not each.is_ground_truth,
        )
        for each in annotations
        # One that did only other work may be older than the control.
        if not each.answer or each.answer.keys() & controls
    ]
    return judgements or [BLANK]
