"""Giving the rows of the data the labels that sheets have for them."""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import attrs

from textmargin.data.cells import cell_text
from textmargin.data.document import Document
from textmargin.data.judgement import Judgement
from textmargin.data.label_forms import spelling_key
from textmargin.data.layout import Layout
from textmargin.errors import DataError, listed, note, setting, warn
from textmargin.inputs.archives import path_order
from textmargin.io.sheets.columns import (
    NEVER_UNTOUCHED,
    SUGGESTED,
    SUSPICION,
    Key,
    column_digest,
    digest,
)

# A workbook cuts a text at 32,767 UTF-16 units, so this much of it always comes back.
_KEPT_CHARACTERS = 16_383


@attrs.frozen
class FileRead:
    """One of the files that documents were read from, in order."""

    name: str
    documents: int
    layout: Layout | None
    columns: Sequence[str]
    mark_columns: Sequence[str]
    review: str | None
    """For a sheet, its `SheetColumns.kind`."""
    seal: str | None
    """For a sheet, its `Key.seal`, which its copies share."""
    is_random: bool
    """Whether it is a sheet whose rows were drawn at random."""
    has_ids: bool
    has_votes: bool
    """Whether its rows say whose votes they are."""
    is_category: bool
    """Whether its name was taken for the label of all its documents, as a mailbox's is."""
    target_layouts: Mapping[str, Layout | None]
    """Those of the further targets."""

    @property
    def labels(self) -> list[str]:
        return label_names(self.layout)


Replay = Callable[[], Iterator[tuple[FileRead, Document]]]
"""Gives every document once more, with its file."""


def label_names(layout: Layout | None) -> list[str]:
    """Its label columns, under the names that a sheet would give them."""
    own = layout.label_columns if layout else ()
    return [x if isinstance(x, str) else f"column {x}" for x in own]


def identity(document: Document) -> tuple[str, str]:
    """Digests of its text and id. A row that came from a sheet keeps those of its key."""
    if key := Key.of_row(document.fields):
        return key.text, key.id
    return _text_digest(document), digest(str(document.id).rpartition(":")[2], 4)


def _text_digest(document: Document) -> str:
    return digest(" ".join(document.text[:_KEPT_CHARACTERS].casefold().split()), 12)


def labelled_files(files: Sequence[FileRead]) -> list[FileRead]:
    """A column that a sheet carries beside its labels was taken for labels by mistake."""
    sheets = [each for each in files if each.review and each.review != "additions"]
    carried = {name for sheet in sheets for name in sheet.columns}
    carried -= {name for sheet in sheets for name in sheet.labels}
    return [each for each in files if not carried.issuperset(each.labels)]


def warn_of_other_columns(files: Sequence[FileRead]) -> None:
    files = [each for each in files if each.review != "additions"]  # its key names its column
    names = [[name.strip().casefold() for name in each.labels] for each in files]
    if odd := [each for each, own in zip(files, names, strict=True) if own != names[0]]:
        warn(
            f"{odd[0].name} has its labels in {listed(list(map(repr, odd[0].labels)))}, but "
            f"{files[0].name} in {listed(list(map(repr, files[0].labels)))}; if that is "
            f"wrong, pass {setting('label_column')}"
        )


def check_same_marks(files: Sequence[FileRead]) -> None:
    """A file without a category's column would say no to it, though nobody may have looked."""
    tables = [each for each in files if each.mark_columns and not each.review]
    owners = {name: each for each in tables for name in each.mark_columns}
    for table in tables:
        if missing := [name for name in owners if name not in table.columns]:
            raise DataError(
                f"{owners[missing[0]].name} has the 0/1 column {missing[0]!r}, but {table.name} "
                "does not",
                cure="add it there, with blanks where nobody judged that category; or name the "
                f"categories to learn with {setting('label_column')}",
            )


