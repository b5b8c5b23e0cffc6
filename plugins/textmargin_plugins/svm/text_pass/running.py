"""Laying a model out for the compiled loops, and answering what they stop to ask."""

import itertools
import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numba
import numpy as np
from scipy import sparse

from textmargin_plugins.svm.text_pass import keys, loops
from textmargin_plugins.svm.text_pass.reading import KIND_BITS, KINDS, remember
from textmargin_plugins.svm.text_pass.unfit import Unfit

# Texts go through in slices of about this size, whose items stay in the processor's cache.
_SLICE_CHARACTERS = 2**15
_SLICE_TEXTS = 2**10
_MAX_CHARACTERS = 2**18
_MAX_COUNT = 2**16
_MEMORY_SLOTS = 2**18
_MAX_REMEMBERED = 150_000
_CODE_POINTS = 0x110000


class CompiledPass:
    def __init__(self, blocks: Sequence[Any], weights: Any, biases: np.ndarray) -> None:
        self.readers = list(dict.fromkeys(block.tokenizer.reader for block in blocks))
        self._starts = np.cumsum([0, *(block.width for block in blocks)]).tolist()
        # Nobody can make two words share a key if they do not know the seeds.
        seeds = [secrets.randbits(64) | 1 if x.of_words else 0 for x in self.readers]
        word_seeds = np.array(seeds, np.uint64)
        rows = np.zeros(len(blocks), loops.BLOCK)
        for row, block, end in zip(rows, blocks, self._starts[1:], strict=True):
            _describe(row, block, self.readers.index(block.tokenizer.reader), end)
        all_keys = [_keys(*pair, word_seeds) for pair in zip(rows, blocks, strict=True)]
        vocabulary = keys.vocabulary_of(np.concatenate(all_keys))
        if vocabulary is None or self._starts[-1] >> int(keys.COLUMN_BITS):
            raise Unfit
        formulas = [x.weigher.formula for x in blocks]
        counts = np.arange(_MAX_COUNT, dtype="f4")
        factors = [
            np.ones(block.width) if formula.factors is None else formula.factors
            for block, formula in zip(blocks, formulas, strict=True)
        ]
        is_sparse = sparse.issparse(weights)
        no_places = np.zeros(0, np.int32)
        self.tables = loops.Tables(
            rows,
            word_seeds,
            np.zeros(_CODE_POINTS, np.uint8),
            np.zeros((len(self.readers), _CODE_POINTS), np.uint32),
            vocabulary,
            np.array([formula.levels(counts.clip(1)) for formula in formulas], np.float32),
            np.concatenate(factors, dtype=np.float32),
            np.require(weights.data if is_sparse else weights.ravel(), np.float32, ["C", "W"]),
            (weights.indptr if is_sparse else no_places).astype(np.uint32),
            (weights.indices if is_sparse else no_places).astype(np.uint32),
            biases.astype(np.float32),
        )
        self._idle: list[_Worker] = []
        _learn_characters(self.tables, self.readers, "".join(map(chr, range(128))))

    def scores(self, texts: Sequence[str]) -> np.ndarray | None:
        """None for texts that the loops cannot take."""
        out: np.ndarray | None
        worker = self._worker()
        try:
            if len(texts) == 1:
                out = worker.score_one(texts)
            else:
                out = np.empty((len(texts), len(self.tables.biases)), np.float32)
                for rows in _slices(texts, worker.scratch.ends):
                    worker.run(worker.score, texts[rows], out[rows])
        except Unfit:
            out = None
        self._idle.append(worker)  # one that was interrupted may be in any state
        return out

    def counts(self, texts: Sequence[str], number: int) -> tuple[sparse.csr_array, np.ndarray]:
        """One block's counts, and how many terms each text has, unknown ones included."""
        block = self.tables.blocks[number]
        worker = self._worker()
        first, end = self._starts[number : number + 2]
        sizes = int(block["longest"] - block["shortest"]) + 1
        lengths = np.zeros(len(texts))
        ends = np.zeros(len(texts) + 1, np.int32)
        columns = []
        counts = []
        for rows in _slices(texts, worker.scratch.ends):
            size = rows.stop - rows.start
            room = min(2 * (_MAX_CHARACTERS + size) * sizes, size * (end - first))
            starts = np.zeros(size + 1, np.int64)
            found = np.empty((2, room), np.uint32)
            out = number, starts, found[0], found[1], lengths[rows]
            worker.run(worker.count, texts[rows], out)
            ends[rows.start + 1 : rows.stop + 1] = ends[rows.start] + starts[1:]
            columns.append(found[0, : starts[-1]].view(np.int32) - first)
            counts.append(found[1, : starts[-1]].astype(np.float32))
        self._idle.append(worker)
        arrays = np.concatenate(counts), np.concatenate(columns), ends
        return sparse.csr_array(arrays, (len(texts), end - first)), lengths

    def _worker(self) -> "_Worker":
        try:
            return self._idle.pop()
        except IndexError:
            return _Worker(self)


