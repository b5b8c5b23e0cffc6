import base64
import gzip
import io
import mailbox
import shutil
from email.message import EmailMessage

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textmargin as tm
from textmargin.sources import Layout
from textmargin_plugins.readers import messages

pytestmark = pytest.mark.filterwarnings("error")

WORDS = st.sampled_from(["From", "From:", "From a", ">From", "café", "東京", "=", "--", "a" * 90])
LINES = st.lists(WORDS, min_size=1, max_size=4).map(" ".join)
BODIES = st.lists(LINES | st.just(""), max_size=5).map("\n".join)


def mail(subject="Hello", body="the body", **how):
    message = EmailMessage()
    message["From"], message["To"] = "Zoë <zoe@example.org>", "desk@example.org"
    message["Subject"], message["Date"] = subject, "Tue, 13 Apr 2021 10:00:00 +0200"
    message.set_content(body, **how)
    return message


def save(box, mails):
    for message in mails:
        box.add(message)
    box.close()


@given(
    st.lists(st.tuples(LINES, BODIES), min_size=1, max_size=4),
    st.sampled_from(["base64", "8bit", "quoted-printable"]),
)
def test_an_mbox_from_the_standard_library_reads_back(tmp_path, installed_readers, mails, cte):
    (path := tmp_path / "spam.mbox").unlink(missing_ok=True)
    # That library does not quote a line that is quoted already, so nobody could tell the two apart.
    mails = [(x, body if cte == "base64" else body.replace(">From", "From")) for x, body in mails]
    save(mailbox.mbox(path), (mail(subject, body, cte=cte) for subject, body in mails))
    corpus = tm.read(path, registry=installed_readers)
    assert corpus.texts == [f"{subject}\n{body.strip()}".strip() for subject, body in mails]
    assert corpus.categories == ["spam"]


@given(
    st.lists(
        st.sampled_from(
            [
                b"Content-Type: multipart/mixed; boundary=x\n",
                b"--x\n",
                b"\n",
                b"Subject: =?x?b?\xff?= =?utf-8?q?=ff?=\n",
                b"Content-Type: text/html; charset=\0hex\n",
                b"Content-Transfer-Encoding: base64\n",
                b"Date: 99 Apr 99999\n",
                b"Content-Type: message/rfc822\n",
            ]
        )
        | st.binary(max_size=9)
    )
)
def test_any_bytes_are_a_mail(pieces):
    parsed = messages.Mail(b"".join(pieces), None)
    cells = parsed.cells(["subject", "body"])
    assert "".join(cells.values()).encode().decode() == "".join(cells.values())


def test_a_body_with_an_unquoted_from_is_not_split(read):
    envelope = "From zoe@example.org Tue Apr 13 10:00:00 2021\r\n"
    content = f"{envelope}Subject: a\r\n\r\nx\r\n\r\nFrom my point of view\r\nNote: y\r\n\r\n"
    assert read("a.mbox.gz", gzip.compress(2 * content.encode())) == 2 * [
        ("a\nx\n\nFrom my point of view\nNote: y", ["a"])
    ]


def test_the_plain_alternative_is_taken_and_attachments_are_not(read):
    both = mail(body="plain words")
    both.add_alternative("<p>rich words</p>", subtype="html")
    both.add_attachment("attached words", filename="a.txt")
    rich = mail(body="<style>p {}</style><p>caf&eacute;</p><p><b>o</b>pen", subtype="html")
    assert read("a.eml", bytes(both)) == [("Hello\nplain words", [])]
    assert read("no extension", bytes(rich)) == [("Hello\ncafé\nopen", [])]


@pytest.mark.parametrize(
    ("declared", "used", "text"),
    [
        ("iso-8859-1", "cp1252", "it’s €5"),
        ("gb2312", "gbk", "镕基的问题"),
        ("iso-2022-jp", "iso-2022-jp", "東京の問題"),
        ("us-ascii", "utf-8", "café"),
        ("no-such-set", "utf-8", "café"),
    ],
)
def test_character_sets(read, declared, used, text):
    head = f"Subject: Zoë =?koi8-r?b?8NLJ18XU?=\nContent-Type: text/plain; charset={declared}\n\n"
    assert read("a.eml", head.encode() + text.encode(used))[0][0] == f"Zoë Привет\n{text}"