def merged(replay: Replay, files: Sequence[FileRead]) -> Iterator[Document]:
    """The documents with each sheet's rows in place of those that they were made from.

    Only the sheets' rows are held in memory.
    """
    copies = _copies(files)
    sheets = collections.defaultdict(list)
    for place, (file, document) in enumerate(replay()):
        if file.review:
            sheets[file.name].append((place, _as_vote(document) if file in copies else document))
    rows = _Rows(document for own in sheets.values() for _, document in own)
    for place, (file, document) in enumerate(replay()):
        if not file.review:
            rows.offer(place, document)
    has_data = any(file.review != "corrections" for file in files)
    for file in _in_order([file for file in files if file.review], copies):
        unmatched = [x for x in rows.merge(sheets[file.name], file) if _says_anything(x[1])]
        if unmatched and has_data and file.review == "corrections":
            raise _refusal(file, unmatched, sheets[file.name][0][0])
    rows.report()
    for place, (_, document) in enumerate(replay()):
        if place not in rows.used:
            yield rows.current.get(place, document)


def _copies(files: Sequence[FileRead]) -> list[FileRead]:
    """The sheets that are copies of one, which several people have filled in."""
    filled = [x for x in files if x.review == "suggestions" and x.seal != NEVER_UNTOUCHED]
    seals = collections.Counter(each.seal for each in filled)
    return [each for each in filled if each.seal is not None and seals[each.seal] > 1]


def _as_vote(document: Document) -> Document:
    document.cast_as_votes(document.annotator)
    return document


def _in_order(sheets: list[FileRead], copies: Sequence[FileRead]) -> list[FileRead]:
    """Labels before their corrections, and round2 before round10, which a shell puts first."""
    series = [re.sub(r"\d+|\.\w+$", "", sheet.name) for sheet in sheets]

    def order(n: int) -> tuple[bool, int, list[str]]:
        has_votes = sheets[n] in copies or sheets[n].has_votes
        return (
            sheets[n].review in ("corrections", "disputes"),
            -1 if has_votes else series.index(series[n]),
            path_order(sheets[n].name),
        )

    return [sheets[n] for n in sorted(range(len(sheets)), key=order)]


def _refusal(sheet: FileRead, unmatched: list[tuple[int, Document]], start: int) -> DataError:
    place, first = min(unmatched, key=lambda row: row[0])
    return DataError(
        f"{sheet.name}: {len(unmatched):,} of its corrections match no row of the other files; the "
        f"first is number {place - start + 1}, {first.text[:50]!r}",
        cure="also give the file that the sheet was made from, or delete such rows. To add them as "
        "new documents, first make a plain file of the sheet with textmargin convert",
    )


class _Rows:
    """The rows that the sheets may be about, by their place among all the documents."""

    def __init__(self, in_sheets: Iterable[Document]) -> None:
        self.current: dict[int, Document] = {}
        self.used: set[int] = set()
        """The sheets' rows that went into another."""
        self._n_replaced = 0
        self._first: dict[int, Document] = {}
        self._ids: dict[int, str] = {}
        self._by_text: dict[str, list[int]] = {
            text: [] for row in in_sheets for text in (identity(row)[0], _text_digest(row))
        }

    def offer(self, place: int, document: Document) -> None:
        text, own_id = identity(document)
        if text in self._by_text:
            self._by_text[text].append(place)
            self._first[place] = self.current[place] = document
            self._ids[place] = own_id

    def merge(
        self, sheet: list[tuple[int, Document]], file: FileRead
    ) -> list[tuple[int, Document]]:
        """Each row replaces one. Those that find none are returned, and stay as documents."""
        taken: set[int] = set()
        unmatched = []
        # Where a text has copies, the rows whose keys name one of them go first.
        for place, row in sorted(sheet, key=lambda pair: not self._named_by(pair[1])):
            copies = self._named_by(row) or self._by_text[identity(row)[0]]
            copies = [x for x in copies or self._by_text[_text_digest(row)] if x not in taken]
            if not copies:
                unmatched.append((place, row))
                continue
            taken.add(old := self._likeliest(row, copies))
            self.used.add(place)
            self._n_replaced += not (file.has_votes or _has_only_votes(row))
            self.current[old] = _reviewed(self.current[old], self._first[old], row, file)
        for place, row in unmatched:
            self.offer(place, row)
        return unmatched

    def _named_by(self, row: Document) -> list[int]:
        key = Key.of_row(row.fields)
        return [x for x in self._by_text[key.text] if self._ids[x] == key.id] if key else []

    def _likeliest(self, row: Document, copies: list[int]) -> int:
        """Of copies that disagree, a model will have doubted the odd one out."""
        answers = {place: _answer(self.current[place]) for place in copies}
        tally = collections.Counter(answers.values())
        cells = (row.columns or {}).items()

        def order(place: int) -> tuple[int, int, bool]:
            own = self.current[place].columns or {}
            unlike = sum(cell_text(own.get(name)) != cell_text(x) for name, x in cells)
            return unlike, tally[answers[place]], answers[place] != _answer(row)

        return min(copies, key=order)

    def report(self) -> None:
        if self._n_replaced:
            changed = 0
            cleared = 0
            filled = 0
            for place, row in self.current.items():
                if _has_only_votes(row):
                    continue
                targets = (None, *(row.targets or ()))
                pairs = [(_answer(self._first[place], x), _answer(row, x)) for x in targets]
                changed += any(None not in (old, new) and old != new for old, new in pairs)
                cleared += any(old is not None and new is None for old, new in pairs)
                filled += any(old is None and new is not None for old, new in pairs)
            note(
                f"{self._n_replaced:,} rows were replaced by the same rows in a reviewed sheet, "
                f"which labelled {filled:,} and changed the labels of {changed:,}"
                + (f"; {cleared:,} were cleared, and are now unlabelled" if cleared else "")
            )


