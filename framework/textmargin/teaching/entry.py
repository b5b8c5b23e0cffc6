"""The way in: `teach`."""

from __future__ import annotations

import contextlib
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from textmargin.components.registry import Registry
from textmargin.components.running import running
from textmargin.components.settings import TextReadSettings, whole_number
from textmargin.contracts.teaching import Task
from textmargin.data.corpus import Corpus
from textmargin.data.document import Document
from textmargin.errors import ConfigError, DataError, note, setting, warn
from textmargin.io.categories import arranged, read_category_rows
from textmargin.io.paths import Data, as_inputs
from textmargin.io.reading import Reading, checked_reading
from textmargin.io.sheets.taught import write_taught
from textmargin.io.spool import Spool
from textmargin.labelling.discovery.entry import embedder_of, source_of
from textmargin.labelling.sheets import sheet_writer
from textmargin.runtime.access import access_of
from textmargin.runtime.files import PathLike, check_output
from textmargin.teaching.asking import AnyTeacher, Asker, check_max_calls
from textmargin.teaching.lesson import NOT_ASKED, Lesson
from textmargin.teaching.result import STUDENT, TEACHER, Teaching
from textmargin.teaching.student import Student

# The student holds the vectors of them all.
_MOST_TEXTS = 200_000


def teach(
    texts: Corpus | Data,
    teacher: AnyTeacher,
    *,
    categories: Any,
    agreement: float = 0.95,
    max_calls: int | None = None,
    preset: str | None = None,
    output: PathLike | None = None,
    seed: int = 0,
    jobs: int | None = None,
    registry: Registry | None = None,
    **settings: Unpack[TextReadSettings],
) -> Teaching:
    """Give each text one label, with as few calls to a teacher as show the `agreement` with it.

    The teacher is a spec, a component, or a function from a list of texts to a list of labels.
    `categories` are as in `train`. `max_calls` is by default 1000 for a component, and a function
    has no limit. If the calls run out or the teacher fails, it warns, and `reached` is false.
    `output` is a file to write, which has the rows with their labels.
    """
    if not (isinstance(agreement, int | float) and 0 < agreement <= 1):
        cure = "write 0.95 for 95%"
        raise ConfigError(f"{setting('agreement')} must be above 0, and at most 1", cure=cure)
    is_unlimited = max_calls is None and callable(teacher)
    limit = _MOST_TEXTS if is_unlimited else check_max_calls(max_calls)
    seed = whole_number(seed, "seed")
    registry = registry or Registry.discover()
    named, _ = arranged(read_category_rows(categories, registry))
    if len(named) < 2:
        raise DataError(f"{setting('categories')} must name at least two")
    embedder = embedder_of(preset, None, None, registry)
    inputs = [*as_inputs(texts), *as_inputs(categories)]
    if output is not None:
        check_output(output, inputs)
        sheet_writer(output, registry)
    if settings.get("label_column") is not None:
        warn(
            f"teach labels every row anew, so {setting('label_column')} only keeps that column out "
            "of the text. To keep its labels, give teach only the rows that have none"
        )
    source = source_of(texts, checked_reading(settings), None, output, registry, jobs)
    with contextlib.ExitStack() as stack:
        asker = Asker(teacher, Task(named), limit, registry)
        stack.callback(asker.close)
        context = stack.enter_context(running(registry, jobs=jobs, seed=seed))
        spool = stack.enter_context(Spool[Document]())
        copies: Counter[str] = Counter()
        spool.extend(_counted(source.documents(), copies))
        if not copies:
            raise DataError("there is no text to label")
        # By their hashes, so that the order of the rows does not matter.
        pool = sorted(copies, key=lambda text: _hash(text, seed))
        asker.announce(len(pool))
        student = Student(pool, named, embedder, registry, context)
        counts = np.array([copies[text] for text in pool])
        lesson = Lesson(pool, counts, list(named), asker, student, seed)
        lesson.run(agreement)
        if asker.fault is not None and not (lesson.answers >= 0).any():
            raise asker.fault
        found = _teaching(lesson, pool, list(named), spool, agreement, asker)
        if output is not None:
            rows = zip(spool, found.labels, found.labelled_by, strict=True)
            detected = source.detected if isinstance(source, Reading) else [source.detected or {}]
            writer = sheet_writer(output, registry)
            column = write_taught(output, writer, rows, list(named), detected, access_of(inputs))
            note(f"wrote {len(spool):,} rows to {output}, with their labels in {column!r}")
    if not found.reached:
        cure = asker.fault.cure if asker.fault else f"raise {setting('max_calls')}"
        warn(
            f"the agreement was not shown, since {found.stopped_by}; "
            + "; ".join(filter(None, [cure, "run it again, and no answer is paid for twice"]))
        )
    return found


def _counted(documents: Iterable[Document], copies: Counter[str]) -> Iterator[Document]:
    for document in documents:
        if document.vector is not None:
            raise DataError("a teacher reads texts, and this data is vectors")
        if text := document.text.strip():
            copies[text] += 1
        if len(copies) > _MOST_TEXTS:
            raise DataError(
                f"teach takes up to {_MOST_TEXTS:,} different texts",
                cure="give it a random sample, train on the result, and predict for the rest",
            )
        yield document


def _hash(text: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed} {text}".encode(errors="surrogatepass")).digest()


def _teaching(
    lesson: Lesson,
    pool: Sequence[str],
    names: Sequence[str],
    documents: Iterable[Document],
    agreement: float,
    asker: Asker,
) -> Teaching:
    is_taught = lesson.answers >= 0
    columns = np.where(is_taught, lesson.answers, lesson.guesses.columns).tolist()
    place_of: Mapping[str, int] = {text: place for place, text in enumerate(pool)}
    labels: list[list[str]] = []
    labelled_by: list[str | None] = []
    for document in documents:
        if (place := place_of.get(document.text.strip())) is None:
            labels.append([])
            labelled_by.append(None)
        else:
            labels.append(list(names[columns[place] : columns[place] + 1]))
            labelled_by.append(TEACHER if is_taught[place] else STUDENT)
    return Teaching(
        labels,
        labelled_by,
        agreement,
        reached=lesson.obstacle is None,
        stopped_by=lesson.obstacle,
        estimate=lesson.estimate(),
        asked=int(np.count_nonzero(lesson.answers != NOT_ASKED)),
        usage=asker.usage,
    )
