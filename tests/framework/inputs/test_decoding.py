import gzip
import io
import sys
import warnings

import pytest

import textmargin as tm

pytestmark = pytest.mark.filterwarnings("error")

A_MEGABYTE = b"text,label\n" + b"plain words,a\n" * 80_000


def table(text, encoding):
    return f'text,label\n"{text}",a\n'.encode(encoding)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_unicode_needs_no_warning(save, encoding):
    assert tm.read(save(table("Refund the café bill", encoding))).texts == ["Refund the café bill"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "Zażółć gęślą jaźń, paczka nie dotarła"),
        ("cp1250", "Pošiljka nije stigla, račun je pogrešan"),
        ("cp1251", "Посылка не пришла вовремя"),
        ("cp1252", "Le colis n’est pas arrivé à temps, très déçu"),
        ("cp1254", "Faturam yanlış, paket gelmedi, teşekkürler"),
        ("cp1257", "Siuntinys neatėjo, sąskaita neteisinga"),
        ("cp932", "荷物がまだ届いていません"),
    ],
)
def test_a_code_page_is_a_guess_with_a_warning(save, encoding, text):
    path = save(table(text, encoding))
    with pytest.warns(tm.TextmarginWarning, match=f"line 2.*{encoding}.*encoding="):
        assert tm.read(path).texts == [text]
    assert tm.read(path, encoding=encoding).texts == [text]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_guess_rests_on_accents_however_late_they_come(save, pack):
    late = "café,b\n" + "plain words,a\n" * 30_000 + "Děkuji za balíček který nepřišel,b\n"
    with pytest.warns(tm.TextmarginWarning, match="line 80002.*cp1250"):
        texts = tm.read(save(pack(A_MEGABYTE + late.encode("cp1250")))).texts
    assert (texts[80_000], texts[-1]) == ("café", "Děkuji za balíček který nepřišel")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_at_the_end_of_a_block(save, encoding):
    text = "a" * (2**18 - 9) + "\nDie Gebühr für die Überweisung ist zu hoch"
    assert text.index("ü") == 2**18 - 1
    with warnings.catch_warnings(action="ignore"):
        assert tm.read(save(text.encode(encoding))).texts == text.split("\n")


def test_a_bad_byte_in_utf8_is_refused_by_line(save):
    with pytest.raises(tm.DataError, match=r"line 3: not valid utf-8.*encoding="):
        tm.read(save("text,label\nééé,a\n".encode() + b"caf\xe9,b\n"))


def test_in_a_pipe_a_byte_that_does_not_fit_the_guess_is_refused_by_line(monkeypatch):
    first = "Die Gebühr für die Überweisung ist zu hoch,a\n".encode("cp1252")
    content = first + A_MEGABYTE[11:] + b"\x81,b\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"text,label\n" + content)))
    with (
        pytest.warns(tm.TextmarginWarning, match="cp1252"),
        pytest.raises(tm.DataError, match="line 80003: not valid cp1252"),
    ):
        tm.read("-")


@pytest.mark.parametrize("text", ["BMW café", "ID3 tags are lost", "a\x01b\x01c"])
def test_text_that_starts_like_a_binary_file_is_still_text(save, text):
    assert tm.read(save(text.encode())).texts == [text]
