"""Answering several requests in one call to the model, each as if it had come alone."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import textmargin as tm
from textmargin_plugins.web.serving import logs
from textmargin_plugins.web.serving.schemas import ExplainRequest

MAX_COLUMNS = 500


class Question(NamedTuple):
    """The documents of one request: all texts, or all rows."""

    documents: Sequence[str] | Sequence[dict[str, Any]]
    top: int | None = None
    min_confidence: float | None = None


class Reply(NamedTuple):
    answers: list[tm.Answer]
    warnings: list[str]
    texts: Sequence[str]
    columns: dict[str, list[Any]]

    def documents(self) -> list[tm.Document]:
        """As the model read them."""
        ids = [answer["id"] for answer in self.answers]
        return list(tm.Corpus(self.texts, ids=ids, columns=self.columns).documents())


class _Read(NamedTuple):
    """A question whose columns have been found."""

    texts: Sequence[str]
    ids: Sequence[str]
    columns: dict[str, list[Any]]
    warnings: list[str]


def answer_all(
    model: tm.Model, questions: Sequence[Question], jobs: int | None
) -> list[Reply | Exception]:
    """A reply to each question, or what was wrong with that one."""
    replies: dict[int, Reply | Exception] = {}
    # Only like is joined with like: a column that is absent is not read as one that is empty.
    groups: dict[tuple[Any, ...], dict[int, _Read]] = {}
    for place, question in enumerate(questions):
        try:
            read = _read(model, question.documents)
        except Exception as error:
            replies[place] = error
        else:
            kind = question.top, question.min_confidence, *read.columns
            groups.setdefault(kind, {})[place] = read
    for (top, min_confidence, *_), group in groups.items():
        options = {"top": top, "min_confidence": min_confidence, "jobs": jobs}
        ask = functools.partial(tm.answers, model, **options)
        replies |= zip(group, _together_or_apart(ask, list(group.values())), strict=True)
    return [replies[place] for place in range(len(questions))]


def _read(model: tm.Model, documents: Any) -> _Read:
    if not documents or isinstance(documents[0], str):
        return _Read(documents, _numbers(len(documents)), {}, [])
    _check_width(documents)
    # Each request is a table of its own, since the reader finds columns from the rows it is given.
    with logs.collecting() as warnings:
        corpus = model.corpus(documents)
    for column, values in model.unknown_values(corpus).items():
        some = ", ".join(repr(value[:60]) for value in values[:5])
        warnings.append(f"the model never saw {some} in {column!r}, so it counts for nothing")
    return _Read(corpus.texts, corpus.ids, corpus.columns, warnings)


@functools.lru_cache(maxsize=16)
def _numbers(count: int) -> Sequence[str]:
    return tuple(map(str, range(1, count + 1)))


def _check_width(rows: Sequence[dict[str, Any]]) -> None:
    """Finding the columns takes rows times keys, even if each key is in only one row."""
    numbers: dict[tuple[int, str], int] = {}  # of each key, under the number of the key above it
    unseen: list[tuple[int, Any]] = [(-1, row) for row in rows]
    while unseen and len(numbers) <= MAX_COLUMNS:
        above, value = unseen.pop()
        if isinstance(value, dict):
            unseen += ((numbers.setdefault((above, k), len(numbers)), x) for k, x in value.items())
        elif isinstance(value, list):
            unseen += ((above, item) for item in value)
    if len(numbers) > MAX_COLUMNS:
        raise tm.DataError(
            f"the rows have over {MAX_COLUMNS} different keys; send only those that the model reads"
        )


def _together_or_apart(
    ask: Callable[[tm.Corpus], list[tm.Answer]], group: list[_Read]
) -> list[Reply | Exception]:
    try:
        corpus = tm.Corpus(
            [text for read in group for text in read.texts],
            ids=[name for read in group for name in read.ids],
            columns={
                name: [cell for read in group for cell in read.columns[name]]
                for name in group[0].columns
            },
        )
        with logs.collecting() as warnings:
            answers = iter(ask(corpus))
    except Exception as error:
        if len(group) == 1:
            return [error]
        return [reply for read in group for reply in _together_or_apart(ask, [read])]
    return [
        Reply(
            list(itertools.islice(answers, len(read.texts))),
            read.warnings + warnings,
            read.texts,
            read.columns,
        )
        for read in group
    ]


def explain(model: tm.Model, asked: ExplainRequest, show_excerpts: bool) -> dict[str, Any]:
    """The explanation, with the text that its spans count in."""
    document: Any = asked.document if asked.text is None else asked.text
    _check_width([asked.document or {}])
    with logs.collecting() as warnings:
        (text,) = model.corpus([document]).texts
        explanation = tm.explain(model, document, asked.category, asked.top)
    if not show_excerpts:
        for each in (explanation, *explanation.get("targets", {}).values()):
            each["documents"] = []
    return {"text": text, **explanation, "model": model.version, **with_warnings(warnings)}


def with_warnings(warnings: list[str]) -> dict[str, list[str]]:
    return {"warnings": warnings} if warnings else {}


def without_ids(info: tm.ModelInfo) -> dict[str, Any]:
    """A learner gives training documents' ids as lists among a category's facts, under any key."""
    categories = {
        name: {key: value for key, value in facts.items() if not isinstance(value, list)}
        for name, facts in info["categories"].items()
    }
    targets = {name: without_ids(own) for name, own in info.get("targets", {}).items()}
    return {**info, "categories": categories} | ({"targets": targets} if targets else {})


def ranking(answer: tm.Answer, raw: bool) -> list[dict[str, Any]]:
    """An answer's likeliest categories, in the form of Hugging Face's API."""
    return [
        {
            "label": entry["label"],
            "score": answer["scores"][entry["label"]] if raw else entry["probability"],
        }
        for entry in answer["top"]
    ]