def test_headers_are_columns(tmp_path):
    message = mail()
    message["X-Gmail-Labels"] = "Work|Urgent"
    save(mailbox.mbox(path := tmp_path / "all.mbox"), [message, mail()])
    corpus = tm.read(
        path, text_column="subject", label_column="x-gmail-labels", columns=["from", "Date"]
    )
    assert corpus.texts == ["Hello"] * 2 and corpus.labels == [["Work", "Urgent"], []]
    assert corpus.columns["from"][0] == "Zoë <zoe@example.org>"
    assert corpus.columns["Date"][0] == "2021-04-13 10:00:00+02:00"
    with pytest.raises(tm.DataError, match="none is called 'X-Team'"):
        tm.read(path, label_column="X-Team")


@pytest.mark.parametrize("packing", [None, "gztar"])
def test_each_mailbox_of_a_maildir_is_a_category(tmp_path, packing):
    box = mailbox.Maildir(path := tmp_path / "Maildir")
    for name in ("Work", "Home"):
        save(box.add_folder(name), [mail(name)])
    save(box, [mail("new")])
    (path / "dovecot.index").write_bytes(bytes(range(256)))
    corpus = tm.read(shutil.make_archive(tmp_path / "a", packing, path) if packing else path)
    found = {
        text.split()[0]: name for text, (name,) in zip(corpus.texts, corpus.labels, strict=True)
    }
    assert found == {"Work": "Work", "Home": "Home", "new": "INBOX"}


