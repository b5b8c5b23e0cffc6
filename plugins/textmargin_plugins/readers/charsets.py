"""The text of a mail's part or of a web page, which say their own character set."""

import codecs

# Mail and pages that declare these use the larger sets, as the WHATWG Encoding Standard says.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
}
_WINDOWS_JIS = "textmargin-windows-jis"
_INTO_KANJI = b"\x1b$B"


def _as_windows_does(error: UnicodeError) -> tuple[str, int]:
    """Windows adds characters such as ① to ISO-2022-JP, from the same places in its Shift JIS."""
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.end]
    if len(pair) != 2 or not all(0x21 <= byte <= 0x7E for byte in pair):
        return "\ufffd", error.end
    lead, trail = divmod((pair[0] - 0x21) * 94 + pair[1] - 0x21, 188)
    lead += 0x81 if lead < 0x1F else 0xC1
    trail += 0x40 if trail < 0x3F else 0x41
    return bytes([lead, trail]).decode("cp932", "replace")[0], error.end


codecs.register_error(_WINDOWS_JIS, _as_windows_does)


def decoded(content: bytes, declared: str | None, chosen: str | None) -> str:
    """By the declared character set, or else by the one that the user chose, or else by chardet."""
    codec = _codec(declared) or _codec(chosen)
    if codec is None:
        if content.isascii() and b"\0" not in content:
            codec = "iso2022_jp_ext" if _INTO_KANJI in content else "ascii"
        else:
            import chardet

            codec = _codec(chardet.detect(content, compat_names=False)["encoding"]) or "utf-8"
    return content.decode(codec, _WINDOWS_JIS if codec.startswith("iso2022_jp") else "replace")


def _codec(name: str | None) -> str | None:
    """None for a name that says nothing. A mail program puts ASCII when it does not know."""
    if not name:
        return None
    try:
        b"a".decode(name, "replace")  # this refuses codecs that are not for text, such as hex
    except (LookupError, ValueError):
        return None
    codec = codecs.lookup(name).name
    return None if codec == "ascii" else _SUPERSETS.get(codec, codec)
