"""The text of a Word document, in either dialect of Office Open XML (ECMA-376).

The dialects differ in their namespaces, so elements are known by their local names.
"""

import io
import posixpath
import urllib.parse
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from textmargin_plugins.readers import kinds
from textmargin_plugins.readers.charsets import decoded
from textmargin_plugins.readers.messages import Mail
from textmargin_plugins.readers.web_pages import page_text

_SPACES = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
# A text box is stored a second time for old versions, and moved text also where it was. A
# paragraph's properties have tab stops, which are no tabs.
_LEFT_OUT = frozenset(("Fallback", "moveFrom", "del", "pPr"))
_OFF = ("0", "false", "off")


class _Relation(NamedTuple):
    kind: str
    path: str


def word_text(content: bytes, most_unpacked: int) -> Iterator[str]:
    """The headers, the body, the notes and the footers. OverflowError if it unpacks to more."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked > most_unpacked:
            raise OverflowError
        yield from _Package(archive, most_unpacked - unpacked).text()


class _Package:
    def __init__(self, archive: zipfile.ZipFile, room: int) -> None:
        """`room` is what any documents that are embedded in it may unpack to."""
        self._archive = archive
        self._room = room
        # The names of parts ignore case.
        self._names = {urllib.parse.unquote(name).lower(): name for name in archive.namelist()}

    def text(self) -> Iterator[str]:
        bodies = [x.path for x in self._relations("").values() if x.kind == "officeDocument"]
        if not bodies:
            raise ValueError("it has no main part")
        related = self._relations(bodies[0]).values()

        def texts_of(kind: str) -> dict[str, None]:
            """Each section may have the same header again."""
            texts = ("".join(self._part_text(x.path)) for x in related if x.kind == kind)
            return dict.fromkeys(text for text in texts if text.strip())

        yield from texts_of("header")
        yield from self._part_text(bodies[0])
        for kind in ("footnotes", "endnotes", "footer"):
            yield from texts_of(kind)

    def _relations(self, path: str) -> dict[str, _Relation]:
        """By their ids. Those that lead out of the file, or to nothing, are left out."""
        folder, name = posixpath.split(path)
        listing = self._names.get(posixpath.join(folder, "_rels", f"{name}.rels").lower())
        found = {}
        for element in ElementTree.fromstring(self._archive.read(listing)) if listing else ():
            target = urllib.parse.unquote(element.get("Target", ""))
            target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/").lower()
            if target in self._names and element.get("TargetMode") != "External":
                kind = element.get("Type", "").rpartition("/")[2]
                found[element.get("Id", "")] = _Relation(kind, self._names[target])
        return found

    def _part_text(self, path: str) -> Iterator[str]:
        relations = self._relations(path)
        depth_left_out = 0
        shows_prompt = False
        is_hidden = False
        with self._archive.open(path) as file:
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                tag = element.tag.rpartition("}")[2]
                if depth_left_out:
                    depth_left_out += 1 if event == "start" else -1
                elif event == "end":
                    if tag == "t" and not is_hidden:
                        yield element.text or ""
                    elif tag == "ddList":
                        yield _chosen_entry(element)
                    elif tag == "txbxContent":
                        yield "\n"
                    elif tag == "sdt":
                        shows_prompt = False
                    if tag in ("p", "r"):
                        element.clear()
                elif tag in _LEFT_OUT or (tag == "sdtContent" and shows_prompt):
                    depth_left_out = 1
                elif tag in _SPACES:
                    yield _SPACES[tag]
                elif tag == "showingPlcHdr":  # a control that nobody has filled in
                    shows_prompt = _attribute(element, "val") not in _OFF
                elif tag == "vanish":
                    is_hidden = _attribute(element, "val") not in _OFF
                elif tag == "r":
                    is_hidden = False
                elif tag == "altChunk" and (chunk := relations.get(_attribute(element, "id"))):
                    yield "\n"
                    yield from self._embedded_text(chunk.path)

    def _embedded_text(self, path: str) -> Iterator[str]:
        """A file that Word merges into the document when it opens it."""
        content = self._archive.read(path)
        kind = kinds.kind_of(path, content[: 2**16])
        if kind in (kinds.DOCX, kinds.ZIP):
            yield from word_text(content, self._room)
        elif kind == kinds.MAIL or path.lower().endswith((".mht", ".mhtml")):
            yield Mail(content, None).body()
        elif kind == kinds.HTML:
            yield page_text(decoded(content, None, None))
        elif kind == kinds.TEXT and not path.lower().endswith(".xml"):
            yield decoded(content, None, None)
        else:
            raise kinds.Unreadable(
                f"has text in the embedded file {posixpath.basename(path)}; open it in Word and "
                "save it again"
            )


def _chosen_entry(drop_down: ElementTree.Element) -> str:
    entries = [_attribute(entry, "val") for entry in drop_down.iterfind("{*}listEntry")]
    result = drop_down.find("{*}result")
    place = 0 if result is None else int(_attribute(result, "val"))
    return entries[place] if place < len(entries) else ""


def _attribute(element: ElementTree.Element, name: str) -> str:
    return next((x for key, x in element.items() if key.rpartition("}")[2] == name), "")
