"""PDF, Word and HTML files. The PDFs are put together here, from the format's specification."""

import contextlib
import html
import io
import itertools
import json
import threading
import zipfile
import zlib
from pathlib import Path

import docx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmargin as tm
from textmargin.io.reading import Reading
from textmargin_plugins.readers import extracting, single_files
from textmargin_plugins.readers.web_pages import page_text

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"


def pdf(*lines, trailer="", repeat=1, meanings=""):
    shown = " ".join(f"({line}) Tj 0 -14 Td" for line in lines)
    stream = zlib.compress(f"BT /F 12 Tf 20 700 Td {shown} ET ".encode() * repeat)
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode 5 0 R >>"
    table_of_codes = f"{meanings.count('<') // 2} beginbfchar {meanings} endbfchar".encode()
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R "
        + f"/Resources << /Font << /F {font} >> >> >>".encode(),
        b"<< /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream" % (len(stream), stream),
        b"<< /Length %d >>\nstream\n%s\nendstream" % (len(table_of_codes), table_of_codes),
    ]
    content, table = b"%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(content):010} 00000 n \n"
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    end = f"trailer\n<< /Size 6 /Root 1 0 R /ID [<00> <00>] {trailer} >>\nstartxref\n{len(content)}"
    return content + f"{table}{end}\n%%EOF\n".encode()


def word(text, change=lambda document: None):
    document = docx.Document()
    document.add_paragraph(text)
    change(document)
    document.save(file := io.BytesIO())
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_pdf_gives_its_lines(read):
    assert read("no extension", pdf("first line", "second")) == [("first line\nsecond", [])]


def test_arabic_is_in_reading_order_within_a_ligature_too(read):
    meanings = "<61> <0645> <62> <06440627> <63> <0633> <64> <0644> <65> <0627>"
    assert read("a.pdf", pdf("abcde", meanings=meanings)) == [("السلام", [])]


def test_a_list_in_a_form_gives_only_what_is_chosen(read):
    content = (Path(__file__).parent / "inputs/whole-text/filled-form.pdf").read_bytes()
    old = b"/FT /Tx /F 4 /Ff 0 /T (details) /V (The box was crushed and the mug is chipped)"
    new = b"/FT /Ch /F 4 /Ff 0 /T (details) /V (Pear) /Opt [(Apple) (Pear)]".ljust(len(old))
    ((text, _),) = read("a.pdf", content.replace(old, new))
    assert text == "Returns form. Describe the problem:\nPear"


def test_a_word_file_gives_its_tables_and_tracked_insertions(read):
    def change(document):
        document.add_table(1, 2).cell(0, 1).text = "in a\tcell"
        runs = "<w:del><w:r><w:delText>old</w:delText></w:r></w:del>"
        runs += "<w:ins><w:r><w:t>new</w:t></w:r></w:ins>"
        document.element.body.insert(
            1, docx.oxml.parse_xml(f"<w:p {docx.oxml.ns.nsdecls('w')}>{runs}</w:p>")
        )

    assert read("a.docx", word("Café", change)) == [("Café\nnew\n\nin a\tcell", [])]


def package(body, **parts):
    """A Word file from XML. A further part is given by its relation, as a name and content."""

    def relations(*each):
        listed = (f'<Relationship Id="{x}" Type="x/{kind}" Target="{x}"/>' for kind, x in each)
        return f"<Relationships>{''.join(listed)}</Relationships>"

    main = f'<w:document xmlns:w="w" xmlns:r="r"><w:body>{body}</w:body></w:document>'
    return zipped(
        {
            "_rels/.rels": relations(("officeDocument", "/word/document.xml")),
            "word/document.xml": main,
            "word/_rels/document.xml.rels": relations(*((k, x[0]) for k, x in parts.items())),
            **{f"word/{name}": content for name, content in parts.values() if content},
        }
    )


def paragraph(text):
    return f'<w:p xmlns:w="w"><w:r><w:t>{text}</w:t></w:r></w:p>'


def test_a_word_file_gives_its_header_notes_and_footer_in_order(read):
    parts = {x: (f"{x}.xml", paragraph(x)) for x in ("footer", "endnotes", "footnotes", "header")}
    content = package(paragraph("body"), image=("gone.png", None), **parts)
    assert read("a.docx", content) == [("header\nbody\nfootnotes\nendnotes\nfooter", [])]