def test_mailboxes_train_and_each_message_gets_one_answer(cli, tmp_path, tickets, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mails = [mail("Help", text, cte="base64") for text in tickets.texts]
    for n, name in enumerate(["billing", "shipping", "account"]):
        save(mailbox.mbox(f"{name}.mbox"), mails[n::3])
    save(mailbox.mbox("inbox"), mails)
    assert cli("train", *tmp_path.glob("*.mbox"), "--learner", "bayes", "-o", "m.tm").code == 0
    cli("predict", "m.tm", "inbox", "-o", "out.csv")
    assert [[x] for x in pd.read_csv("out.csv")["predicted"]] == tickets.labels

    cli("suggest", "inbox", "-n", 10, "-o", "next.csv")
    pd.read_csv("next.csv").assign(label=["a", "b"] * 5).to_csv("next.csv", index=False)
    corpus = tm.read(["inbox", "next.csv"], labelled=True)
    assert corpus.categories == ["a", "b"] and corpus.texts == tm.read("inbox").texts


def test_limits(read, monkeypatch):
    nested = "Content-Type: message/rfc822\n\n" * 3000
    with pytest.raises(tm.DataError, match="nested too deeply"):
        read("a.eml", nested)
    monkeypatch.setattr(messages, "MAX_DOCUMENT_SIZE", 100)
    with pytest.raises(tm.DataError, match="message 1 is over the limit"):
        list(messages.mbox_messages(io.BytesIO(b"From a\nTo: b\n\n" + b"x" * 200), "a"))


@pytest.mark.parametrize("end", [b"\r", b" \r\n"])
def test_other_line_ends(read, end):
    content = b"From zoe\n" + bytes(mail(cte="base64")) + b"\n"
    assert (
        read(
            "a.mbox",
            (2 * content)
            .replace(b"\n\n", b"\0")
            .replace(b"\n", end)
            .replace(b"\0", end + end.lstrip(b" ")),
        )
        == [("Hello\nthe body", ["a"])] * 2
    )


@given(st.integers(1, 60))
def test_messages_do_not_depend_on_where_blocks_end(monkeypatch, size):
    monkeypatch.setattr(messages, "_BLOCK", size)
    mails = [b"To: a\r\n\r\n" + b"x" * n + b"\r\n\r\n" for n in (1, 2500, 3)]
    file = io.BytesIO(b"".join(b"From a\r\n" + message for message in mails))
    assert list(messages.mbox_messages(file, "a")) == mails


def test_equal_texts_in_two_mailboxes_stay_two_mails(tmp_path):
    for name in "ab":
        save(mailbox.mbox(tmp_path / f"{name}.mbox"), [mail("Thanks", "")])
    assert tm.read(tmp_path).labels == [["a"], ["b"]]


@pytest.mark.parametrize("named", ["in", "in/all.mbox"])
def test_a_model_remembers_the_headers_that_it_was_trained_on(tmp_path, named):
    mail = "From a\nFrom: a\nSubject: {0} {1}\nX-Team: {0}\n\nunread\n\n"
    (tmp_path / "in").mkdir()
    (tmp_path / "in/empty.mbox").touch()
    (tmp_path / "in/all.mbox").write_text("".join(mail.format("ab"[n % 2], n) for n in range(4)))
    trained = tm.read(tmp_path / named, text_column="Subject", label_column="X-Team")
    again = tm.read(tmp_path / named, remembered=trained.layout, labelled=True)
    assert again.texts == ["a 0", "b 1", "a 2", "b 3"] and again.categories == ["a", "b"]
    assert tm.read(tmp_path / named, text_column=trained.layout.text_columns).texts == again.texts
    (tmp_path / "c.mbox").write_text("From a\nFrom: a\nSubject: s\n\nunread\n")
    other = tm.read(tmp_path / "c.mbox", remembered=trained.layout, labelled=True)
    assert other.texts == ["s"] and other.categories == ["c"]
    assert tm.read(tmp_path / "c.mbox", remembered=Layout(["Subject"])).texts == ["s\nunread"]


def test_the_id_in_a_mails_row_names_its_mailbox(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.mbox").write_text("From a\nFrom: a\nSubject: s\n\ntext\n")
    corpus = tm.read(tmp_path / "*.mbox", columns=["id"])
    assert list(corpus.columns["id"]) == corpus.ids


def test_windows_characters_in_iso_2022_jp(read):
    content = b"Content-Type: text/plain; charset=iso-2022-jp\n\n\x1b$B-!|b@A\x1b(I6\x1b(B!"
    assert read("a.eml", content) == [("①髙請ｶ!", [])]


def test_flowed_lines_are_joined_within_their_depth_of_quotation(read):
    body = "one \ntwo\n From me\n>> deep \n>> er \n> less\n-- \nname"
    content = f"Content-Type: text/plain; format=Flowed\n\n{body}"
    assert read("a.eml", content) == [("one two\nFrom me\n>> deep er \n> less\n-- \nname", [])]


@pytest.mark.parametrize("kind", ["message/rfc822", "application/octet-stream"])
def test_a_forwarded_mail_is_read_even_in_base64(read, kind):
    head = f"Content-Type: {kind}; name=a.eml\nContent-Transfer-Encoding: base64\n\n"
    content = head.encode() + base64.encodebytes(bytes(mail("Inner", "its text")))
    assert read("a.eml", content) == [("Inner\nits text", [])]


def test_a_short_rich_part_does_not_replace_the_plain_one(read):
    both = mail(body="my parcel has not come")
    both.add_alternative("<img src=a><p>Unsubscribe", subtype="html")
    assert read("a.eml", bytes(both)) == [("Hello\nmy parcel has not come\nUnsubscribe", [])]


def gmail(*headers):
    return "".join(f"From a\nX-Gmail-Labels: {x}\nFrom: a\nSubject: s\n\n" for x in headers)


def test_gmail_gives_the_labels_that_the_user_gave(tmp_path):
    headers = (
        'Inbox,Category Updates,"Fees, late",Work/Tax',
        "Opened,Unread",
        "=?UTF-8?Q?Caf=C3=A9?=",
    )
    (path := tmp_path / "All mail.mbox").write_text(gmail(*headers))
    corpus = tm.read(path, labelled=True)
    assert corpus.labels == [["Fees, late", "Work/Tax"], [], ["Café"]]
    assert tm.read(path, remembered=corpus.layout).labels == corpus.labels


def test_gmails_export_is_read_as_it_is_downloaded(tmp_path):
    (folder := tmp_path / "export/Takeout/Mail/User Settings").mkdir(parents=True)
    (folder / "Filters.json").write_text("{}")
    (folder.parent / "All mail.mbox").write_text(gmail("Opened,Work", "Inbox,Home"))
    (folder.parents[1] / "archive_browser.html").write_text("<p>Your data")
    for path in (folder.parent, shutil.make_archive(tmp_path / "a", "zip", tmp_path / "export")):
        assert tm.read(path).labels == [["Work"], ["Home"]]


def test_gmails_mailbox_for_each_label_keeps_its_name(tmp_path):
    (tmp_path / "Work.mbox").write_text(gmail("Work,Tax"))
    (tmp_path / "ham.mbox").write_text(gmail("Inbox"))
    assert tm.read(tmp_path / "Work.mbox").labels == [["Work"]]
    assert tm.read(tmp_path / "*.mbox").categories == ["Work", "ham"]
