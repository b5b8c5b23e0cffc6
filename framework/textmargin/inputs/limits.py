"""Limits far above real use, so that a damaged or hostile file is refused quickly."""

from textmargin.errors import DataError

MAX_DOCUMENT_SIZE = 64 * 2**20
"""Characters in a line, a cell or a JSON record; bytes in a file of a folder."""
# Layers of compression, or of archives, one inside another.
MAX_NESTING = 4
# Anything may unpack to this many bytes, plus `MAX_EXPANSION` times its packed size.
FREE_EXPANSION = 64 * 2**20
MAX_EXPANSION = 250


def check_document_size(size: int, place: str) -> None:
    if size > MAX_DOCUMENT_SIZE:
        raise DataError(
            f"{place} is over the limit of {MAX_DOCUMENT_SIZE // 2**20} MB for one document"
        )


def check_expansion(unpacked: int, packed: int, name: str) -> None:
    if unpacked > FREE_EXPANSION + MAX_EXPANSION * packed:
        raise DataError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit",
            cure="if that is expected, unpack it first",
        )


def check_nesting(depth: int, name: str) -> None:
    if depth > MAX_NESTING:
        raise DataError(
            f"{name} is packed in more layers than the limit of {MAX_NESTING}",
            cure="unpack it first",
        )
