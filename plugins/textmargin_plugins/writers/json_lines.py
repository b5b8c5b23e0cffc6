"""JSON Lines."""

from collections.abc import Iterable, Mapping
from typing import IO, Any, ClassVar

import attrs

from textmargin_plugins.writers.text import encoded, to_json


@attrs.frozen
class JsonLines:
    """A JSON object on each line."""

    suffixes: ClassVar = (".jsonl", ".ndjson")
    appends: ClassVar = True

    def write_records(self, records: Iterable[Mapping[str, Any]], file: IO[bytes]) -> None:
        for record in records:
            file.write(encoded(to_json(record) + "\n"))
