import contextlib
from types import SimpleNamespace

import pytest

import textmargin as tm
from textmargin.io.detection import open_source
from textmargin.sources import ReadOptions


@pytest.fixture(scope="session")
def installed_readers():
    return tm.Registry.discover()


@pytest.fixture
def read(tmp_path, installed_readers):
    """Saves content under a name, and gives the (text, labels) pairs that are read from it."""

    def save_and_read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        corpus = tm.read(path, registry=installed_readers, **options)
        return list(zip(corpus.texts, corpus.labels, strict=True))

    return save_and_read


@pytest.fixture
def stream(tmp_path, installed_readers):
    """Like `read`, but gives the documents and the source's layout, for any `ReadOptions`."""

    def save_and_stream(name, content, format=None, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        reader = format and installed_readers.build("reader", format)
        with contextlib.ExitStack() as opened:
            source, reader = open_source(str(path), None, reader, installed_readers, opened)
            documents = iter(reader.read(source, ReadOptions(**options)))
            first = next(documents)
            layout = source.layout
            documents = [first, *documents]
        return SimpleNamespace(
            layout=layout,
            texts=[document.text for document in documents],
            labels=[(list(document.labels), document.labelled) for document in documents],
            fields=[document.fields for document in documents],
            vectors=[document.vector for document in documents],
        )

    return save_and_stream