def _describe(row: Any, block: Any, reader: int, end: int) -> None:
    formula = block.weigher.formula
    row["seed"] = secrets.randbits(64)
    row["reader"] = reader
    row["end"] = end
    row["of_words"] = block.tokenizer.reader.of_words
    row["shortest"], row["longest"] = block.tokenizer.sizes
    if len(block.hidden.hashes):
        row["salt"] = block.hidden.salt
        row["hidden_bits"] = block.hidden.bits
        row["levels"] = block.hidden.levels
    if formula.saturation is not None:
        k1, b, row["mean_length"] = formula.saturation
        row["k1"] = k1
        row["k1_and_one"] = k1 + 1
        row["b"] = b
        row["one_less_b"] = 1 - b
    row["normalize"] = formula.normalize
    row["length"] = formula.length
    row["scale"] = block.scale


def _keys(row: Any, block: Any, word_seeds: np.ndarray) -> np.ndarray:
    ends = np.cumsum(np.fromiter(map(len, block.terms), np.int64, len(block.terms)))
    codes = keys.code_points("".join(block.terms))
    word_seed = word_seeds[row["reader"]]
    readable = keys.term_keys(codes, ends, row["seed"], word_seed, row["of_words"])
    found = np.concatenate([readable, keys.hidden_keys(block.hidden.hashes, ~row["seed"])])
    if len(found) != block.width:
        raise Unfit
    return found


def _learn_characters(tables: loops.Tables, readers: Sequence[Any], text: str) -> None:
    codes = keys.code_points(text)
    for code in set(codes[tables.alphabets[-1][codes] == 0].tolist()):
        for alphabet, reader in zip(tables.alphabets, readers, strict=True):
            read, kind = reader.character(chr(code))
            alphabet[code] = ord(read) << KIND_BITS | KINDS[kind]
        tables.is_plain[code] = readers[0].is_plain(chr(code))


def _slices(texts: Sequence[str], ends: np.ndarray) -> Iterator[slice]:
    """Before it gives each, it writes where that one's texts end."""
    totals = np.zeros(len(texts) + 1, np.int64)
    np.fromiter(map(len, texts), np.int64, len(texts)).cumsum(out=totals[1:])
    start = 0
    while start < len(texts):
        fitting = int(totals.searchsorted(totals[start] + _SLICE_CHARACTERS, "right")) - 1
        stop = min(max(fitting, start + 1), start + _SLICE_TEXTS)
        ends[: stop - start] = totals[start + 1 : stop + 1] - totals[start]
        yield slice(start, stop)
        start = stop