def test_only_a_control_that_is_not_filled_in_is_left_out(read):
    control = "<w:sdt><w:sdtPr>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>".format
    body = control("<w:showingPlcHdr/>", paragraph("prompt")) + control("", paragraph("answer"))
    assert read("a.docx", package(body)) == [("answer", [])]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.html", "<p>café</p>".encode("utf-16")),
        ("c.txt", "café"),
        ("c.mht", "MIME-Version: 1.0\nContent-Type: text/html; charset=utf-8\n\n<p>café"),
        ("c.docx", package(paragraph("café"))),
    ],
    ids=["html", "text", "mht", "word"],
)
def test_a_word_file_gives_what_is_embedded_in_it(read, name, content):
    body = f'{paragraph("a")}<w:altChunk r:id="{name}"/>{paragraph("z")}'
    ((text, _),) = read("a.docx", package(body, aFChunk=(name, content)))
    assert text.split() == ["a", "café", "z"]


def test_a_word_file_gives_a_drop_downs_answer_and_no_hidden_text(read):
    entries = '<w:result w:val="1"/><w:listEntry w:val="Sales"/><w:listEntry w:val="Post"/>'
    runs = f"<w:r><w:ddList>{entries}</w:ddList></w:r>"
    runs += "<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:r><w:t>!</w:t></w:r>"
    assert read("a.docx", package(f"<w:p>{runs}</w:p>")) == [("Post!", [])]


def test_a_word_file_with_one_very_long_text_is_not_damaged(read):
    assert len(read("a.docx", package(paragraph("word " * 2_100_000)))[0][0]) == 10_499_999


@pytest.mark.parametrize(
    ("page", "seen"),
    [
        ("<div hidden>a<div>b</div>c</div>d", "d"),
        ("<p hidden>a<br>b<p>c", "c"),
        ("<ul><li hidden>a<ul><li>b</ul>c<li>d</ul>", "d"),
        ('<table><tr><td style="DISPLAY : none">a<td>b</table>', "b"),
        ('<div><span style="visibility:hidden">a</div>b', "b"),
        ('<p style="visibility:hidden">a<b style="visibility:visible">b</b>c', "b"),
        ('<p style="display:none;display:block">a<p style="max-height:0;overflow:hidden">b', "a"),
        ('a<span style="display:none">x</span>b<img hidden>c', "ab\nc"),
        ('<body style="display:none"><p hidden="until-found">a', "a"),
    ],
)
def test_hidden_text_is_left_out_as_far_as_its_element_goes(page, seen):
    assert page_text(page) == seen


def test_a_page_gives_what_is_seen_in_its_declared_encoding(read):
    page = "<!DOCTYPE html><meta charset=koi8-r><title>Да</title><script>a<b</script>"
    page += "<![if x]>A&amp;<i>B</i><br>C <!-- no -->"
    assert read("page", page.encode("koi8-r")) == [("Да\nA&B\nC", [])]


@given(st.lists(st.tuples(st.sampled_from(["p", "td", "h1"]), st.text("ab<>&;# é\n"))))
def test_the_blocks_of_a_page_are_its_lines(blocks):
    page = "".join(f'<{tag} title="a>b">{html.escape(text)}</{tag}>' for tag, text in blocks)
    assert page_text(page).splitlines() == [" ".join(x.split()) for _, x in blocks if x.strip()]


@given(
    st.lists(
        st.sampled_from(["<", "<!", "<![", "]>", "<a ", "&#", "9" * 12, "<!--", "x", "</", ">"])
    )
)
def test_broken_markup_never_gains_text(pieces):
    assert page_text("".join(pieces)).count("x") <= pieces.count("x")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", pdf(), "a PDF with no text"),
        ("a.pdf", pdf("secret", trailer=LOCK), "protected by a password"),
        ("a.docx", zipped({"word/document.xml": "<", "b": ""}), "a damaged DOCX"),
        ("a.csv", PNG, "an image"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "an old Word document; save it as"),
        ("a.pptx", zipped({"ppt/presentation.xml": "", "b": ""}), "a PowerPoint"),
        ("a.msg", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "an Outlook message; save it as"),
        ("a.emlx", b"22\nFrom: a\nSubject: b\n\nc\n<plist/>", "Apple Mail's own format"),
        ("a.eml", b"Content-Type: application/pkcs7-mime\n\nMIAG", "wrapped in its signature"),
        ("a.eml", b"From: a\n\n-----BEGIN PGP MESSAGE-----\nhQEM", "is encrypted"),
        ("a.rtf", rb"{\rtf1 words}", "an RTF document"),
        ("a.xls", b"<html><table><tr><td>a", "a web page under a table's name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_without_text_is_refused_as_what_it_is(read, name, content, reason):
    with pytest.raises(tm.DataError, match=f"{name} is .*{reason}"):
        read(name, content, labelled=False)


@pytest.mark.parametrize(
    ("limit", "name", "content", "reason"),
    [
        ({"seconds": 1e-4}, "a.pdf", pdf("x", repeat=300_000), "limits of 0.0001 seconds"),
        ({"characters": 50}, "a.pdf", pdf("x" * 60), "more text than the limit"),
        ({"characters": 50, "expansion": 2}, "a.docx", word("x"), "unpacks to over 2 times"),
    ],
    ids=["time", "text", "expansion"],
)
def test_a_file_past_a_limit_costs_only_itself(tmp_path, monkeypatch, limit, name, content, reason):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "b.txt").write_text("fine")
    monkeypatch.setattr(extracting, "LIMITS", extracting.LIMITS._replace(**limit))
    with pytest.warns(tm.TextmarginWarning, match=f"{name} .*{reason}"):
        assert tm.read(tmp_path).texts == ["fine"]
    monkeypatch.undo()
    (tmp_path / "c.html").write_text("<p>later")
    assert tm.read(tmp_path / "c.html").texts == ["later"]


