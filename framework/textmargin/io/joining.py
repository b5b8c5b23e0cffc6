"""Several files as one body of documents, in which a later row may correct an earlier one."""

from __future__ import annotations

import collections
import itertools
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence

import attrs
import numpy as np

from textmargin.data.copies import fingerprint_of
from textmargin.data.document import Document
from textmargin.data.judgement import Annotator, Judgement
from textmargin.data.label_forms import spelling_key
from textmargin.errors import DataError, note, setting, warn
from textmargin.io.sheets.columns import NEVER_UNTOUCHED
from textmargin.io.sheets.merging import FileRead, Replay, label_names, labelled_files, merged
from textmargin.io.spool import Spool
from textmargin.io.votes import Voting

# Two files have largely the same documents if each shares this much of its labelled texts.
_LARGELY = 0.5
_BLANK = 0


def joined(
    documents: Iterable[Document], files: Sequence[FileRead], voting: Voting | None
) -> Iterator[Document]:
    """`files` is filled while `documents` is read.

    With a `voting`, plain files that have largely the same documents are voters, and not refused.
    """
    with Spool[Document]() as spool:
        rows = _Rows()
        spool.extend(map(rows.noted, documents))
        overlap = _Overlap(rows, files)
        voters = overlap.twins(refuse=voting is None)
        if voters and voting is not None:
            voting.has_rows_of_votes = True
            voting.has_ids_of_documents = False
        corrections = {} if voters else overlap.corrections()

        def as_written() -> Iterator[tuple[FileRead, Document]]:
            for file, document in _replayed(spool, files):
                if file in voters:
                    document.cast_as_votes(Annotator(file.name))
                yield file, document

        replay = _corrected(as_written, corrections) if corrections else as_written
        if any(file.review for file in files):
            yield from merged(replay, files)
        else:
            yield from (document for _, document in replay())


def _replayed(
    spool: Spool[Document], files: Sequence[FileRead]
) -> Iterator[tuple[FileRead, Document]]:
    documents = iter(spool)
    labelled = set(map(id, labelled_files(files)))
    # One mailbox beside a sheet from `suggest` is the mail that the sheet was picked from.
    has_pool = sum(file.is_category for file in files) == 1
    has_pool = has_pool and any(file.review == "suggestions" for file in files)
    for file in files:
        has_false_labels = bool(file.labels) and id(file) not in labelled and not file.has_votes
        is_pool = has_pool and file.is_category
        for document in itertools.islice(documents, file.documents):
            if has_false_labels or is_pool:
                document.set_judgements(Judgement(labelled=False))
            yield file, document


class _Rows:
    """Digests of each row's text, id and labels."""

    def __init__(self) -> None:
        self.texts = array("q")
        self.ids = array("q")
        self.answers = array("q")
        self._answer_of: dict[tuple[str, ...], int] = {}

    def noted(self, document: Document) -> Document:
        self.texts.append(fingerprint_of(document))
        self.ids.append(hash(str(document.id).rpartition(":")[2]))
        labels = tuple(document.labels)
        if labels not in self._answer_of:
            self._answer_of[labels] = hash(frozenset(map(spelling_key, labels))) or 1
        self.answers.append(self._answer_of[labels] if labels or document.labelled else _BLANK)
        return document


class _Overlap:
    """The rows of tables whose text an earlier table has too."""

    def __init__(self, rows: _Rows, files: Sequence[FileRead]) -> None:
        self._files = files
        self._texts = np.array(rows.texts, np.int64)
        self._ids = np.array(rows.ids, np.int64)
        self._answers = np.array(rows.answers, np.int64)
        self._owners = np.repeat(np.arange(len(files)), [file.documents for file in files])

    def _places(self, is_wanted: Sequence[bool]) -> np.ndarray:
        return np.flatnonzero(np.array(is_wanted, bool)[self._owners] & (self._texts != 0))

    def twins(self, refuse: bool) -> list[FileRead]:
        """The files that have largely the same labelled texts as another."""
        found: list[FileRead] = []
        for is_of_kind in (_is_plain, _is_from_page):
            places = self._places(list(map(is_of_kind, self._files)))
            places = places[self._answers[places] != _BLANK]
            for (first, second), (n_shared, n_differing) in self._shared(places).items():
                pair = self._files[first], self._files[second]
                if n_differing and refuse:
                    raise _either_meaning(*pair, n_shared, n_differing)
                found += [] if refuse else pair
        return found

    def _shared(self, places: np.ndarray) -> dict[tuple[int, int], tuple[int, int]]:
        """For two such files: the texts that both have, and those that they label differently."""
        texts = self._texts[places]
        owners = self._owners[places]
        # Of a text's copies within one file, the same one stands for it in every file.
        order = np.lexsort((self._answers[places], owners, texts))
        is_first = np.ones(len(order), bool)
        is_first[1:] = (np.diff(texts[order]) != 0) | (np.diff(owners[order]) != 0)
        places = places[order[is_first]]
        sizes = np.bincount(self._owners[places], minlength=len(self._files))
        is_shared = np.diff(self._texts[places]) == 0
        earlier = places[:-1][is_shared]
        later = places[1:][is_shared]
        pairs = list(zip(self._owners[earlier].tolist(), self._owners[later].tolist(), strict=True))
        differs = self._answers[earlier] != self._answers[later]
        differing = collections.Counter(itertools.compress(pairs, differs))
        return {
            pair: (count, differing[pair])
            for pair, count in collections.Counter(pairs).items()
            if count > _LARGELY * sizes[list(pair)].max()
        }

    def corrections(self) -> dict[int, int]:
        """For each row that has the id and text of one in an earlier file, the first such row."""
        places = self._places(list(map(_may_correct, self._files)))
        places = places[np.lexsort((places, self._ids[places], self._texts[places]))]
        starts = np.ones(len(places), bool)
        starts[1:] = (np.diff(self._texts[places]) != 0) | (np.diff(self._ids[places]) != 0)
        firsts = places[starts][np.cumsum(starts) - 1]
        is_later = self._owners[places] != self._owners[firsts]
        self._warn_of_rows_without_ids()
        return dict(zip(places[is_later].tolist(), firsts[is_later].tolist(), strict=True))

    def _warn_of_rows_without_ids(self) -> None:
        """Of a file that is mostly other labels for earlier texts."""
        places = self._places(list(map(_is_plain, self._files)))
        places = places[self._answers[places] != _BLANK]
        places = places[np.argsort(self._texts[places], kind="stable")]
        earlier = places[:-1]
        later = places[1:]
        has_ids = np.array([file.has_ids for file in self._files])
        is_matched = has_ids[self._owners[earlier]] & (self._ids[earlier] == self._ids[later])
        is_matched &= has_ids[self._owners[later]]
        differs = (self._texts[earlier] == self._texts[later]) & ~is_matched
        differs &= self._answers[earlier] != self._answers[later]
        differs &= self._owners[earlier] != self._owners[later]
        for owner, count in collections.Counter(self._owners[later[differs]].tolist()).items():
            if count > _LARGELY * self._files[owner].documents:
                warn(
                    f"{self._files[owner].name} gives {count:,} texts other labels than an earlier "
                    "file does, and both labels are used. A row corrects another only if it has "
                    "the same id, so give both files a column of ids"
                )