def _answer(document: Document, target: str | None = None) -> frozenset[str] | None:
    judgement = Judgement.resolve(document.judgements(target))
    return None if judgement.is_blank else frozenset(map(spelling_key, judgement.labels))


def _has_only_votes(document: Document) -> bool:
    judgements = document.judgements()
    return any(x.is_vote for x in judgements) and Judgement.outranking(judgements) is None


def _says_anything(row: Document) -> bool:
    return any(_answer(row, target) is not None for target in (None, *(row.targets or ())))


def _reviewed(current: Document, original: Document, row: Document, sheet: FileRead) -> Document:
    """With the judgements that a sheet's row adds to it."""
    key = Key.of_row(row.fields)
    judgements: dict[str | None, Sequence[Judgement]] = {}
    is_answered = False
    for target in (None, *(current.targets or ())):
        judgements[target] = current.judgements(target)
        if not row.judgements(target):
            continue
        # A sheet for another target carries this one's old labels, which correct nothing.
        columns = sheet.labels if target is None else label_names(sheet.target_layouts[target])
        is_own = key is None or key.label_column in map(column_digest, ["", *columns])
        is_carried = key is not None and key.kind == "old" and _answer(current, target) is not None
        if not is_carried and (is_own or _answer(row, target) != _answer(original, target)):
            added = _added(row.judgements(target), judgements[target], sheet)
            judgements[target] = [*judgements[target], *added]
            is_answered |= not all(each.is_blank for each in added)
    document = _edited(current, row) if is_answered else attrs.evolve(current)
    document.set_judgements(*judgements.pop(None))
    document.targets = {str(name): own for name, own in judgements.items()} or None
    return document


def _added(
    own: Sequence[Judgement], so_far: Sequence[Judgement], sheet: FileRead
) -> list[Judgement]:
    """A sheet of disputes repeats the votes, which count once."""
    if sheet.review == "corrections":
        return [Judgement.resolve(own)._replace(is_correction=True)]
    voters = {each.annotator.name for each in so_far if each.is_vote}
    is_repeated = sheet.review == "disputes" and bool(voters)
    return [each for each in own if not (each.is_vote and is_repeated)]


def _edited(old: Document, row: Document) -> Document:
    """It keeps its id and further cells, which a spreadsheet may have respelt, and a cut text."""
    is_cut = _KEPT_CHARACTERS <= len(row.text) < len(old.text)
    text = old.text if is_cut or not row.text.strip() else row.text
    cells = {name: x for name, x in (old.columns or {}).items() if cell_text(x)}
    fields = row.fields
    if fields and not Key.of_row(fields):  # only now can its added columns be told from the user's
        fields = {
            x: fields[x]
            for x in fields
            if x in (old.fields or ()) or x not in (SUGGESTED, SUSPICION)
        }
    return attrs.evolve(
        row,
        id=old.id,
        text=text,
        fields=fields,
        thread=old.thread,
        columns={**(row.columns or {}), **cells},
    )
