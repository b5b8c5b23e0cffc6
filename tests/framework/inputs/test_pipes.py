import gzip
import os
import sys
import threading

import pytest

import textmargin as tm

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.timeout(60)]


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of stdin. A reader that waits for more than was written never returns."""
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{}\n"),
        ("", "{}\r\n"),
        ("", '{{"id": 7, "text": "{}", "tags": ["a"]}}\n'),
        ("", '{{"ticket": {{"body": "{}"}}}}\n'),
        ("", '{{"text": "{}", "label": "A", "answer": "accept"}}\n'),
        ("", "__label__a {}\n\n"),
        ("id,text\n", '7,"{}"\n'),
        ("text\tlabel\n", "{}\ta\n\n"),
        ("ticket_id,customer_message\n", '7,"{}"\n'),
    ],
)
@pytest.mark.parametrize("header_comes_alone", [False, True])
def test_each_line_is_given_as_it_comes(pipe, header, line, header_comes_alone):
    texts = ["Hello, where is my parcel", "Refund the café bill", "It is late"]
    documents = tm.stream("-", labelled=False)
    pipe.write(header.encode())
    for text in texts:
        delay = 0.5 if header and header_comes_alone and text == texts[0] else 0
        writer = threading.Timer(delay, pipe.write, [line.format(text).encode()])
        writer.start()
        assert next(documents).text == text
        writer.join()
    pipe.close()
    assert list(documents) == []


def test_a_burst_with_half_a_line_after_it(pipe):
    documents = tm.stream("-", labelled=False)
    pipe.write(b'id,text\n1,one\n2,"two\nlines"\n\n3,thr')
    assert [next(documents).text, next(documents).text] == ["one", "two\nlines"]
    pipe.write(b"ee\n")
    assert next(documents).text == "three"


def test_a_first_quote_late_in_a_slow_pipe(pipe):
    documents = tm.stream("-", labelled=False)
    pipe.write(b"id,text\n1,one\n")
    assert next(documents).text == "one"
    pipe.write(b'2,"two, too"\n')
    assert next(documents).text == "two, too"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_fast_pipe_is_detected_as_a_file_is(pipe, pack):
    # Only the rows that follow show that the first line is a row of a table.
    rows = [(f"see you at {n} by the station", ["ham", "spam"][n % 2]) for n in range(20_000)]
    content = pack("".join(f"{label},{text}\n" for text, label in rows).encode())

    def write():
        pipe.write(content)
        pipe.close()

    threading.Thread(target=write).start()
    assert [(d.text, *d.labels) for d in tm.stream("-")] == rows