class _Worker:
    """For one thread at a time."""

    def __init__(self, model: CompiledPass) -> None:
        self._readers = model.readers
        self._tables = model.tables
        self._remembered = 0
        n_readers = len(model.readers)
        width = len(model.tables.factors)
        room = 2 * (_MAX_CHARACTERS + _SLICE_TEXTS)
        self.scratch = loops.Scratch(
            memory=np.zeros((_MEMORY_SLOTS, 3), np.uint64),
            ends=np.zeros(_SLICE_TEXTS, np.int64),
            is_odd=np.zeros(_SLICE_TEXTS, bool),
            new_words=np.empty((n_readers, room), np.uint32),
            n_new=np.zeros(n_readers, np.int64),
            items=np.empty((n_readers, room), np.uint64),
            checksums=np.empty((n_readers, room), np.uint64),
            starts=np.zeros((n_readers, _SLICE_TEXTS + 1), np.int64),
            found=np.empty(room, np.uint32),
            totals=np.zeros(width, np.uint32),
            marks=np.zeros(width // 64 + 1, np.uint64),
            groups=np.zeros(width // 64**2 + 1, np.uint64),
            columns=np.empty(width, np.uint32),
            counts=np.empty(width, np.uint32),
            values=np.empty(width, np.float32),
            stack=np.zeros((32, 2), np.float32),
            one_row=np.zeros((1, len(model.tables.biases)), np.float32),
        )
        self._held = loops.hold(model.tables, self.scratch)
        self.score = self._entry(loops.score, b"", 0, True, self.scratch.one_row)
        self._score_one = self._entry(loops.score_one, b"")
        places = np.zeros(1, np.int64)
        found = np.zeros(1, np.uint32)
        self.count = self._entry(loops.count, b"", 0, True, (0, places, found, found, np.zeros(1)))

    def _entry(self, function: Any, *arguments: Any) -> Callable[..., int]:
        """The machine code itself, which spares each call the search for its arguments' types."""
        return function.compile(tuple(map(numba.typeof, (self._held, *arguments))))

    def score_one(self, texts: Sequence[str]) -> np.ndarray:
        """Each argument of compiled code costs a tenth of a short text, so this passes fewer."""
        row = self.scratch.one_row
        (text,) = texts
        is_long = len(text) > _MAX_CHARACTERS
        if is_long or self._score_one(self._held, text.encode("utf-32", "surrogatepass")):
            self.run(self.score, texts, row)
        return row.copy()

    def run(self, loop: Callable[..., int], texts: Sequence[str], out: Any) -> None:
        data = _encoded(texts)
        are_normal = False
        while status := loop(self._held, data, len(texts), are_normal, out):
            if status == loops.ODD_TEXTS:
                data = _encoded(self._normalised(texts))
                are_normal = True
            elif status == loops.NEW_WORDS:
                self._learn_words()
            else:
                raise Unfit

    def _normalised(self, texts: Sequence[str]) -> list[str]:
        normal = list(texts)
        met: list[str] = []
        growth = np.zeros(len(texts), np.int64)
        for row in self.scratch.is_odd[: len(texts)].nonzero()[0].tolist():
            if (text := self._readers[0].normalised(texts[row])) is None:
                raise Unfit
            normal[row] = text
            growth[row] = len(text) - len(texts[row])
            met += texts[row], text
        _learn_characters(self._tables, self._readers, "".join(met))
        self.scratch.ends[: len(texts)] += growth.cumsum()
        return normal

    def _learn_words(self) -> None:
        scratch = self.scratch
        for number, size in enumerate(scratch.n_new.tolist()):
            if not size:
                continue
            spelt = scratch.new_words[number, :size].tobytes().decode("utf-32-le")
            words = list(set(spelt[:-1].split(" ")))
            if len(words) > _MAX_REMEMBERED // len(self._readers):
                raise Unfit
            if self._remembered + len(words) > _MAX_REMEMBERED:
                scratch.memory[:] = 0
                self._remembered = 0
                return
            terms = self._readers[number].terms_of(words)
            pairs = " ".join([*itertools.chain.from_iterable(zip(words, terms, strict=True)), ""])
            checksums = np.array(list(map(keys.checksum_of, terms)), np.uint64)
            seed = self._tables.word_seeds[number]
            remember(scratch.memory, keys.code_points(pairs), checksums, seed)
            self._remembered += len(words)


def _encoded(texts: Sequence[str]) -> bytes:
    if len(whole := "".join(texts)) > _MAX_CHARACTERS:
        raise Unfit
    return whole.encode("utf-32", "surrogatepass")