def _is_plain(file: FileRead) -> bool:
    return bool(file.labels) and not (file.review or file.has_votes)


def _may_correct(file: FileRead) -> bool:
    has_labels = bool(file.labels or file.target_layouts)
    return has_labels and file.has_ids and not (file.review or file.has_votes)


def _is_from_page(file: FileRead) -> bool:
    """Whether `label` wrote it, for nobody in particular."""
    return file.seal == NEVER_UNTOUCHED and not file.has_votes


def _either_meaning(
    first: FileRead, second: FileRead, n_shared: int, n_differing: int
) -> DataError:
    return DataError(
        f"{first.name} and {second.name} have {n_shared:,} of the same texts, and label "
        f"{n_differing:,} of them differently. That could be a correction, or two people's votes",
        cure="if one corrects the other, give only that one, or only its changed rows after the "
        "other. If they are votes, merge them with textmargin agreement FILES -o merged.csv, or "
        f"give each row its person's name and pass {setting('annotator_column')}",
    )


def _corrected(replay: Replay, corrections: dict[int, int]) -> Replay:
    """With each correcting row in place of the one that it corrects."""
    later = collections.defaultdict(list)
    n_blank: collections.Counter[tuple[str, str | None]] = collections.Counter()
    n_matched: collections.Counter[str] = collections.Counter()
    n_rows = 0
    for place, (file, document) in enumerate(replay()):
        n_rows += 1
        for target in (None, *(document.targets or ())):
            n_blank[file.name, target] += Judgement.resolve(document.judgements(target)).is_blank
        if place in corrections:
            later[corrections[place]].append((file, document))
            n_matched[file.name] += 1
    note(
        f"{len(corrections):,} rows replace rows of an earlier file that have the same id and text"
    )

    def withdraws(file: FileRead, target: str | None) -> bool:
        """Whether its blanks do. Those of an export that is still to be labelled do not."""
        is_a_few_rows = n_matched[file.name] == file.documents and 4 * file.documents < n_rows
        return is_a_few_rows or 2 * n_blank[file.name, target] <= file.documents

    def documents() -> Iterator[tuple[FileRead, Document]]:
        for place, (file, document) in enumerate(replay()):
            for own_file, row in later.get(place, ()):
                document = _with_correction(document, row, own_file, withdraws)
            if place not in corrections:
                yield file, document

    return documents


def _with_correction(
    document: Document,
    row: Document,
    file: FileRead,
    withdraws: Callable[[FileRead, str | None], bool],
) -> Document:
    """A voter's later vote replaces that voter's earlier one."""

    def judgements(target: str | None) -> list[Judgement]:
        own = row.judgements(target)
        votes = [each for each in own if each.is_vote]
        voters = {each.annotator for each in votes}
        kept = [x for x in document.judgements(target) if not (x.is_vote and x.annotator in voters)]
        has_column = label_names(file.layout if target is None else file.target_layouts.get(target))
        takes_blank = has_column and not votes and withdraws(file, target)
        said = [x for x in own if not x.is_vote and (takes_blank or not x.is_blank)]
        return [*kept, *votes, *(each._replace(is_correction=True) for each in said)]

    cells = {name: x for name, x in (row.columns or {}).items() if x is not None}
    corrected = attrs.evolve(document, columns={**(document.columns or {}), **cells} or None)
    corrected.set_judgements(*judgements(None))
    corrected.targets = {name: judgements(name) for name in document.targets or ()} or None
    return corrected