def test_a_folder_of_every_kind_trains_and_predicts(cli, tmp_path, tickets, monkeypatch):
    monkeypatch.chdir(tmp_path)
    forms = {
        "pdf": pdf,
        "docx": word,
        "html": lambda text: f"<p>{text}".encode(),
        "eml": lambda text: f"From: a@example.org\n\n{text}".encode(),
        "mbox": lambda text: f"From a\nFrom: a@example.org\n\n{text}".encode(),
        "txt": str.encode,
    }
    for n, (text, (label,)) in enumerate(zip(tickets.texts[:36], tickets.labels, strict=False)):
        ending = list(forms)[n // 6]
        (tmp_path / "all" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "all" / label / f"{n}.{ending}").write_bytes(forms[ending](text))
    (tmp_path / "all/billing/logo.png").write_bytes(PNG)
    with pytest.warns(
        tm.TextmarginWarning, match="left out, since all/billing/logo.png is an image"
    ):
        corpus = tm.read("all")
    found = dict(zip(corpus.texts, corpus.labels, strict=True))
    assert found == dict(zip(tickets.texts[:36], tickets.labels, strict=False))

    assert cli("train", "all", "--learner", "bayes", "-o", "m.tm").code == 0
    cli("predict", "m.tm", "all", "-o", "out.csv")
    rows = pd.read_csv("out.csv", index_col="id")
    assert rows.loc["billing/logo.png", "note"] == "the file is an image"
    assert [x.split("/")[0] for x in rows.dropna(subset="predicted").index] == list(
        rows["predicted"].dropna()
    )
    assert len(rows["predicted"].dropna()) == 36
    last = json.loads(cli("predict", "m.tm", "all/billing/*", "--json").out.splitlines()[-1])
    assert (last["labels"], last["unreadable"]) == ([], "the file is an image")


def test_a_list_of_files_is_extracted_side_by_side_and_counted(tmp_path, monkeypatch):
    files = {"1.pdf": pdf("one"), "2.docx": word("two"), "3.txt": b"three", "4.pdf": pdf()}
    for name, content in (files | {"5.html": b"<p>five", "6.pdf": pdf("six")}).items():
        (tmp_path / name).write_bytes(content)
    both = threading.Barrier(2, timeout=30)
    numbers = itertools.count()
    send = tm.ChildProcess.send
    steps = []

    def send_the_first_two_together(process, message):
        if next(numbers) < 2:
            both.wait()
        send(process, message)

    def display(title, total):
        return contextlib.nullcontext(lambda amount: steps.append((amount, total)))

    monkeypatch.setattr(tm.ChildProcess, "send", send_the_first_two_together)
    monkeypatch.setattr(single_files, "progress", display)
    with pytest.warns(tm.TextmarginWarning, match="4.pdf is a PDF with no text"):
        corpus = Reading(tmp_path / "*", jobs=2).corpus()
    assert corpus.texts == ["one", "two", "three", "five", "six"]
    assert corpus.ids[0] == f"{tmp_path / '1.pdf'}:1.pdf" and steps == [(1, 5)] * 5


def test_a_huge_scan_costs_only_itself(tmp_path, monkeypatch):
    monkeypatch.setattr("textmargin_plugins.readers.files.MAX_DOCUMENT_SIZE", 99)
    (tmp_path / "a.pdf").write_bytes(pdf("one"))
    (tmp_path / "b.txt").write_text("two")
    with pytest.warns(tm.TextmarginWarning, match="a.pdf is over the limit"):
        assert tm.read(tmp_path).texts == ["two"]
