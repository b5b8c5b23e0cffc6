import pytest

import textmargin as tm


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
